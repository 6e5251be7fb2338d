"""Open a collection with the design that it has stored, and whatever the user says anew."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from gazelens.collecting.collection import Collection
from gazelens.collecting.counterbalancing import Counterbalancing
from gazelens.collecting.database import Database, database_path
from gazelens.collecting.design import Design, open_items
from gazelens.collecting.settings import CollectionSettings, read_design_file, with_changes
from gazelens.collecting.stored_design import decode_design, encode_design, recover_design
from gazelens.errors import GazelensError, some
from gazelens.saving import check_new
from gazelens.study import Study
from gazelens.study.languages import UNKNOWN, language_code


def open_collection(
    source: str | None, out: Path | None, flags: Mapping[str, Any], *, preview: bool = False
) -> tuple[Collection, list[str]]:
    """Start a collection, or go on with the one in `out`.

    Args:
        source: A design's TOML file, which replaces the stored settings; a file or a study with
            the items; or None for the stored ones.
        out: The study folder. The database lies beside it.
        flags: Values for `CollectionSettings`, which win over all others.
        preview: Store nothing.

    Returns:
        The collection, and notes for its researcher.
    """
    notes: list[str] = []
    database, earlier = None, None
    is_preview_of_source = preview and bool(source)
    if out and database_path(out).exists():
        if not is_preview_of_source:
            database = Database(database_path(out))
            earlier = _earlier_design(database, out, notes)
    elif out and not preview:
        check_new(out)

    design = _new_design(source, flags, earlier, notes)
    counterbalancing = Counterbalancing(design)
    if preview or out is None:
        if database:
            database.close()
        return Collection(design, counterbalancing, Database(None), out=None), notes

    database = database or Database(database_path(out))
    _check_items_unchanged(design, database, out)
    if earlier and database.design:  # A recovered design's choices are only a guess.
        _check_choices_and_conditions_unchanged(design, earlier, database, out)
    database.store_design(encode_design(design))
    return Collection(design, counterbalancing, database, out), notes


def _earlier_design(database: Database, out: Path, notes: list[str]) -> Design | None:
    if (stored := database.design) is not None:
        return decode_design(stored)
    design = recover_design(database, out)
    if design:
        notes.append(
            "This collection is from a release that did not store the design. Its items, language, "
            "task and consent form are recovered. Give any other flags, such as --completion-url, "
            "once more, and they are remembered."
        )
    return design


def _new_design(
    source: str | None, flags: Mapping[str, Any], earlier: Design | None, notes: list[str]
) -> Design:
    settings = earlier.settings if earlier else CollectionSettings()
    if source and source.lower().endswith(".toml"):
        source, from_file = read_design_file(Path(source))
        language = from_file.language or settings.language
        settings = msgspec.structs.replace(from_file, language=language)
    settings = with_changes(settings, flags, Path(), "The flags")

    if source:
        study, item_notes = open_items(source, settings.language)
        notes += item_notes
    elif earlier:
        study = earlier.study
        if "language" in flags and settings.language:
            _fill_in_language(study, settings.language)
    else:
        raise GazelensError("Name the items or a design's TOML file. No collection remembers any.")
    if UNKNOWN in study.languages:
        notes.append(
            "The texts' language is unknown, so an audit has no word-frequency control. Name it "
            "with --language."
        )
    return Design(study, settings)


def _fill_in_language(study: Study, language: str) -> None:
    filled = pl.col("language").replace(UNKNOWN, language_code(language))
    study.texts = study.texts.with_columns(filled)


def _check_items_unchanged(design: Design, database: Database, out: Path) -> None:
    changed = [
        item
        for item, digest in database.assigned_digests()
        if item not in design.passages or design.digest(item) != digest
    ]
    if changed:
        raise GazelensError(
            f"Readers of {out} were given items that are now gone, or have another text, "
            f"question or task: {some(changed)}. Restore them, or choose a new --out."
        )


def _check_choices_and_conditions_unchanged(
    design: Design, earlier: Design, database: Database, out: Path
) -> None:
    assigned = [item for item, _ in database.assigned_digests()]
    for item in assigned:
        if design.choices[item] != earlier.choices[item]:
            raise GazelensError(
                f"Readers of {out} chose from {some(earlier.choices[item], 12) or 'nothing'} for "
                f"item '{item}', and later ones would get {some(design.choices[item], 12)}. Give "
                "new items their own column 'choices', or choose a new --out."
            )
    before, now = earlier.column("condition"), design.column("condition")
    if moved := [item for item in assigned if item in before and before[item] != now.get(item)]:
        raise GazelensError(f"These items were read in another condition: {some(moved)}.")
