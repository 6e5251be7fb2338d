"""Open a collection with the design that it remembers, and whatever the user says anew."""

import io
import itertools
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from gazelens.collect.collection import Collection
from gazelens.collect.counterbalancing import Counterbalancing
from gazelens.collect.database import Database, database_path
from gazelens.collect.design import TASKS, Design, open_items
from gazelens.collect.settings import CollectionSettings, read_design_file, with_changes
from gazelens.collect.wording import english
from gazelens.errors import GazelensError, some
from gazelens.saving import check_new
from gazelens.study import Study, storage
from gazelens.study.languages import UNKNOWN, language_code
from gazelens.study.study import open_study

_TABLES = ("texts", "words", "items")


class _Stored(msgspec.Struct):
    settings: CollectionSettings
    about: dict[str, str]
    tables: dict[str, bytes]
    """As Parquet."""


def open_collection(
    source: str | None, out: Path | None, flags: Mapping[str, Any], *, preview: bool = False
) -> tuple[Collection, list[str]]:
    """A design's file replaces the remembered settings, and `flags` change either.

    Returns the collection, and notes for its researcher.
    """
    goes_on = out is not None and database_path(out).exists()
    if out and not goes_on and not preview:
        check_new(out)
    database = (
        Database(database_path(out)) if out and goes_on and (not preview or not source) else None
    )
    notes: list[str] = []
    earlier = _remembered(database, out, notes) if database and out else None
    settings = earlier.settings if earlier else CollectionSettings()
    if source and source.lower().endswith(".toml"):
        source, own = read_design_file(Path(source))
        settings = msgspec.structs.replace(own, language=own.language or settings.language)
    settings = with_changes(settings, flags, Path(), "The flags")

    if source:
        study, unused = open_items(source, settings.language)
        notes += unused
    elif earlier:
        study = _in_language(earlier.study, settings.language if "language" in flags else None)
    else:
        raise GazelensError("Name the items or a design's TOML file. No collection remembers any.")
    design = Design(study, settings)
    if UNKNOWN in study.languages:
        notes.append(
            "The texts' language is unknown, so an audit has no word-frequency control. Name it "
            "with --language."
        )
    if preview or out is None:
        if database:
            database.close()
        return Collection(design, None, Database(None)), notes
    Counterbalancing(design)  # It refuses lists that cannot be balanced, before anything is stored.
    database = database or Database(database_path(out))
    _check_unchanged(design, earlier if database.design else None, database, out)
    database.store_design(_encoded(design))
    return Collection(design, out, database), notes


def _in_language(study: Study, language: str | None) -> Study:
    if language:
        known = pl.col("language").replace(UNKNOWN, language_code(language))
        study.texts = study.texts.with_columns(known)
    return study


def _check_unchanged(design: Design, earlier: Design | None, database: Database, out: Path) -> None:
    given = database.rows("SELECT DISTINCT item, digest FROM trials")
    if changed := [
        i for i, digest in given if i not in design.passages or design.digest(i) != digest
    ]:
        raise GazelensError(
            f"Readers of {out} were given items that are now gone, or have another text, "
            f"question or task: {some(changed)}. Restore them, or choose a new --out."
        )
    for item, _ in given:
        if earlier and design.choices[item] != earlier.choices[item]:
            raise GazelensError(
                f"Readers of {out} chose from {some(earlier.choices[item], 12) or 'nothing'} for "
                f"item '{item}', and later ones would get {some(design.choices[item], 12)}. Give "
                "new items their own column 'choices', or choose a new --out."
            )
    before, now = (own.column("condition") for own in (earlier or design, design))
    if moved := [item for item, _ in given if item in before and before[item] != now.get(item)]:
        raise GazelensError(f"These items were read in another condition: {some(moved)}.")


def _encoded(design: Design) -> bytes:
    tables = {}
    for name in _TABLES:
        getattr(design.study, name).write_parquet(file := io.BytesIO())
        tables[name] = file.getvalue()
    about = {name: getattr(design.study, name) for name in ("name", "licence", "citation")}
    return msgspec.json.encode(_Stored(design.settings, about, tables))


def _remembered(database: Database, out: Path, notes: list[str]) -> Design | None:
    if database.design is None:
        return _recovered(database, out, notes)
    stored = msgspec.json.decode(database.design, type=_Stored)
    parts: dict[str, Any] = {name: pl.read_parquet(own) for name, own in stored.tables.items()}
    parts.update(stored.about)
    return Design(Study(**parts), stored.settings)


def _recovered(database: Database, out: Path, notes: list[str]) -> Design | None:
    """A database of version 1 holds no design. Its study has the items and their language."""
    if not (out / storage.MANIFEST).exists():
        return None
    old = open_study(out)
    items = old.items
    if "given_rationale" in items.columns:
        items = items.with_columns(rationale="given_rationale").drop("given_rationale")
    about: dict[str, Any] = {"licence": old.licence, "citation": old.citation}
    study = Study(old.name, texts=old.texts, words=old.words, items=items, **about)
    language = (
        old.languages[0] if len(old.languages) == 1 and UNKNOWN not in old.languages else None
    )
    consents = database.rows("SELECT consent_text FROM readers ORDER BY reader DESC LIMIT 1")
    is_own_form = consents and consents[0][0] != english()["consent"]
    wording = {"consent": consents[0][0]} if is_own_form else {}
    given = database.rows("SELECT DISTINCT item, digest FROM trials")
    answers = old.trials.filter(task="classification")["answer"].drop_nulls()
    labels = sorted({*items["label"].drop_nulls(), *answers})
    for task, choices in itertools.product((None, *TASKS), ([], labels)):
        settings = CollectionSettings(
            language, task, choices, mark=items is not old.items, wording=wording
        )
        with suppress(GazelensError, KeyError):
            design = Design(study, settings)
            if all(design.digest(item) == digest for item, digest in given):
                notes.append(
                    "This collection is from before they kept their design. Its items, language, "
                    "task and consent form are recovered. Give any other flags, such as "
                    "--completion-url, once more, and they are remembered."
                )
                return design
    return None
