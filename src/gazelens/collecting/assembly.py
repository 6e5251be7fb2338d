"""Build a study from the uploads in a collection's database."""

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any

import msgspec
import polars as pl

from gazelens.analysis.answers import answer_f1
from gazelens.collecting.approval import in_words
from gazelens.collecting.database import Database, pseudonym
from gazelens.collecting.design import Design
from gazelens.collecting.uploads import (
    MAX_PAGES,
    MAX_SAMPLES,
    Demographics,
    UploadedTrial,
    Validation,
)
from gazelens.errors import count, some
from gazelens.formats.values import plain_name
from gazelens.study import Study
from gazelens.study.marks import Rationale, marked_by_half, marked_spans
from gazelens.study.passages import Passage
from gazelens.study.schema import CONDITION, SPANS, WEBGAZER
from gazelens.study.trackers import WEBCAM

MIN_F1_OF_CORRECT_ANSWER = 0.5
_SAMPLES = {
    "time": pl.Float64,
    "x": pl.Float64,
    "y": pl.Float64,
    "page": pl.Int64,
    "word": pl.Int64,
}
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
    "tracker": pl.String,
}


def assemble(name: str, design: Design, database: Database) -> Study:
    """The study of the readers who have done a trial, under their pseudonyms alone.

    Practice is left out, and of attention checks only the outcome is kept.
    """
    reader_rows, trial_rows = database.readers_and_uploads()
    trials = _CollectedTrials(design)
    check_results: dict[int, list[bool | None]] = defaultdict(list)
    for row in trial_rows:
        if row["item"] in design.practice:
            continue
        upload = msgspec.json.decode(row["upload"], type=UploadedTrial)
        if row["item"] in design.checks:
            check_results[row["reader"]].append(is_correct(design, row["item"], upload.answer))
        else:
            trials.add(row, upload)
    readers = [
        _reader(row, trials.trackers[row["reader"]], check_results[row["reader"]])
        for row in reader_rows
        if row["reader"] in trials.trackers
    ]
    return Study(
        name,
        texts=design.study.texts,
        words=design.study.words,
        items=_with_rationales(design.study.items, trials.rationales()),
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
        self.trackers: dict[int, Counter[str]] = defaultdict(Counter)
        """For each reader, how many of their trials used each tracker."""
        self._markings: dict[str, list[list[int]]] = defaultdict(list)

    def add(self, row: sqlite3.Row, upload: UploadedTrial) -> None:
        reader, item = pseudonym(row["reader"]), row["item"]
        trial = f"{reader}/{row['position'] + 1:03}"
        disturbed = disturbances(row, upload)
        tracker = WEBGAZER if upload.tracker == WEBCAM else upload.tracker
        self.trackers[row["reader"]][tracker] += 1
        rationale = None
        if upload.marks or upload.confirmed_no_marks:
            self._markings[item].append(upload.marks or [])
            rationale = _spans(self._design.passages[item], upload.marks or [])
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
                "rationale": rationale,
                "disturbed": ", ".join(disturbed) or None,
                "tracker": tracker,
            }
        )
        box_rows = [(page, *box) for page, boxes in enumerate(upload.pages) for box in boxes]
        layout = pl.DataFrame(box_rows, _BOXES, orient="row")
        self.boxes.append(layout.with_columns(layout=pl.lit(trial)))
        gaze = pl.DataFrame(map(tuple, upload.samples), _SAMPLES, orient="row")
        if not self._design.settings.uses_mouse:
            gaze = gaze.drop("word")
        self.samples.append(gaze.with_columns(trial=pl.lit(trial)))
        self._disturbances.update(disturbed)
        if upload.cut:
            self._cut_short.append(trial)

    def rationales(self) -> dict[str, Rationale]:
        """What half of an item's readers marked. Those who confirmed no marks count among them."""
        return {
            item: _spans(self._design.passages[item], marked_by_half(markings, or_most=True))
            for item, markings in self._markings.items()
            if any(markings)
        }

    def table(self) -> pl.DataFrame:
        table = pl.DataFrame(self._rows, _TRIALS)
        if not self._design.settings.uses_mouse:
            table = table.drop("tracker")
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
            notes.append(
                f"The recording is incomplete in {trials} ({some(self._cut_short)}), because it "
                f"reached the limit of {MAX_SAMPLES:,} samples or {MAX_PAGES} page layouts."
            )
        if self._disturbances:
            trials = count(sum(row["disturbed"] is not None for row in self._rows), "trial")
            kinds = [
                f"{in_words(kind)} ({count(n, 'trial')})"
                for kind, n in self._disturbances.most_common()
            ]
            notes.append(
                f"Readers were disturbed in {trials}: {', '.join(kinds)}. The column 'disturbed' "
                "of the table 'trials' gives each cause, and an audit can exclude such trials."
            )
        if marked := sum(map(any, self._markings.values())):
            items = count(marked, "item")
            notes.append(f"For {items}, the rationale consists of words that the readers marked.")
        return notes


def disturbances(row: sqlite3.Row, upload: UploadedTrial) -> list[str]:
    """A recording is a first reading only if it is of the text's first showing."""
    is_reread = row["first_showing"] not in (None, upload.showing)
    return ["reread", *upload.disturbed] if is_reread else list(upload.disturbed)


def _reader(
    row: sqlite3.Row, trackers: Counter[str], check_results: list[bool | None]
) -> dict[str, Any]:
    reader = {
        "reader": pseudonym(row["reader"]),
        "tracker": trackers.most_common(1)[0][0],
        "finished": bool(row["finished"]),
    }
    if check_results:
        reader["checks"] = len(check_results)
        reader["checks_failed"] = len(check_results) - check_results.count(True)
    # The validation of a camera that no text was read with says nothing about this reader's data.
    validation = row["validation"] if WEBGAZER in trackers else None
    for upload, kind in ((validation, Validation), (row["about"], Demographics)):
        if upload is not None:
            reader |= msgspec.structs.asdict(msgspec.json.decode(upload, type=kind))
    return reader


def is_correct(design: Design, item: str, answer: str | None) -> bool | None:
    """None if there is no answer, or none to compare it with."""
    expected = design.correct_answer(item)
    if expected is None or answer is None:
        return None
    if design.choices[item]:
        return plain_name(answer) == plain_name(expected)
    return answer_f1(answer, expected, design.passages[item].language) >= MIN_F1_OF_CORRECT_ANSWER


def _with_rationales(items: pl.DataFrame, marked: dict[str, Rationale]) -> pl.DataFrame:
    """The researcher's rationale moves to `given_rationale`, to make way for the readers'."""
    if not marked:
        return items
    rationales = [marked.get(item, given) for item, given in items["item", "rationale"].rows()]
    return items.with_columns(
        given_rationale="rationale", rationale=pl.Series(rationales, dtype=SPANS)
    )


def _spans(passage: Passage, words: Collection[int]) -> Rationale:
    return marked_spans(words, passage.words.tolist())
