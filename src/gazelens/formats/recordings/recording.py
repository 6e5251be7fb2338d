"""One person's sitting as a file gives it, and what a user can say about such files."""

import codecs
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.errors import GazelensError
from gazelens.files import UTF8
from gazelens.formats.receipt import FileReceipt
from gazelens.study.schema import MEASURES

MILLISECONDS = {"s": 1000.0, "ms": 1.0, "us": 0.001}
SAMPLES = pl.Schema({"trial": pl.UInt32} | dict.fromkeys(["time", "x", "y"], pl.Float64))
FIXATIONS = pl.Schema(SAMPLES | {"duration": pl.Float64})
WORD_ROWS = pl.Schema({"trial": pl.UInt32, "label": pl.String, "area": pl.Int64} | MEASURES)

TimeSpan = tuple[float | None, float | None]
"""A start and an end on the tracker's clock. None leaves that side open."""


@dataclass
class RecordingOptions:
    columns: Mapping[str, str] = field(default_factory=dict)
    """The column that the user named for a role."""
    time_unit: str | None = None
    screen: tuple[float, float] | None = None
    eye: str | None = None
    encoding: str = UTF8
    file_encodings: Mapping[str, str] = field(default_factory=dict)
    """For a file's name or path, or a pattern such as `*.txt`, its own encoding."""
    onsets: Sequence[str] = ()
    offsets: Sequence[str] = ()
    conditions: Sequence[str] = ()
    entry: FileReceipt = field(default_factory=FileReceipt)
    """The receipt of the file that is being read."""

    def __post_init__(self) -> None:
        for name, value, known in (
            ("time unit", self.time_unit, MILLISECONDS),
            ("eye", self.eye, ("left", "right")),
        ):
            if value and value not in known:
                raise GazelensError(
                    f"There is no {name} '{value}'. Choose from {', '.join(known)}."
                )
        if "" in self.file_encodings or not all(map(str.strip, [*self.onsets, *self.offsets])):
            raise GazelensError("A message or a file is named by an empty string.")
        self.encoding = _codec(self.encoding)
        self.file_encodings = {file: _codec(name) for file, name in self.file_encodings.items()}

    def for_file(self, name: str) -> "RecordingOptions":
        """With that file's encoding, and a new entry for it."""
        entry, encoding, path = FileReceipt(name), self.encoding, Path(name)
        for pattern, own in self.file_encodings.items():
            if path.resolve() == Path(pattern).resolve() or path.match(pattern):
                entry.used.add(f"encoding {pattern}")
                encoding = own
        if encoding != UTF8:
            entry.took["encoding"] = encoding
        return replace(self, encoding=encoding, entry=entry)


def _codec(name: str) -> str:
    try:
        "".encode(name)
    except LookupError as error:
        raise GazelensError(f"There is no encoding '{name}'.") from error
    return UTF8 if codecs.lookup(name).name == "utf-8" else name


@dataclass
class RecordedTrial:
    name: str
    """What the file calls it."""
    stimulus: str | None = None
    duration: float | None = None
    task: str | None = None
    correct: bool | None = None
    estimated_times: bool = False
    picture: tuple[float, float, float, float | None] | None = None
    """Where a picture of the text stood: its left, its top, its width, and its width unscaled."""
    boxes: pl.DataFrame | None = None
    """Those of a later screen have its `onset`."""
    shown: list[TimeSpan] = field(default_factory=list)
    """When a text showed. Without any, it showed throughout."""
    about: dict[str, Any] = field(default_factory=dict)
    """Further columns for the table of trials, such as conditions."""


@dataclass
class Recording:
    """In `samples`, `fixations` and `measures`, `trial` is a place in `trials`."""

    place: str
    person: str | None
    """The reader's id, if the file holds one."""
    reader: dict[str, Any]
    trials: list[RecordedTrial]
    samples: pl.DataFrame = field(default_factory=SAMPLES.to_frame)
    fixations: pl.DataFrame = field(default_factory=FIXATIONS.to_frame)
    notes: list[str] = field(default_factory=list)
    measures: pl.DataFrame = field(default_factory=WORD_ROWS.to_frame)
    """The rows of a table of words, in the text's order. Areas count from 1."""


RecordingLoader = Callable[[], Recording]
"""Reads one recording of a file. If it fails, the file's other recordings are still read."""


def cut_short(place: object, line: int) -> str:
    return f"{place}, line {line}: the file breaks off here. What came before is imported."
