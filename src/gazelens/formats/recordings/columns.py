"""The columns that tables of gaze share, whatever tracker made them."""

import re
from contextlib import suppress

import numpy as np
import polars as pl

from gazelens.errors import GazelensError
from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.recordings.profile import milliseconds_in
from gazelens.formats.recordings.recording import ROW
from gazelens.formats.roles import READER, STIMULUS, ColumnAliases, Roles, stated_unit
from gazelens.formats.user_table import UserTable
from gazelens.formats.values import parse_bool, plain_name, present
from gazelens.options import spell

EYES = ("left_x", "left_y", "right_x", "right_y")
POSITIONS = ("x", "y", *EYES)
PICTURE_ROLES = ("picture_x", "picture_y", "picture_width", "unscaled_width")
READER_AND_TRIAL_NAMES: ColumnAliases = {
    "reader": READER,
    "sitting": "sitting session session_id",
    "trial": "trial trial_id trial_index trial_nr trial_number",
    "stimulus": STIMULUS,
    "correct": "correct is_correct",
}
LEAST_CONFIDENCE = 0.6
"""A sample with a lower confidence is lost. Pupil Labs' own software uses the same limit."""

_COUNTS_SAMPLES = re.compile("samples|frames|(first|last|start|end)_?(sample|frame)$")
_ON_THE_CLOCK = ("time", "end", "fixation_start")
_VALIDITY = dict.fromkeys(["valid", "ok", "good", "tracked"], True)
_VALIDITY |= dict.fromkeys(["invalid", "lost", "bad", "missing", "blink"], False)
_TOBII_CODES = {"0": True, "1": True, "2": False, "3": False, "4": False}
_EYE_CODES = {
    "left": r"^(?:.*[ _])?(?:l|left|links|os)(?:[ _]?eye)?$",
    "right": r"^(?:.*[ _])?(?:r|right|rechts|od)(?:[ _]?eye)?$",
}


def unit_role(role: str) -> str:
    """The role under which a column's unit is set. Starts and ends share the clock's."""
    return "time" if role in _ON_THE_CLOCK else role


def times(
    table: UserTable, roles: Roles, role: str, options: RecordingOptions, *, required: bool = False
) -> pl.Series:
    """A role's times in milliseconds.

    The first of these units is used: the one that the user gave for this role, the one in the
    header, a profile's unit for this role, the unit for all times, and milliseconds.
    """
    if role not in roles:
        return table.numbers(None)
    receipt, key = options.receipt, unit_role(role)
    if (values := clock_times(table, roles[role])) is not None:
        receipt.units[role] = "time of day"
        table.refuse(
            values.is_null() & required,
            lambda _: f"'{roles[role]}' is empty or is not a valid time",
        )
        return values
    unit = options.stated.time_units.get(key) or stated_unit(roles[role])
    unit = unit or options.profile.time_units.get(key)
    if unit is None and (unit := options.profile.time_unit):
        receipt.used.add("time_unit")
    if unit is None and _COUNTS_SAMPLES.search(roles[role]):
        raise GazelensError(
            f"{table.path}: the column '{roles[role]}' seems to count samples rather than "
            "milliseconds. Pass the time from one sample to the next, such as "
            f"{spell('time_unit', '4ms')} for 250 Hz."
        )
    receipt.units[role] = unit or "ms, assumed"
    values = table.numbers(roles[role], required=required)
    return values if unit in (None, "ms") else (values * milliseconds_in(unit)).round(4)


def clock_times(table: UserTable, column: str) -> pl.Series | None:
    """In milliseconds, a column of dates with times, or of times of day. None for any other."""
    cells = table.frame[column]
    if cells.dtype.is_numeric() or cells.dtype.is_nested():
        return None
    if not cells.dtype.is_temporal():
        if not cells.drop_nulls().head(1).cast(pl.String).str.contains(r"\d:\d\d:\d\d").any():
            return None
        written = table.strings(column).str.replace(r"(:\d\d),(\d)", "$1.$2")
        cells = written.str.to_time("%H:%M:%S%.f", strict=False)
        if not cells.count():
            try:
                cells = written.str.to_datetime(strict=False, time_zone="UTC")
            except pl.exceptions.PolarsError:
                return None
    if cells.dtype == pl.Time:
        return cells.cast(pl.Int64) / 1e6
    is_duration = cells.dtype == pl.Duration
    return (cells.dt.total_microseconds() if is_duration else cells.dt.epoch("us")) / 1e3


def positions(table: UserTable, roles: Roles, options: RecordingOptions) -> dict[str, pl.Series]:
    """`x` and `y` or, with both eyes, those of each. A position marked as not valid is null."""
    prefixes = _eye_prefixes(roles, options)
    validity = {}
    for role in ("valid", "lost", "left_valid", "right_valid"):
        if role in roles and (marks := _marks(table, roles[role], role, options)) is not None:
            validity[role] = (~marks if role == "lost" else marks).fill_null(True)
    columns = {}
    for prefix in prefixes:
        relevant = ("valid", "lost", f"{prefix}valid")
        masks = [mask for role, mask in validity.items() if role in relevant]
        if not prefix and {"left_valid", "right_valid"} <= validity.keys():
            masks.append(validity["left_valid"] | validity["right_valid"])
        for axis in "xy":
            values = table.numbers(roles.get(prefix + axis))
            for is_valid in masks:
                if axis == "x":
                    lost = int((values.is_not_null() & ~is_valid).sum())
                    options.receipt.drop(
                        lost, "positions that the file marks as not valid (their rows are kept)"
                    )
                values = values.set(~is_valid, None)
            columns[prefix + axis if len(prefixes) > 1 else axis] = values
    return columns


def _eye_prefixes(roles: Roles, options: RecordingOptions) -> list[str]:
    """Whose positions to read: `left_`, `right_`, or the empty prefix for plain `x` and `y`.

    Plain positions win, unless the user named only columns of single eyes.
    """
    eyes = [eye for eye in ("left_", "right_") if {f"{eye}x", f"{eye}y"} <= roles.keys()]
    named = options.stated.columns.keys()
    user_wants_eyes = not named.isdisjoint(EYES) and named.isdisjoint(("x", "y"))
    if eyes and (user_wants_eyes or "x" not in roles):
        return eyes
    return [""]


def _marks(table: UserTable, column: str, role: str, options: RecordingOptions) -> pl.Series | None:
    marks = marks_of(table, column)
    if marks is None and role in options.stated.columns:
        raise GazelensError(
            f"{table.path}: the column '{column}' cannot show which samples are valid. Such a "
            "column must contain 1 and 0, true and false, or a confidence from 0 to 1 or from 0 to "
            "100."
        )
    if marks is None:
        options.receipt.guess(
            f"the column '{column}' does not show which samples are valid, so it is not used"
        )
    return marks


def marks_of(table: UserTable, column: str) -> pl.Series | None:
    """What a column of validity says about each row. None if it is not such a column.

    True and 1 are valid, except in Tobii's codes, which run from 0 for sure to 4 for lost. A
    confidence runs from 0 to 1, or to 100.
    """
    cells = table.frame[column]
    with suppress(GazelensError):
        values = table.rows(cells.arg_unique()).numbers(column).drop_nulls()
        full = 100 if (values > 4).any() else 1
        is_graded = full == 100 or (values % 1 != 0).any()
        if is_graded and values.is_between(0, full).all():
            return table.numbers(column) >= LEAST_CONFIDENCE * full
    distinct = cells.unique()
    known = distinct.filter(present(distinct, "number").is_not_null())
    names = {cell: plain_name(cell) for cell in known}
    codes = set(names.values())
    is_tobii = "validity" in column and "1" not in codes
    if codes <= _TOBII_CODES.keys() and (is_tobii or not codes <= {"0", "1"}):
        meanings: dict[str, bool | None] = dict(_TOBII_CODES)
    else:
        meanings = {code: _VALIDITY.get(code, parse_bool(code)) for code in codes}
    if None in meanings.values():
        return None
    is_true = cells.is_in([cell for cell, name in names.items() if meanings[name]])
    return is_true.set(~cells.is_in(list(names)).fill_null(False), None)


def eye_of(codes: pl.Series) -> pl.Series:
    """`left` or `right` for values such as `L` or `Fixation R`. Any other value stays as it is."""
    lower = codes.str.to_lowercase()
    for eye, pattern in _EYE_CODES.items():
        lower = lower.str.replace(pattern, eye)
    return lower


def is_fixation(kinds: pl.Series) -> pl.Series:
    """Whether each kind of event, such as `Saccade` or `FIX`, is a fixation."""
    return kinds.str.contains(r"(?i)^(?:e?fix.*|f)$").fill_null(False)


def spread(values: pl.Series, lengths: pl.Series) -> pl.Series:
    """Repeat each run's value for each of its rows."""
    return pl.Series(np.repeat(values.to_numpy(), lengths.to_numpy()))


def places(table: UserTable) -> pl.Series:
    """The column `ROW`."""
    return pl.Series(ROW, table.places).cast(pl.UInt32)
