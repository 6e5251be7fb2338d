"""Checks and repairs for gaze from any tracker: its units, its lost positions, and its clock."""

from typing import cast

import numpy as np
import polars as pl

from gazelens.errors import GazelensError, count, some
from gazelens.formats.recordings.columns import EYES, POSITIONS
from gazelens.formats.recordings.recording import Recording, RecordingOptions
from gazelens.study.schema import PAUSE
from gazelens.study.study import rows_of_trials

# Trackers write values such as -32768 or 1e8 for a lost position.
_FARTHEST_PIXELS = 30_000
# A median outside these ranges means that times are in another unit.
_STEP_MS = (0.2, 400.0)
_STEP_MS_IN_KNOWN_UNITS = (0.2, 10_000.0)
_FIXATION_MS = (10.0, 30_000.0)
# Positions up to the first are shares of the screen. Up to the second, they may be degrees.
_LARGEST_SHARE = 2
_LARGEST_DEGREES = 100
_FEWEST_POSITIONS_TO_WARN = 50
_WEBCAM_STEP_MS = 1000 / 30
_ROWS_TO_INSPECT = 200_000


def clean_recording(
    recording: Recording, options: RecordingOptions, *, units_known: bool
) -> Recording:
    """Check and repair a recording's gaze, in place. Every format of gaze ends with this.

    Codes for a lost position become null, two eyes are averaged, missing times are estimated, and
    each such change is noted for the user.

    Args:
        recording: Its `samples` may have `left_x`, `left_y`, `right_x` and `right_y` in place of
            `x` and `y`.
        options: The source's options.
        units_known: Whether the format always has pixels. If not, positions that are shares of
            the screen are scaled by `options.screen`, and times are checked more strictly.

    Returns:
        The same recording.

    Raises:
        GazelensError: If the positions cannot be pixels, or the times cannot be milliseconds.
    """
    for name in ("samples", "fixations"):
        gaze = _mark_lost_positions(recording, getattr(recording, name), options)
        if not gaze["trial"].is_sorted():
            gaze = gaze.sort("trial", maintain_order=True)
        setattr(recording, name, gaze if units_known else _in_pixels(recording, gaze, options))
    if recording.samples["time"].null_count():
        _estimate_times(recording)
    recording.samples = _with_distinct_times(recording.samples)
    _check_time_unit(recording, _STEP_MS_IN_KNOWN_UNITS if units_known else _STEP_MS)
    _note_trials_without_gaze(recording)
    return recording


def _note_trials_without_gaze(recording: Recording) -> None:
    samples = recording.samples
    with_gaze = set(recording.fixations["trial"].unique())
    for number, rows in rows_of_trials(samples).items():
        if samples["x"][rows].count():
            with_gaze.add(number)
    empty = [
        trial.name
        for number, trial in enumerate(recording.trials)
        if number not in with_gaze and trial.task != PAUSE
    ]
    if empty:
        recording.notes.append(f"{recording.place}: no gaze in {name_trials(empty)}.")


def name_trials(names: list[str]) -> str:
    return f"trial {names[0]}" if len(names) == 1 else f"{len(names)} trials ({some(names)})"


def _mark_lost_positions(
    recording: Recording, gaze: pl.DataFrame, options: RecordingOptions
) -> pl.DataFrame:
    """A point lacks both coordinates or neither. With two eyes, it is the mean of those seen."""
    pairs = [EYES[:2], EYES[2:]] if EYES[0] in gaze.columns else [("x", "y")]
    total_codes = 0
    for names in pairs:
        x, y = map(pl.col, names)
        at_origin = (x == 0) & (y == 0)
        in_range = pl.all_horizontal(
            axis.is_between(-_FARTHEST_PIXELS, _FARTHEST_PIXELS) for axis in (x, y)
        )
        is_code = at_origin | ~in_range
        codes, halves = gaze.select(is_code.sum(), half=(x.is_null() != y.is_null()).sum()).row(0)
        total_codes += codes
        options.receipt.drop(halves, "positions with one coordinate (their rows stay)")
        if codes or halves:
            is_valid = ~is_code & x.is_not_null() & y.is_not_null()
            gaze = gaze.with_columns(pl.when(is_valid).then(pl.col(name)) for name in names)
    if total_codes:
        options.receipt.drop(total_codes, "positions that are codes for lost (their rows stay)")
        recording.notes.append(
            f"{recording.place}: {count(total_codes, 'position')} at (0, 0) or beyond "
            f"{_FARTHEST_PIXELS:,} pixels count as lost."
        )
    if len(pairs) == 1:
        return gaze
    options.receipt.guess("a position is the mean of the eyes that were seen")
    return gaze.with_columns(x=pl.mean_horizontal(EYES[::2]), y=pl.mean_horizontal(EYES[1::2]))


def _in_pixels(recording: Recording, gaze: pl.DataFrame, options: RecordingOptions) -> pl.DataFrame:
    """Scale positions that are shares of the screen. The unit is told from how large they are."""
    tracked = gaze["x"].is_not_null().arg_true()
    points = gaze["x", "y"][tracked.gather(_rows_to_inspect(len(tracked)))]
    magnitudes = points.select(pl.max_horizontal(pl.all().abs())).to_series()
    if magnitudes.is_empty():
        return gaze
    extent = cast(float, magnitudes.quantile(0.9))
    are_shares = extent <= _LARGEST_SHARE
    options.receipt.units |= dict.fromkeys(
        POSITIONS, "shares of the screen" if are_shares else "px"
    )
    if are_shares:
        if not options.screen:
            raise GazelensError(
                f"{recording.place}: nine in ten positions are within {extent:.2g} of zero, so "
                "they are not pixels. If they are shares of the screen, give its size: "
                "--screen 1920x1080."
            )
        options.receipt.used.add("screen")
        width, height = options.screen
        return gaze.with_columns(
            pl.col(name) * (width if name.endswith("x") else height)
            for name in POSITIONS
            if name in gaze.columns
        )
    if extent <= _LARGEST_DEGREES and len(magnitudes) >= _FEWEST_POSITIONS_TO_WARN:
        recording.notes.append(
            f"{recording.place}: nine in ten positions are within {extent:.0f} of zero. They are "
            "taken as pixels; degrees, centimetres or percent must be converted first."
        )
    return gaze


def _estimate_times(recording: Recording) -> None:
    parts, names = [], []
    for (number,), samples in recording.samples.group_by("trial", maintain_order=True):
        if samples["time"].null_count():
            trial = recording.trials[number]
            times = _filled_times(samples["time"].to_numpy(), trial.duration)
            samples = samples.with_columns(time=times)
            trial.estimated_times = True
            names.append(trial.name)
        parts.append(samples)
    recording.samples = pl.concat(parts)
    recording.notes.append(
        f"{recording.place}: samples lack their times in {name_trials(names)}. They are spaced "
        "evenly, and marked under estimated_times."
    )


def _filled_times(times: np.ndarray, duration: float | None) -> np.ndarray:
    """Interpolate NaN times or, with fewer than two known, spread all over the `duration`."""
    index = np.arange(len(times))
    timed = np.flatnonzero(~np.isnan(times))
    if len(timed) < 2:
        return index * (duration / len(times) if duration else _WEBCAM_STEP_MS)
    step = (times[timed[-1]] - times[timed[0]]) / (timed[-1] - timed[0])
    # Interpolating what is left of an even clock carries that clock on past both ends.
    residuals = times[timed] - timed * step
    return np.asarray(np.interp(index, timed, residuals) + index * step)


def _with_distinct_times(samples: pl.DataFrame) -> pl.DataFrame:
    """Above 1,000 Hz, a clock of whole milliseconds stamps several samples alike."""
    steps = _time_steps(samples)
    has_many_ties = len(steps) > 0 and (steps == 0).sum() >= len(steps) / 5
    if not has_many_ties or steps.filter(steps > 0).median() != 1:
        return samples
    tie_of_row = samples.select(pl.struct("trial", "time").rle_id()).to_series().to_numpy()
    tie_sizes = np.bincount(tie_of_row)
    tie_starts = tie_sizes.cumsum() - tie_sizes
    place_in_tie = np.arange(len(tie_of_row)) - tie_starts[tie_of_row]
    samples_per_ms = np.maximum(tie_sizes[tie_of_row], round(tie_sizes.mean()))
    return samples.with_columns(pl.col("time") + place_in_tie / samples_per_ms)


def _check_time_unit(recording: Recording, step_ms: tuple[float, float]) -> None:
    for what, values, (low, high) in (
        ("samples are {:g} ms apart", _time_steps(recording.samples).abs(), step_ms),
        ("fixations last {:g} ms", recording.fixations["duration"], _FIXATION_MS),
    ):
        median = cast(float | None, values.median())
        if median == 0:
            raise GazelensError(
                f"{recording.place}: most {what.format(0)}. Are the times rounded to seconds, or "
                "is there a row for each eye?"
            )
        if median is not None and not low <= median <= high:
            unit, flag = ("seconds", "s") if median < low else ("microseconds", "us")
            raise GazelensError(
                f"{recording.place}: most {what.format(median)}, so the times look like {unit}. "
                f"If they are, pass --time-unit {flag}."
            )


def _rows_to_inspect(size: int) -> np.ndarray:
    """All row numbers or, of a long recording, a random sample that is enough to tell its units."""
    if size <= _ROWS_TO_INSPECT:
        return np.arange(size)
    return np.sort(np.random.default_rng(0).integers(size, size=_ROWS_TO_INSPECT))


def _time_steps(samples: pl.DataFrame) -> pl.Series:
    """Times from one sample to the next within a trial."""
    rows = _rows_to_inspect(max(samples.height - 1, 0))
    before, after = (samples.select("trial", "time")[pl.Series(rows + n)] for n in (0, 1))
    return (after["time"] - before["time"]).filter(after["trial"] == before["trial"])
