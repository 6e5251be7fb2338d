"""Refuse input that is too large or too deeply nested, before any memory is spent on it."""

import functools
import gzip
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.errors import GazelensError

LARGEST_BYTES = 1 << 30
LONGEST_LINE = 1 << 26
"""In characters. One line of a jsPsych export holds all the gaze of a trial."""
DEEPEST_NESTING = 100

# The deflate algorithm cannot pack data more tightly than this.
_BEST_COMPRESSION = 1032
_CHUNK_BYTES = 1 << 20
_BYTES_IN_A_CELL = 8


def check_file(path: Path, largest: int = LARGEST_BYTES) -> None:
    """Raise unless this is a file of at most `largest` bytes, also when it is unpacked."""
    if not path.is_file():
        raise GazelensError(
            f"{path} is a folder, but a file is needed here."
            if path.is_dir()
            else f"There is no file {path}."
        )
    if pickled := {".pkl", ".pickle"} & {suffix.lower() for suffix in path.suffixes[-2:]}:
        raise GazelensError(
            f"{path}: gazelens does not read {pickled.pop()} files, because loading a pickle can "
            "run code. Save the data as CSV or Parquet."
        )
    status = path.stat()
    limit = f"over the limit of {largest >> 30} GiB for this kind of file"
    if status.st_size > largest:
        raise GazelensError(f"{path} is {limit}.")
    if _unpacks_past(path.resolve(), largest, (status.st_size, status.st_mtime_ns)):
        raise GazelensError(f"When it is unpacked, {path} is {limit}.")


@functools.lru_cache(maxsize=16)
def _unpacks_past(path: Path, largest: int, _version: tuple[int, int]) -> bool:
    """A damaged file passes this check, because the code that reads it reports the damage."""
    suffix = path.suffix.lower()
    with suppress(OSError, EOFError, zlib.error, zipfile.BadZipFile, pl.exceptions.PolarsError):
        if suffix == ".gz":
            return _gzip_is_past(path, largest)
        if suffix in (".xlsx", ".xlsm", ".ods"):
            with zipfile.ZipFile(path) as archive:
                return sum(member.file_size for member in archive.infolist()) > largest
        if suffix == ".parquet":
            table = pl.scan_parquet(path, glob=False)
            cells: int = table.select(pl.len()).collect().item() * table.collect_schema().len()
            return cells * _BYTES_IN_A_CELL > largest
    return False


def _gzip_is_past(path: Path, largest: int) -> bool:
    """Count the unpacked bytes, because the size that a gzip file states wraps around at 4 GiB."""
    if path.stat().st_size * _BEST_COMPRESSION <= largest:
        return False
    size = 0
    with gzip.open(path) as file:
        while size <= largest and (chunk := file.read(_CHUNK_BYTES)):
            size += len(chunk)
    return size > largest


def too_long(path: Path) -> GazelensError:
    return GazelensError(f"{path} has a line that is over the limit of {LONGEST_LINE >> 20} MiB.")


def too_deep(place: object) -> GazelensError:
    return GazelensError(f"{place}: values are nested deeper than the limit of {DEEPEST_NESTING}.")


def check_nesting(place: object, value: Any) -> None:
    """Refuse deep nesting. Polars crashes on some values that Python's parser accepts."""
    level = [value]
    for _ in range(DEEPEST_NESTING + 1):
        containers = [part for part in level if isinstance(part, list | dict)]
        if not containers:
            return
        level = []
        for container in containers:
            level.extend(container.values() if isinstance(container, dict) else container)
    raise too_deep(place)
