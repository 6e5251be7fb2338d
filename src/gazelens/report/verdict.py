"""The findings, in sentences computed from the figures.

A difference is called clear only if its paired interval leaves out zero.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from gazelens.compare.added_value import FEWEST_PARAGRAPHS
from gazelens.compare.estimates import direction
from gazelens.errors import count
from gazelens.report.answer import answers
from gazelens.report.results import Results, Row
from gazelens.report.wording import (
    SIMULATED,
    figure,
    in_sentence,
    is_borderline,
    language_name,
    listing,
    number,
    standing,
)
from gazelens.study.scores import GAZE, SYNTHETIC_GAZE, is_control, is_reserved

_FITTED = " These figures are a little optimistic: the gaze recipe was fitted on these rationales."


@dataclass(frozen=True)
class Finding:
    headline: str
    detail: str


def verdict_sentences(results: Results) -> list[str]:
    """The answer for each model, and then what each language's gaze is worth."""
    sentences = [SIMULATED] if results.study["simulated"] else []
    for answer in answers(results):
        parts = [answer.headline, *answer.sentences]
        if faithful := faithfulness_finding(results, answer.language, answer.model):
            parts += [faithful.headline, faithful.detail]
        sentences.append(f"{language_name(answer.language)}, {answer.model}: {' '.join(parts)}")
    for language in results.languages:
        for finding in gaze_findings(results, language):
            text = f"{finding.headline} {finding.detail}".strip()
            sentences.append(f"{language_name(language)}: {text}")
    return sentences


def gaze_findings(results: Results, language: str) -> list[Finding]:
    """The first is the one to act on."""
    if not results.rows("tracker", language=language):
        return [Finding("There is no gaze.", "Only rationales and controls can be compared.")]
    found = []
    if decoded := results.row("decoding", language=language, source=GAZE):
        caveat = _FITTED if language in results.settings["recipe_fitted_on"] else ""
        for finding in (_added(results, language), _against_controls(results, decoded)):
            found.append(Finding(finding.headline, finding.detail + caveat))
    found.append(_readers_agree(results, language))
    if not decoded:
        why = "No item has a rationale (words marked as the evidence)."
        found.append(Finding("Gaze cannot be tested against its controls.", why))
    return found + list(_synthetic(results, language))


def _added(results: Results, language: str) -> Finding:
    rows = {row["measure"]: row for row in results.rows("added_value", language=language)}
    if not rows:
        why = f"That takes rationales in at least {FEWEST_PARAGRAPHS} paragraphs."
        return Finding("These data cannot tell whether gaze adds to its controls.", why)
    gain = rows["gain"]
    if gain["uninformative"]:
        headline = "These data cannot tell whether gaze adds to its controls."
    else:
        headline = {
            1: "Gaze adds to its controls",
            0: "It is not shown that gaze adds to its controls",
            -1: "The controls do better without gaze",
        }[direction(gain)]
        headline += " (borderline)." if is_borderline(gain) else "."
    decoded = results.rows("decoding", language=language, model=None)
    controls = [in_sentence(row["source"]) for row in decoded if is_control(row["source"])]
    return Finding(
        headline,
        f"On held-out paragraphs, the controls together ({listing(controls)}) find the marked "
        f"words with a ROC-AUC of {number(rows['controls']['estimate'])}, where 0.5 is chance. "
        f"With gaze it is {number(rows['with_gaze']['estimate'])}: {figure(gain, 3, signed=True)}.",
    )


def _against_controls(results: Results, decoded: Row) -> Finding:
    contrasts = results.rows(
        "differences", language=decoded["language"], measure="decoding", source=GAZE
    )
    contrasts = [row for row in contrasts if is_control(row["other_source"])]
    sides: dict[str, list[str]] = {}
    for row in sorted(contrasts, key=lambda row: row["estimate"] or 0):
        name = in_sentence(row["other_source"])
        sides.setdefault(standing(row), []).append(f"{name} ({figure(row, 3, signed=True)})")
    detail = f"Its ROC-AUC is {figure(decoded, 3)} on {count(decoded['items'], 'item')}."
    detail += "".join(f" It {verb} {listing(names)}." for verb, names in sides.items())
    if decoded["low"] is None:
        return Finding("One paragraph is too few to test gaze against each control.", detail)
    ahead = [row for row in contrasts if direction(row) > 0]
    if len(ahead) == len(contrasts):
        close = " (borderline)" if any(map(is_borderline, ahead)) else ""
        return Finding(f"Alone, gaze beats each control{close}.", detail)
    if all(row["uninformative"] for row in contrasts):
        return Finding("These data cannot tell whether gaze alone beats any control.", detail)
    size = f"{len(ahead) or 'none'} of its {count(len(contrasts), 'control')}"
    return Finding(f"Alone, gaze is clearly ahead of {size}.", detail)


def _readers_agree(results: Results, language: str) -> Finding:
    if not (half := results.row("ceiling", language=language, measure="split_half")):
        return Finding("It is not known whether readers agree.", "That takes two on the same item.")
    detail = f"Two halves of an item's readers correlate at {figure(half)}."
    if half["uninformative"]:
        return Finding("These data cannot tell whether readers agree.", detail)
    if ceiling := results.row("ceiling", language=language, measure="ceiling"):
        detail += (
            f" No source can be expected to correlate with this gaze above {figure(ceiling)}: the "
            "noise ceiling."
        )
    if direction(half) > 0:
        return Finding("Readers agree with each other beyond chance.", detail)
    return Finding("Readers do not clearly agree with each other.", detail)


def _synthetic(results: Results, language: str) -> Iterator[Finding]:
    if agrees := results.row("agreement", language=language, source=SYNTHETIC_GAZE):
        pair = {"source": GAZE, "other_source": SYNTHETIC_GAZE}
        detail = ""
        if lead := results.row("differences", language=language, measure="decoding", **pair):
            gap = figure(lead, 3, signed=True)
            detail = f"In picking out the rationale, the study's gaze {standing(lead)} it ({gap})."
        yield Finding(f"Synthetic gaze correlates with this gaze at {figure(agrees)}.", detail)


def faithfulness_finding(results: Results, language: str, model: str) -> Finding | None:
    rows = results.rows("faithfulness", language=language, model=model, measure="comprehensiveness")
    if not rows:
        return None
    best = max((r for r in rows if not is_reserved(r["source"])), key=lambda r: r["estimate"])
    chance = next(row for row in rows if is_control(row["source"]))
    return Finding(
        f"The model depends most on the words that {in_sentence(best['source'])} picks.",
        f"Hiding them lowers the prediction's probability by {figure(best)}, and hiding random "
        f"words by {figure(chance)}.",
    )
