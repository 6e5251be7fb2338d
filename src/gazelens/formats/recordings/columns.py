"""The columns that tables of gaze share, whatever tracker made them."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

from gazelens.formats.recordings.recording import (
    MILLISECONDS,
    Recording,
    RecordingLoader,
    RecordingOptions,
)
from gazelens.formats.roles import READER, STIMULUS, ColumnAliases, stated_unit
from gazelens.formats.user_table import UserTable
from gazelens.formats.values import is_missing, parse_bool, plain_name

Roles = dict[str, str]
"""For each role that a table has, its column."""

EYES = ("left_x", "left_y", "right_x", "right_y")
POSITIONS = ("x", "y", *EYES)
READER_AND_TRIAL_NAMES: ColumnAliases = {
    "reader": READER,
    "sitting": "sitting session session_id",
    "trial": "trial trial_id trial_index trial_nr trial_number",
    "stimulus": STIMULUS,
    "correct": "correct is_correct",
}
_VALIDITY = {"valid": True, "invalid": False}
_TOBII_CODES = {"0": True, "1": True, "2": False, "3": False, "4": False}


def times(
    table: UserTable,
    roles: Roles,
    role: str,
    options: RecordingOptions,
    default_unit: str = "ms",
    *,
    required: bool = False,
) -> pl.Series:
    """A role's times in milliseconds. The unit is the header's, the user's or else the default."""
    values = table.numbers(roles.get(role), required=required)
    if role not in roles:
        return values
    if unit := stated_unit(roles[role]):
        options.receipt.units[role] = unit
    elif unit := options.time_unit:
        options.receipt.units[role] = unit
        options.receipt.used.add("time_unit")
    else:
        unit = default_unit
        options.receipt.units[role] = f"{unit}, assumed"
    return values if unit == "ms" else (values * MILLISECONDS[unit]).round(4)


def positions(table: UserTable, roles: Roles, options: RecordingOptions) -> dict[str, pl.Series]:
    """`x` and `y` or, with both eyes, those of each. A position marked as not valid is null."""
    prefixes = _eye_prefixes(roles, options)
    validity = {}
    for role in ("valid", "left_valid", "right_valid"):
        if (is_valid := _validity(table, roles, role, options)) is not None:
            validity[role] = is_valid
    columns = {}
    for prefix in prefixes:
        masks = [mask for role, mask in validity.items() if role in ("valid", f"{prefix}valid")]
        if not prefix and {"left_valid", "right_valid"} <= validity.keys():
            masks.append(validity["left_valid"] | validity["right_valid"])
        for axis in "xy":
            values = table.numbers(roles.get(prefix + axis))
            for is_valid in masks:
                if axis == "x":
                    lost = int((values.is_not_null() & ~is_valid).sum())
                    options.receipt.drop(lost, "positions marked as not valid (their rows stay)")
                values = values.set(~is_valid, None)
            columns[prefix + axis if len(prefixes) > 1 else axis] = values
    return columns


def _eye_prefixes(roles: Roles, options: RecordingOptions) -> list[str]:
    """Whose positions to read: `left_`, `right_`, or the empty prefix for plain `x` and `y`.

    Plain positions win, unless the user named only columns of single eyes.
    """
    eyes = [eye for eye in ("left_", "right_") if {f"{eye}x", f"{eye}y"} <= roles.keys()]
    named = options.columns.keys()
    user_wants_eyes = not named.isdisjoint(EYES) and named.isdisjoint(("x", "y"))
    if eyes and (user_wants_eyes or "x" not in roles):
        return eyes
    return [""]


def _validity(
    table: UserTable, roles: Roles, role: str, options: RecordingOptions
) -> pl.Series | None:
    """True and 1 are valid, except in Tobii's codes, which run from 0 for sure to 4 for lost."""
    if role not in roles:
        return None
    cells = table.frame[roles[role]]
    names = {cell: plain_name(cell) for cell in cells.unique() if not is_missing(cell, "number")}
    codes = set(names.values())
    is_tobii = "validity" in roles[role] and "1" not in codes
    if codes <= _TOBII_CODES.keys() and (is_tobii or not codes <= {"0", "1"}):
        meanings = _TOBII_CODES
        options.receipt.units[role] = "0 and 1 are valid"
    else:
        meanings = {}
        for code in codes:
            if (is_valid := _VALIDITY.get(code, parse_bool(code))) is not None:
                meanings[code] = is_valid
    if unknown := [cell for cell, name in names.items() if name not in meanings]:
        if role in options.columns:
            table.refuse(
                cells.is_in(unknown),
                lambda row: (
                    f"'{cells[row]}' under '{roles[role]}' is neither valid (1) nor lost (0)"
                ),
            )
        options.receipt.guess(f"'{roles[role]}' holds no marks of validity, and is not used")
        return None
    lost = [cell for cell, name in names.items() if not meanings[name]]
    return ~cells.is_in(lost).fill_null(False)


def by_reader(
    table: UserTable, roles: Roles, read: Callable[[UserTable, str | None], Recording]
) -> Iterator[RecordingLoader]:
    """Split a table into sessions, and yield a loader for each.

    The loader calls `read` with the session's rows and its reader's id, which is None if no column
    names the reader.
    """
    columns = [roles[role] for role in ("reader", "sitting") if role in roles]
    if not columns:
        yield partial(read, table, None)
        return
    first_rows, lengths = table.runs(columns)
    keys = [plain_names(first_rows.strings(name, required=name == columns[0])) for name in columns]
    runs = pl.DataFrame({f"key {n}": key for n, key in enumerate(keys)})
    spans = runs.with_columns(start=lengths.cum_sum() - lengths, end=lengths.cum_sum())
    is_long_table = table.frame.height > max(10, 2 * runs.n_unique())
    for (first_key, *_), session_runs in spans.group_by(runs.columns, maintain_order=True):
        rows: pl.Series | slice = slice(*session_runs["start", "end"].row(0))
        if session_runs.height > 1:
            rows = session_runs.select(pl.int_ranges("start", "end").explode()).to_series()
        session = table.rows(rows)
        person = str(first_key) if "reader" in roles else None
        is_stray = is_long_table and session.frame.height == 1
        yield partial(_refuse_stray_row if is_stray else read, session, person)


def _refuse_stray_row(table: UserTable, person: str | None) -> Recording:
    raise table.error(0, f"the reader '{person}' has only this row, like a total or a mistyped id")


def plain_names(names: pl.Series) -> pl.Series:
    return names.replace({name: plain_name(name) for name in names.drop_nulls().unique()})


def spread(values: pl.Series, lengths: pl.Series) -> pl.Series:
    """Repeat each run's number for each of its rows."""
    return pl.Series(np.repeat(values.to_numpy().astype(np.uint32), lengths.to_numpy()))


def place_of(table: UserTable, person: str | None) -> str:
    """How messages name a recording: its file, and its reader if the file has an id."""
    return str(table.path) + (f", reader {person}" if person else "")
