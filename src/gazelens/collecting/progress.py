"""What the researcher's page shows: how many more readers to recruit, and whom to approve.

`static/types.d.ts` has the same types for the browser.
"""

import math
import sqlite3
import time
from collections import Counter
from typing import Any, TypedDict

import msgspec

from gazelens.collecting.approval import decide, in_words
from gazelens.collecting.assembly import disturbances
from gazelens.collecting.counterbalancing import Needs
from gazelens.collecting.database import Database, pseudonym
from gazelens.collecting.design import Design
from gazelens.collecting.review import Review
from gazelens.collecting.uploads import UploadedBox, UploadedSample, UploadedTrial
from gazelens.errors import count
from gazelens.gaze.planning import Recruitment
from gazelens.options import spell, spell_all, spell_job
from gazelens.report.recruitment import RecruitmentWording, recruitment_wording


class ReaderStatus(TypedDict):
    reader: str
    platform_id: str | None
    idle: float
    """Seconds since they were last active."""
    given: int
    """How many texts they were assigned, without any for practice."""
    checks: int
    """How many of those texts are attention checks."""
    done: int
    quality: dict[str, Any] | None
    decision: str
    why: str


class Overview(TypedDict):
    study: str
    problem: str
    """Why the study is out of date, if it is. There is then no advice."""
    items: int
    uses_camera: bool
    people: int | None
    """How many more to recruit."""
    outcome: str | None
    plan: RecruitmentWording | None
    places: str
    """What `max_readers`, and the people who are reading now, mean for that number."""
    readers: list[ReaderStatus]


class StoredTrial(TypedDict):
    item: str
    analysed: bool
    """False for practice and attention checks."""
    question: str | None
    answer: str | None
    expected: str | None
    words: list[str]
    pages: list[list[UploadedBox]]
    samples: list[UploadedSample]
    disturbed: list[str]
    """What disturbed the trial, in words."""
    tracker: str


def overview(
    name: str, design: Design, database: Database, review: Review, needs: Needs, problem: str
) -> Overview:
    """`needs` says which trials the `review` has seen."""
    given, checks, done, unreviewed = Counter[int](), Counter[int](), Counter[int](), set()
    for reader, item, is_done, _ in database.assignments():
        if item not in design.practice:
            given[reader] += 1
            checks[reader] += item in design.checks
            done[reader] += is_done
        if is_done and (reader, item) not in needs.reviewed:
            unreviewed.add(reader)

    rows, statuses = database.reader_progress(), []
    for row in rows:
        number, reader = row["reader"], pseudonym(row["reader"])
        pending = "their last trials are still being checked" if number in unreviewed else ""
        if problem:
            pending = "the study could not be updated with the latest trials"
        decision, why = decide(row, review.conduct.get(reader), pending)
        statuses.append(
            ReaderStatus(
                reader=reader,
                platform_id=row["platform_id"],
                idle=max(time.time() - row["seen"], 0),
                given=given[number],
                checks=checks[number],
                done=done[number],
                quality=review.quality.get(reader),
                decision=decision,
                why=why,
            )
        )
    recruitment = review.recruitment
    return Overview(
        study=name,
        problem=problem,
        items=design.study.items.height,
        uses_camera=design.settings.uses_camera,
        people=None if problem else recruitment.people,
        outcome=None if problem else recruitment.outcome,
        plan=None if problem else recruitment_wording(recruitment),
        places="" if problem else _places(rows, recruitment, design.settings.max_readers),
        readers=statuses,
    )


def _places(readers: list[sqlite3.Row], recruitment: Recruitment, limit: int) -> str:
    taken = sum(row["has_place"] for row in readers)
    active = sum(row["active"] for row in readers)
    # People who leave give their places back.
    finishing = math.ceil(recruitment.people * (recruitment.finishing or 1))
    enough = max(sum(row["finished"] for row in readers) + finishing, taken + 1)
    sentences = []
    reason = f"because {spell('max_readers')} is {limit:,}"
    if taken >= limit:
        sentences.append(f"The study is full and turns new people away, {reason}.")
    elif finishing and enough > limit:
        sentences.append(f"The study has only {count(limit - taken, 'place')} left, {reason}.")
    if sentences and finishing:
        change = spell_all({"max_readers": enough, "serve": False})
        sentences.append(
            f"To make room for the people to recruit, run {spell_job('collect')} with the same "
            f"{spell('out')} and with {change}. This server applies the change at once."
        )
    if active and recruitment.people:
        sentences.append(
            f"The {count(active, 'reader')} now taking part will count towards the number to "
            "recruit."
        )
    return " ".join(sentences)


def stored_trials(design: Design, database: Database, name: str) -> list[StoredTrial]:
    """The trials of the reader with this pseudonym, with the words and the samples of each page."""
    trials = []
    for row in database.uploads_of(name):
        upload = msgspec.json.decode(row["upload"], type=UploadedTrial)
        passage = design.passages[row["item"]]
        trials.append(
            StoredTrial(
                item=row["item"],
                analysed=row["item"] not in design.practice + design.checks,
                question=passage.question,
                answer=upload.answer,
                expected=passage.answer or passage.label,
                words=passage.strings,
                pages=upload.pages,
                samples=upload.samples,
                disturbed=list(map(in_words, disturbances(row, upload))),
                tracker=upload.tracker,
            )
        )
    return trials
