"""The files that a folder stands for."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from gazelens.errors import GazelensError, count, some
from gazelens.files import suffix_of
from gazelens.formats.tables import JSON_SUFFIXES
from gazelens.formats.workbooks import WORKBOOK_SUFFIXES
from gazelens.importing.request import is_path
from gazelens.study.storage import MANIFEST

TABLES = (".csv", ".tsv", ".txt", ".xls", ".parquet", *JSON_SUFFIXES, *WORKBOOK_SUFFIXES)


def files_in(
    sources: Sequence[Any], suffixes: Collection[str], taken: Collection[Path], lines: list[str]
) -> list[Any]:
    """Each folder becomes the files in and below it, but for those `taken` for another part.

    What is passed over gets a line.
    """
    found: list[Any] = []
    for source in sources:
        if not (is_path(source) and (folder := Path(source)).is_dir()):
            found.append(source)
            continue
        studies = {manifest.parent for manifest in folder.rglob(MANIFEST)}
        files = [
            file
            for file in sorted(folder.rglob("*"))
            if file.is_file()
            and file.resolve() not in taken
            and studies.isdisjoint(file.parents)
            and not any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)
        ]
        if any(suffix_of(file) in (".asc", ".edf") for file in files) and ".asc" in suffixes:
            # EyeLink's messages name their own files of interest areas.
            files = [file for file in files if suffix_of(file) != ".ias"]
        wanted = [file for file in files if _is_wanted(file, suffixes)]
        if not wanted:
            raise GazelensError(f"{folder} holds no file that ends in {', '.join(suffixes)}.")
        if others := [file.name for file in files if not _is_wanted(file, suffixes)]:
            lines.append(f"In {folder}, {count(len(others), 'file')} ignored: {some(others)}.")
        found += wanted
    return found


def _is_wanted(file: Path, suffixes: Collection[str]) -> bool:
    """An EDF file that has been converted is not read twice."""
    is_converted = suffix_of(file) == ".edf" and file.with_suffix(".asc").exists()
    return suffix_of(file) in suffixes and not is_converted and not file.name.endswith(".key.json")
