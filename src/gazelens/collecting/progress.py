"""What the researcher's page shows: how many more readers to recruit, and whom to approve.

`static/types.d.ts` has the same types for the browser.
"""

import math
import sqlite3
from typing import Any, TypedDict

import msgspec
import polars as pl

from gazelens.collecting.assembly import disturbances
from gazelens.collecting.database import Database, pseudonym
from gazelens.collecting.design import Design
from gazelens.collecting.review import Review
from gazelens.collecting.uploads import UploadedBox, UploadedSample, UploadedTrial
from gazelens.errors import count
from gazelens.formats.writing import as_csv
from gazelens.gaze.advice import DROP, RULES

DEFAULT_READERS_PER_ITEM = 12
APPROVE, REVIEW, NOT_FINISHED, SCREENED_OUT = "approve", "review", "not finished", "screened out"
# A reader needs a review if, of at least so many answers, less than this share is correct.
_MIN_ANSWERS, _MIN_SHARE_CORRECT = 4, 1 / 3
_EXPORTED = ("platform_id", "reader", "decision", "why", "done", "given")


class Recruitment(TypedDict):
    needed: int
    """Usable readers per item."""
    basis: str
    """Where that number comes from."""
    usable: list[int]
    """The fewest and the most usable readers that an item has."""
    complete: int
    """How many items have enough."""
    more: int
    """How many readers are still to be recruited."""


class ReaderStatus(TypedDict):
    reader: str
    platform_id: str | None
    seen: float
    """When they were last active, in seconds since 1970."""
    finished: int
    screened_out: str | None
    given: int
    """How many trials they were assigned."""
    done: int
    quality: dict[str, Any] | None
    decision: str
    why: str


class Overview(TypedDict):
    study: str
    problem: str
    """Why the study folder is out of date, if it is."""
    items: int
    fewest: int
    """The readers of the item that has the fewest, usable or not."""
    most: int
    course: Recruitment
    readers: list[ReaderStatus]


class StoredTrial(TypedDict):
    item: str
    question: str | None
    answer: str | None
    words: list[str]
    pages: list[list[UploadedBox]]
    samples: list[UploadedSample]
    disturbed: list[str]


def recruitment(design: Design, review: Review) -> Recruitment:
    """Usable readers per item, against the number that is needed."""
    if design.settings.readers_an_item is not None:
        needed, basis = design.settings.readers_an_item, "as you planned"
    elif review.needed:
        needed, basis = review.needed, "by this study's gaze"
    else:
        needed, basis = DEFAULT_READERS_PER_ITEM, "as a rule of thumb for webcams"
    usable_per_item = [review.usable.get(item, 0) for item in design.study.items["item"]]
    trials_lacking = sum(max(needed - usable, 0) for usable in usable_per_item)
    trials_per_reader = min(design.settings.per_reader, design.study.texts.height)
    return Recruitment(
        needed=needed,
        basis=basis,
        usable=[min(usable_per_item), max(usable_per_item)],
        complete=sum(usable >= needed for usable in usable_per_item),
        more=math.ceil(trials_lacking / trials_per_reader),
    )


def reader_statuses(database: Database, review: Review) -> list[ReaderStatus]:
    """The newest reader comes first."""
    statuses = []
    for row in database.reader_progress():
        reader = pseudonym(row["reader"])
        quality = review.quality.get(reader)
        decision, why = _decide(row, quality)
        statuses.append(
            ReaderStatus(
                reader=reader,
                platform_id=row["platform_id"],
                seen=row["seen"],
                finished=row["finished"],
                screened_out=row["screened_out"],
                given=row["given"],
                done=row["done"],
                quality=quality,
                decision=decision,
                why=why,
            )
        )
    return statuses


def _decide(reader: sqlite3.Row, quality: dict[str, Any] | None) -> tuple[str, str]:
    """Whether to approve a reader's work, and why."""
    if reader["screened_out"]:
        return SCREENED_OUT, reader["screened_out"].replace("_", " ")
    if not reader["finished"]:
        return NOT_FINISHED, f"{reader['done']} of {count(reader['given'], 'text')}"
    if quality is None:
        return REVIEW, "the study does not have their trials yet"
    if doubts := _doubts(quality):
        return REVIEW, "; ".join(doubts)
    if quality.get("checks"):
        return APPROVE, "finished, and passed every attention check"
    return APPROVE, "finished"


def _doubts(quality: dict[str, Any]) -> list[str]:
    """They go by what a reader did. Poor tracking is not their fault, and is no reason."""
    doubts = []
    if quality.get("checks_failed"):
        doubts.append(
            f"failed {quality['checks_failed']} of {count(quality['checks'], 'attention check')}"
        )
    if quality["answers"] >= _MIN_ANSWERS and quality["correct"] < _MIN_SHARE_CORRECT:
        doubts.append(f"{quality['correct']:.0%} of {quality['answers']} answers are right")
    speed_rule = RULES["words_per_minute"]
    if speed_rule.advice(quality["words_per_minute"]) == DROP:
        doubts.append(speed_rule.reason(quality["words_per_minute"]))
    if quality["disturbed"] > quality["trials"] / 2:
        doubts.append(f"{quality['disturbed']} of {count(quality['trials'], 'trial')} disturbed")
    return doubts


def approvals_csv(readers: list[ReaderStatus]) -> str:
    """The oldest reader comes first."""
    table = pl.DataFrame(readers[::-1], dict.fromkeys(_EXPORTED, pl.String))
    return as_csv(table)


def stored_trials(design: Design, database: Database, name: str) -> list[StoredTrial]:
    """The trials of the reader with this pseudonym, with the words and the samples of each page."""
    trials = []
    for row in database.uploads_of(name):
        upload = msgspec.json.decode(row["upload"], type=UploadedTrial)
        passage = design.passages[row["item"]]
        trials.append(
            StoredTrial(
                item=row["item"],
                question=passage.question,
                answer=upload.answer,
                words=passage.strings,
                pages=upload.pages,
                samples=upload.samples,
                disturbed=disturbances(row, upload),
            )
        )
    return trials
