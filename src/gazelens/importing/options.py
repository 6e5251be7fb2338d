"""The options of an import."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec

from gazelens.errors import GazelensError
from gazelens.files import PathLike, listed
from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.recordings.profile import Profile, load_profile, profile_of
from gazelens.formats.tables import Table
from gazelens.options import Flag, Names, TextLanguage, spell


@dataclass(frozen=True)
class Materials:
    """Texts, marks and boxes.

    Attributes:
        texts: A table of texts with any questions, labels and rationales; or a file as SQuAD,
            ERASER or HateXplain lay it out. In Python, a data frame will do too, or a list of files
            and frames.
        marks: A table with a row for each annotator of an item: the item's id or text, the
            annotator, and their rationale. In Python, a data frame will do too, or a list of files
            and frames.
        boxes: A table of word boxes, or an .ias file. In Python, a data frame will do too, or a
            list of files and frames.
    """

    texts: Annotated[Table | Sequence[Table] | None, Flag("FILE", repeats=True)] = None
    marks: Annotated[Table | Sequence[Table] | None, Flag("FILE", repeats=True)] = None
    boxes: Annotated[Table | Sequence[Table] | None, Flag("FILE", repeats=True)] = None
    language: TextLanguage = None


@dataclass(frozen=True)
class Layout:
    """The layout of the recordings.

    Attributes:
        profile: A TOML file that describes the files' layout, or the name of one that comes with
            gazelens. The other options win over it.
        save_profile: Write what was decided about the layout to such a file.
        encoding: The encoding of all text files, such as cp1250, or of those with a name or
            pattern. UTF-8, UTF-16 and Western European need no naming. In Python, a name, or a dict
            by file.
        columns: For a role such as x, reader or stimulus, the name of its column. a+b names two
            columns together, and an empty name none. In Python, a dict by role.
        conditions: A column or variable to keep for each trial, as condition_NAME.
        keep_rows: Read only the rows that have this value in this column. In Python, a dict with a
            value or a list for each column.
        time_unit: s, ms, us, ns or a multiple such as 4ms, where a header does not say: for all
            times, or for one role such as duration. In Python, a unit, or a dict by role.
        screen: The screen's width and height in pixels, for positions that run from 0 to 1 or have
            another origin.
        origin: Where positions are 0: top-left, bottom-left or center. From the centre, y runs
            upwards unless the boxes show otherwise; center-up and center-down say which.
        scale: What to multiply positions by to get the boxes' pixels: such as 0.5, or 2x1.5 with a
            factor for each axis.
        first_word: The number of a text's first word in the files.
        eye: left or right. By default the eye with less data loss.
        onset: The start of the tracker's message that marks when a text appears. It replaces the
            usual ones, such as SYNCTIME.
        offset: The message that marks when the text disappears.
        picture_width: The width of the pictures on which boxes were measured.
        boxes_on_screen: Take boxes as screen pixels, even where an export places a picture.
        skip_checks: Leave out a check that a refusal names, for recordings that are unusual and
            right.
    """

    profile: Annotated[PathLike | None, Flag("FILE")] = None
    save_profile: Annotated[PathLike | None, Flag("FILE")] = None
    encoding: Annotated[Mapping[str, str] | Names, Flag("[FILE=]NAME", repeats=True)] = None
    columns: Annotated[
        Mapping[str, str] | Names, Flag("ROLE=NAME", name="--column", repeats=True)
    ] = None
    conditions: Annotated[Names, Flag("NAME", name="--condition", repeats=True)] = None
    keep_rows: Annotated[Mapping[str, Any] | Names, Flag("COLUMN=VALUE", repeats=True)] = None
    time_unit: Annotated[Mapping[str, str] | Names, Flag("[ROLE=]UNIT", repeats=True)] = None
    screen: Annotated[tuple[float, float] | str | None, Flag("1920x1080")] = None
    origin: Annotated[str | None, Flag("WHERE")] = None
    scale: Annotated[float | tuple[float, float] | str | None, Flag("FACTOR")] = None
    first_word: Annotated[int | None, Flag("0|1")] = None
    eye: Annotated[str | None, Flag("SIDE")] = None
    onset: Annotated[Names, Flag("MESSAGE", repeats=True)] = None
    offset: Annotated[Names, Flag("MESSAGE", repeats=True)] = None
    picture_width: Annotated[float | None, Flag("PIXELS")] = None
    boxes_on_screen: bool = False
    skip_checks: Annotated[Names, Flag("NAME", name="--skip-check", repeats=True)] = None

    def stated(self) -> Profile:
        """What the user said about the layout, apart from a profile's file."""
        units = dict(_pairs("time_unit", self.time_unit))
        columns = _pairs("columns", self.columns, {"x": "GazeX"})
        kept_rows: dict[str, list[str]] = {}
        for column, values in _pairs("keep_rows", self.keep_rows, {"event": "fixation"}):
            kept_rows.setdefault(column, []).extend(map(str, listed(values)))
        as_given = ("origin", "first_word", "eye", "picture_width", "boxes_on_screen")
        lists = ("onset", "offset", "conditions", "skip_checks")
        return profile_of(
            {
                "columns": {role.lower(): name for role, name in columns},
                "keep_rows": kept_rows,
                "time_unit": units.pop("", None),
                "time_units": units,
                "screen": _two_numbers("screen", self.screen, 2, (1920, 1080)),
                "scale": _two_numbers("scale", self.scale, 1, 0.5),
                **{name: getattr(self, name) for name in as_given},
                **{name: listed(getattr(self, name)) for name in lists},
            }
        )


@dataclass(frozen=True)
class Adding:
    """Adding to a study.

    Attributes:
        cohort: A name for this group of readers.
        correct_drift: Move the fixations of lab recordings onto their lines.
        replace: Let trials, items and boxes that differ from the study's take their place.
        reader: The id of the one person whose recordings these are, if the files name nobody.
        sitting: A name for this recording session, if its people read the same texts before.
        new_readers: Say that nobody in this import is in the study yet, if its key is lost.
    """

    cohort: Annotated[str | None, Flag("NAME")] = None
    correct_drift: bool = False
    replace: bool = False
    reader: Annotated[str | None, Flag("ID")] = None
    sitting: Annotated[str | None, Flag("NAME")] = None
    new_readers: bool = False


def recording_options(layout: Layout, adding: Adding) -> RecordingOptions:
    """The options for reading each file, with what the user stated laid over their profile."""
    stated = layout.stated()
    profile = load_profile(layout.profile) if layout.profile else Profile()
    if stated.time_unit:  # A unit for all times outranks a profile's units for single roles.
        profile = msgspec.structs.replace(profile, time_units={})
    encodings = dict(_pairs("encoding", layout.encoding))
    return RecordingOptions(
        profile | stated, encodings=encodings, reader=adding.reader, sitting=adding.sitting
    )


def _pairs(
    option: str, values: Mapping[str, Any] | Names, example: dict[str, str] | None = None
) -> list[tuple[str, Any]]:
    """From a dict, or from strings `NAME=VALUE`.

    With an `example`, each needs its name. Otherwise a bare value stands under the empty name.
    """
    if isinstance(values, Mapping):
        return list(values.items())
    texts = [str(value) for value in listed(values)]
    if example and not all("=" in text for text in texts):
        raise GazelensError(f"{spell(option)} takes pairs, such as {spell(option, example)}.")
    parts = (text.partition("=") if example else text.rpartition("=") for text in texts)
    return [(name.strip(), value) for name, _, value in parts]


def _two_numbers(option: str, value: Any, fewest: int, example: object) -> object:
    """From a pair or from `AxB`; or from one number for both, if the `fewest` is 1."""
    if not isinstance(value, str | int | float):
        return value
    numbers = re.split(" ?[xX×] ?", value) if isinstance(value, str) else [value]
    if fewest <= len(numbers) <= 2:
        with suppress(ValueError):
            return float(numbers[0]), float(numbers[-1])
    raise GazelensError(
        f"{spell(option)} is not understood. Write it as in {spell(option, example)}."
    )
