"""Open a collection with the design that it has stored, and whatever the user says anew."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from gazelens.collecting.counterbalancing import Counterbalancing
from gazelens.collecting.database import Database, database_path
from gazelens.collecting.design import EXTRA_COLUMNS, Design, without_gaze
from gazelens.collecting.experiment import Experiment
from gazelens.collecting.settings import CollectionSettings, read_design_file, with_changes
from gazelens.collecting.stored_design import decode_design, encode_design, recover_design
from gazelens.datasets.items import ItemSource, open_items
from gazelens.errors import GazelensError, some
from gazelens.options import spell
from gazelens.saving import check_new
from gazelens.study import Study
from gazelens.study.languages import UNKNOWN, language_code

# From a function that `open_experiment` calls, up to the user's call of `collect`.
_TO_CALLER = 5


def open_experiment(
    source: ItemSource, out: Path | None, changes: Mapping[str, Any], *, preview: bool = False
) -> Experiment:
    """Start a collection, or go on with the one in `out`.

    Args:
        source: A design's TOML file, which replaces the stored settings; the items; or None for
            the stored ones.
        out: The study folder. The database lies beside it.
        changes: Values for `CollectionSettings`, which win over all others.
        preview: Store nothing.
    """
    database, earlier = None, None
    is_preview_of_source = preview and source is not None
    if out and database_path(out).exists():
        if not is_preview_of_source:
            database = Database(database_path(out))
            earlier = _earlier_design(database, out)
    elif out and not preview:
        check_new(out)

    design = _new_design(source, changes, earlier)
    counterbalancing = Counterbalancing(design)
    if preview or out is None:
        if database:
            database.close()
        return Experiment(design, counterbalancing, Database(None), out=None)

    database = database or Database(database_path(out))
    _check_items_unchanged(design, database, out)
    if earlier and database.design:  # A recovered design's choices are only a guess.
        _check_choices_and_conditions_unchanged(design, earlier, database, out)
    database.store_design(encode_design(design))
    # A notebook may change its working directory while the server runs.
    return Experiment(design, counterbalancing, database, out.absolute())


def _earlier_design(database: Database, out: Path) -> Design | None:
    if (stored := database.design) is not None:
        return decode_design(stored)
    design = recover_design(database, out)
    if design:
        warnings.warn(
            "This collection is from a release that did not store the design. Its items, language, "
            "task and consent form are recovered. Give any other settings, such as "
            f"{spell('completion_url')}, once more, and they are remembered.",
            stacklevel=_TO_CALLER,
        )
    return design


def _new_design(source: ItemSource, changes: Mapping[str, Any], earlier: Design | None) -> Design:
    settings = earlier.settings if earlier else CollectionSettings()
    if isinstance(source, str | os.PathLike) and Path(source).suffix.lower() == ".toml":
        source, from_file = read_design_file(Path(source))
        language = from_file.language or settings.language
        settings = msgspec.structs.replace(from_file, language=language)
    settings = with_changes(settings, changes)

    if source is not None:
        study = without_gaze(open_items(source, settings.language, EXTRA_COLUMNS))
    elif earlier:
        study = earlier.study
        if "language" in changes and settings.language:
            _fill_in_language(study, settings.language)
    else:
        raise GazelensError("Name the items or a design's TOML file. No collection remembers any.")
    if study.items.is_empty():
        raise GazelensError(f"{study.name} has no items.")
    if UNKNOWN in study.languages:
        warnings.warn(
            "The texts' language is unknown, so an audit has no word-frequency control. Name it "
            f"with {spell('language')}.",
            stacklevel=_TO_CALLER,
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
            f"question or task: {some(changed)}. Restore them, or choose a new {spell('out')}."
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
                f"new items their own column 'choices', or choose a new {spell('out')}."
            )
    before, now = earlier.column("condition"), design.column("condition")
    if moved := [item for item in assigned if item in before and before[item] != now.get(item)]:
        raise GazelensError(f"These items were read in another condition: {some(moved)}.")
