"""Divide the rows of a recording session into trials."""

import polars as pl

from gazelens.errors import count
from gazelens.formats.recordings.columns import PICTURE_ROLES, spread
from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.recordings.passes import keys_of, number_passes
from gazelens.formats.recordings.recording import RecordedTrial, Recording
from gazelens.formats.roles import Roles, columns_of, stimulus_name
from gazelens.formats.user_table import UserTable
from gazelens.formats.values import parse_bool, plain_names
from gazelens.study.schema import CONDITION, PAUSE

# A trial of one row is suspect if trials have more rows than this on average.
_USUAL_ROWS_PER_TRIAL = 8


def number_trials(
    table: UserTable,
    roles: Roles,
    rows: pl.DataFrame,
    recording: Recording,
    options: RecordingOptions,
) -> pl.Series:
    """Fill `recording.trials`, and return each row's index into it.

    A trial is one pass through the rows that have the same trial and stimulus.

    Args:
        table: The rows of one recording session.
        roles: The column for each role in that table.
        rows: For each of its rows, the values that `number_passes` needs.
        recording: The recording that receives the trials and any notes.
        options: The options for the file.
    """
    first_rows, lengths = table.runs(columns_of(roles, "trial", "stimulus"))
    names = {
        role: plain_names(first_rows.strings(roles.get(role)), options.stimuli)
        for role in ("trial", "stimulus")
    }
    rows = rows.with_columns(key=spread(keys_of(pl.DataFrame(names)), lengths))
    trial_of_row = number_passes(rows, one_text="stimulus" in roles)

    runs = trial_of_row.rle().struct.unnest()
    runs = runs.with_columns(start=pl.col("len").cum_sum() - pl.col("len"))
    trials = runs.group_by("value").agg(pl.sum("len"), pl.min("start")).sort("value")
    recording.trials = _trials_at(table.rows(trials["start"]), roles, options)
    _keep_conditions(table, roles, trial_of_row, recording)
    alone = trials.filter(pl.col("len") == 1)
    if alone.height and table.frame.height > _USUAL_ROWS_PER_TRIAL * trials.height:
        recording.notes.append(
            f"{table.place(alone['start'][0])}: a trial has only this row, so it may be a total or "
            f"a mistyped name. The recording has {count(alone.height, 'such trial')}."
        )
    return trial_of_row


def _trials_at(
    first_rows: UserTable, roles: Roles, options: RecordingOptions
) -> list[RecordedTrial]:
    """A trial for each of these rows."""
    pauses = {name.casefold() for name in options.profile.pauses} if "stimulus" in roles else ()
    texts = ("trial", "stimulus", "correct", "question", "question_first")
    values = {role: first_rows.strings(roles.get(role)) for role in texts}
    values |= {role: first_rows.numbers(roles.get(role)) for role in PICTURE_ROLES}
    trials = []
    for number, row in enumerate(pl.DataFrame(values).iter_rows(named=True), start=1):
        name = row["trial"] or row["stimulus"]
        left, top, width, unscaled_width = (row[role] for role in PICTURE_ROLES)
        is_pause = (row["stimulus"] or "").casefold() in pauses
        question_first = parse_bool(row["question_first"])
        if question_first is None:
            question_first = options.profile.question_first
        trial = RecordedTrial(
            name=name or str(number),
            is_named=bool(name),
            stimulus=None if is_pause else stimulus_name(row["stimulus"]),
            task=PAUSE if is_pause else None,
            correct=parse_bool(row["correct"]),
            picture=None if None in (left, top, width) else (left, top, width, unscaled_width),
            question=row["question"],
            question_first=question_first,
        )
        trials.append(trial)
    return trials


def _keep_conditions(
    table: UserTable, roles: Roles, trial_of_row: pl.Series, recording: Recording
) -> None:
    """Give each trial its conditions. One that changes within a trial is left empty there."""
    for role in (role for role in roles if role.startswith(CONDITION)):
        frame = pl.DataFrame({"value": table.frame[roles[role]], "trial": trial_of_row})
        first_rows, _ = UserTable(table.path, frame, table.places).runs(["trial", "value"])
        labels = first_rows.strings("value", "label")
        values = first_rows.frame.with_columns(labels).drop_nulls().unique()
        for (number,), in_trial in values.group_by("trial"):
            value = in_trial["value"][0] if in_trial.height == 1 else None
            recording.trials[number].conditions[role] = value
        if values["trial"].is_duplicated().any():
            recording.notes.append(
                f"{table.path}: the condition '{roles[role]}' changes within some trials, so it is "
                "left empty for those trials."
            )
