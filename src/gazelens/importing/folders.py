"""The files of an import, with each folder replaced by the files in it."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gazelens.errors import GazelensError, count, some
from gazelens.files import suffix_of
from gazelens.formats.recordings import recording_suffixes
from gazelens.formats.recordings.kinds import bids
from gazelens.formats.tables import JSON_SUFFIXES
from gazelens.formats.user_table import UserTable
from gazelens.formats.workbooks import WORKBOOK_SUFFIXES
from gazelens.importing.from_export import export_holding
from gazelens.importing.receipt import Receipt
from gazelens.importing.request import ImportRequest, is_path
from gazelens.study.storage import MANIFEST

_TABLE_SUFFIXES = (
    ".csv",
    ".tsv",
    ".txt",
    ".dat",
    ".xls",
    ".parquet",
    *JSON_SUFFIXES,
    *WORKBOOK_SUFFIXES,
)
_BOX_SUFFIXES = (*_TABLE_SUFFIXES, ".ias")
# How the names of hidden files, and of Excel's lock files, begin.
_HIDDEN = (".", "~$")
_NO_DATA = re.compile(
    r".*\.key\.json|(readme|licen[cs]e|notes|codebook|participants?(_list)?|demographics)\.\w+",
    re.I,
)


class ImportFiles(NamedTuple):
    recordings: list[Any]
    """Paths, data frames, or pymovements' `Gaze` objects."""
    texts: list[Path | UserTable]
    marks: list[Path | UserTable]
    boxes: list[Path | UserTable]
    exports: dict[Path, set[str]]
    """The folders that `gazelens export` wrote, each with those of its files that were named."""


def find_files(request: ImportRequest, receipt: Receipt) -> ImportFiles:
    """Sort the files by kind. Interest-area files among the recordings count as boxes."""
    exports: dict[Path, set[str]] = {}

    def without_exports(sources: Sequence[Any]) -> list[Any]:
        others = []
        for source in sources:
            if is_path(source) and (folder := export_holding(Path(source))):
                exports.setdefault(folder, set()).add(Path(source).resolve().name)
            else:
                others.append(source)
        return others

    sources = without_exports(request.sources)
    texts = _expand_folders(without_exports(request.texts), _TABLE_SUFFIXES, (), receipt)
    marks = _expand_folders(without_exports(request.marks), _TABLE_SUFFIXES, (), receipt)
    taken = {path.resolve() for path in (*texts, *marks) if is_path(path)}
    boxes = _expand_folders(without_exports(request.boxes), _BOX_SUFFIXES, taken, receipt)
    taken |= {path.resolve() for path in boxes if is_path(path)}
    recordings = []
    suffixes = (*_TABLE_SUFFIXES, *recording_suffixes(), ".ias")
    for source in _expand_folders(sources, suffixes, taken, receipt):
        if is_path(source) and suffix_of(Path(source)) == ".ias":
            boxes.append(Path(source))
        else:
            recordings.append(source)
    return ImportFiles(recordings, texts, marks, boxes, exports)


def _expand_folders(
    sources: Sequence[Any], suffixes: Collection[str], taken: Collection[Path], receipt: Receipt
) -> list[Any]:
    expanded = []
    for source in sources:
        if is_path(source) and Path(source).is_dir():
            expanded += _files_in(Path(source), suffixes, taken, receipt)
        else:
            expanded.append(source)
    return expanded


def _files_in(
    folder: Path, suffixes: Collection[str], taken: Collection[Path], receipt: Receipt
) -> list[Path]:
    """The files in and below a folder, except studies, exports and those that are `taken`."""
    if (folder / bids.DESCRIPTION).exists() and (recordings := bids.recordings_in(folder)):
        return recordings
    studies = {manifest.parent for manifest in folder.rglob(MANIFEST)}
    studies |= {path for path in folder.rglob("*") if path.is_dir() and export_holding(path)}
    files = [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file()
        and file.resolve() not in taken
        and studies.isdisjoint(file.parents)
        and not any(part.startswith(_HIDDEN) for part in file.relative_to(folder).parts)
    ]
    if any(suffix_of(file) in (".asc", ".edf") for file in files) and ".asc" in suffixes:
        # EyeLink's messages name their own files of interest areas.
        files = [file for file in files if suffix_of(file) != ".ias"]
    wanted = [file for file in files if _is_wanted(file, suffixes)]
    if not wanted:
        raise GazelensError(
            f"The folder {folder} contains no file to import. gazelens looks for names that end in "
            f"{', '.join(suffixes)}. To import another file, pass its own path."
        )
    if ignored := [file.name for file in files if not _is_wanted(file, suffixes)]:
        receipt.lines.append(
            f"The import ignored {count(len(ignored), 'file')} in {folder}: {some(ignored)}."
        )
    return wanted


def _is_wanted(file: Path, suffixes: Collection[str]) -> bool:
    """An EDF file that has been converted is not read twice."""
    is_converted = suffix_of(file) == ".edf" and file.with_suffix(".asc").exists()
    return suffix_of(file) in suffixes and not (is_converted or _NO_DATA.fullmatch(file.name))
