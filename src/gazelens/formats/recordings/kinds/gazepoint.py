"""Gazepoint Analysis's exports: all gaze, or a row for each fixation. Times are in seconds."""

import re
from collections.abc import Iterator
from functools import partial

import polars as pl

from gazelens.formats.recordings.cleaning import clean_recording
from gazelens.formats.recordings.columns import (
    POSITIONS,
    READER_AND_TRIAL_NAMES,
    Roles,
    by_reader,
    place_of,
    positions,
    times,
)
from gazelens.formats.recordings.messages import apply_named_messages
from gazelens.formats.recordings.recording import Recording, RecordingLoader, RecordingOptions
from gazelens.formats.recordings.source import RecordingFormat, RecordingSource
from gazelens.formats.recordings.trials import number_trials
from gazelens.formats.roles import READER, STIMULUS, ColumnAliases
from gazelens.formats.user_table import UserTable

NAMES: ColumnAliases = {
    **READER_AND_TRIAL_NAMES,
    "reader": f"{READER} user_name",
    "trial": "media_id",
    "stimulus": f"media_name {STIMULUS}",
    "time": "time",
    "x": "bpogx",
    "y": "bpogy",
    "valid": "bpogv",
    "index": "fpogid",
    "fixation_start": "fpogs",
    "duration": "fpogd",
    "fixation_x": "fpogx",
    "fixation_y": "fpogy",
    "fixation_valid": "fpogv",
    "message": "user",
}
_NUMBERS = ("time", "index", "fixation_start", "duration", "fixation_x", "fixation_y", *POSITIONS)
_FILE = re.compile(r"(.+)_(?:all_gaze|fixations)\..*", re.IGNORECASE)


def recognises(source: RecordingSource) -> bool:
    has_samples = source.has("time", "bpogx", "bpogy")
    return has_samples or source.has("time", "fpogx", "fpogy", "fpogs", "fpogd")


def read(source: RecordingSource) -> Iterator[RecordingLoader]:
    roles = source.roles(NAMES)
    for role in ("x", "y", "valid"):
        # An export may lack the best point of gaze, or a user may name the fixation's for it.
        if (column := f"fpog{role[0]}") in source.columns:
            roles.setdefault(f"fixation_{role}", column)
            roles.setdefault(role, column)
    if source.has("fpogs"):
        roles.setdefault("fixation_start", "fpogs")
    table = source.table(roles, _NUMBERS)
    return by_reader(table, roles, partial(_recording, roles, source.options))


def _recording(
    roles: Roles, options: RecordingOptions, table: UserTable, person: str | None
) -> Recording:
    recording = Recording(place_of(table, person), person, {"tracker": "Gazepoint"}, [])
    if not person and (file_name := _FILE.fullmatch(table.path.name)):
        recording.person = file_name[1]
    time = times(table, roles, "time", options, "s", required=True)
    trial = number_trials(table, roles, time, recording, options)
    index = table.numbers(roles.get("index", roles.get("fixation_start")))
    if {"fixation_start", "duration", "fixation_x", "fixation_y"} <= roles.keys():
        rows = pl.DataFrame({"trial": trial, "index": index})
        recording.fixations = _fixations(table, roles, rows, options)
    if recording.fixations.height < table.frame.height / 2:
        recording.samples = pl.DataFrame(
            {"trial": trial, "time": time, **positions(table, roles, options)}
        )
        messages = pl.DataFrame([time, table.strings(roles.get("message")).alias("text")])
        apply_named_messages(recording, messages.drop_nulls().rows(), options)
    else:
        options.receipt.guess("each row is a fixation, so there are no samples")
    return clean_recording(recording, options, units_known=False)


def _fixations(
    table: UserTable, roles: Roles, rows: pl.DataFrame, options: RecordingOptions
) -> pl.DataFrame:
    """A fixation's last valid row has its whole duration and its final position."""
    return (
        rows.with_columns(
            time=times(table, roles, "fixation_start", options, "s"),
            duration=times(table, roles, "duration", options, "s"),
            x=table.numbers(roles["fixation_x"]),
            y=table.numbers(roles["fixation_y"]),
        )
        .filter(table.numbers(roles.get("fixation_valid")).ne_missing(0))
        .drop_nulls()
        .unique(["trial", "index"], keep="last", maintain_order=True)
        .filter(pl.col("duration") > 0)
        .drop("index")
    )


FORMAT = RecordingFormat("Gazepoint", recognises, read, NAMES)
