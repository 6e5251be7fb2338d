"""Choose the rows of a table that are gaze. Each row that is left out is counted in the receipt."""

import re
from collections.abc import Iterable

import polars as pl

from gazelens.errors import GazelensError, some
from gazelens.formats.recordings.columns import POSITIONS, eye_of
from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.recordings.recording import Recording, one_eye_is_used
from gazelens.formats.recordings.source import RecordingSource
from gazelens.formats.roles import Roles, columns_of
from gazelens.formats.user_table import UserTable
from gazelens.formats.values import plain_name, plain_names

_KEEP, _EVENT = "keep ", "event "
_NO_TRIAL = re.compile(r"\s*-9{2,4}(\.0)?\s*")


class NoRowsWantedError(GazelensError):
    """The user's choice of rows leaves none in a recording. It is ignored if others have rows."""


def filter_roles(source: RecordingSource) -> Roles:
    """Stand-in roles for the columns by which the profile chooses rows, so that they are read."""
    profile = source.options.profile
    for name in source.options.stated.keep_rows:
        if not source.has(name):
            raise GazelensError(
                f"{source.path} has no column '{name}', which was named for choosing the rows to "
                f"keep. Its columns are {some(source.columns, 15)}."
            )
    named = [(_KEEP, name) for name in profile.keep_rows]
    named += [(_EVENT, name) for name in profile.event_columns]
    return {prefix + name: column for prefix, name in named if (column := source.find(name))}


def wanted_rows(table: UserTable, roles: Roles, options: RecordingOptions) -> UserTable:
    """The rows that the profile keeps, without events and, if it says so, without copies."""
    for name, values in options.profile.keep_rows.items():
        if column := roles.get(_KEEP + name):
            is_kept = plain_names(table.strings(column)).is_in(list(map(plain_name, values)))
            why = f"rows whose {name} is not {' or '.join(values)}"
            is_wanted = name in options.stated.keep_rows
            table = without(table, ~is_kept.fill_null(False), why, options, is_wanted)
    if events := [column for role, column in roles.items() if role.startswith(_EVENT)]:
        is_event = ~_all_null(map(table.strings, events)) & lacks_position(table, roles)
        table = without(table, is_event, "rows that are events and not gaze samples", options)
    for column in columns_of(roles, "trial", "stimulus"):
        codes = [cell for cell in table.frame[column].unique() if _NO_TRIAL.fullmatch(str(cell))]
        if codes:
            why = (
                f"rows whose {table.written.get(column, column)} is {codes[0]}, a code for a "
                "missing value"
            )
            table = without(table, table.frame[column].is_in(codes).fill_null(False), why, options)
    if options.profile.drop_copies:
        columns = [column for column in table.frame.columns if column in roles.values()]
        is_first = table.frame.select(pl.struct(columns).is_first_distinct()).to_series()
        table = without(table, ~is_first, "rows that are exact copies of others", options)
    return table


def lacks_position(table: UserTable, roles: Roles) -> pl.Series:
    return _all_null(table.numbers(roles.get(role)) for role in POSITIONS)


def _all_null(columns: Iterable[pl.Series]) -> pl.Series:
    return pl.select(pl.all_horizontal(column.is_null() for column in columns)).to_series()


def without(
    table: UserTable, rows: pl.Series, why: str, options: RecordingOptions, is_wanted: bool = False
) -> UserTable:
    """Leave out these rows and count them in the receipt. `is_wanted` if the user asked for it."""
    options.receipt.leave_out(int(rows.sum()), why)
    if rows.all():
        kind = NoRowsWantedError if is_wanted else GazelensError
        raise kind(
            f"{table.place(0)}: the recording that starts here has nothing to import, because it "
            f"contains only {why}."
        )
    return table.rows(~rows)


def of_one_eye(
    table: UserTable, roles: Roles, recording: Recording, options: RecordingOptions
) -> UserTable:
    """Rows for both eyes would count each moment twice. The eye that was lost less is kept.

    A trial that has only the other eye keeps that one's rows, unless the user named an eye.
    """
    eyes = eye_of(table.strings(roles["eye"]))
    if eyes.drop_nulls().n_unique() < 2:
        return table
    if not {"left", "right"} <= set(eyes.unique()):
        first, second = eyes.drop_nulls().unique().sort()[:2]
        eyes = eyes.replace({first: "left", second: "right"})
        options.receipt.guess(f"in the column '{roles['eye']}', '{first}' means the left eye")
    seen = table.numbers(roles.get("duration")).fill_null(1)
    seen = seen.set(lacks_position(table, roles) & ("duration" not in roles), 0)
    better = max(("right", "left"), key=lambda eye: seen.filter(eyes == eye).sum())
    eye = options.profile.eye or better
    trials = {role: table.strings(roles.get(role)) for role in ("trial", "stimulus")}
    rows = pl.DataFrame({**trials, "kept": eyes.eq_missing(eye)})
    is_only_eye = ~pl.col("kept").any().over("trial", "stimulus") & (not options.profile.eye)
    is_kept = rows.select(pl.col("kept") | is_only_eye).to_series()
    recording.reader["eye"] = eye
    options.receipt.used.add("eye")
    if not (is_kept.all() or options.profile.eye):
        recording.notes.append(one_eye_is_used(recording.place, eye))
    return without(table, ~is_kept, "rows of the other eye", options)
