"""Divide a table's rows among its readers and their recording sessions."""

import re
from collections.abc import Callable, Iterator
from functools import partial

import polars as pl

from gazelens.errors import GazelensError
from gazelens.files import unzipped
from gazelens.formats.recordings.recording import Recording, RecordingLoader
from gazelens.formats.recordings.source import RecordingSource
from gazelens.formats.roles import Roles, columns_of, stimulus_name
from gazelens.formats.user_table import UserTable
from gazelens.formats.values import plain_names

# If a spelling of an id has fewer rows than this, it is taken to be a typing error.
_ROWS_OF_A_PERSON = 3
_SUMMARIES = ("mean", "average", "median", "total", "sum", "grand total", "mittelwert")


def by_reader(
    source: RecordingSource,
    table: UserTable,
    roles: Roles,
    fill: Callable[[UserTable, Recording], object],
) -> Iterator[RecordingLoader]:
    """Split a table into recording sessions, and yield a loader for each.

    The loader calls `fill` with the session's rows and a recording that has no trials yet.
    """
    load = partial(_load, source, roles, fill)
    columns = {role: roles[role] for role in ("reader", "sitting") if role in roles}
    if not columns:
        yield partial(load, table, {})
        return
    first_rows, lengths = table.runs(list(columns.values()))
    runs = pl.DataFrame(
        {
            role: plain_names(first_rows.strings(column, required=role == "reader"))
            for role, column in columns.items()
        }
    )
    spans = runs.with_columns(start=lengths.cum_sum() - lengths, end=lengths.cum_sum())
    is_long_table = table.frame.height > max(10, 2 * runs.n_unique())
    for names, sitting_runs in spans.group_by(runs.columns, maintain_order=True):
        rows: pl.Series | slice = slice(*sitting_runs["start", "end"].row(0))
        if sitting_runs.height > 1:
            rows = sitting_runs.select(pl.int_ranges("start", "end").explode()).to_series()
        sitting, ids = table.rows(rows), dict(zip(columns, names, strict=True))
        is_stray = is_long_table and sitting.frame.height == 1 and "reader" in ids
        if not is_stray and runs.height > 1 and ids.get("reader") in _SUMMARIES:
            source.options.receipt.leave_out(sitting.frame.height, "rows of totals or means")
            continue
        yield partial(_refuse_stray_row if is_stray else load, sitting, ids)


def _load(
    source: RecordingSource,
    roles: Roles,
    fill: Callable[[UserTable, Recording], object],
    table: UserTable,
    ids: dict[str, str],
) -> Recording:
    """Read one session. An id that is in no column may be above the header or in the file name."""
    profile = source.options.profile
    pattern = profile.file_name or ""
    steps = unzipped(source.path.resolve()).with_suffix("").parts
    depth = pattern.replace("[^/]", "").count("/") + 1
    in_name = re.fullmatch(pattern, "/".join(steps[-depth:]), re.IGNORECASE)
    outside: dict[str, str | None] = {
        role: source.preamble(start) for role, start in profile.preamble.items()
    }
    outside |= in_name.groupdict() if in_name else {}
    place = f"{table.path}, reader {ids['reader']}" if "reader" in ids else str(table.path)
    if "reader" in ids:
        _check_is_one_person(table, roles)
    person = ids.get("reader") or outside.get("reader")
    recording = Recording(place, person, {"tracker": profile.tracker}, [])
    recording.sitting = ids.get("sitting")
    fill(table, recording)
    if not any(trial.stimulus for trial in recording.trials):
        for trial in recording.trials:
            trial.stimulus = stimulus_name(outside.get("stimulus"))
    return recording


def _check_is_one_person(table: UserTable, roles: Roles) -> None:
    """Ids such as `ab` and `AB` are one person, unless both have rows for the same trials."""
    first_rows, lengths = table.runs(columns_of(roles, "reader", "trial", "stimulus"))
    spellings = first_rows.strings(roles["reader"])
    if spellings.n_unique() == 1:
        return
    trials = [first_rows.strings(roles.get(role)).alias(role) for role in ("trial", "stimulus")]
    runs = pl.DataFrame([*trials, spellings.alias("id"), lengths.alias("rows")])
    # Rows that merely alternate between two spellings have a run for each.
    long = runs.filter(
        pl.col("rows") >= _ROWS_OF_A_PERSON, runs.height < 2 * runs.n_unique(runs.columns[:3])
    )
    if long.select(pl.n_unique("id").over("trial", "stimulus").max()).item() not in (None, 1):
        first, second = long["id"].unique(maintain_order=True)[:2]
        raise GazelensError(
            f"{table.path}: the reader ids '{first}' and '{second}' differ only in how they are "
            "written, so they would count as one person, but both have rows for the same trials. "
            "If they are two people, rename one of them."
        )


def _refuse_stray_row(table: UserTable, ids: dict[str, str]) -> Recording:
    raise table.error(
        0,
        f"the reader '{ids['reader']}' has only this row, so it may be a total or a mistyped id. "
        "Remove the row or correct the id",
    )
