"""The options of an import."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec

from gazelens.errors import GazelensError, some
from gazelens.files import PathLike, listed
from gazelens.formats import boxes, items
from gazelens.formats.recordings import formats
from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.recordings.profile import Profile, load_profile, profile_of
from gazelens.formats.tables import Table
from gazelens.options import Flag, Names, TextLanguage, spell


@dataclass(frozen=True)
class Materials:
    """Texts, annotators' marks and word boxes.

    Attributes:
        texts: The texts that were read, with any questions, labels and rationales. Pass a table
            with the columns id and text, or a file in the format of the datasets SQuAD, ERASER or
            HateXplain. In Python, you can also pass a data frame, or a list of files and frames.
        marks: A table of the words that annotators marked as evidence. Each row has an item's id
            or text, an annotator, and that annotator's rationale. In Python, you can also pass a
            data frame, or a list of files and frames.
        boxes: The word boxes (interest areas), which say where each word was on the screen. Pass a
            table or an EyeLink .ias file. In Python, you can also pass a data frame, or a list of
            files and frames.
    """

    texts: Annotated[Table | Sequence[Table] | None, Flag("FILE", repeats=True)] = None
    marks: Annotated[Table | Sequence[Table] | None, Flag("FILE", repeats=True)] = None
    boxes: Annotated[Table | Sequence[Table] | None, Flag("FILE", repeats=True)] = None
    language: TextLanguage = None


@dataclass(frozen=True)
class Layout:
    """How to read the files.

    Attributes:
        profile: Take the settings for reading the files from a profile. Pass a TOML file, or the
            name of a profile that comes with gazelens, such as geco. Any other option that you pass
            overrides the profile.
        save_profile: Save the columns, units and other settings that this import used as a
            profile (a TOML file), so that you can read later files in the same way.
        encoding: The character encoding of the text files, such as cp1250. To set it for some files
            only, put a file's name or a pattern first, as in texts.csv=cp1250. You do not need this
            for UTF-8, UTF-16 or Windows' Western European encoding. In Python, you can also pass a
            dict from file names to encodings.
        columns: Say which of your columns has a role such as x, reader or stimulus, as in x=GazeX.
            Write trial=block+trial to combine two columns, or reader= if no column has that role.
            By default gazelens goes by the columns' names and values. In Python, you can also pass
            a dict from roles to column names.
        conditions: Keep this column or trial variable as an experimental condition. The study
            stores it for each trial, in the column condition_NAME.
        keep_rows: Read only the rows that have this value in this column, as in event=fixation.
            In Python, you can also pass a dict from column names to a value or a list of values.
        time_unit: The unit of times whose column header gives none: s, ms, us or ns, or the length
            of one tick of the clock, such as 4ms. To set it for one role only, write for example
            duration=ms. By default gazelens picks the unit that gives plausible times. In Python,
            you can also pass a dict from roles to units.
        screen: The width and height of the screen in pixels, such as 1920x1080. They are needed if
            gaze positions run from 0 to 1, or if their origin is not the top left corner.
        origin: The point of the screen at which x and y are 0: top-left, bottom-left or center.
            With center, y is taken to increase upwards unless the word boxes show otherwise. Pass
            center-up or center-down to fix the direction. The default is top-left, unless another
            origin fits the word boxes far better.
        scale: Multiply gaze positions by this factor to convert them to the pixels of the word
            boxes. Pass one factor, such as 0.5, or one for x and one for y, such as 2x1.5.
        first_word: The number that the files give to the first word of a text, 0 or 1. By default
            gazelens picks the one that fits the texts.
        eye: The eye whose fixations are used if both were recorded. By default it is the eye with
            less data loss.
        onset: The tracker message that marks when the text appears. The start of the message is
            enough. By default gazelens looks for common messages such as SYNCTIME.
        offset: The tracker message that marks when the text disappears. The start of the message is
            enough. By default gazelens looks for common messages such as DISPLAY OFF.
        picture_width: If the texts were shown as pictures, the width in pixels of the pictures on
            which the word boxes were measured. It is needed if the experiment scaled the pictures.
        boxes_on_screen: Treat the word boxes as positions on the screen. By default, if a recording
            says where a picture of the text was shown, they are positions within that picture.
        skip_checks: Turn off one of the import's checks, for recordings that are unusual but
            correct. When such a check fails, its error message gives the name to pass.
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
    screen: Annotated[tuple[float, float] | str | None, Flag("WIDTHxHEIGHT")] = None
    origin: Annotated[str | None, Flag("POINT")] = None
    scale: Annotated[float | tuple[float, float] | str | None, Flag("FACTOR")] = None
    first_word: Annotated[int | None, Flag("0|1")] = None
    eye: Annotated[str | None, Flag("left|right")] = None
    onset: Annotated[Names, Flag("MESSAGE", repeats=True)] = None
    offset: Annotated[Names, Flag("MESSAGE", repeats=True)] = None
    picture_width: Annotated[float | None, Flag("PIXELS")] = None
    boxes_on_screen: bool = False
    skip_checks: Annotated[Names, Flag("NAME", name="--skip-check", repeats=True)] = None

    def stated(self) -> Profile:
        """The settings that the user passed as options, without those in a profile's file."""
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
        cohort: A name for the group of readers in this import, such as pilot. The study stores it
            in the readers' column cohort.
        correct_drift: Correct vertical drift in lab recordings, by moving each fixation up or down
            onto its line of text. Recordings that you add later are corrected too.
        replace: Replace the study's trials, items, marks and word boxes where this import has
            different versions of them. This also restores trials and readers that you deleted.
        reader: The id of the participant, for recordings that do not contain one. All such
            recordings in this import then belong to this one person.
        sitting: A name for this recording session. Pass one if the same people read the same texts
            in an earlier session, so that both readings are kept.
        new_readers: Confirm that nobody in this import is in the study yet. You need this only if
            the study's key file, which maps ids to pseudonyms, has been lost.
    """

    cohort: Annotated[str | None, Flag("NAME")] = None
    correct_drift: bool = False
    replace: bool = False
    reader: Annotated[str | None, Flag("ID")] = None
    sitting: Annotated[str | None, Flag("NAME")] = None
    new_readers: bool = False


def recording_options(layout: Layout, adding: Adding) -> RecordingOptions:
    """The options for reading each file, in which the user's own options override their profile."""
    stated = layout.stated()
    profile = load_profile(layout.profile) if layout.profile else Profile()
    if stated.time_unit:  # A unit for all times overrides a profile's units for single roles.
        profile = msgspec.structs.replace(profile, time_units={})
    _check_roles(
        (profile | stated).columns, [name for name, _ in _pairs("columns", layout.columns)]
    )
    encodings = dict(_pairs("encoding", layout.encoding))
    return RecordingOptions(
        profile | stated, encodings=encodings, reader=adding.reader, sitting=adding.sitting
    )


def _all_roles() -> list[str]:
    role_tables = [*(kind.names for kind in reversed(formats())), boxes.NAMES, items.NAMES]
    return list(dict.fromkeys(role for names in role_tables for role in names))


def _check_roles(columns: Mapping[str, object], as_typed: Sequence[str]) -> None:
    """`as_typed` has the roles in the user's own letter case, for the message."""
    roles = _all_roles()
    for role, name in columns.items():
        if role in roles:
            continue
        typed = next((typed for typed in as_typed if typed.lower() == role), role)
        advice = advice_if_swapped(typed, str(name)) or f" Choose from {some(roles, 100)}."
        if role == "item":
            advice = (
                " For the column that identifies the items, use the role 'stimulus' in a "
                "recording, or 'id' in a table of texts."
            )
        raise GazelensError(f"{spell('columns')} has no role '{typed}'.{advice}")


def advice_if_swapped(role: str, name: str) -> str:
    """A further sentence for an error, if the user may have written the column before its role."""
    if name.lower() not in _all_roles():
        return ""
    return (
        f" If '{role}' is your column, write the role first: "
        f"{spell('columns', {name.lower(): role})}."
    )


def _pairs(
    option: str, values: Mapping[str, Any] | Names, example: dict[str, str] | None = None
) -> list[tuple[str, Any]]:
    """Read pairs of a name and a value from a dict, or from strings `NAME=VALUE`.

    If there is an `example`, each value must have a name. Otherwise a value may come without one,
    and gets the empty name.
    """
    if isinstance(values, Mapping):
        return list(values.items())
    texts = [str(value) for value in listed(values)]
    if example and not all("=" in text for text in texts):
        raise GazelensError(
            f"{spell(option)} needs both a name and a value, as in {spell(option, example)}."
        )
    parts = (text.partition("=") if example else text.rpartition("=") for text in texts)
    return [(name.strip(), value) for name, _, value in parts]


def _two_numbers(option: str, value: Any, fewest: int, example: object) -> object:
    """Read two numbers from a pair or from `AxB`. If `fewest` is 1, one number serves as both."""
    if not isinstance(value, str | int | float):
        return value
    numbers = re.split(" ?[xX×] ?", value) if isinstance(value, str) else [value]
    if fewest <= len(numbers) <= 2:
        with suppress(ValueError):
            return float(numbers[0]), float(numbers[-1])
    raise GazelensError(
        f"The value '{value}' is not valid for {spell(option)}. Write it as in "
        f"{spell(option, example)}."
    )
