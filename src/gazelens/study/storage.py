"""A study on disk: `study.json` and one Parquet file for each table that it has."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.errors import GazelensError, first_line
from gazelens.files import read_json
from gazelens.saving import check_new, remove_leftovers, writing
from gazelens.study.schema import TABLES
from gazelens.versions import check_version

FORMAT_VERSION = 1
MANIFEST = "study.json"
PENDING = "pending-update"
# These tables are read only if the manifest lists them. In an older study's folder, a file with
# such a name belongs to the user.
_LATER_TABLES = ("screens", "measures", "marks")
DESCRIPTION = {"name": str, "licence": str, "citation": str, "simulated": bool, "notes": list}
_IN_JSON: dict[type, str] = {str: "a string", bool: "true or false", list: "a list"}


def write_folder(
    folder: Path, description: dict[str, Any], tables: Mapping[str, pl.DataFrame | pl.LazyFrame]
) -> None:
    """A lazy table is streamed into its file."""
    check_new(folder)
    _write(folder, description, tables, keep_empty=())


def update_folder(
    folder: Path, description: dict[str, Any], tables: dict[str, pl.DataFrame]
) -> None:
    """Replace the study in a folder, and leave all other files there alone.

    The new files first appear together in `PENDING`, where `read_folder` prefers them, and are
    then moved into place. So whenever the process is killed, the study is the old or the new one.
    """
    finish_update(folder)
    stored = _stored_tables(folder, read_json(folder / MANIFEST))
    for name in set(_LATER_TABLES) - set(stored):
        if tables[name].height and (file := folder / f"{name}.parquet").exists():
            raise GazelensError(
                f"{file} is not part of the study, but the study now needs that name for one of "
                "its tables. Move the file out of the folder, and try again."
            )
    _write(folder / PENDING, description, tables, keep_empty=stored)
    finish_update(folder)


def finish_update(folder: Path) -> None:
    """Move the files of a pending update into place."""
    remove_leftovers(folder / PENDING)
    if (pending := folder / PENDING).is_dir():
        for file in list(pending.iterdir()):
            file.replace(folder / file.name)
        pending.rmdir()


def _write(
    folder: Path,
    description: dict[str, Any],
    tables: Mapping[str, pl.DataFrame | pl.LazyFrame],
    keep_empty: Sequence[str],
) -> None:
    """Empty tables are left out, except those named in `keep_empty`."""
    present = [
        name
        for name, table in tables.items()
        if isinstance(table, pl.LazyFrame) or table.height or name in keep_empty
    ]
    manifest = {"format_version": FORMAT_VERSION, **description, "tables": present}
    with writing(folder) as scratch:
        scratch.mkdir()
        for name in present:
            tables[name].lazy().sink_parquet(scratch / f"{name}.parquet")
        text = json.dumps(manifest, indent=2, ensure_ascii=False)
        (scratch / MANIFEST).write_text(text + "\n", encoding="utf-8")


def read_folder(folder: Path) -> dict[str, Any]:
    """The description and tables in a folder, as arguments for `Study`."""
    path = _newest(folder, MANIFEST)
    if not path.is_file():
        raise GazelensError(f"{folder} is not a study, because it contains no file {MANIFEST}.")
    manifest = read_json(path)
    version = manifest.get("format_version") if isinstance(manifest, dict) else None
    check_version(path, version, FORMAT_VERSION)

    arguments: dict[str, Any] = {"name": folder.resolve().name}
    for key, kind in DESCRIPTION.items():
        if manifest.get(key) is not None:
            if not isinstance(manifest[key], kind):
                raise GazelensError(f"In {path}, '{key}' must be {_IN_JSON[kind]}.")
            arguments[key] = manifest[key]
    for name in _stored_tables(folder, manifest):
        if not (file := _newest(folder, f"{name}.parquet")).exists():
            raise GazelensError(
                f"{file} is missing, although {MANIFEST} lists it as one of the study's tables."
            )
        arguments[name] = read_parquet(file)
    return arguments


def _newest(folder: Path, name: str) -> Path:
    """The path of a study's file. One that is in a pending update wins."""
    return pending if (pending := folder / PENDING / name).exists() else folder / name


def _stored_tables(folder: Path, manifest: dict[str, Any]) -> list[str]:
    listed = manifest.get("tables") or []
    if not isinstance(listed, list):
        raise GazelensError(f"In {folder / MANIFEST}, 'tables' must be a list.")
    on_disk = [name for name in TABLES if _newest(folder, f"{name}.parquet").exists()]
    return [
        name for name in TABLES if name in listed or (name in on_disk and name not in _LATER_TABLES)
    ]


def read_parquet(path: Path) -> pl.DataFrame:
    try:
        return pl.read_parquet(path, glob=False)
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise GazelensError(f"Cannot read {path} as Parquet: {first_line(error)}") from error
