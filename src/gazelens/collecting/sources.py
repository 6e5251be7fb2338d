"""A design from the user's files, and what a collection remembers of them.

Each setting keeps the value that it got last, whether from an option or from an edit to the design
file. Passing an unchanged file again therefore changes nothing.
"""

import os
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from gazelens.collecting.design import EXTRA_COLUMNS, Design, without_gaze
from gazelens.collecting.settings import CollectionSettings, read_design_file, with_changes
from gazelens.collecting.wording import is_default
from gazelens.datasets.items import ItemSource, names_a_study, open_items
from gazelens.errors import GazelensError, some
from gazelens.files import read_toml
from gazelens.formats.header import column_name
from gazelens.formats.items import NAMES
from gazelens.formats.roles import ColumnFinder
from gazelens.formats.tables import path_or_table, read_table
from gazelens.options import spell
from gazelens.study import Study
from gazelens.study.languages import UNKNOWN, language_code

_WORDING = "wording."


class Source(msgspec.Struct, frozen=True):
    """Where a design came from."""

    paths: list[str] = []
    """The path of its file of items or settings: first relative to the study, then absolute."""
    columns: dict[str, str] = {}
    """For a role, the column that the user named."""
    from_file: dict[str, Any] = {}
    """The settings that the TOML file held when it was last read."""

    def file(self, out: Path) -> Path | None:
        """Find that file, even if the whole project or only the study has been moved."""
        places = ((out.resolve().parent / path).resolve() for path in self.paths)
        return next((path for path in places if path.is_file()), None)


def read_design(
    given: ItemSource,
    changes: Mapping[str, Any],
    earlier: Design | None,
    source: Source,
    out: Path | None,
) -> tuple[Design, Source]:
    """Update the `earlier` design, which came from `source`, with `given` and the `changes`."""
    changes = dict(changes)
    columns = changes.pop("columns", None)
    settings = earlier.settings if earlier else CollectionSettings()
    if given is not None:
        paths = _paths(given, out)
        if columns is None and out and paths and Path(given).resolve() == source.file(out):
            columns = source.columns
        source = Source(paths, columns or {}, source.from_file)
    if isinstance(given, str | os.PathLike) and Path(given).suffix.lower() == ".toml":
        given, settings, from_file = _with_design_file(Path(given), settings, source, changes)
        source = msgspec.structs.replace(source, from_file=from_file)
    settings = with_changes(settings, changes)

    if given is not None:
        study = without_gaze(_items(given, settings.language, source.columns))
    elif earlier:
        study = earlier.study
        if "language" in changes and settings.language:
            filled = pl.col("language").replace(UNKNOWN, language_code(settings.language))
            study.texts = study.texts.with_columns(filled)
    else:
        fix = "a file of items, or a design file in TOML"
        if out is None:
            raise GazelensError(f"No items were passed. Pass {fix}.")
        raise GazelensError(
            f"No items were passed, and there is no earlier collection in {out} to take them from. "
            f"To resume a study, check that {spell('out')} is its folder. To start one, pass {fix}."
        )
    if study.items.is_empty():
        raise GazelensError(f"{study.name} has no items.")
    return Design(study, settings), source


def _paths(given: ItemSource, out: Path | None) -> list[str]:
    if out is None or not isinstance(given, str | os.PathLike) or not Path(given).is_file():
        return []
    path = Path(given).resolve()
    with suppress(ValueError):  # On Windows, no relative path leads to another drive.
        return [os.path.relpath(path, out.resolve().parent), str(path)]
    return [str(path)]


def _with_design_file(
    path: Path, settings: CollectionSettings, source: Source, changes: Mapping[str, Any]
) -> tuple[str, CollectionSettings, dict[str, Any]]:
    """The file's items; the settings, with the file's edits; and all that the file now sets."""
    items, in_file = read_design_file(path)
    named = read_toml(path).keys()
    now = {k: v for k, v in _flat(in_file).items() if k in named or k.startswith(_WORDING)}
    values = _flat(settings)
    # The stored texts keep their language, so the setting stays too.
    for name in source.from_file.keys() - now.keys() - {"language"}:
        if values.get(name) == source.from_file[name]:
            del values[name]
    for name, value in now.items():
        if name not in values or _is_edit(name, value, source):
            values[name] = value
    overridden = [
        name for name in now if name in named - changes.keys() and values[name] != now[name]
    ]
    if overridden:
        warnings.warn(
            f"What {path} sets for {some(overridden)} is not used, because an option that you "
            "passed earlier overrides it. To use the file's value, pass it as that option.",
            stacklevel=2,
        )
    return items, _from_flat(values), now


def _is_edit(name: str, value: Any, source: Source) -> bool:
    """Whether the user has changed this setting in the design file since it was last read.

    When a release changes a default phrase, the earlier default in a file only looks like an edit.
    """
    if name in source.from_file:
        return bool(source.from_file[name] != value)
    return not (name.startswith(_WORDING) and is_default(name.removeprefix(_WORDING), value))


def _flat(settings: CollectionSettings) -> dict[str, Any]:
    """The settings as JSON values, with each phrase of the wording as a setting of its own."""
    values: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(settings))
    wording = values.pop("wording")
    return values | {_WORDING + key: text for key, text in wording.items()}


def _from_flat(values: dict[str, Any]) -> CollectionSettings:
    wording = {k.removeprefix(_WORDING): v for k, v in values.items() if k.startswith(_WORDING)}
    others = {name: value for name, value in values.items() if not name.startswith(_WORDING)}
    return msgspec.convert(others | {"wording": wording}, CollectionSettings)


def _items(given: ItemSource, language: str | None, columns: Mapping[str, str]) -> Study:
    """`columns` are renamed to their roles, and take the place of any with a usual name."""
    if not columns:
        return open_items(given, language, EXTRA_COLUMNS, can_name_columns=True)
    if names_a_study(given):
        raise GazelensError(
            f"{spell('columns')} applies only to a table of items, and these items come from a "
            "study. Leave it out."
        )
    aliases = {**NAMES, **EXTRA_COLUMNS}
    if unknown := columns.keys() - aliases.keys():
        raise GazelensError(
            f"{spell('columns')} names the role '{min(unknown)}', which a table of items does not "
            f"have. Choose from {some(aliases, 30)}."
        )
    table = read_table(path_or_table(given, "items"), list(map(column_name, columns.values())))
    frame, finder = table.frame, ColumnFinder(table.frame.columns)
    renamed = {}
    for role, name in columns.items():
        if (column := finder.find(name)) not in frame.columns:
            raise GazelensError(
                f"{table.path} lacks the column '{name}'. Choose from {some(frame.columns, 12)}."
            )
        renamed[aliases[role].split()[0]] = frame[column]
        frame = frame.drop(column)
    study = open_items(
        frame.with_columns(**renamed), language, EXTRA_COLUMNS, can_name_columns=True
    )
    study.name = table.path.stem
    return study
