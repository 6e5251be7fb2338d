"""Clean gaze from any tracker: its lost positions, its units and its times."""

from typing import Literal

import numpy as np
import polars as pl

from gazelens.errors import GazelensError, count, some
from gazelens.formats.recordings.columns import EYES, POSITIONS, spread
from gazelens.formats.recordings.frames import Frame
from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.recordings.recording import Recording
from gazelens.options import spell
from gazelens.study.points import in_time_order, rows_of_trials
from gazelens.study.schema import PAUSE

FROZEN_MS = 100
"""Gaze that stays on exactly one position for this long may be a lost sample's copy of the last."""

# Trackers write values such as -32768 or 1e8 for a lost position, or one of these on both axes.
_FARTHEST_PIXELS = 30_000
_CODES = [0.0, -1.0, -99.0, -999.0, -9999.0, 9999.0]
# Positions no larger than this are shares of the screen.
_LARGEST_SHARE = 2
# Positions no larger than this may be degrees.
_LARGEST_DEGREES = 100
_FEWEST_POSITIONS_TO_WARN = 50
_WEBCAM_STEP_MS = 1000 / 30
# Two samples of one eye in the same millisecond are closer than this.
_TIED_WITHIN_PIXELS = 20
_ROWS_TO_INSPECT = 200_000


def clean_recording(
    recording: Recording, options: RecordingOptions, *, units_known: bool
) -> Recording:
    """Clean a recording's gaze in place. This is the last step of every format of gaze.

    Codes for a lost position become null, two eyes are averaged, positions become pixels from the
    top left, missing times are estimated, and each trial's rows are sorted by time.

    Args:
        recording: Its `samples` may have `left_x`, `left_y`, `right_x` and `right_y` in place of
            `x` and `y`.
        options: The source's options.
        units_known: Whether the format always has pixels. If not, positions that are shares of
            the screen are scaled by its size.

    Returns:
        The same recording.

    Raises:
        GazelensError: If the screen's size is needed, and unknown.
    """
    for name in ("samples", "fixations"):
        gaze = _mark_lost_positions(recording, getattr(recording, name), options)
        gaze = gaze if units_known else _in_pixels(recording, gaze, options)
        if not gaze["trial"].is_sorted():
            gaze = gaze.sort("trial", maintain_order=True)
        setattr(recording, name, gaze)
    if recording.samples["time"].null_count():
        _estimate_times(recording)
    frame = Frame.of(options.profile, recording.place)
    if frame != Frame():
        options.receipt.used.update(["origin", "screen", "scale"])
        options.receipt.took["origin"] = options.profile.origin or "top-left"
    for name in ("samples", "fixations"):
        gaze = in_time_order(getattr(recording, name))
        setattr(recording, name, gaze.with_columns(frame.moved(gaze.columns)))
    recording.samples = _with_distinct_times(recording.samples)
    if options.profile.drop_frozen:
        is_frozen = frozen_samples(recording.samples)
        options.receipt.drop(
            int(is_frozen.sum()), "positions at which gaze was frozen (their rows are kept)"
        )
        axes = [name for name in POSITIONS if name in recording.samples.columns]
        recording.samples = recording.samples.with_columns(pl.when(~is_frozen).then(pl.col(axes)))
    _note_trials_without_gaze(recording)
    return recording


def repeated_positions(samples: pl.DataFrame) -> pl.Series:
    """Which samples are exactly where the one before was."""
    is_same = pl.all_horizontal(pl.col("trial", "x", "y").diff() == 0)
    return samples.select(is_same.fill_null(False)).to_series()


def frozen_samples(samples: pl.DataFrame) -> pl.Series:
    """Which samples repeat one position for at least `FROZEN_MS`."""
    lengths, repeats = repeated_positions(samples).rle().struct.unnest()
    ends = samples["time"].gather(lengths.cum_sum() - 1)
    return spread(repeats & (ends.diff() >= FROZEN_MS), lengths)


def cut_at(fixations: pl.DataFrame, moments: pl.Series) -> pl.DataFrame:
    """Cut each fixation in two wherever one of the moments falls within it."""
    start, end = pl.col("time"), pl.col("time") + pl.col("duration")
    for moment in moments:
        spans = (start < moment) & (moment < end)
        if (later := fixations.filter(spans)).height:
            later = later.with_columns(time=pl.lit(moment, pl.Float64), duration=end - moment)
            earlier = pl.when(spans).then(moment - start).otherwise("duration")
            fixations = pl.concat([fixations.with_columns(duration=earlier), later])
    return fixations.sort("time", maintain_order=True)


def _note_trials_without_gaze(recording: Recording) -> None:
    samples = recording.samples
    with_gaze = set(recording.fixations["trial"].unique())
    for number, rows in rows_of_trials(samples).items():
        if samples["x"][rows].count():
            with_gaze.add(number)
    empty = [
        trial.stimulus or trial.name
        for number, trial in enumerate(recording.trials)
        if number not in with_gaze and trial.task != PAUSE
    ]
    if empty:
        recording.notes.append(f"{recording.place}: there is no gaze in {name_trials(empty)}.")


def name_trials(names: list[str]) -> str:
    return f"trial {names[0]}" if len(names) == 1 else f"{len(names)} trials ({some(names)})"


def _mark_lost_positions(
    recording: Recording, gaze: pl.DataFrame, options: RecordingOptions
) -> pl.DataFrame:
    """Set both coordinates of a lost position to null. Then average the eyes that were tracked."""
    pairs = [EYES[:2], EYES[2:]] if EYES[0] in gaze.columns else [("x", "y")]
    total_codes = 0
    for names in pairs:
        x, y = map(pl.col, names)
        is_code = _is_code(x, y) | (x.abs() > _FARTHEST_PIXELS) | (y.abs() > _FARTHEST_PIXELS)
        codes, halves = gaze.select(is_code.sum(), half=(x.is_null() != y.is_null()).sum()).row(0)
        total_codes += codes
        options.receipt.drop(halves, "positions that lack x or y (their rows are kept)")
        if codes or halves:
            is_valid = ~is_code & x.is_not_null() & y.is_not_null()
            gaze = gaze.with_columns(pl.when(is_valid).then(pl.col(name)) for name in names)
    if total_codes:
        options.receipt.drop(
            total_codes, "positions that are a tracker's code for lost gaze (their rows are kept)"
        )
        recording.notes.append(
            f"{recording.place}: gazelens counted {count(total_codes, 'position')} as lost, "
            "because trackers write (0, 0), a code such as (-1, -1), or a value beyond "
            f"{_FARTHEST_PIXELS:,} pixels when they lose the eye. The rows are kept without a "
            "position."
        )
    if len(pairs) == 1:
        return gaze
    options.receipt.guess("each position is the mean of the eyes that were tracked at that moment")
    return gaze.with_columns(x=pl.mean_horizontal(EYES[::2]), y=pl.mean_horizontal(EYES[1::2]))


def _is_code(x: pl.Expr, y: pl.Expr) -> pl.Expr:
    return (x == y) & x.is_in(_CODES)


def extent_of(x: pl.Series, y: pl.Series) -> float | None:
    """How far from zero most positions are. Shares of the screen are far smaller than pixels."""
    rows = rows_to_inspect(len(x))
    points = pl.DataFrame({"x": x[rows], "y": y[rows]}).drop_nulls()
    magnitude = pl.max_horizontal(pl.all().abs())
    is_code = _is_code(pl.col("x"), pl.col("y"))
    magnitudes = points.filter(~is_code, magnitude < _FARTHEST_PIXELS).select(magnitude)
    return magnitudes.to_series().quantile(0.75)


def unit_of(extent: float) -> Literal["pixels", "shares"]:
    return "shares" if extent <= _LARGEST_SHARE else "pixels"


def _in_pixels(recording: Recording, gaze: pl.DataFrame, options: RecordingOptions) -> pl.DataFrame:
    """Scale positions that are shares of the screen."""
    if (extent := extent_of(gaze["x"], gaze["y"])) is None:
        return gaze
    are_shares = (options.profile.positions or unit_of(extent)) == "shares"
    are_shares &= max(options.profile.scale or [1]) < _LARGEST_DEGREES  # That gives pixels itself.
    unit = "shares of the screen" if are_shares else "px"
    options.receipt.units |= dict.fromkeys(POSITIONS, unit)
    if are_shares:
        if not options.profile.screen:
            raise GazelensError(
                f"{recording.place}: the gaze positions are close to zero, so they are not pixels. "
                "If they are shares of the screen's width and height, pass the screen's size in "
                f"pixels, as in {spell('screen', (1920, 1080))}."
            )
        options.receipt.used.add("screen")
        size = dict(zip("xy", options.profile.screen, strict=True))
        axes = [name for name in POSITIONS if name in gaze.columns]
        return gaze.with_columns(pl.col(name) * size[name[-1]] for name in axes)
    is_small = extent <= _LARGEST_DEGREES and not options.profile.scale
    if is_small and gaze["x"].count() >= _FEWEST_POSITIONS_TO_WARN:
        recording.notes.append(
            f"{recording.place}: most gaze positions are within {extent:.0f} of zero, which is "
            "very small for pixels. If they are degrees, centimetres or percent, pass the number "
            f"of pixels in one such unit with {spell('scale')}."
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
        f"{recording.place}: samples have no time in {name_trials(names)}. The missing times were "
        "estimated by spacing the samples evenly, and the column 'estimated_times' marks such "
        "trials."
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
    """Spread out samples that share a time, as they do above 1,000 Hz with whole milliseconds."""
    changes = samples.head(_ROWS_TO_INSPECT).select(pl.col("trial", "time", "x").diff().abs())
    changes = changes.filter(trial=0)
    ties = changes.filter(time=0)
    if not ties.height or ties.height < changes.height / 5:
        return samples
    is_one_eye = (ties["x"] > _TIED_WITHIN_PIXELS).sum() < ties.height / 4
    if not is_one_eye or changes.filter(pl.col("time") > 0)["time"].median() != 1:
        return samples
    tie_of_row = samples.select(pl.struct("trial", "time").rle_id()).to_series().to_numpy()
    tie_sizes = np.bincount(tie_of_row)
    tie_starts = tie_sizes.cumsum() - tie_sizes
    place_in_tie = np.arange(len(tie_of_row)) - tie_starts[tie_of_row]
    samples_per_ms = np.maximum(tie_sizes[tie_of_row], round(tie_sizes.mean()))
    return samples.with_columns(pl.col("time") + place_in_tie / samples_per_ms)


def rows_to_inspect(size: int) -> np.ndarray:
    """All row numbers or, of a long recording, a random sample large enough to judge its units."""
    if size <= _ROWS_TO_INSPECT:
        return np.arange(size)
    return np.sort(np.random.default_rng(0).integers(size, size=_ROWS_TO_INSPECT))
