"""Gaze against one annotator, in sentences and tables."""

from dataclasses import dataclass

from gazelens.analysis.added_value import FEWEST_PARAGRAPHS
from gazelens.analysis.equivalence import EQUAL, FEWEST_READERS, GAINS_TO_COME, NO_NUMBER
from gazelens.analysis.estimates import Estimate
from gazelens.analysis.marked_item import ROC_AUC, SAME_COUNT
from gazelens.analysis.tables import Row
from gazelens.errors import count
from gazelens.report.results import Results
from gazelens.report.wording import (
    comparison_verb,
    format_estimate,
    in_sentence,
    language_name,
    number,
)
from gazelens.study.scores import (
    ALL_CONTROLS,
    ANNOTATORS,
    GAZE,
    GAZE_AND_CONTROLS,
    is_control,
    source_label,
)

SAME_COUNT_MEANS = (
    "Each annotator is held out as the truth in turn. Every source then marks its top words, as "
    "many as another annotator marked, and is scored by balanced accuracy: 0.5 is chance, and 1 is "
    "perfect."
)


@dataclass(frozen=True)
class AnnotatorAnswer:
    headline: str
    sentences: list[str]


def annotator_answer(results: Results, language: str) -> AnnotatorAnswer | None:
    """None unless some items have several annotators."""
    if not results.rows("annotators", language=language):
        return None
    return _Writer(results, language).answer()


def side_by_side(results: Results, measure: str, **values: object) -> list[Row]:
    """One annotator, and every other source with all the people that it has."""
    rows = results.estimated("annotators", measure=measure, **values)
    most = {(row["language"], row["source"]): row["people"] for row in rows}
    return [
        row
        for row in rows
        if row["people"] == most[row["language"], row["source"]]
        or (row["source"], row["people"]) == (ANNOTATORS, 1)
    ]


def label_of(row: Row) -> str:
    """Such as `Gaze of 12 readers`, for a row of the table `annotators`."""
    if row["source"] == ANNOTATORS:
        return "One annotator" if row["people"] == 1 else f"{row['people']} annotators together"
    if row["people"] is None:
        return source_label(row["source"])
    gaze = f"Gaze of {count(row['people'], 'reader')}"
    return gaze if row["source"] == GAZE else f"{gaze} and the controls"


def annotator_cells(results: Results, **values: object) -> list[list[str]]:
    """A header, and a row for each source whose first cell names its language and model."""
    gap = "Minus one annotator"
    cells = [["", "Source", "Same count", gap, "ROC-AUC"]]
    measures = (side_by_side(results, name, **values) for name in (SAME_COUNT, ROC_AUC))
    for row, graded in zip(*measures, strict=True):
        difference = Estimate.from_row(row, "gap")
        cells.append(
            [
                ", ".join(filter(None, [language_name(row["language"]), row["model"]])),
                label_of(row),
                format_estimate(Estimate.from_row(row), 3),
                "" if difference.value is None else _signed(difference),
                format_estimate(Estimate.from_row(graded), 3),
            ]
        )
    return cells


def _signed(difference: Estimate) -> str:
    return format_estimate(difference, 3, signed=True)


def _score(row: Row) -> str:
    return format_estimate(Estimate.from_row(row), 3)


def _against_one(row: Row) -> str:
    gap = Estimate.from_row(row, "gap")
    return f"{_score(row)}, which {comparison_verb(gap)} one annotator ({_signed(gap)})"


class _Writer:
    def __init__(self, results: Results, language: str) -> None:
        self._results, self._language = results, language
        self._rows = side_by_side(results, SAME_COUNT, language=language)
        self._last = {row["source"]: row for row in self._rows if row["model"] is None}
        answers = results.rows("readers_per_annotator", language=language)
        self._answers = {row["source"]: row for row in answers}

    def answer(self) -> AnnotatorAnswer:
        on_items = f"On {count(self._rows[0]['items'], 'item')}"
        sentences = [f"{on_items}, one annotator matches another at {_score(self._rows[0])}."]
        if GAZE in self._answers:
            headline = self._headline(self._answers[GAZE])
            readers = count(self._last[GAZE]["people"], "reader")
            sentences[0] += f" The gaze of {readers} reaches {_against_one(self._last[GAZE])}."
            sentences += [self._why(self._answers[GAZE]), self._task(self._answers[GAZE])]
        else:
            kappa = self._results.rows("annotator_agreement", language=self._language)[0]
            if Estimate.from_row(kappa).direction > 0:
                headline = "The annotators agree with each other beyond chance."
            else:
                headline = "The annotators do not clearly agree with each other."
        sentences += [self._controls(), *self._methods(), self._roc_auc(), self._agreement()]
        return AnnotatorAnswer(headline, list(filter(None, sentences)))

    def _headline(self, answer: Row) -> str:
        if answer["outcome"] == EQUAL:
            return f"The gaze of {count(answer['readers'], 'reader')} equals one annotator."
        if answer["outcome"] == NO_NUMBER:
            return "No number of readers equals one annotator."
        return "These data cannot tell how many readers equal one annotator."

    def _why(self, answer: Row) -> str:
        most, fewest = answer["most_readers"], answer["readers_low"]
        if answer["outcome"] == EQUAL:
            clear = f"From {count(answer['readers_high'], 'reader')} on, gaze is clearly ahead."
            behind = f"With fewer than {count(fewest, 'reader')}, gaze is clearly behind. "
            return behind + clear if fewest > 1 else clear
        if answer["gain"] is not None:
            gain = _signed(Estimate.from_row(answer, "gain"))
            if answer["outcome"] == NO_NUMBER:
                return (
                    f"No number up to {most} is enough, and the curve has levelled off. The last "
                    f"doubling of the readers changed the score by {gain}. Even {GAINS_TO_COME} "
                    "times that would leave gaze clearly behind."
                )
            return (
                f"Gaze is behind with up to {most} readers, but more might do. The last doubling "
                f"of the readers changed the score by {gain}, so the curve may still be rising."
            )
        if answer["reason"] == "close":
            text = f"With {count(most, 'reader')}, gaze could be better or worse than an annotator."
            if answer["readers"]:
                text += f" The best guess is that it takes {count(answer['readers'], 'reader')}."
            return f"{text} With fewer than {fewest}, it is clearly worse." if fewest > 1 else text
        return {
            "few_paragraphs": f"An answer takes marks in at least {FEWEST_PARAGRAPHS} paragraphs.",
            "no_agreement": "The annotators do not clearly agree beyond chance, so there is no "
            "standard for gaze to reach.",
            "few_readers": f"It takes at least {FEWEST_READERS} readers of each item to see "
            "whether more would close the gap.",
        }[answer["reason"]]

    def _task(self, answer: Row) -> str:
        text = {
            True: "",
            False: "These readers were not asked to find evidence, and the annotators were. The "
            "gaze of readers who search for it may do better.",
            None: "The study does not say whether its readers were asked to find evidence.",
        }[answer["sought_evidence"]]
        if answer["own_marks"]:
            text += " Some people both read and marked an item. No gaze is scored against its own "
            text += "reader's marks here."
        return text.strip()

    def _controls(self) -> str:
        if ALL_CONTROLS not in self._last:
            return ""
        text = (
            "Word length and the other controls need no reader. Together they reach "
            f"{_against_one(self._last[ALL_CONTROLS])}."
        )
        if (answer := self._answers.get(GAZE_AND_CONTROLS)) is None:
            return text
        text += (
            f" With the gaze of {count(answer['most_readers'], 'reader')} they reach "
            f"{_against_one(self._last[GAZE_AND_CONTROLS])}."
        )
        if answer["outcome"] == EQUAL and answer["readers"]:
            return f"{text} With the controls, it takes {count(answer['readers'], 'reader')}."
        if answer["outcome"] == NO_NUMBER:
            return f"{text} That curve has levelled off, so no number of readers closes this gap."
        return text

    def _methods(self) -> list[str]:
        sentences = []
        for model in self._results.models(self._language):
            rows = [r for r in self._rows if r["model"] == model and not is_control(r["source"])]
            if rows:
                best = max(rows, key=lambda row: row["gap"])
                sentences.append(
                    f"Of the methods of {model}, {in_sentence(best['source'])} does best, on "
                    f"{count(best['items'], 'item')}: {_against_one(best)}."
                )
        return sentences

    def _roc_auc(self) -> str:
        if GAZE not in self._last:
            return ""
        rows = side_by_side(self._results, ROC_AUC, language=self._language, model=None)
        auc = {row["source"]: number(row["estimate"], 3) for row in rows}
        return (
            f"By plain ROC-AUC, gaze has {auc[GAZE]}, word length {auc['control_length']} and one "
            f"annotator {number(rows[0]['estimate'], 3)}. That is no fair test, since it favours "
            "graded scores over marks of 0 and 1."
        )

    def _agreement(self) -> str:
        kappa, f1 = self._results.rows("annotator_agreement", language=self._language)
        return (
            f"An item has {kappa['per_item']:.2g} annotators on average. Pairs of them agree with "
            f"a mean Cohen's kappa of {format_estimate(Estimate.from_row(kappa))}, and an F1 over "
            f"words of {format_estimate(Estimate.from_row(f1))}."
        )
