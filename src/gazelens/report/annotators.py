"""Gaze against one annotator, in sentences and tables."""

from gazelens.analysis.added_value import FEWEST_PARAGRAPHS
from gazelens.analysis.equivalence import EQUAL, FEWEST_READERS, GAINS_TO_COME, NO_NUMBER
from gazelens.analysis.estimates import Estimate
from gazelens.analysis.marked_item import ROC_AUC, SAME_COUNT
from gazelens.analysis.tables import Row
from gazelens.errors import count
from gazelens.report.finding import Finding, Grounds
from gazelens.report.results import Results
from gazelens.report.terms import ROC_AUC_MEANS, spelled_out
from gazelens.report.wording import (
    comparison_verb,
    format_estimate,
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
    "An annotator is a person who marked the evidence in a text. Each annotator's marks serve as "
    "the truth in turn. Gaze, and everything that it is compared with, then picks as many of its "
    "top words as another annotator marked. The score is balanced accuracy: 0.5 is chance, and 1 "
    "is perfect."
)


def annotator_answer(results: Results, language: str) -> Finding | None:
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
    cells = [["", "Source", "Balanced accuracy", gap, "ROC-AUC against one annotator"]]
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
        self._grounds = Grounds(results, "annotators", language)
        rows = side_by_side(results, SAME_COUNT, language=language)
        self._rows = self._grounds.cite("annotators", rows)
        self._last = {row["source"]: row for row in self._rows if row["model"] is None}
        self._answers = {row["source"]: row for row in self._grounds.rows("readers_per_annotator")}

    def answer(self) -> Finding:
        on_items = f"On {count(self._rows[0]['items'], 'item')}"
        sentences = [f"{on_items}, one annotator scores {_score(self._rows[0])} against another."]
        kappa, f1 = self._grounds.rows("annotator_agreement")
        if answer := self._answers.get(GAZE):
            verdict = answer["outcome"], self._headline(answer)
            readers = count(self._last[GAZE]["people"], "reader")
            sentences[0] += f" The gaze of {readers} scores {_against_one(self._last[GAZE])}."
            sentences += [self._why(answer), self._task(answer)]
        elif Estimate.from_row(kappa).uninformative:
            verdict = "cannot_tell", "These data cannot tell whether the annotators agree."
        elif Estimate.from_row(kappa).direction > 0:
            verdict = "agree", "The annotators agree with each other beyond chance."
        else:
            verdict = "not_shown", "The annotators do not clearly agree with each other."
        sentences += [self._controls(), *self._methods(), self._roc_auc(), _agreement(kappa, f1)]
        return self._grounds.finding(*verdict, *sentences, scale=SAME_COUNT_MEANS)

    def _headline(self, answer: Row) -> str:
        if answer["outcome"] == EQUAL:
            return f"The gaze of {count(answer['readers'], 'reader')} equals one annotator."
        if answer["outcome"] == NO_NUMBER:
            return "No number of readers equals one annotator."
        return "These data cannot tell how many readers equal one annotator."

    def _still_behind(self) -> str:
        """The largest number of readers whose gaze is clearly worse than an annotator."""
        curve = self._grounds.rows("annotators", measure=SAME_COUNT, source=GAZE)
        behind = [row["people"] for row in curve if Estimate.from_row(row, "gap").direction < 0]
        if not behind:
            return ""
        return f" With {count(max(behind), 'reader')}, gaze is still clearly behind."

    def _why(self, answer: Row) -> str:
        most = answer["most_readers"]
        if answer["outcome"] == EQUAL:
            enough = count(answer["readers_high"], "reader")
            return f"With {enough} or more, gaze is clearly ahead.{self._still_behind()}"
        if answer["gain"] is not None:
            text = (
                f"With all {most} readers, gaze is clearly behind. The last doubling of the number "
                f"of readers changed its score by {_signed(Estimate.from_row(answer, 'gain'))}"
            )
            if answer["outcome"] == NO_NUMBER:
                return (
                    f"{text}, so the score has levelled off. Even {GAINS_TO_COME} times that gain "
                    "would not close the gap. This is an extrapolation, which assumes that all "
                    "further readers together add no more than that."
                )
            return f"{text}, so more readers might still close the gap."
        if answer["reason"] == "close":
            text = f"With {count(most, 'reader')}, gaze could be better or worse than an annotator."
            if answer["readers"]:
                text += f" The best guess is that it takes {count(answer['readers'], 'reader')}."
            return text + self._still_behind()
        return {
            "few_paragraphs": f"An answer needs marks in at least {FEWEST_PARAGRAPHS} paragraphs.",
            "no_agreement": "One annotator is not clearly above chance against another, so there "
            "is no standard for gaze to reach.",
            "few_readers": f"It takes at least {FEWEST_READERS} readers of each item to see "
            "whether more would close the gap.",
        }[answer["reason"]]

    def _task(self, answer: Row) -> str:
        text = {
            True: "",
            False: "These readers were not asked to find evidence, but the annotators were. The "
            "gaze of readers who search for evidence may do better.",
            None: "The study does not say whether its readers were asked to find evidence.",
        }[answer["sought_evidence"]]
        if answer["own_marks"]:
            text += " Some people both read and marked an item. Nobody's gaze is scored against "
            text += "their own marks here."
        return text.strip()

    def _controls(self) -> str:
        if ALL_CONTROLS not in self._last:
            return ""
        text = (
            "Controls are word scores that need no recording of the text, such as word length. "
            f"Together they score {_against_one(self._last[ALL_CONTROLS])}."
        )
        if (answer := self._answers.get(GAZE_AND_CONTROLS)) is None:
            return text
        text += (
            f" Combined with the gaze of {count(answer['most_readers'], 'reader')}, they score "
            f"{_against_one(self._last[GAZE_AND_CONTROLS])}."
        )
        if answer["outcome"] == EQUAL and answer["readers"]:
            readers = count(answer["readers"], "reader")
            return f"{text} With the controls, it takes {readers} to equal one annotator."
        if answer["outcome"] == NO_NUMBER:
            return f"{text} That score has levelled off, so the gap is unlikely to close."
        return text

    def _methods(self) -> list[str]:
        sentences = []
        for model in self._results.models(self._language):
            rows = [r for r in self._rows if r["model"] == model and not is_control(r["source"])]
            if rows:
                top = max(rows, key=lambda row: row["estimate"])
                sentences.append(
                    f"Of the explanation methods of {model}, {spelled_out(top['source'])} has the "
                    f"highest score. On {count(top['items'], 'item')} it is {_against_one(top)}."
                )
        return sentences

    def _roc_auc(self) -> str:
        if GAZE not in self._last:
            return ""
        rows = side_by_side(self._results, ROC_AUC, language=self._language, model=None)
        self._grounds.cite("annotators", rows)
        auc = {row["source"]: number(row["estimate"], 3) for row in rows}
        return (
            f"Against one annotator's marks, the ROC-AUC of gaze is {auc[GAZE]}, that of word "
            f"length {auc['control_length']}, and that of another annotator "
            f"{number(rows[0]['estimate'], 3)}. {ROC_AUC_MEANS} It favours graded scores over "
            "marks, which are only 0 or 1, so the answer does not rest on it. The report's other "
            "ROC-AUCs differ from these, because they are against each item's single rationale."
        )


def _agreement(kappa: Row, f1: Row) -> str:
    return (
        f"An item has {kappa['per_item']:.2g} annotators on average. Pairs of them agree with a "
        f"mean Cohen's kappa of {format_estimate(Estimate.from_row(kappa))}. Their F1 over words "
        f"(the harmonic mean of precision and recall) is {format_estimate(Estimate.from_row(f1))}."
    )
