"""Eye tracking in the Brain Imaging Data Structure (BIDS).

The source is a `_physio.tsv.gz` file of samples, which has no header. Its columns and units are in
JSON sidecars, its fixations in a `_physioevents.tsv.gz` file, and its trials in `_events.tsv`.
"""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from gazelens.errors import GazelensError, first_line
from gazelens.files import read_json
from gazelens.formats.header import column_name
from gazelens.formats.recordings.cleaning import clean_recording, cut_at
from gazelens.formats.recordings.profile import Profile, milliseconds_in
from gazelens.formats.recordings.recording import RecordedTrial, Recording, RecordingLoader
from gazelens.formats.recordings.source import DetectionOrder, RecordingFormat, RecordingSource
from gazelens.formats.recordings.variables import apply_variables
from gazelens.formats.tables import read_table
from gazelens.formats.user_table import UserTable
from gazelens.limits import check_file
from gazelens.options import spell

DESCRIPTION = "dataset_description.json"
_SAMPLES = "_physio.tsv.gz"
_ORIGINS = {("top", "left"): "top-left", ("bottom", "left"): "bottom-left"}


class _Presentation(msgspec.Struct, rename="pascal"):
    screen_origin: tuple[str, str] = ("top", "left")
    screen_resolution: tuple[float, float] | str | None = None


class _Sidecar(msgspec.Struct, rename="pascal"):
    """The keys of all three kinds of sidecar that are needed, apart from the columns' units."""

    columns: list[str] = []
    physio_type: str = ""
    start_time: float = 0
    sampling_frequency: float | None = None
    recorded_eye: str | None = None
    manufacturer: str | None = None
    average_calibration_error: float | None = None
    onset_source: str | None = None
    foreign_index_column: str | None = None
    stimulus_presentation: _Presentation = msgspec.field(default_factory=_Presentation)


def recordings_in(dataset: Path) -> list[Path]:
    """One file of samples for each run. The other eye's file is found when that one is read."""
    runs: dict[Path, Path] = {}
    for file in sorted(dataset.glob(f"sub-*/**/*{_SAMPLES}")):
        if _sidecar(file)[0].physio_type == "eyetrack":
            runs.setdefault(_events_file(file), file)
    return list(runs.values())


def recognises(source: RecordingSource) -> bool:
    return source.is_file and source.path.name.endswith(_SAMPLES)


def read(source: RecordingSource) -> Iterator[RecordingLoader]:
    yield partial(_recording, source)


def _entities(path: Path) -> dict[str, str]:
    """The parts of a file's name, such as `sub-01` and `task-read`."""
    return dict(re.findall(r"(?:^|_)([a-z]+)-([^_]+)", path.name))


def _events_file(samples: Path) -> Path:
    name = re.sub(r"(_recording-[^_]+)?_physio\.tsv\.gz", "_events.tsv", samples.name)
    return samples.with_name(name)


def _sidecar(path: Path) -> tuple[_Sidecar, dict[str, Any]]:
    """A file inherits from each sidecar in or above its folder whose name has only its entities."""
    suffix = path.name.split(".")[0].rpartition("_")[2]
    folders = list(path.resolve().parents)[:4]
    top = next((n for n, folder in enumerate(folders) if (folder / DESCRIPTION).exists()), 0)
    merged: dict[str, Any] = {}
    for folder in folders[top::-1]:
        sidecars = [*folder.glob(f"{suffix}.json"), *folder.glob(f"*_{suffix}.json")]
        for file in sorted(sidecars, key=lambda file: len(file.name)):
            if _entities(file).items() <= _entities(path).items():
                content = read_json(file)
                merged |= content if isinstance(content, dict) else {}
    try:
        return msgspec.convert(merged, _Sidecar), merged
    except msgspec.ValidationError as error:
        raise GazelensError(
            f"The JSON sidecar files that describe {path} do not follow the Brain Imaging Data "
            f"Structure (BIDS): {error}."
        ) from error


def _unit(sidecar: dict[str, Any], column: str) -> str:
    described = sidecar.get(column)
    return str(described.get("Units", "")).lower() if isinstance(described, dict) else ""


def _table(path: Path, *needed: str) -> UserTable:
    names = [column_name(name) for name in _sidecar(path)[0].columns]
    if lacking := [name for name in needed if name not in names]:
        raise GazelensError(
            f"{path} is in the Brain Imaging Data Structure (BIDS), but no JSON sidecar file lists "
            f"its column '{lacking[0]}'. Import the folder of the whole dataset, including its "
            "sidecar files."
        )
    check_file(path, 4 << 30)
    try:
        frame = pl.read_csv(
            path,
            has_header=False,
            separator="\t",
            quote_char=None,
            glob=False,
            schema=dict.fromkeys(names, pl.String),
        )
    except (OSError, pl.exceptions.PolarsError) as error:
        raise GazelensError(f"Cannot read {path}: {first_line(error)}.") from error
    if frame.is_empty():
        raise GazelensError(f"{path} has no rows.")
    return UserTable(path, frame, pl.int_range(1, frame.height + 1, eager=True), "line")


def _samples(path: Path, source: RecordingSource) -> tuple[pl.DataFrame, float]:
    """One eye's `time`, `x` and `y`, and the milliseconds in a unit of its timestamps."""
    sidecar, described = _sidecar(path)
    if (unit := _unit(described, "x_coordinate")) not in ("", "px", "pixel", "pixels"):
        raise GazelensError(
            f"{path}: the gaze positions have the unit '{unit}'. Convert them to pixels."
        )
    table = _table(path, "timestamp", "x_coordinate", "y_coordinate")
    stamps = table.numbers("timestamp", required=True)
    unit = source.options.profile.time_units.get("time") or _unit(described, "timestamp")
    step = stamps.diff().median()
    if unit or not (sidecar.sampling_frequency and isinstance(step, float) and step):
        factor = milliseconds_in(unit.replace("µ", "u").replace("μ", "u") or "ms")
    else:
        factor = 1000 / sidecar.sampling_frequency / step
    axes = {axis: table.numbers(f"{axis}_coordinate") for axis in "xy"}
    return pl.DataFrame({"time": (stamps * factor).round(4), **axes}), factor


def _fixations(samples_file: Path, samples: pl.DataFrame, factor: float) -> pl.DataFrame:
    """Each fixation lies at the mean of its samples. Durations may be in s or in ms."""
    path = samples_file.with_name(samples_file.name.replace("_physio.", "_physioevents."))
    if not path.exists() or "trial_type" not in _sidecar(path)[0].columns:
        return samples.clear().with_columns(duration=0.0)
    sidecar, _ = _sidecar(path)
    table = _table(path, "onset", "duration")
    table = table.rows(table.strings("trial_type").str.to_lowercase().eq_missing("fixation"))
    onsets, durations = (table.numbers(name, required=True) for name in ("onset", "duration"))
    if (sidecar.onset_source or sidecar.foreign_index_column or "n/a") == "n/a":
        step = samples["time"].diff().median()
        starts = onsets * step + samples["time"][0]
    else:
        starts = (onsets * factor).round(4)
    in_seconds = (durations < 20).sum() > len(durations) / 2
    durations = (durations * 1000).round(4) if in_seconds else durations
    rows = pl.DataFrame({"time": starts, "duration": durations, "start": starts}).sort("time")
    during = samples.sort("time").join_asof(rows, on="time")
    during = during.filter(pl.col("time") < pl.col("start") + pl.col("duration"))
    means = during.group_by("start").agg(pl.mean("x", "y"))
    return rows.join(means, on="start", how="left", maintain_order="left").drop("start")


def _recording(source: RecordingSource) -> Recording:
    options, events = source.options, _events_file(source.path)
    eye_files = [
        file
        for file in sorted(source.path.parent.glob(f"*{_SAMPLES}"))
        if _events_file(file) == events
        and (file == source.path or _sidecar(file)[0].physio_type == "eyetrack")
    ]
    eyes = {_sidecar(file)[0].recorded_eye: (file, *_samples(file, source)) for file in eye_files}
    eye = max(eyes, key=lambda eye: (eye == options.profile.eye, eyes[eye][1]["x"].count()))
    file, samples, factor = eyes[eye]
    if len(eyes) > 1:
        options.receipt.used.add("eye")
        options.receipt.guess(f"the {eye} eye is used (to use the other one, pass {spell('eye')})")
    sidecar, _ = _sidecar(file)
    presentation = _sidecar(events)[0].stimulus_presentation
    origin = _ORIGINS.get(presentation.screen_origin, "center")
    resolution = presentation.screen_resolution
    screen = resolution if isinstance(resolution, tuple) else None
    options.profile = Profile(origin=origin, screen=screen) | options.profile
    entities = _entities(file)
    reader = {
        "tracker": sidecar.manufacturer,
        "eye": eye,
        "error_degrees": sidecar.average_calibration_error,
    }
    person = f"sub-{entities['sub']}" if "sub" in entities else None
    recording = Recording(str(file), person, reader, [], sitting=entities.get("ses"))
    zero = samples["time"][0] - 1000 * sidecar.start_time
    starts = _add_trials(recording, events, zero, source)

    def with_trials(gaze: pl.DataFrame) -> pl.DataFrame:
        return gaze.with_columns(trial=starts[1:].search_sorted(gaze["time"], "right"))

    recording.samples = with_trials(samples)
    fixations = _fixations(file, samples, factor)
    recording.fixations = with_trials(cut_at(fixations, starts[1:]))
    options.receipt.took["gaze"] = "physio and physioevents files"
    return clean_recording(recording, options, units_known=True)


def _add_trials(
    recording: Recording, path: Path, zero: float, source: RecordingSource
) -> pl.Series:
    """A trial for each event that names a stimulus. Returns their starts, on the gaze's clock."""
    trials: list[RecordedTrial] = []
    if path.exists():
        table = read_table(path, ["onset"])
        starts = (zero + 1000 * table.numbers("onset", required=True)).round(4)
        ends = (starts + 1000 * table.numbers("duration")).round(4)
        for start, end, row in zip(starts, ends, table.frame.iter_rows(named=True), strict=True):
            trial = RecordedTrial(str(len(trials) + 1), is_named=False)
            trial.variables = {
                name: str(value).strip()
                for name, value in row.items()
                if name not in ("onset", "duration")
            }
            trial.shown = [(start, end if end and end > start else None)]
            trials.append(trial)
    apply_variables(trials, source.options, also="stim_file")
    trials.sort(key=lambda trial: trial.shown[0][0] or 0)
    recording.trials = [trial for trial in trials if trial.stimulus] or trials
    source.options.receipt.drop(len(trials) - len(recording.trials), "events without a stimulus")
    starts = pl.Series([trial.shown[0][0] for trial in recording.trials] or [zero])
    recording.trials = recording.trials or [RecordedTrial("1", is_named=False)]
    return starts


FORMAT = RecordingFormat("BIDS", recognises, read, order=DetectionOrder.BY_CONTENT)
