"""From the collection's uploads to a study."""

import sqlite3
from collections import Counter, defaultdict
from typing import Any

import msgspec
import polars as pl

from gazelens.analysis.answers import answer_f1
from gazelens.collecting.database import Database, pseudonym
from gazelens.collecting.design import Design
from gazelens.collecting.uploads import Demographics, UploadedTrial, Validation
from gazelens.errors import count, some
from gazelens.formats.values import plain_name
from gazelens.study import Study
from gazelens.study.marks import marked_spans
from gazelens.study.passages import Passage
from gazelens.study.schema import CONDITION, SPANS, WEBGAZER

MIN_F1_OF_CORRECT_ANSWER = 0.5
_SAMPLES = {"time": pl.Float64, "x": pl.Float64, "y": pl.Float64, "page": pl.Int64}
_BOXES = {
    **dict.fromkeys(["page", "word"], pl.Int64),
    **dict.fromkeys(["x", "y", "width", "height"], pl.Float64),
}
_TRIALS: dict[str, Any] = {
    **dict.fromkeys(["trial", "reader", "item", "layout", "task", "answer"], pl.String),
    "correct": pl.Boolean,
    "duration": pl.Float64,
    "rationale": SPANS,
    "disturbed": pl.String,
}


def assemble(name: str, design: Design, database: Database) -> Study:
    """The study of the readers who have done a trial, under their pseudonyms alone.

    Practice is left out, and of attention checks only the outcome is kept.
    """
    reader_rows, trial_rows = database.readers_and_uploads()
    trials = _CollectedTrials(design)
    check_results: dict[int, list[bool | None]] = defaultdict(list)
    readers_with_trials = set()
    for row in trial_rows:
        if row["item"] in design.practice:
            continue
        upload = msgspec.json.decode(row["upload"], type=UploadedTrial)
        if row["item"] in design.checks:
            check_results[row["reader"]].append(is_correct(design, row["item"], upload.answer))
        else:
            trials.add(row, upload)
            readers_with_trials.add(row["reader"])
    readers = [
        _reader(row, check_results[row["reader"]])
        for row in reader_rows
        if row["reader"] in readers_with_trials
    ]
    return Study(
        name,
        texts=design.study.texts,
        words=design.study.words,
        items=_without_given_rationales(design.study.items, trials.marked_items),
        readers=pl.DataFrame(readers, infer_schema_length=None),
        trials=trials.table(),
        boxes=pl.concat(trials.boxes) if trials.boxes else None,
        samples=pl.concat(trials.samples) if trials.samples else None,
        licence=design.study.licence,
        citation=design.study.citation,
        notes=trials.notes(),
    )


class _CollectedTrials:
    """Gathers what each uploaded trial adds to the study."""

    def __init__(self, design: Design) -> None:
        self._design = design
        self._rows: list[dict[str, Any]] = []
        self._cut_short: list[str] = []
        self._disturbances: Counter[str] = Counter()
        self.boxes: list[pl.DataFrame] = []
        self.samples: list[pl.DataFrame] = []
        self.marked_items: set[str] = set()

    def add(self, row: sqlite3.Row, upload: UploadedTrial) -> None:
        reader, item = pseudonym(row["reader"]), row["item"]
        trial = f"{reader}/{row['position'] + 1:03}"
        disturbed = disturbances(row, upload)
        self._rows.append(
            {
                "trial": trial,
                "reader": reader,
                "item": item,
                "layout": trial,
                "task": self._design.tasks[item],
                "answer": upload.answer,
                "correct": is_correct(self._design, item, upload.answer),
                "duration": upload.duration,
                "rationale": _spans(self._design.passages[item], upload.marks or []),
                "disturbed": ", ".join(disturbed) or None,
            }
        )
        box_rows = [(page, *box) for page, boxes in enumerate(upload.pages) for box in boxes]
        layout = pl.DataFrame(box_rows, _BOXES, orient="row")
        self.boxes.append(layout.with_columns(layout=pl.lit(trial)))
        gaze = pl.DataFrame(map(tuple, upload.samples), _SAMPLES, orient="row")
        self.samples.append(gaze.with_columns(trial=pl.lit(trial)))
        self._disturbances.update(disturbed)
        if upload.cut:
            self._cut_short.append(trial)
        if upload.marks:
            self.marked_items.add(item)

    def table(self) -> pl.DataFrame:
        table = pl.DataFrame(self._rows, _TRIALS)
        if condition_of := self._design.column("condition"):
            condition = pl.col("item").replace_strict(
                condition_of, default=None, return_dtype=pl.String
            )
            table = table.with_columns(condition.alias(f"{CONDITION}condition"))
        return table

    def notes(self) -> list[str]:
        notes = []
        if self._cut_short:
            trials = count(len(self._cut_short), "trial")
            notes.append(f"Recording stopped at its limit in {trials} ({some(self._cut_short)}).")
        if self._disturbances:
            trials = count(sum(row["disturbed"] is not None for row in self._rows), "trial")
            kinds = [f"{kind} ({number})" for kind, number in self._disturbances.most_common()]
            notes.append(
                f"Something disturbed {trials}: {', '.join(kinds)}. The column 'disturbed' marks "
                "them, and an audit can leave them out."
            )
        if self.marked_items:
            items = count(len(self.marked_items), "item")
            notes.append(f"The rationales of {items} are what readers marked.")
        return notes


def disturbances(row: sqlite3.Row, upload: UploadedTrial) -> list[str]:
    """A recording is a first reading only if it is of the text's first showing."""
    is_reread = row["first_showing"] not in (None, upload.showing)
    return ["reread", *upload.disturbed] if is_reread else list(upload.disturbed)


def _reader(row: sqlite3.Row, check_results: list[bool | None]) -> dict[str, Any]:
    reader = {
        "reader": pseudonym(row["reader"]),
        "tracker": WEBGAZER,
        "finished": bool(row["finished"]),
    }
    if check_results:
        reader["checks"] = len(check_results)
        reader["checks_failed"] = len(check_results) - check_results.count(True)
    for column, kind in (("validation", Validation), ("about", Demographics)):
        if row[column] is not None:
            reader |= msgspec.structs.asdict(msgspec.json.decode(row[column], type=kind))
    return reader


def is_correct(design: Design, item: str, answer: str | None) -> bool | None:
    """None if there is no answer, or none to compare it with."""
    expected = design.correct_answer(item)
    if expected is None or answer is None:
        return None
    if design.choices[item]:
        return plain_name(answer) == plain_name(expected)
    return answer_f1(answer, expected, design.passages[item].language) >= MIN_F1_OF_CORRECT_ANSWER


def _without_given_rationales(items: pl.DataFrame, marked: set[str]) -> pl.DataFrame:
    """The researcher's rationale moves to `given_rationale`, to make way for the readers'."""
    if not marked:
        return items
    unless_marked = pl.when(~pl.col("item").is_in(list(marked))).then("rationale")
    return items.with_columns(given_rationale="rationale", rationale=unless_marked)


def _spans(passage: Passage, words: list[int]) -> list[dict[str, int]] | None:
    return marked_spans(words, passage.words.tolist()) or None
