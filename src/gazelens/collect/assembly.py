"""From the collection's uploads to a study."""

from collections import Counter, defaultdict
from typing import Any

import msgspec
import polars as pl

from gazelens.collect.database import Database, pseudonym
from gazelens.collect.design import Design
from gazelens.collect.uploads import About, UploadedTrial, Validation
from gazelens.compare.answers import answer_f1
from gazelens.errors import count, some
from gazelens.formats.values import plain_name
from gazelens.study import Study
from gazelens.study.passages import Passage
from gazelens.study.schema import CONDITION, SPANS, WEBGAZER

RIGHT_FROM_F1 = 0.5
_SAMPLES = {"time": pl.Float64, "x": pl.Float64, "y": pl.Float64, "page": pl.Int64}
_BOXES = {"page": pl.Int64, "word": pl.Int64} | dict.fromkeys(
    ["x", "y", "width", "height"], pl.Float64
)
_TRIALS: dict[str, Any] = {
    **dict.fromkeys(["trial", "reader", "item", "layout", "task", "answer"], pl.String),
    "correct": pl.Boolean,
    "duration": pl.Float64,
    "rationale": SPANS,
    "disturbed": pl.String,
}


def assemble(name: str, design: Design, database: Database) -> Study:
    """It holds the readers who have done a trial, under their pseudonyms alone.

    Practice is left out, and of attention checks only the outcome is kept.
    """
    visits, uploads = database.everything()
    trials, boxes, samples, cut = [], [], [], []
    marks: dict[str, list[list[int]]] = defaultdict(list)
    checks: dict[int, list[bool | None]] = defaultdict(list)
    active = set()
    for row in uploads:
        upload = msgspec.json.decode(row["upload"], type=UploadedTrial)
        reader, item = pseudonym(row["reader"]), row["item"]
        right = is_correct(design, item, upload.answer)
        if item in design.checks:
            checks[row["reader"]].append(right)
        if item in design.checks or item in design.practice:
            continue
        active.add(row["reader"])
        trial = f"{reader}/{row['position'] + 1:03}"
        about = trial, reader, item, trial, design.tasks[item], upload.answer
        marked = _spans(design.passages[item], upload.marks or [])
        disturbed = ", ".join(disturbances(row, upload)) or None
        trials.append((*about, right, upload.duration, marked, disturbed))
        placed = [(page, *box) for page, own in enumerate(upload.pages) for box in own]
        boxes.append(pl.DataFrame(placed, _BOXES, orient="row").with_columns(layout=pl.lit(trial)))
        gaze = pl.DataFrame(map(tuple, upload.samples), _SAMPLES, orient="row")
        samples.append(gaze.with_columns(trial=pl.lit(trial)))
        cut += [trial] * upload.cut
        if upload.marks:
            marks[item].append(upload.marks)
    table = pl.DataFrame(trials, _TRIALS, orient="row")
    if conditions := design.column("condition"):
        own = pl.col("item").replace_strict(conditions, default=None, return_dtype=pl.String)
        table = table.with_columns(own.alias(f"{CONDITION}condition"))
    notes = []
    if cut:
        notes.append(f"Recording stopped at its limit in {count(len(cut), 'trial')} ({some(cut)}).")
    if kinds := Counter(
        kind for own in table["disturbed"].drop_nulls() for kind in own.split(", ")
    ):
        listed = ", ".join(f"{kind} ({number})" for kind, number in kinds.most_common())
        notes.append(
            f"Something disturbed {count(table['disturbed'].count(), 'trial')}: {listed}. An audit "
            "with --undisturbed leaves them out."
        )
    if marks:
        notes.append(f"The rationales of {count(len(marks), 'item')} are what readers marked.")
    return Study(
        name,
        texts=design.study.texts,
        words=design.study.words,
        items=_with_marks(design, marks),
        readers=pl.DataFrame(
            [_reader(row, checks[row["reader"]]) for row in visits if row["reader"] in active],
            infer_schema_length=None,
        ),
        trials=table,
        boxes=pl.concat(boxes) if boxes else None,
        samples=pl.concat(samples) if samples else None,
        licence=design.study.licence,
        citation=design.study.citation,
        notes=notes,
    )


def disturbances(row: Any, upload: UploadedTrial) -> list[str]:
    """A recording is a first reading only if it is of the text's first showing."""
    is_reread = row["first_showing"] not in (None, upload.showing)
    return ["reread"] * is_reread + list(upload.disturbed)


def _reader(row: Any, checks: list[bool | None]) -> dict[str, Any]:
    reader = {
        "reader": pseudonym(row["reader"]),
        "tracker": WEBGAZER,
        "finished": bool(row["finished"]),
    }
    if checks:
        reader |= {"checks": len(checks), "checks_failed": len(checks) - checks.count(True)}
    for column, kind in (("validation", Validation), ("about", About)):
        if row[column] is not None:
            reader |= msgspec.structs.asdict(msgspec.json.decode(row[column], type=kind))
    return reader


def is_correct(design: Design, item: str, answer: str | None) -> bool | None:
    right = design.right_answer(item)
    if right is None or answer is None:
        return None
    if design.choices[item]:
        return plain_name(answer) == plain_name(right)
    return answer_f1(answer, right, design.passages[item].language) >= RIGHT_FROM_F1


def _with_marks(design: Design, marks: dict[str, list[list[int]]]) -> pl.DataFrame:
    """An item's rationale is what half of its markers marked or, failing that, what most did."""
    items = design.study.items
    if not marks:
        return items
    agreed = {}
    for item, own in marks.items():
        votes = Counter(word for marked in own for word in set(marked))
        needed = min(len(own) / 2, max(votes.values()))
        agreed[item] = _spans(design.passages[item], [w for w in votes if votes[w] >= needed])
    marked = pl.Series([agreed.get(item) for item in items["item"]], dtype=SPANS)
    return items.with_columns(
        given_rationale="rationale", rationale=pl.coalesce(marked, "rationale")
    )


def _spans(passage: Passage, words: list[int]) -> list[dict[str, int]] | None:
    """Neighbouring words make one span."""
    spans: list[dict[str, int]] = []
    marked = set(words)
    for word in sorted(marked):
        start, end = passage.words[word].tolist()
        spans.append({"start": spans.pop()["start"] if word - 1 in marked else start, "end": end})
    return spans or None
