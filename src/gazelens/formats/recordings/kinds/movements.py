"""Read pymovements' `Gaze`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import polars as pl

from gazelens.errors import GazelensError
from gazelens.formats.recordings.columns import EYES
from gazelens.formats.recordings.kinds.gaze_table import NAMES, read_gaze_table
from gazelens.formats.recordings.profile import Profile
from gazelens.formats.recordings.recording import Recording, RecordingLoader
from gazelens.formats.recordings.source import DetectionOrder, RecordingFormat, RecordingSource
from gazelens.formats.tables import table_of_frame
from gazelens.formats.values import plain_name


def recognises(source: RecordingSource) -> bool:
    return type(source.data).__module__.startswith("pymovements")


def read(source: RecordingSource) -> Iterator[RecordingLoader]:
    """Its samples in pixels, and any events that are fixations."""
    gaze = source.data
    name = source.path
    options = source.options
    samples = gaze.samples
    if "pixel" not in samples.columns:
        raise GazelensError(
            f"{name} has no positions in pixels. Call its method deg2pix() before you import it."
        )
    # With six components, the last two are the tracker's own mean of the eyes.
    components = samples["pixel"].list.len().max() or 2
    axes = dict(enumerate(EYES)) if components == 4 else {components - 2: "x", components - 1: "y"}
    frame = samples.with_columns(
        pl.col("pixel").list.get(place).alias(axis) for place, axis in axes.items()
    )
    table = table_of_frame(frame, name)
    sample_names = {role: NAMES[role] for role in NAMES if role not in ("duration", "end", "eye")}
    roles = source.roles(sample_names, table.written)
    reader_column = table.written.get(roles.get("reader", ""))
    trial_columns = [column for column in gaze.trial_columns or [] if column != reader_column]
    if trial_columns:
        trials = frame.select(_trial_name(trial_columns)).to_series()
        table = replace(table, frame=table.frame.with_columns(trial=trials))
        roles["trial"] = "trial"

    options.profile |= Profile(time_unit="ms")
    events = gaze.events.frame if gaze.events is not None else pl.DataFrame({"name": [""]})
    events = events.filter(pl.col("name").str.starts_with("fixation"))
    if "eye" in events.columns:
        options.receipt.used.add("eye")
    for load in read_gaze_table(source, table, roles):
        yield partial(
            _with_fixations, load, events, reader_column, trial_columns, options.profile.eye
        )


def _trial_name(columns: list[str]) -> pl.Expr:
    return pl.concat_str(columns, separator="/", ignore_nulls=True)


def _with_fixations(
    load: RecordingLoader,
    events: pl.DataFrame,
    reader_column: str | None,
    trial_columns: list[str],
    eye: str | None,
) -> Recording:
    """An event without a `location` lies at the mean of its samples."""
    recording = load()
    if reader_column in events.columns:
        ids = [
            name for name in events[reader_column].unique() if plain_name(name) == recording.person
        ]
        events = events.filter(pl.col(reader_column).is_in(ids))
    if "eye" in events.columns and len(eyes := events["eye"].drop_nulls().unique()) > 1:
        events = events.filter(eye=eye or eyes.max())
    if events.is_empty():
        return recording
    events_name_trials = bool(trial_columns) and set(trial_columns) <= set(events.columns)
    rows = []
    by_trial = recording.samples.sort("time").group_by("trial", maintain_order=True)
    for (number,), samples in by_trial:
        time = samples["time"]
        if events_name_trials:
            in_trial = _trial_name(trial_columns) == recording.trials[number].name
        else:
            in_trial = pl.col("onset").is_between(time[0], time[-1])
        for event in events.filter(in_trial).iter_rows(named=True):
            first = time.search_sorted(event["onset"], "left")
            stop = time.search_sorted(event["offset"], "right")
            during = samples[first:stop]
            x, y = event.get("location") or (during["x"].mean(), during["y"].mean())
            rows.append((number, event["onset"], x, y, event["offset"] - event["onset"]))
    recording.fixations = pl.DataFrame(rows, recording.fixations.schema, orient="row")
    return recording


FORMAT = RecordingFormat("pymovements' Gaze", recognises, read, order=DetectionOrder.BY_CONTENT)
