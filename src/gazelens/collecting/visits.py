"""The readers' routes. A browser makes up its own token, so that every request is safe to repeat.

The server knows how far each visit has come, so a page can start anew at any moment.
"""

import re
import sqlite3
from typing import Annotated, Any, TypedDict

import msgspec
from fastapi import APIRouter, Depends, Path

from gazelens.collecting.design import Design, ItemForBrowser, direction
from gazelens.collecting.experiment import Experiment
from gazelens.collecting.guards import Body, RateLimit, Token, decoded
from gazelens.collecting.refusal import Refusal
from gazelens.collecting.settings import DEFAULT_ID_PARAMETER, CollectionSettings, Exit
from gazelens.collecting.uploads import (
    MAX_PAGES,
    MAX_SAMPLES,
    Arrival,
    Demographics,
    Screening,
    UploadedTrial,
    Validation,
)
from gazelens.study.trackers import WEBCAM

ARRIVALS_PER_MINUTE, REQUESTS_PER_MINUTE = 300, 120
ID_PATTERN = r"[\w.@+=:-]{1,100}"

Name = Annotated[str, Path(max_length=64)]


class RemainingTrial(ItemForBrowser):
    position: int
    """Among all of the reader's trials, from 0."""
    number: int
    """What the reader is told. It counts from 1, after any practice."""
    seen: bool
    """Whether its text has been shown before."""


class Ending(Exit):
    kind: str
    """`finished`, or the reason for which the reader was screened out."""


class VisitProgress(TypedDict):
    visit: str
    total: int
    left: list[RemainingTrial]
    has_read: bool
    has_answered: bool
    """Whether the reader has sent the form with questions about themselves."""
    validated: bool
    ending: Ending | None


def reader_routes(experiment: Experiment, face_model: list[str]) -> APIRouter:
    routes = APIRouter()
    design, database = experiment.design, experiment.database
    settings = design.settings
    is_preview = experiment.out is None
    needs_id = settings.needs_id and not is_preview
    arrivals, requests = RateLimit(ARRIVALS_PER_MINUTE), RateLimit(REQUESTS_PER_MINUTE)
    wording = settings.whole_wording
    directions = {direction(text.text, text.language) for text in design.passages.values()}

    def authenticate(token: Token) -> int:
        reader = database.reader_of(token)
        requests.count_request(reader)
        return reader

    Reader = Annotated[int, Depends(authenticate)]

    def assigned_trial(visit: sqlite3.Row, position: int) -> sqlite3.Row:
        if visit["screened_out"]:
            raise Refusal(409, "failed", "This reader was screened out.")
        for trial in database.assigned_trials(visit["reader"]):
            if trial["position"] == position:
                return trial
        raise Refusal(404, "failed", f"This reader has no trial {position}.")

    @routes.get("/experiment")
    def description() -> dict[str, Any]:
        return {
            "tracker": settings.tracker,
            "recalibrate_every": settings.recalibrate_every,
            "min_accuracy": settings.min_accuracy,
            "mark": settings.mark,
            "instructions": settings.instructions,
            "ask": settings.ask,
            "screen_out": settings.screen_out,
            "name": database.name,
            "preview": is_preview,
            "wording": wording,
            "right_to_left": "rtl" in {wording["direction"], *directions},
            "id_parameter": settings.id_parameter or DEFAULT_ID_PARAMETER,
            "needs_id": needs_id,
            "declined": settings.exit("declined"),
            "stopped": settings.exit("stopped"),
            "platform_url": settings.platform_url,
            "face_model": face_model,
            "most_samples": MAX_SAMPLES,
            "most_pages": MAX_PAGES,
        }

    @routes.get("/admission")
    def check_may_join(platform_id: str | None = None) -> None:
        arrivals.count_request("before consent")
        database.check_may_join(_platform_id(platform_id, needs_id), settings.max_readers)

    @routes.put("/visit")
    def arrive(token: Token, body: Body) -> None:
        arrivals.count_request()
        arrival = decoded(body, Arrival)
        if not arrival.consent:
            raise Refusal(422, "failed", "A reader must consent before they can start.")
        platform_id = _platform_id(arrival.platform_id, needs_id)
        consent = wording["consent"]
        database.admit(
            token, platform_id, consent, settings.max_readers, experiment.counterbalancing
        )

    @routes.get("/visit", response_model=None)
    def progress(reader: Reader) -> VisitProgress:
        return _progress(design, database.visit(reader), database.assigned_trials(reader))

    @routes.put("/visit/mouse")
    def agree_to_mouse(reader: Reader) -> None:
        if not settings.uses_mouse:
            raise Refusal(403, "failed", "This study does not offer the mouse.")
        database.add_consent(reader, wording["mouse_offer"])

    @routes.put("/visit/about")
    def store_demographics(reader: Reader, body: Body) -> None:
        answers = msgspec.structs.asdict(decoded(body, Demographics))
        asked = Demographics(**{name: answers[name] for name in settings.ask})
        database.store_demographics(reader, msgspec.json.encode(asked))

    @routes.put("/visit/trials/{position}/showings/{name}")
    def store_showing(reader: Reader, position: int, name: Name) -> dict[str, bool]:
        assigned_trial(database.visit(reader), position)
        return {"first": database.store_showing(reader, position, name)}

    @routes.put("/visit/trials/{position}")
    def store_trial(reader: Reader, position: int, body: Body) -> None:
        upload = decoded(body, UploadedTrial)
        visit = database.visit(reader)
        trial = assigned_trial(visit, position)
        if upload.visit != _visit_name(visit):
            raise Refusal(409, "failed", "This recording is from another visit.")
        if upload.item != trial["digest"]:
            raise Refusal(409, "failed", "This recording is of another text.")
        if not (settings.uses_camera if upload.tracker == WEBCAM else settings.uses_mouse):
            raise Refusal(409, "failed", f"This study does not use the {upload.tracker}.")
        if problem := upload.problem(len(design.passages[trial["item"]].words)):
            raise Refusal(422, "failed", problem)
        database.store_trial(reader, position, msgspec.json.encode(upload))

    @routes.put("/visit/validations/{name}")
    def store_validation(reader: Reader, name: Name, body: Body) -> None:
        database.store_validation(reader, name, msgspec.json.encode(decoded(body, Validation)))

    @routes.put("/visit/screening")
    def screen_out(reader: Reader, body: Body) -> None:
        reason = decoded(body, Screening).reason
        if reason not in settings.screen_out:
            raise Refusal(403, "failed", f"This study does not screen readers out for {reason}.")
        database.screen_out(reader, reason)

    @routes.put("/visit/end")
    def finish(reader: Reader) -> None:
        database.finish(reader)

    return routes


def _progress(design: Design, visit: sqlite3.Row, trials: list[sqlite3.Row]) -> VisitProgress:
    practice_trials = sum(trial["item"] in design.practice for trial in trials)
    remaining = [
        RemainingTrial(
            **design.for_browser(trial["item"]),
            position=trial["position"],
            number=trial["position"] + 1 - practice_trials,
            seen=trial["first_showing"] is not None,
        )
        for trial in trials
        if not trial["done"]
    ]
    return VisitProgress(
        visit=_visit_name(visit),
        total=len(trials) - practice_trials,
        left=remaining,
        has_read=bool(visit["has_read"]),
        has_answered=visit["about"] is not None,
        validated=bool(visit["validated"]),
        ending=_ending(visit, design.settings),
    )


def _platform_id(given: str | None, needed: bool) -> str | None:
    platform_id = (given or "").strip()
    if (platform_id or needed) and not re.fullmatch(ID_PATTERN, platform_id):
        raise Refusal(422, "bad_link", "The link does not contain a valid participant id.")
    return platform_id or None


def _visit_name(visit: sqlite3.Row) -> str:
    return str(visit["token_hash"][:16])


def _ending(visit: sqlite3.Row, settings: CollectionSettings) -> Ending | None:
    """A reader gets the link and code of an ending only once they have reached it."""
    if visit["finished"]:
        return Ending(kind="finished", **settings.exit("completion"))
    if visit["screened_out"]:
        return Ending(kind=visit["screened_out"], **settings.exit("screened_out"))
    return None
