"""To and from pymovements' `Gaze`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from gazelens.errors import GazelensError
from gazelens.formats.recordings.columns import EYES
from gazelens.formats.recordings.kinds.gaze_table import NAMES, read_gaze_table
from gazelens.formats.recordings.recording import Recording, RecordingLoader
from gazelens.formats.recordings.source import DetectionOrder, RecordingFormat, RecordingSource
from gazelens.formats.tables import table_of_frame
from gazelens.formats.values import plain_name
from gazelens.study import Study

if TYPE_CHECKING:
    import pymovements


def to_pymovements(study: Study) -> "pymovements.Gaze":
    """A study's samples, with its fixations as events. Both have `reader`, `trial` and `item`."""
    import pymovements

    about = study.trials.select("trial", "reader", "item")
    samples, fixations = (
        gaze.join(about, on="trial", maintain_order="left")
        for gaze in (study.samples, study.fixations)
    )
    events = fixations.select(
        *about.columns,
        "word",
        name=pl.lit("fixation"),
        onset="time",
        offset=pl.col("time") + pl.col("duration"),
        location=pl.concat_list("x", "y"),
    )
    return pymovements.Gaze(
        samples.select(*about.columns, "time", "x", "y"),
        events=pymovements.Events(events, trial_columns=["reader", "trial"]),
        trial_columns=["reader", "trial"],
        time_column="time",
        time_unit="ms",
        pixel_columns=["x", "y"],
    )


def recognises(source: RecordingSource) -> bool:
    return type(source.given).__module__.startswith("pymovements")


def read(source: RecordingSource) -> Iterator[RecordingLoader]:
    """Its samples in pixels, and any events that are fixations."""
    gaze, name, options = source.given, source.path, source.options
    samples = gaze.samples
    if "pixel" not in samples.columns:
        raise GazelensError(f"{name} has no positions in pixels. Call its deg2pix() first.")
    # With six components, the last two are the tracker's own mean of the eyes.
    width = samples["pixel"].list.len().max() or 2
    names = dict(enumerate(EYES)) if width == 4 else {width - 2: "x", width - 1: "y"}
    frame = samples.with_columns(
        pl.col("pixel").list.get(place).alias(axis) for place, axis in names.items()
    )
    table = table_of_frame(frame, name)
    known = {role: own for role, own in NAMES.items() if role not in ("duration", "end")}
    roles = source.roles(known, table.written)
    keys = [c for c in gaze.trial_columns or [] if c != table.written.get(roles.get("reader", ""))]
    if keys:
        trials = frame.select(pl.concat_str(keys, separator="/", ignore_nulls=True))
        table = replace(table, frame=table.frame.with_columns(trial=trials.to_series()))
        roles["trial"] = "trial"

    events = gaze.events.frame if gaze.events is not None else pl.DataFrame({"name": [""]})
    events = events.filter(pl.col("name").str.starts_with("fixation"))
    reader = table.written.get(roles.get("reader", ""))
    if "eye" in events.columns:
        options.entry.used.add("eye")
    for reading in read_gaze_table(table, roles, replace(options, time_unit="ms")):
        yield partial(_with_fixations, reading, events, reader, keys, options.eye)


def _with_fixations(
    reading: RecordingLoader,
    events: pl.DataFrame,
    reader: str | None,
    keys: list[str],
    eye: str | None,
) -> Recording:
    """An event without a `location` lies at the mean of its samples."""
    recording = reading()
    if reader in events.columns:
        ids = [own for own in events[reader].unique() if plain_name(own) == recording.person]
        events = events.filter(pl.col(reader).is_in(ids))
    if "eye" in events.columns and len(eyes := events["eye"].drop_nulls().unique()) > 1:
        events = events.filter(eye=eye or eyes.max())
    if events.is_empty():
        return recording
    named = keys and set(keys) <= set(events.columns)
    trial = pl.concat_str(keys, separator="/", ignore_nulls=True) if named else pl.lit(None)
    rows = []
    for (number,), own in recording.samples.sort("time").group_by("trial", maintain_order=True):
        time = own["time"]
        within = pl.col("onset").is_between(time[0], time[-1])
        chosen = events.filter(trial == recording.trials[number].name if named else within)
        for event in chosen.iter_rows(named=True):
            part = own[
                time.search_sorted(event["onset"], "left") : time.search_sorted(
                    event["offset"], "right"
                )
            ]
            x, y = event.get("location") or (part["x"].mean(), part["y"].mean())
            rows.append((number, event["onset"], x, y, event["offset"] - event["onset"]))
    recording.fixations = pl.DataFrame(rows, recording.fixations.schema, orient="row")
    return recording


FORMAT = RecordingFormat("pymovements' Gaze", recognises, read, order=DetectionOrder.BY_CONTENT)
