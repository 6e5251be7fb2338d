"""The files of an import, with each folder replaced by the files in it."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gazelens.errors import GazelensError, count, some
from gazelens.files import suffix_of
from gazelens.formats.recordings import recording_suffixes
from gazelens.formats.tables import JSON_SUFFIXES
from gazelens.formats.workbooks import WORKBOOK_SUFFIXES
from gazelens.importing.receipt import Receipt
from gazelens.importing.request import ImportRequest, is_path
from gazelens.study.storage import MANIFEST

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xls", ".parquet", *JSON_SUFFIXES, *WORKBOOK_SUFFIXES)
_BOX_SUFFIXES = (*_TABLE_SUFFIXES, ".ias")
# How the names of hidden files, and of Excel's lock files, begin.
_HIDDEN = (".", "~$")


class ImportFiles(NamedTuple):
    recordings: list[Any]
    """Paths, data frames, or pymovements' `Gaze` objects."""
    texts: list[Path]
    boxes: list[Path]


def find_files(request: ImportRequest, receipt: Receipt) -> ImportFiles:
    """Each file has one role. Interest-area files among the recordings count as boxes."""
    texts = _expand_folders(request.texts, _TABLE_SUFFIXES, (), receipt)
    taken = {path.resolve() for path in texts}
    boxes = _expand_folders(request.boxes, _BOX_SUFFIXES, taken, receipt)
    taken |= {path.resolve() for path in boxes}
    recordings = []
    suffixes = (*_TABLE_SUFFIXES, *recording_suffixes(), ".ias")
    for source in _expand_folders(request.sources, suffixes, taken, receipt):
        if is_path(source) and suffix_of(Path(source)) == ".ias":
            boxes.append(Path(source))
        else:
            recordings.append(source)
    return ImportFiles(recordings, texts, boxes)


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
    """The files in and below a folder, except studies and those `taken` for another role."""
    studies = {manifest.parent for manifest in folder.rglob(MANIFEST)}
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
        raise GazelensError(f"{folder} holds no file that ends in {', '.join(suffixes)}.")
    if ignored := [file.name for file in files if not _is_wanted(file, suffixes)]:
        receipt.lines.append(
            f"In {folder}, {count(len(ignored), 'file')} ignored: {some(ignored)}."
        )
    return wanted


def _is_wanted(file: Path, suffixes: Collection[str]) -> bool:
    """An EDF file that has been converted is not read twice."""
    is_converted = suffix_of(file) == ".edf" and file.with_suffix(".asc").exists()
    return suffix_of(file) in suffixes and not is_converted and not file.name.endswith(".key.json")
