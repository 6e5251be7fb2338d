"""The readers' routes. A browser makes up its own token, so that every request is safe to repeat.

The server knows how far each visit has come, so a page can start anew at any moment.
"""

import re
import sqlite3
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, Path

from gazelens.collect.collection import Collection
from gazelens.collect.guards import Body, RateLimit, Token, decoded
from gazelens.collect.refusal import Refusal
from gazelens.collect.settings import USUAL_ID, CollectionSettings
from gazelens.collect.uploads import (
    MOST_PAGES,
    MOST_SAMPLES,
    About,
    Arrival,
    Screening,
    UploadedTrial,
    Validation,
)

ARRIVALS_A_MINUTE, REQUESTS_A_MINUTE = 300, 120
ID_PATTERN = r"[\w.@+=:-]{1,100}"
_PUBLIC = ("recalibrate_every", "min_accuracy", "mark", "instructions", "ask", "screen_out")

Name = Annotated[str, Path(max_length=64)]


def for_readers(collection: Collection, face_model: list[str]) -> APIRouter:
    routes, design, database = APIRouter(), collection.design, collection.database
    settings = design.settings
    arrivals, requests = RateLimit(ARRIVALS_A_MINUTE), RateLimit(REQUESTS_A_MINUTE)

    def known(token: Token) -> int:
        requests.spend(reader := database.reader_of(token))
        return reader

    Reader = Annotated[int, Depends(known)]

    def given(reader: int, position: int) -> sqlite3.Row:
        if database.visit(reader)["screened_out"]:
            raise Refusal(409, "failed", "This reader was screened out.")
        for row in database.assigned(reader):
            if row["position"] == position:
                return row
        raise Refusal(404, "failed", f"This reader has no trial {position}.")

    @routes.get("/experiment")
    def experiment() -> dict[str, Any]:
        return {key: getattr(settings, key) for key in _PUBLIC} | {
            "name": database.name,
            "preview": collection.out is None,
            "wording": settings.whole_wording,
            "id_parameter": settings.id_parameter or USUAL_ID,
            "needs_id": settings.needs_id and collection.out is not None,
            "declined": settings.ending("declined"),
            "face_model": face_model,
            "most_samples": MOST_SAMPLES,
            "most_pages": MOST_PAGES,
        }

    @routes.put("/visit")
    def arrive(token: Token, body: Body) -> None:
        arrivals.spend()
        arrival = decoded(body, Arrival)
        if not arrival.consent:
            raise Refusal(422, "failed", "A visit needs consent.")
        name = _platform_id(arrival, settings.needs_id and collection.out is not None)
        consent = settings.whole_wording["consent"]
        database.admit(token, name, consent, settings.max_readers, collection.sharing)

    @routes.get("/visit")
    def visit(reader: Reader) -> dict[str, Any]:
        own, trials = database.visit(reader), database.assigned(reader)
        practice = sum(row["item"] in design.practice for row in trials)
        left = [
            design.shown(row["item"])
            | {"position": row["position"], "number": row["position"] + 1 - practice}
            | {"seen": row["first_showing"] is not None}
            for row in trials
            if not row["done"]
        ]
        return {
            "visit": _visit_name(own),
            "total": len(trials) - practice,
            "left": left,
            "has_read": any(row["done"] or row["first_showing"] for row in trials),
            "has_answered": own["about"] is not None,
            "validated": bool(own["validated"]),
            "ending": _ending(own, settings),
        }

    @routes.put("/visit/about")
    def about(reader: Reader, body: Body) -> None:
        answers = msgspec.structs.asdict(decoded(body, About))
        asked = About(**{name: answers[name] for name in settings.ask})
        database.store_about(reader, msgspec.json.encode(asked))

    @routes.put("/visit/trials/{position}/showings/{name}")
    def showing(reader: Reader, position: int, name: Name) -> dict[str, bool]:
        given(reader, position)
        return {"first": database.store_showing(reader, position, name)}

    @routes.put("/visit/trials/{position}")
    def trial(reader: Reader, position: int, body: Body) -> None:
        upload, row = decoded(body, UploadedTrial), given(reader, position)
        if upload.visit not in (None, _visit_name(database.visit(reader))):
            raise Refusal(409, "failed", "This recording is from another visit.")
        if upload.item not in (None, row["digest"]):
            raise Refusal(409, "failed", "This recording is of another text.")
        if fault := upload.fault(len(design.passages[row["item"]].words)):
            raise Refusal(422, "failed", fault)
        database.store_trial(reader, position, msgspec.json.encode(upload))

    @routes.put("/visit/validations/{name}")
    def validation(reader: Reader, name: Name, body: Body) -> None:
        database.store_validation(reader, name, msgspec.json.encode(decoded(body, Validation)))

    @routes.put("/visit/screening")
    def screening(reader: Reader, body: Body) -> None:
        reason = decoded(body, Screening).reason
        if reason not in settings.screen_out:
            raise Refusal(403, "failed", f"This study screens nobody out for {reason}.")
        database.screen_out(reader, reason)

    @routes.put("/visit/end")
    def end(reader: Reader) -> dict[str, Any]:
        database.finish(reader)
        return {"completion_url": settings.completion_url}

    return routes


def _platform_id(arrival: Arrival, needed: bool) -> str | None:
    name = (arrival.platform_id or "").strip()
    if (name or needed) and not re.fullmatch(ID_PATTERN, name):
        raise Refusal(422, "bad_link", "The link lacks its id, or the id has strange characters.")
    return name or None


def _visit_name(reader: sqlite3.Row) -> str:
    return str(reader["token_hash"][:16])


def _ending(reader: sqlite3.Row, settings: CollectionSettings) -> dict[str, Any] | None:
    """A link or code is told only to a visit that has come to that end."""
    if reader["finished"]:
        return {"kind": "finished"} | settings.ending("completion")
    if reader["screened_out"]:
        return {"kind": reader["screened_out"]} | settings.ending("screened_out")
    return None
