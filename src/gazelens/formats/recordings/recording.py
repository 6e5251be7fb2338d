"""What reading a file gives (`Recording`, `RecordedTrial`), and the user's options for it."""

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
"""The milliseconds in each unit of time."""

# The schemas of a recording's `samples`, `fixations` and `measures`.
SAMPLES = pl.Schema({"trial": pl.UInt32} | dict.fromkeys(["time", "x", "y"], pl.Float64))
FIXATIONS = pl.Schema(SAMPLES | {"duration": pl.Float64})
WORD_ROWS = pl.Schema({"trial": pl.UInt32, "label": pl.String, "area": pl.Int64} | MEASURES)

TimeSpan = tuple[float | None, float | None]
"""A start and an end on the tracker's clock. None leaves that side open."""


@dataclass
class RecordingOptions:
    """What the user said about the files of an import.

    Attributes:
        columns: For a role such as `x` or `reader`, the column that the user named.
        time_unit: `s`, `ms` or `us`, for times whose header names no unit.
        screen: The screen's width and height in pixels, for positions that are shares of it.
        eye: `left` or `right`: whose fixations count.
        encoding: The encoding of the file that is being read.
        file_encodings: For a file's name or path, or a pattern such as `*.txt`, its encoding.
        onsets: How the messages begin that say that a text appears.
        offsets: How the messages begin that say that it disappears.
        conditions: The columns or trial variables to keep with each trial.
        receipt: The receipt of the file that is being read. A format that uses an option adds
            its name to the receipt's `used`, or the user is told that it had no effect.
    """

    columns: Mapping[str, str] = field(default_factory=dict)
    time_unit: str | None = None
    screen: tuple[float, float] | None = None
    eye: str | None = None
    encoding: str = UTF8
    file_encodings: Mapping[str, str] = field(default_factory=dict)
    onsets: Sequence[str] = ()
    offsets: Sequence[str] = ()
    conditions: Sequence[str] = ()
    receipt: FileReceipt = field(default_factory=FileReceipt)

    def __post_init__(self) -> None:
        for name, value, choices in (
            ("time unit", self.time_unit, MILLISECONDS),
            ("eye", self.eye, ("left", "right")),
        ):
            if value and value not in choices:
                raise GazelensError(
                    f"There is no {name} '{value}'. Choose from {', '.join(choices)}."
                )
        if "" in self.file_encodings or not all(map(str.strip, [*self.onsets, *self.offsets])):
            raise GazelensError("A message or a file is named by an empty string.")
        self.encoding = _codec(self.encoding)
        self.file_encodings = {file: _codec(name) for file, name in self.file_encodings.items()}

    def for_file(self, name: str) -> "RecordingOptions":
        """A copy of the options with that file's encoding, and a new receipt for it."""
        receipt = FileReceipt(name)
        encoding = self.encoding
        path = Path(name)
        for pattern, file_encoding in self.file_encodings.items():
            if path.resolve() == Path(pattern).resolve() or path.match(pattern):
                receipt.used.add(f"encoding {pattern}")
                encoding = file_encoding
        if encoding != UTF8:
            receipt.took["encoding"] = encoding
        return replace(self, encoding=encoding, receipt=receipt)


def _codec(name: str) -> str:
    try:
        "".encode(name)
    except LookupError as error:
        raise GazelensError(f"There is no encoding '{name}'.") from error
    return UTF8 if codecs.lookup(name).name == "utf-8" else name


@dataclass
class RecordedTrial:
    """One trial of a recording. Most formats need only `name` and `stimulus`.

    Attributes:
        name: What the file calls the trial, for messages.
        stimulus: The name of what was shown. It links the trial to the text with that id in
            `--texts`, and to the boxes with that stimulus in `--boxes`.
        duration: How long the trial took, in milliseconds.
        task: The reading task, if the file says. `PAUSE` marks a stretch that is no trial, such
            as a calibration.
        correct: Whether the participant answered correctly.
        estimated_times: Whether the file lacked the times of its gaze, so that they are estimates.
        picture: Where a picture of the text stood on the screen: its left, its top, its width,
            and its width before scaling if that is known.
        boxes: Word boxes that came with the recording, as `formats.boxes.box_table` makes them.
            If the text took several screens, the column `onset` says when each box appeared.
        shown: The periods in which the text showed. Without any, it showed throughout.
        extra_columns: Further columns for the study's table of trials, such as conditions.
    """

    name: str
    stimulus: str | None = None
    duration: float | None = None
    task: str | None = None
    correct: bool | None = None
    estimated_times: bool = False
    picture: tuple[float, float, float, float | None] | None = None
    boxes: pl.DataFrame | None = None
    shown: list[TimeSpan] = field(default_factory=list)
    extra_columns: dict[str, Any] = field(default_factory=dict)


@dataclass
class Recording:
    """One participant's sitting, as a file gives it.

    Fill in whichever of `samples`, `fixations` and `measures` the file has. In all three, the
    column `trial` is an index into `trials`, from 0. Times are in milliseconds, and positions in
    pixels from the screen's top left.

    Attributes:
        place: Where the recording is from, for messages: usually the file's path.
        person: The participant's id, if the file holds one; otherwise the file's name stands in.
            The study gets a pseudonym for it.
        reader: Columns for the study's table of readers, such as `tracker` or `error_degrees`.
        trials: The trials, in order.
        samples: `trial`, `time`, `x` and `y`, in the schema `SAMPLES`. A lost position is null.
        fixations: The same columns and `duration`, in the schema `FIXATIONS`. `time` is the start.
        notes: Warnings for the user about this recording.
        measures: Ready-made reading measures in the schema `WORD_ROWS`, a row for each word in the
            text's order. `area` numbers the words from 1.
    """

    place: str
    person: str | None
    reader: dict[str, Any]
    trials: list[RecordedTrial]
    samples: pl.DataFrame = field(default_factory=SAMPLES.to_frame)
    fixations: pl.DataFrame = field(default_factory=FIXATIONS.to_frame)
    notes: list[str] = field(default_factory=list)
    measures: pl.DataFrame = field(default_factory=WORD_ROWS.to_frame)


RecordingLoader = Callable[[], Recording]
"""Reads one recording of a file. If it fails, the file's other recordings are still read."""


def cut_short(place: object, line: int) -> str:
    """The note for a file that is truncated at this line."""
    return f"{place}, line {line}: the file breaks off here. What came before is imported."
