"""What the data exports of Tobii's programs share: a row for each sample, with its eye movement."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import cast

import polars as pl

from gazelens.errors import GazelensError
from gazelens.formats.recordings.cleaning import clean_recording
from gazelens.formats.recordings.columns import (
    POSITIONS,
    Roles,
    by_reader,
    place_of,
    plain_names,
    positions,
    spread,
    times,
)
from gazelens.formats.recordings.messages import apply_named_messages
from gazelens.formats.recordings.recording import (
    RecordedTrial,
    Recording,
    RecordingLoader,
    RecordingOptions,
)
from gazelens.formats.recordings.source import RecordingSource
from gazelens.formats.recordings.trials import (
    keep_conditions,
    note_stray_rows,
    trial_runs,
    trials_at,
)
from gazelens.formats.roles import ColumnAliases
from gazelens.formats.user_table import UserTable
from gazelens.study.schema import PAUSE

_PICTURE = ("picture_x", "picture_y", "picture_width", "unscaled_width")
_NUMBERS = ("time", "index", "duration", "fixation_x", "fixation_y", "error", *_PICTURE, *POSITIONS)
# From these medians on, steps between samples and durations of events are in microseconds.
_MICROSECONDS_FROM = {"time": 200, "duration": 10_000}


def read_tobii(source: RecordingSource, names: ColumnAliases) -> Iterator[RecordingLoader]:
    roles = source.roles(names)
    if not {"x", "y"} <= roles.keys() or roles["x"].endswith(("mm]", "norm]", "mm)", "norm)")):
        raise GazelensError(f"{source.path} lacks Gaze point X and Y in pixels. Export those too.")
    table = source.table(roles, _NUMBERS)
    return by_reader(table, roles, partial(_recording, roles, source.options))


def _recording(
    roles: Roles, options: RecordingOptions, rows: UserTable, person: str | None
) -> Recording:
    table = rows.rows(_are_samples(rows, roles))
    options.receipt.drop(
        rows.frame.height - table.frame.height, "rows of events, which are no samples"
    )
    reader = {
        "tracker": "Tobii",
        "error_degrees": table.numbers(roles.get("error")).drop_nulls().last(),
    }
    recording = Recording(place_of(table, person), person, reader, [])

    trial_of_run, lengths = trial_runs(table, roles, may_return=False)
    trial_of_row = spread(trial_of_run, lengths)
    starts = (lengths.cum_sum() - lengths).filter(trial_of_run.is_first_distinct())
    recording.trials = _trials(table.rows(starts), roles)
    note_stray_rows(table, trial_of_run, lengths, recording)
    keep_conditions(table, roles, trial_of_row, recording)
    unit = _likely_unit(table.numbers(roles["time"]).head(1000).diff(), "time")
    time = times(table, roles, "time", options, unit, required=True)
    recording.samples = pl.DataFrame(
        {"trial": trial_of_row, "time": time, **positions(table, roles, options)}
    )
    recording.fixations = _fixations(table, roles, recording.samples, options)
    if "message" in roles and (options.onsets or options.offsets):
        messages = [times(rows, roles, "time", options, unit), rows.strings(roles["message"])]
        apply_named_messages(recording, pl.DataFrame(messages).drop_nulls().rows(), options)
    return clean_recording(recording, options, units_known=False)


def _are_samples(table: UserTable, roles: Roles) -> pl.Series:
    if "sensor" in roles:
        return table.strings(roles["sensor"]).str.to_lowercase() == "eye tracker"
    message, mouse, key = (table.strings(roles.get(role)) for role in ("message", "mouse", "key"))
    has_no_event = message.is_null() & mouse.is_null() & key.is_null()
    return has_no_event | table.numbers(roles["x"]).is_not_null()


def _likely_unit(values: pl.Series, role: str) -> str:
    median = cast(float | None, values.filter(values > 0).median())
    return "us" if median and median >= _MICROSECONDS_FROM[role] else "ms"


def _trials(first_rows: UserTable, roles: Roles) -> list[RecordedTrial]:
    trials = trials_at(first_rows, roles)
    pictures = zip(*(first_rows.numbers(roles.get(role)) for role in _PICTURE), strict=True)
    for trial, name, picture in zip(
        trials, first_rows.strings(roles.get("stimulus")), pictures, strict=True
    ):
        if "stimulus" in roles and (name is None or name.lower() == "eyetracker calibration"):
            trial.stimulus, trial.task = None, PAUSE
        trial.picture = None if None in picture[:3] else picture
    return trials


def _fixations(
    table: UserTable, roles: Roles, samples: pl.DataFrame, options: RecordingOptions
) -> pl.DataFrame:
    """A fixation that a change of stimulus cuts in two is shared between the trials."""
    unit = _likely_unit(table.numbers(roles.get("duration")), "duration")
    # Pro Lab can write its clock in microseconds, and durations in milliseconds beside it.
    duration_options = replace(options, time_unit=None) if options.time_unit == "us" else options
    point = {}
    for axis in "xy":
        point[axis] = table.numbers(roles.get(f"fixation_{axis}"))
        # Media coordinates (MCS) count from the picture's corner.
        if "mcs" in roles.get(f"fixation_{axis}", "") and f"picture_{axis}" in roles:
            point[axis] += table.numbers(roles[f"picture_{axis}"])
    rows = samples.select(
        "trial",
        "time",
        index=table.numbers(roles.get("index")),
        duration=times(table, roles, "duration", duration_options, unit),
        x=point["x"],
        y=point["y"],
        sample_x="x",
        sample_y="y",
    )
    if "kind" in roles:
        first_rows, lengths = table.runs([roles["kind"]])
        is_fixation = plain_names(first_rows.strings(roles["kind"])).str.starts_with("fixation")
        rows = rows.filter(spread(is_fixation.fill_null(False), lengths) == 1)
    return (
        rows.group_by("trial", "index", maintain_order=True)
        .agg(
            pl.first("time", "duration"),
            pl.len(),
            x=pl.coalesce(pl.col("x").drop_nulls().first(), pl.mean("sample_x")),
            y=pl.coalesce(pl.col("y").drop_nulls().first(), pl.mean("sample_y")),
        )
        .with_columns(pl.col("duration") * pl.col("len") / pl.sum("len").over("index"))
        .drop_nulls(["index", "duration", "x"])
        .drop("index", "len")
    )
