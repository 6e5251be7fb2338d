"""A design as the database keeps it, so that the user need not pass it again."""

import io
import itertools
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from gazelens.collecting.database import Database
from gazelens.collecting.design import TASKS, Design, without_gaze
from gazelens.collecting.settings import CollectionSettings
from gazelens.collecting.sources import Source
from gazelens.collecting.wording import english
from gazelens.errors import GazelensError
from gazelens.study import Study, storage
from gazelens.study.languages import UNKNOWN
from gazelens.study.schema import CLASSIFICATION
from gazelens.study.study import open_study


class _StoredDesign(msgspec.Struct):
    settings: CollectionSettings
    about: dict[str, str]
    """The study's name, licence and citation."""
    tables: dict[str, bytes]
    """As Parquet."""
    source: Source = Source()


def encode_design(design: Design, source: Source) -> bytes:
    tables = {}
    for name in ("texts", "words", "items"):
        file = io.BytesIO()
        getattr(design.study, name).write_parquet(file)
        tables[name] = file.getvalue()
    metadata = {name: getattr(design.study, name) for name in ("name", "licence", "citation")}
    return msgspec.json.encode(_StoredDesign(design.settings, metadata, tables, source))


def decode_design(encoded: bytes) -> tuple[Design, Source]:
    stored = msgspec.json.decode(encoded, type=_StoredDesign)
    parts: dict[str, Any] = dict(stored.about)
    for name, parquet in stored.tables.items():
        parts[name] = pl.read_parquet(parquet)
    return Design(Study(**parts), stored.settings), stored.source


def recover_design(database: Database, out: Path) -> Design | None:
    """Rebuild the design from the study, because a database of version 1 does not store it.

    The task and the choices are found by trying each, until the items have the stored digests.
    """
    if not (out / storage.MANIFEST).exists():
        return None
    collected = open_study(out)
    items = collected.items
    was_marked = "given_rationale" in items.columns
    if was_marked:
        items = items.with_columns(rationale="given_rationale").drop("given_rationale")
    study = without_gaze(collected, items)
    languages = collected.languages
    language = languages[0] if len(languages) == 1 and UNKNOWN not in languages else None
    wording = _recover_wording(database)
    answers = collected.trials.filter(task=CLASSIFICATION)["answer"].drop_nulls()
    labels = sorted({*items["label"].drop_nulls(), *answers})

    digests = database.assigned_digests()
    for task, choices in itertools.product((None, *TASKS), ([], labels)):
        settings = CollectionSettings(language, task, choices, mark=was_marked, wording=wording)
        with suppress(GazelensError, KeyError):
            design = Design(study, settings)
            if all(design.digest(item) == digest for item, digest in digests):
                return design
    return None


def _recover_wording(database: Database) -> dict[str, str]:
    """The consent form that the latest reader saw, unless it is today's default."""
    rows = database.rows("SELECT consent_text FROM readers ORDER BY reader DESC LIMIT 1")
    if rows and rows[0]["consent_text"] != english()["consent"]:
        return {"consent": rows[0]["consent_text"]}
    return {}
