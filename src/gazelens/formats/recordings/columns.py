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
from gazelens.formats.roles import READER, STIMULUS, Names, stated_unit
from gazelens.formats.user_table import UserTable
from gazelens.formats.values import is_missing, plain_name, truth

Roles = dict[str, str]

EYES = ("left_x", "left_y", "right_x", "right_y")
POSITIONS = ("x", "y", *EYES)
WHO_AND_WHAT: Names = {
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
    usual: str = "ms",
    *,
    required: bool = False,
) -> pl.Series:
    """In milliseconds. A unit in the header wins over the user's, and that over the `usual`."""
    values = table.numbers(roles.get(role), required=required)
    if role not in roles:
        return values
    unit = stated_unit(roles[role]) or options.time_unit or usual
    options.entry.units[role] = unit
    if not stated_unit(roles[role]) and options.time_unit:
        options.entry.used.add("time_unit")
    elif not stated_unit(roles[role]):
        options.entry.units[role] += ", assumed"
    return values if unit == "ms" else (values * MILLISECONDS[unit]).round(4)


def positions(table: UserTable, roles: Roles, options: RecordingOptions) -> dict[str, pl.Series]:
    """`x` and `y`, or those of each eye. A position that is marked as not valid is lost."""
    pairs = [eye for eye in ("left_", "right_") if {f"{eye}x", f"{eye}y"} <= roles.keys()]
    named = {"x", "y"} & options.columns.keys() or not set(EYES) & options.columns.keys()
    if not pairs or ("x" in roles and named):
        pairs = [""]
    marked = {
        role: _validity(table, roles, role, options)
        for role in ("valid", "left_valid", "right_valid")
    }
    validity = {role: mark for role, mark in marked.items() if mark is not None}
    found = {}
    for eye in pairs:
        marks = [mark for name, mark in validity.items() if name in ("valid", f"{eye}valid")]
        if not eye and {"left_valid", "right_valid"} <= validity.keys():
            marks.append(validity["left_valid"] | validity["right_valid"])
        for axis in "xy":
            values = table.numbers(roles.get(eye + axis))
            for valid in marks:
                if axis == "x":
                    lost = int((values.is_not_null() & ~valid).sum())
                    options.entry.drop(lost, "positions marked as not valid (their rows stay)")
                values = values.set(~valid, None)
            found[eye * (len(pairs) > 1) + axis] = values
    return found


def _validity(
    table: UserTable, roles: Roles, role: str, options: RecordingOptions
) -> pl.Series | None:
    """True and 1 are valid, except in Tobii's codes, which run from 0 for sure to 4 for lost."""
    if role not in roles:
        return None
    cells = table.frame[roles[role]]
    names = {cell: plain_name(cell) for cell in cells.unique() if not is_missing(cell, "number")}
    codes = set(names.values())
    is_tobii = "validity" in roles[role] and not codes & {"1"}
    if codes <= _TOBII_CODES.keys() and (is_tobii or not codes <= {"0", "1"}):
        meanings, options.entry.units[role] = _TOBII_CODES, "0 and 1 are valid"
    else:
        meanings = {
            code: own for code in codes if (own := _VALIDITY.get(code, truth(code))) is not None
        }
    if unknown := [cell for cell, name in names.items() if name not in meanings]:
        if role in options.columns:
            table.refuse(
                cells.is_in(unknown),
                lambda row: (
                    f"'{cells[row]}' under '{roles[role]}' is neither valid (1) nor lost (0)"
                ),
            )
        options.entry.guess(f"'{roles[role]}' holds no marks of validity, and is not used")
        return None
    lost = [cell for cell, name in names.items() if not meanings[name]]
    return ~cells.is_in(lost).fill_null(False)


def by_reader(
    table: UserTable, roles: Roles, read: Callable[[UserTable, str | None], Recording]
) -> Iterator[RecordingLoader]:
    """`read` is given the rows of each sitting, and its reader's id if there is one."""
    columns = [roles[role] for role in ("reader", "sitting") if role in roles]
    if not columns:
        yield partial(read, table, None)
        return
    firsts, lengths = table.runs(columns)
    keys = [plain_names(firsts.strings(name, required=name == columns[0])) for name in columns]
    runs = pl.DataFrame({f"key {n}": key for n, key in enumerate(keys)})
    spans = runs.with_columns(start=lengths.cum_sum() - lengths, end=lengths.cum_sum())
    sittings = runs.n_unique()
    for (person, *_), own in spans.group_by(runs.columns, maintain_order=True):
        rows: pl.Series | slice = slice(*own["start", "end"].row(0))
        if own.height > 1:
            rows = own.select(pl.int_ranges("start", "end").explode()).to_series()
        part = table.rows(rows)
        is_stray = part.frame.height == 1 and table.frame.height > max(10, 2 * sittings)
        yield partial(
            _stray if is_stray else read, part, str(person) if "reader" in roles else None
        )


def _stray(table: UserTable, person: str | None) -> Recording:
    raise table.error(0, f"the reader '{person}' has only this row, like a total or a mistyped id")


def plain_names(names: pl.Series) -> pl.Series:
    return names.replace({name: plain_name(name) for name in names.drop_nulls().unique()})


def spread(values: pl.Series, lengths: pl.Series) -> pl.Series:
    """A number for each run, as one for each of its rows."""
    return pl.Series(np.repeat(values.to_numpy().astype(np.uint32), lengths.to_numpy()))


def place_of(table: UserTable, person: str | None) -> str:
    return str(table.path) + (f", reader {person}" if person else "")
