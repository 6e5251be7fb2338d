"""The findings, in sentences computed from the estimates.

A difference is called clear only if its paired interval leaves out zero.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from gazelens.analysis.added_value import FEWEST_PARAGRAPHS
from gazelens.analysis.estimates import Estimate
from gazelens.errors import count
from gazelens.report.annotators import SAME_COUNT_MEANS, annotator_answer
from gazelens.report.answer import answers
from gazelens.report.results import Results
from gazelens.report.wording import (
    SIMULATED,
    comparison_verb,
    format_estimate,
    in_sentence,
    language_name,
    listing,
    number,
)
from gazelens.study.scores import GAZE, SYNTHETIC_GAZE, is_control, is_reserved

_FITTED = " These results are a little optimistic: the gaze recipe was fitted on these rationales."


@dataclass(frozen=True)
class Finding:
    headline: str
    detail: str


def verdict_sentences(results: Results) -> list[str]:
    """The answer for each model, and then each language's gaze against annotators and controls."""
    sentences = [SIMULATED] if results.study["simulated"] else []
    for answer in answers(results):
        parts = [answer.headline, *answer.sentences]
        if faithfulness := faithfulness_finding(results, answer.language, answer.model):
            parts += [faithfulness.headline, faithfulness.detail]
        sentences.append(f"{language_name(answer.language)}, {answer.model}: {' '.join(parts)}")
    for language in results.languages:
        if marked := annotator_answer(results, language):
            text = " ".join([marked.headline, SAME_COUNT_MEANS, *marked.sentences])
            sentences.append(f"{language_name(language)}: {text}")
        for finding in gaze_findings(results, language):
            text = f"{finding.headline} {finding.detail}".strip()
            sentences.append(f"{language_name(language)}: {text}")
    return sentences


def gaze_findings(results: Results, language: str) -> list[Finding]:
    """The first is the one to act on."""
    if not results.rows("tracker", language=language):
        return [Finding("There is no gaze.", "Only rationales and controls can be compared.")]
    findings = []
    if decoded := results.estimate("decoding", language=language, source=GAZE):
        caveat = _FITTED if language in results.settings["recipe_fitted_on"] else ""
        for finding in (
            _added_value(results, language),
            _against_controls(results, language, decoded),
        ):
            findings.append(Finding(finding.headline, finding.detail + caveat))
    findings.append(_readers_agree(results, language))
    if not decoded:
        why = "No item has a rationale (words marked as the evidence)."
        findings.append(Finding("Gaze cannot be tested against its controls.", why))
    return findings + list(_synthetic(results, language))


def _added_value(results: Results, language: str) -> Finding:
    cannot_tell = "These data cannot tell whether gaze adds to its controls."
    rows = results.rows("added_value", language=language)
    aucs = {row["measure"]: Estimate.from_row(row) for row in rows}
    if not aucs:
        why = f"That takes rationales in at least {FEWEST_PARAGRAPHS} paragraphs."
        return Finding(cannot_tell, why)
    gain = aucs["gain"]
    if gain.uninformative:
        headline = cannot_tell
    else:
        headline = {
            1: "Gaze adds to its controls",
            0: "It is not shown that gaze adds to its controls",
            -1: "The controls do better without gaze",
        }[gain.direction]
        headline += " (borderline)." if gain.is_borderline else "."
    decoded = results.rows("decoding", language=language, model=None)
    controls = [in_sentence(row["source"]) for row in decoded if is_control(row["source"])]
    return Finding(
        headline,
        f"On held-out paragraphs, the controls together ({listing(controls)}) find the marked "
        f"words with a ROC-AUC of {number(aucs['controls'].value)}, where 0.5 is chance. "
        f"With gaze it is {number(aucs['with_gaze'].value)}: "
        f"{format_estimate(gain, 3, signed=True)}.",
    )


def _against_controls(results: Results, language: str, auc: Estimate) -> Finding:
    rows = results.rows("differences", language=language, measure="decoding", source=GAZE)
    leads = {
        row["other_source"]: Estimate.from_row(row)
        for row in sorted(rows, key=lambda row: row["estimate"] or 0)
        if is_control(row["other_source"])
    }
    by_verb: dict[str, list[str]] = {}
    for control, lead in leads.items():
        text = f"{in_sentence(control)} ({format_estimate(lead, 3, signed=True)})"
        by_verb.setdefault(comparison_verb(lead), []).append(text)
    detail = f"Its ROC-AUC is {format_estimate(auc, 3)} on {count(auc.items or 0, 'item')}."
    detail += "".join(f" It {verb} {listing(names)}." for verb, names in by_verb.items())
    if auc.interval is None:
        return Finding("One paragraph is too few to test gaze against each control.", detail)
    ahead = [lead for lead in leads.values() if lead.direction > 0]
    if len(ahead) == len(leads):
        borderline = " (borderline)" if any(lead.is_borderline for lead in ahead) else ""
        return Finding(f"Alone, gaze beats each control{borderline}.", detail)
    if all(lead.uninformative for lead in leads.values()):
        return Finding("These data cannot tell whether gaze alone beats any control.", detail)
    size = f"{len(ahead) or 'none'} of its {count(len(leads), 'control')}"
    return Finding(f"Alone, gaze is clearly ahead of {size}.", detail)


def _readers_agree(results: Results, language: str) -> Finding:
    if not (split_half := results.estimate("ceiling", language=language, measure="split_half")):
        return Finding("It is not known whether readers agree.", "That takes two on the same item.")
    detail = f"Two halves of an item's readers correlate at {format_estimate(split_half)}."
    if split_half.uninformative:
        return Finding("These data cannot tell whether readers agree.", detail)
    if ceiling := results.estimate("ceiling", language=language, measure="ceiling"):
        detail += (
            f" No source can be expected to correlate with this gaze above "
            f"{format_estimate(ceiling)}: the noise ceiling."
        )
    if split_half.direction > 0:
        return Finding("Readers agree with each other beyond chance.", detail)
    return Finding("Readers do not clearly agree with each other.", detail)


def _synthetic(results: Results, language: str) -> Iterator[Finding]:
    if agreement := results.estimate("agreement", language=language, source=SYNTHETIC_GAZE):
        pair = {"source": GAZE, "other_source": SYNTHETIC_GAZE}
        detail = ""
        if lead := results.estimate("differences", language=language, measure="decoding", **pair):
            gap = format_estimate(lead, 3, signed=True)
            verb = comparison_verb(lead)
            detail = f"In picking out the rationale, the study's gaze {verb} it ({gap})."
        yield Finding(
            f"Synthetic gaze correlates with this gaze at {format_estimate(agreement)}.", detail
        )


def faithfulness_finding(results: Results, language: str, model: str) -> Finding | None:
    rows = results.rows("faithfulness", language=language, model=model, measure="comprehensiveness")
    if not rows:
        return None
    best = max((r for r in rows if not is_reserved(r["source"])), key=lambda r: r["estimate"])
    chance = next(row for row in rows if is_control(row["source"]))
    return Finding(
        f"The model depends most on the words that {in_sentence(best['source'])} picks.",
        f"Hiding them lowers the prediction's probability by "
        f"{format_estimate(Estimate.from_row(best))}, and hiding random words by "
        f"{format_estimate(Estimate.from_row(chance))}.",
    )
