"""What holds for gaze from any tracker: its units, its lost points, and its clock."""

from typing import cast

import numpy as np
import polars as pl

from gazelens.errors import GazelensError, count, some
from gazelens.formats.recordings.columns import EYES
from gazelens.formats.recordings.recording import Recording, RecordingOptions
from gazelens.study.schema import PAUSE
from gazelens.study.study import rows_of_trials

# Trackers write values such as -32768 or 1e8 for a lost position.
_FARTHEST = 30_000
_STEP_MS = (0.2, 400.0)
_FIXATION_MS = (10.0, 30_000.0)
_ENOUGH_TO_JUDGE = 50
_WEBCAM_STEP_MS = 1000 / 30
_ROWS_TO_JUDGE = 200_000


def cleaned(recording: Recording, options: RecordingOptions, *, units_known: bool) -> Recording:
    """Raise if the units cannot be right; note all else that is changed or missing."""
    for name in ("samples", "fixations"):
        gaze = _without_codes(recording, getattr(recording, name), options)
        if not gaze["trial"].is_sorted():
            gaze = gaze.sort("trial", maintain_order=True)
        setattr(recording, name, gaze if units_known else _in_pixels(recording, gaze, options))
    if recording.samples["time"].null_count():
        _estimate_times(recording)
    recording.samples = _with_distinct_times(recording.samples)
    _check_time_unit(recording, _STEP_MS if not units_known else (_STEP_MS[0], 10_000))

    samples = recording.samples
    seen = {trial for trial, rows in rows_of_trials(samples).items() if samples["x"][rows].count()}
    seen.update(recording.fixations["trial"].unique())
    empty = [t.name for n, t in enumerate(recording.trials) if n not in seen and t.task != PAUSE]
    if empty:
        recording.notes.append(f"{recording.place}: no gaze in {name_trials(empty)}.")
    return recording


def name_trials(names: list[str]) -> str:
    return f"trial {names[0]}" if len(names) == 1 else f"{len(names)} trials ({some(names)})"


def _without_codes(
    recording: Recording, gaze: pl.DataFrame, options: RecordingOptions
) -> pl.DataFrame:
    """A point lacks both coordinates or neither. With two eyes, it is the mean of those seen."""
    pairs = [EYES[:2], EYES[2:]] if EYES[0] in gaze.columns else [("x", "y")]
    coded = 0
    for names in pairs:
        x, y = map(pl.col, names)
        code = ((x == 0) & (y == 0)) | ~pl.all_horizontal(
            axis.is_between(-_FARTHEST, _FARTHEST) for axis in (x, y)
        )
        codes, halves = gaze.select(code.sum(), half=(x.is_null() != y.is_null()).sum()).row(0)
        coded += codes
        options.entry.drop(halves, "positions with one coordinate (their rows stay)")
        if codes or halves:
            whole = ~code & x.is_not_null() & y.is_not_null()
            gaze = gaze.with_columns(pl.when(whole).then(pl.col(name)) for name in names)
    if coded:
        options.entry.drop(coded, "positions that are codes for lost (their rows stay)")
        recording.notes.append(
            f"{recording.place}: {count(coded, 'position')} at (0, 0) or beyond {_FARTHEST:,} "
            "pixels count as lost."
        )
    if len(pairs) == 1:
        return gaze
    options.entry.guess("a position is the mean of the eyes that were seen")
    return gaze.with_columns(x=pl.mean_horizontal(EYES[::2]), y=pl.mean_horizontal(EYES[1::2]))


def _in_pixels(recording: Recording, gaze: pl.DataFrame, options: RecordingOptions) -> pl.DataFrame:
    seen = gaze["x"].is_not_null().arg_true()
    points = gaze["x", "y"][seen.gather(_some_rows(len(seen)))]
    reach = points.select(pl.max_horizontal(pl.all().abs())).to_series()
    if reach.is_empty():
        return gaze
    most = cast(float, reach.quantile(0.9))
    units = "shares of the screen" if most <= 2 else "px"
    options.entry.units |= dict.fromkeys(("x", "y", *EYES), units)
    if most <= 2 and options.screen:
        options.entry.used.add("screen")
        sides = {n: options.screen[n.endswith("y")] for n in ("x", "y", *EYES) if n in gaze.columns}
        return gaze.with_columns(pl.col(name) * side for name, side in sides.items())
    if most <= 2:
        raise GazelensError(
            f"{recording.place}: nine in ten positions are within {most:.2g} of zero, so they are "
            "not pixels. If they are shares of the screen, give its size: --screen 1920x1080."
        )
    if most <= 100 and len(reach) >= _ENOUGH_TO_JUDGE:
        recording.notes.append(
            f"{recording.place}: nine in ten positions are within {most:.0f} of zero. They are "
            "taken as pixels; degrees, centimetres or percent must be converted first."
        )
    return gaze


def _estimate_times(recording: Recording) -> None:
    parts, names = [], []
    for (number,), own in recording.samples.group_by("trial", maintain_order=True):
        if own["time"].null_count():
            trial, time = recording.trials[number], own["time"].to_numpy()
            place, known = np.arange(len(time)), np.flatnonzero(~np.isnan(time))
            if len(known) > 1:
                step = (time[known[-1]] - time[known[0]]) / (known[-1] - known[0])
                time = np.interp(place, known, time[known] - known * step) + place * step
            else:
                time = place * (trial.duration / len(time) if trial.duration else _WEBCAM_STEP_MS)
            own, trial.estimated_times = own.with_columns(time=time), True
            names.append(trial.name)
        parts.append(own)
    recording.samples = pl.concat(parts)
    recording.notes.append(
        f"{recording.place}: samples lack their times in {name_trials(names)}. They are spaced "
        "evenly, and marked under estimated_times."
    )


def _with_distinct_times(samples: pl.DataFrame) -> pl.DataFrame:
    """Above 1,000 Hz, a clock of whole milliseconds stamps several samples alike."""
    time = pl.col("time")
    steps = _some_steps(samples)
    if (
        not len(steps)
        or (steps == 0).sum() < len(steps) / 5
        or steps.filter(steps > 0).median() != 1
    ):
        return samples
    ties = samples.select(pl.struct("trial", "time").rle_id()).to_series().to_numpy()
    sizes = np.bincount(ties)
    within = np.arange(len(ties)) - (sizes.cumsum() - sizes)[ties]
    return samples.with_columns(time + within / np.maximum(sizes[ties], round(sizes.mean())))


def _check_time_unit(recording: Recording, step_ms: tuple[float, float]) -> None:
    for what, values, (low, high) in (
        ("samples are {:g} ms apart", _some_steps(recording.samples).abs(), step_ms),
        ("fixations last {:g} ms", recording.fixations["duration"], _FIXATION_MS),
    ):
        usual = cast(float | None, values.median())
        if usual == 0:
            raise GazelensError(
                f"{recording.place}: most {what.format(0)}. Are the times rounded to seconds, or "
                "is there a row for each eye?"
            )
        if usual is not None and not low <= usual <= high:
            unit, flag = ("seconds", "s") if usual < low else ("microseconds", "us")
            raise GazelensError(
                f"{recording.place}: most {what.format(usual)}, so the times look like {unit}. "
                f"If they are, pass --time-unit {flag}."
            )


def _some_rows(size: int) -> np.ndarray:
    """All row numbers or, of a long recording, enough at random to judge its units by."""
    if size <= _ROWS_TO_JUDGE:
        return np.arange(size)
    return np.sort(np.random.default_rng(0).integers(size, size=_ROWS_TO_JUDGE))


def _some_steps(samples: pl.DataFrame) -> pl.Series:
    """Times from one sample to the next within a trial."""
    rows = _some_rows(max(samples.height - 1, 0))
    before, after = (samples.select("trial", "time")[pl.Series(rows + n)] for n in (0, 1))
    return (after["time"] - before["time"]).filter(after["trial"] == before["trial"])
