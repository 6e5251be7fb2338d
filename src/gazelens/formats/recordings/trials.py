"""Divide a table's rows into trials."""

import polars as pl

from gazelens.errors import count, some
from gazelens.formats.recordings.columns import Roles, plain_names, spread
from gazelens.formats.recordings.recording import RecordedTrial, Recording, RecordingOptions
from gazelens.formats.roles import stimulus_name
from gazelens.formats.user_table import UserTable
from gazelens.formats.values import parse_bool
from gazelens.study.schema import CONDITION

# A trial of one row is suspect if trials have more rows than this on average.
_USUAL_ROWS_PER_TRIAL = 8
# If time goes back at this share of rows or more, they are in no order, and no clock restarted.
_SHUFFLED_SHARE = 0.25


def number_trials(
    table: UserTable,
    roles: Roles,
    time: pl.Series | None,
    recording: Recording,
    options: RecordingOptions,
) -> pl.Series:
    """Fill `recording.trials`, and return each row's index into it.

    A trial is a value of the column `trial` or, without one, a run of rows on one stimulus. A new
    trial also begins where the clock starts again.
    """
    trial_of_run, lengths = trial_runs(table, roles, may_return="trial" in roles)
    trial_of_row = spread(trial_of_run, lengths)
    starts = (lengths.cum_sum() - lengths).filter(trial_of_run.is_first_distinct())

    if time is not None and _goes_back(time, starts, len(starts) == len(lengths)):
        rows = pl.DataFrame({"time": time, "trial": trial_of_row})
        if (restarts := _restarts(rows)).any():
            recording.notes.append(
                f"{table.place(restarts.arg_true()[0])}: the clock starts again, so a new trial "
                f"begins ({count(int(restarts.sum()), 'time')} for this reader)."
            )
            trial_of_row = _split_at_restarts(rows, restarts)
            by_number = trial_of_row.unique(maintain_order=True).arg_sort()
            starts = trial_of_row.arg_unique().gather(by_number)
    recording.trials = trials_at(table.rows(starts), roles)
    keep_conditions(table, roles, trial_of_row, recording)
    if "reader" not in roles:
        note_several_people(
            recording, options, trials_return=int(trial_of_run.rle().len()) > len(starts)
        )
    note_stray_rows(table, trial_of_run, lengths, recording)
    return trial_of_row


def _split_at_restarts(rows: pl.DataFrame, restarts: pl.Series) -> pl.Series:
    """Number the trials anew, with one more for each restart of the clock."""
    passes = rows.with_columns(restart=restarts).select(
        "trial", pl.col("restart").cum_sum().over("trial")
    )
    return passes.select(pl.struct("trial", "restart").rank("dense") - 1).to_series()


def trial_runs(table: UserTable, roles: Roles, *, may_return: bool) -> tuple[pl.Series, pl.Series]:
    """For each run of rows with one trial and stimulus, its trial's number and its length.

    If a trial `may_return`, all runs with the same values are one trial. Otherwise each is one.
    """
    names = ("trial", "stimulus")
    first_rows, lengths = table.runs([roles[role] for role in names if role in roles])
    keys = pl.DataFrame({role: plain_names(first_rows.strings(roles.get(role))) for role in names})
    key = pl.struct(names)
    numbering = pl.first("index").over(key) if may_return else key.rle_id()
    return keys.with_row_index().select(numbering.rank("dense") - 1).to_series(), lengths


def note_stray_rows(
    table: UserTable, trial_of_run: pl.Series, lengths: pl.Series, recording: Recording
) -> None:
    runs = pl.DataFrame(
        {"trial": trial_of_run, "rows": lengths, "start": lengths.cum_sum() - lengths}
    )
    alone = runs.filter(pl.sum("rows").over("trial") == 1)
    if alone.height and table.frame.height > _USUAL_ROWS_PER_TRIAL * trial_of_run.n_unique():
        recording.notes.append(
            f"{table.place(alone['start'][0])}: a trial has only this row, like a total or a "
            f"mistyped name ({count(alone.height, 'such trial')})."
        )


def trials_at(first_rows: UserTable, roles: Roles) -> list[RecordedTrial]:
    """A trial for each of these rows."""
    columns = (first_rows.strings(roles.get(role)) for role in ("trial", "stimulus", "correct"))
    return [
        RecordedTrial(
            name=name or stimulus or str(number),
            stimulus=stimulus_name(stimulus or name),
            correct=parse_bool(correct),
        )
        for number, (name, stimulus, correct) in enumerate(zip(*columns, strict=True), start=1)
    ]


def keep_conditions(
    table: UserTable, roles: Roles, trial_of_row: pl.Series, recording: Recording
) -> None:
    """Give each trial its conditions. One that changes within a trial is left empty there."""
    for role in (role for role in roles if role.startswith(CONDITION)):
        frame = pl.DataFrame({"value": table.frame[roles[role]], "trial": trial_of_row})
        first_rows, _ = UserTable(table.path, frame, table.places).runs(["trial", "value"])
        labels = first_rows.strings("value", "label")
        values = first_rows.frame.with_columns(labels).drop_nulls().unique()
        for (number,), in_trial in values.group_by("trial"):
            is_constant = in_trial.height == 1
            recording.trials[number].extra_columns[role] = (
                in_trial["value"][0] if is_constant else None
            )
        if values["trial"].is_duplicated().any():
            recording.notes.append(
                f"{table.path}: '{roles[role]}' changes within trials, and is left empty for those."
            )


def note_several_people(
    recording: Recording, options: RecordingOptions, *, trials_return: bool = False
) -> None:
    """Warn if a file without a column for the reader repeats its texts, as several people would."""
    options.receipt.guess("no column names the reader, so the whole file is one reader")
    names = [trial.stimulus or trial.name for trial in recording.trials]
    repeats = len(names) - len(set(names))
    if options.receipt.ignored and (trials_return or 3 * repeats >= len(names)):
        recording.notes.append(
            f"{recording.place}: the same stimuli or trials come again. If these are several "
            f"people, name their column with --column reader=NAME. It could be "
            f"{some(options.receipt.ignored, 10)}."
        )


def _goes_back(time: pl.Series, starts: pl.Series, trials_are_runs: bool) -> bool:
    """Whether time may go back within a trial: a quick test before the search for restarts."""
    if not trials_are_runs:
        return True
    ends = starts.shift(-1, fill_value=len(time))
    return not all(time[start:end].is_sorted() for start, end in zip(starts, ends, strict=True))


def _restarts(rows: pl.DataFrame) -> pl.Series:
    """Where time falls back to near its start. Rows in no order at all are only to be sorted."""
    time = pl.col("time")
    back = time.diff() < 0
    early = time - time.min() < (time.shift() - time.min()) / 2
    restart = back & early & (back.mean() < _SHUFFLED_SHARE)
    return rows.select(restart.over("trial").fill_null(False)).to_series()
