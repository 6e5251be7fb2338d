"""All findings of an audit, and those on what its gaze is worth.

A difference is called clear only if its paired interval leaves out zero.
"""

from collections.abc import Iterator

from gazelens.analysis.added_value import FEWEST_PARAGRAPHS
from gazelens.analysis.estimates import Estimate
from gazelens.errors import count
from gazelens.options import spell
from gazelens.report import terms
from gazelens.report.annotators import annotator_answer
from gazelens.report.answer import answers
from gazelens.report.caveats import fitted_caveat
from gazelens.report.faithfulness import faithfulness_finding
from gazelens.report.finding import Finding, Grounds, paragraphs
from gazelens.report.results import Results
from gazelens.report.wording import (
    SIMULATED,
    comparison_verb,
    comparisons,
    format_estimate,
    in_sentence,
    listing,
    number,
)
from gazelens.study.scores import GAZE, SYNTHETIC_GAZE, is_control


def audit_findings(results: Results) -> list[Finding]:
    """The answer for each model, and then each language's gaze against annotators and controls."""
    findings: list[Finding | None] = []
    for answer in answers(results):
        findings += [answer, faithfulness_finding(results, answer.language, answer.model)]
    for language in results.languages:
        findings += [annotator_answer(results, language), *gaze_findings(results, language)]
    return [finding for finding in findings if finding]


def verdict_sentences(results: Results) -> list[str]:
    simulated = [SIMULATED] if results.study["simulated"] else []
    return [*simulated, *paragraphs(audit_findings(results))]


def how_to_rank() -> str:
    """For an audit that had no explanations."""
    return (
        f"To rank explanation methods, name a model with {spell('model')}, or give its saved "
        f"explanations with {spell('explanations')}."
    )


def gaze_findings(results: Results, language: str) -> list[Finding]:
    """The first is the one to act on."""
    untested = Grounds(results, "added_value", language).finding
    if not results.rows("tracker", language=language):
        why = "Only the words that people marked, and simple features of words, can be compared."
        return [untested("untested", "This study has no gaze.", why)]
    if results.row("decoding", language=language, source=GAZE):
        findings = [_added_value(results, language), _against_controls(results, language)]
        findings.append(_readers_agree(results, language))
    else:
        headline = "Gaze cannot be tested against controls such as word length and frequency."
        why = "That test needs rationales (words that people marked as the evidence) in the texts."
        findings = [_readers_agree(results, language), untested("untested", headline, why)]
    return findings + list(_synthetic(results, language))


def _added_value(results: Results, language: str) -> Finding:
    grounds = Grounds(results, "added_value", language)
    cannot_tell = "cannot_tell", "These data cannot tell whether gaze adds to its controls."
    meanings = [terms.CONTROLS_MEAN, terms.RATIONALE_MEANS, terms.ROC_AUC_MEANS]
    aucs = {row["measure"]: Estimate.from_row(row) for row in grounds.rows("added_value")}
    if not aucs:
        why = f"This test needs rationales in at least {FEWEST_PARAGRAPHS} paragraphs."
        return grounds.finding(*cannot_tell, why, scale=" ".join(meanings))
    gain = aucs["gain"]
    claim, headline = {
        1: ("adds", "Gaze adds to its controls"),
        0: ("not_shown", "It is not shown that gaze adds to its controls"),
        -1: ("harms", "The controls do better without gaze"),
    }[gain.direction]
    headline += " (borderline)." if gain.is_borderline else "."
    decoded = results.rows("decoding", language=language, model=None)
    controls = [in_sentence(row["source"]) for row in decoded if is_control(row["source"])]
    return grounds.finding(
        *(cannot_tell if gain.uninformative else (claim, headline)),
        f"On held-out paragraphs, the controls together ({listing(controls)}) find the rationales "
        f"with a ROC-AUC of {number(aucs['controls'].value, 3)}.",
        f"With gaze added it is {number(aucs['with_gaze'].value, 3)}, a change of "
        f"{format_estimate(gain, 3, signed=True)}.",
        fitted_caveat(results, "added_value", {language}),
        scale=" ".join(meanings),
    )


def _against_controls(results: Results, language: str) -> Finding:
    grounds = Grounds(results, "against_controls", language)
    auc = grounds.estimate("decoding", source=GAZE) or Estimate()
    score = (
        f"On {count(auc.items or 0, 'item')}, gaze finds the rationales with a ROC-AUC of "
        f"{format_estimate(auc, 3)}."
    )
    if auc.interval is None or auc.uninformative:
        headline = "So few paragraphs cannot tell whether gaze alone beats any control."
        return grounds.finding("cannot_tell", headline, score)
    rows = grounds.rows("differences", measure="decoding", source=GAZE)
    leads = {
        row["other_source"]: Estimate.from_row(row)
        for row in sorted(rows, key=lambda row: row["estimate"] or 0)
        if is_control(row["other_source"])
    }
    ahead = [lead for lead in leads.values() if lead.direction > 0]
    if len(ahead) == len(leads):
        borderline = " (borderline)" if any(lead.is_borderline for lead in ahead) else ""
        verdict = "beats_all", f"On its own, gaze beats each control{borderline}."
    elif all(lead.uninformative for lead in leads.values()):
        verdict = "cannot_tell", "These data cannot tell whether gaze alone beats any control."
    else:
        size = f"{len(ahead) or 'none'} of its {count(len(leads), 'control')}"
        claim = "beats_some" if ahead else "beats_none"
        verdict = claim, f"On its own, gaze is clearly ahead of {size}."
    return grounds.finding(
        *verdict, score, *comparisons(leads), fitted_caveat(results, "decoding", {language})
    )


def _readers_agree(results: Results, language: str) -> Finding:
    grounds = Grounds(results, "readers_agree", language)
    if not (split_half := grounds.estimate("ceiling", measure="split_half")):
        why = "That test needs at least two readers of the same item."
        return grounds.finding("untested", "It is not known whether readers agree.", why)
    halves = (
        "When an item's readers are split into two halves, the gaze of one half correlates with "
        f"that of the other at {format_estimate(split_half)}."
    )
    if split_half.uninformative:
        headline = "These data cannot tell whether readers agree."
        return grounds.finding("cannot_tell", headline, halves)
    limit = ""
    if ceiling := grounds.estimate("ceiling", measure="ceiling"):
        limit = (
            "Given this noise, even a perfect predictor would correlate with the gaze at about "
            f"{format_estimate(ceiling)}, which is called the noise ceiling."
        )
    if split_half.direction > 0:
        verdict = "agree", "Readers agree with each other beyond chance."
    else:
        verdict = "not_shown", "Readers do not clearly agree with each other."
    return grounds.finding(*verdict, halves, limit)


def _synthetic(results: Results, language: str) -> Iterator[Finding]:
    grounds = Grounds(results, "synthetic_gaze", language)
    if agreement := grounds.estimate("agreement", source=SYNTHETIC_GAZE):
        pair = {"source": GAZE, "other_source": SYNTHETIC_GAZE}
        detail = ""
        if lead := grounds.estimate("differences", measure="decoding", **pair):
            gap = format_estimate(lead, 3, signed=True)
            detail = (
                f"In finding the rationales, the study's gaze {comparison_verb(lead)} it ({gap})."
            )
        headline = (
            "Synthetic gaze, which a model of eye movements generated, correlates with the study's "
            f"gaze at {format_estimate(agreement)}."
        )
        yield grounds.finding("measured", headline, detail)
