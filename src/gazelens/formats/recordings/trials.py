"""Divide a table's rows into trials."""

import polars as pl

from gazelens.errors import count, some
from gazelens.formats.recordings.columns import Roles, plain_names, spread
from gazelens.formats.recordings.recording import RecordedTrial, Recording, RecordingOptions
from gazelens.formats.roles import stimulus_name
from gazelens.formats.user_table import UserTable
from gazelens.formats.values import truth
from gazelens.study.schema import CONDITION


def number_trials(
    table: UserTable,
    roles: Roles,
    time: pl.Series | None,
    recording: Recording,
    options: RecordingOptions,
) -> pl.Series:
    """Each row's place in `recording.trials`, which this fills.

    A trial is a value of its column or, without one, a run of rows on one stimulus.
    """
    of_run, lengths = trial_runs(table, roles, may_return="trial" in roles)
    numbers = spread(of_run, lengths)
    starts = (lengths.cum_sum() - lengths).filter(of_run.is_first_distinct())

    if time is not None and _goes_back(time, starts, len(starts) == len(lengths)):
        rows = pl.DataFrame({"time": time, "trial": numbers})
        if (restarts := _restarts(rows)).any():
            recording.notes.append(
                f"{table.place(restarts.arg_true()[0])}: the clock starts again, so a new trial "
                f"begins ({count(int(restarts.sum()), 'time')} for this reader)."
            )
            laps = rows.with_columns(lap=restarts).with_columns(
                pl.col("lap").cum_sum().over("trial")
            )
            numbers = laps.select(pl.struct("trial", "lap").rank("dense") - 1).to_series()
            starts = numbers.arg_unique().gather(numbers.unique(maintain_order=True).arg_sort())
    recording.trials = trials_at(table.rows(starts), roles)
    keep_conditions(table, roles, numbers, recording)
    if "reader" not in roles:
        note_several_people(recording, options, returns=int(of_run.rle().len()) > len(starts))
    note_stray_rows(table, of_run, lengths, recording)
    return numbers


def trial_runs(table: UserTable, roles: Roles, *, may_return: bool) -> tuple[pl.Series, pl.Series]:
    """For each run of rows with one trial and stimulus, its trial's number and its length."""
    names = ("trial", "stimulus")
    firsts, lengths = table.runs([roles[role] for role in names if role in roles])
    keys = pl.DataFrame({role: plain_names(firsts.strings(roles.get(role))) for role in names})
    key = pl.struct(names)
    numbering = pl.first("index").over(key) if may_return else key.rle_id()
    return keys.with_row_index().select(numbering.rank("dense") - 1).to_series(), lengths


def note_stray_rows(
    table: UserTable, of_run: pl.Series, lengths: pl.Series, recording: Recording
) -> None:
    runs = pl.DataFrame({"trial": of_run, "rows": lengths, "start": lengths.cum_sum() - lengths})
    alone = runs.filter(pl.sum("rows").over("trial") == 1)
    if alone.height and table.frame.height > 8 * of_run.n_unique():
        recording.notes.append(
            f"{table.place(alone['start'][0])}: a trial has only this row, like a total or a "
            f"mistyped name ({count(alone.height, 'such trial')})."
        )


def trials_at(firsts: UserTable, roles: Roles) -> list[RecordedTrial]:
    """A trial for each of these rows."""
    columns = (firsts.strings(roles.get(role)) for role in ("trial", "stimulus", "correct"))
    return [
        RecordedTrial(
            name or stimulus or str(n), stimulus_name(stimulus or name), correct=truth(right)
        )
        for n, (name, stimulus, right) in enumerate(zip(*columns, strict=True), start=1)
    ]


def keep_conditions(
    table: UserTable, roles: Roles, numbers: pl.Series, recording: Recording
) -> None:
    """A condition has one value in a trial. If it has several there, it gets none."""
    for role in (role for role in roles if role.startswith(CONDITION)):
        firsts, _ = UserTable(
            table.path,
            pl.DataFrame({"value": table.frame[roles[role]], "trial": numbers}),
            table.places,
        ).runs(["trial", "value"])
        values = firsts.frame.with_columns(firsts.strings("value", "label")).drop_nulls().unique()
        for (number,), own in values.group_by("trial"):
            recording.trials[number].about[role] = own["value"][0] if own.height == 1 else None
        if values["trial"].is_duplicated().any():
            recording.notes.append(
                f"{table.path}: '{roles[role]}' changes within trials, and is left empty for those."
            )


def note_several_people(
    recording: Recording, options: RecordingOptions, *, returns: bool = False
) -> None:
    """Without a column for the reader, texts that come again may be other people's."""
    options.entry.guess("no column names the reader, so the whole file is one reader")
    names = [trial.stimulus or trial.name for trial in recording.trials]
    repeats = len(names) - len(set(names))
    if options.entry.ignored and (returns or 3 * repeats >= len(names)):
        recording.notes.append(
            f"{recording.place}: the same stimuli or trials come again. If these are several "
            f"people, name their column with --column reader=NAME. It could be "
            f"{some(options.entry.ignored, 10)}."
        )


def _goes_back(time: pl.Series, starts: pl.Series, trials_are_runs: bool) -> bool:
    """A quick look, which spares nearly all tables the search for restarts."""
    if not trials_are_runs:
        return True
    ends = starts.shift(-1, fill_value=len(time))
    return not all(time[start:end].is_sorted() for start, end in zip(starts, ends, strict=True))


def _restarts(rows: pl.DataFrame) -> pl.Series:
    """Where time falls back to near its start. Rows in no order at all are only to be sorted."""
    time = pl.col("time")
    back = time.diff() < 0
    early = time - time.min() < (time.shift() - time.min()) / 2
    restart = back & early & (back.mean() < 0.25)
    return rows.select(restart.over("trial").fill_null(False)).to_series()
