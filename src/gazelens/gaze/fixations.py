"""Samples to fixations: as the publishers of WebQAmGaze do it or, in a lab, by velocity."""

import copy

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazelens.gaze.screens import while_shown
from gazelens.study import Study
from gazelens.study.schema import conform

MERGE_PIXELS = 32
MERGE_MS = 150
SHORTEST_MS = 50
LAB_STEP_MS = 12
"""A lab tracker's samples are at most this far apart."""
SLOWEST_SACCADE = 1000
"""In pixels per second."""
_LONGEST_GAP_MS = 50
_VELOCITY_WINDOW_MS = 20
_SAMPLES_FOR_RATE = 100


def fixations_of(study: Study) -> pl.DataFrame:
    """The study's recorded fixations and, for trials that have only samples, detected ones.

    Only gaze while the text showed counts. `merged` marks those from a webcam's samples.
    """
    if study.screens.height:
        # A trial whose fixations all lie outside its screens gets no detected ones instead.
        study = copy.copy(study)
        study.samples = study.samples.join(
            study.fixations, on="trial", how="anti", maintain_order="left"
        )
        study = while_shown(study)
    samples = study.samples.select("trial", "x", "y", "time").drop_nulls()
    if not study.fixations.is_empty():
        samples = samples.join(study.fixations, on="trial", how="anti", maintain_order="left")
    trials = samples["trial"].rle().struct.unnest()
    points = samples.select("x", "y", "time").to_numpy()
    by_trial = np.split(points, trials["len"].cum_sum().to_numpy())[:-1]
    is_webcam = [_has_webcam_rate(trial_samples) for trial_samples in by_trial]
    fixations = [
        detect_by_merging(trial_samples) if webcam else detect_by_velocity(trial_samples)
        for trial_samples, webcam in zip(by_trial, is_webcam, strict=True)
    ]

    x, y, time, duration = np.concatenate([np.empty((0, 4)), *fixations]).T
    trial_index = np.repeat(np.arange(len(fixations)), [len(rows) for rows in fixations])
    columns = {"time": time, "duration": duration, "x": x, "y": y}
    detected = conform("fixations", {"trial": trials["value"].gather(trial_index), **columns})
    merged = pl.Series(is_webcam, dtype=pl.Boolean).gather(trial_index)
    detected = detected.with_columns(merged=merged)
    if "page" in study.samples.columns:
        middle = pl.col("time") + pl.col("duration") / 2
        detected = (
            detected.with_columns(middle=middle)
            .join_asof(
                study.samples.select("trial", "page", middle="time"),
                on="middle",
                by="trial",
                strategy="nearest",
                check_sortedness=False,
            )
            .drop("middle")
        )
    return pl.concat([study.fixations.with_columns(merged=False), detected], how="diagonal")


def _has_webcam_rate(samples: NDArray[np.float64]) -> bool:
    if len(samples) < 3:
        return True
    return bool(np.median(np.diff(samples[:_SAMPLES_FOR_RATE, 2])) > LAB_STEP_MS)


def detect_by_merging(samples: NDArray[np.float64]) -> NDArray[np.float64]:
    """One trial's rows of `x, y, time` to rows of `x, y, onset, duration`.

    A sample merges into the current point if it is less than 32 px away on both axes and at most
    150 ms later; the point then moves halfway to it. A point lasts from the end of the point
    before, and counts if that is 50 ms or more. As in the publisher's tables, the first sample
    only starts the clock, a last sample that merges with nothing does not count, and positions
    are cut to whole pixels.
    """
    if len(samples) < 3:
        return np.empty((0, 4))
    # Each step needs the result of the last, so this cannot be an array operation.
    xs, ys, times = samples.T.tolist()
    onset, latest = times[0], times[1]
    at_x, at_y = xs[1], ys[1]
    max_pixels, max_ms = float(MERGE_PIXELS), float(MERGE_MS)
    flat_rows: list[float] = []
    for x, y, time in zip(xs[2:], ys[2:], times[2:], strict=True):
        merged = (
            abs(x - at_x) < max_pixels and abs(y - at_y) < max_pixels and time - latest <= max_ms
        )
        if merged:
            at_x, at_y = (at_x + x) / 2, (at_y + y) / 2
        else:
            if latest - onset >= SHORTEST_MS:
                flat_rows += (at_x, at_y, onset, latest - onset)
            onset = latest
            at_x, at_y = x, y
        latest = time
    if merged and latest - onset >= SHORTEST_MS:
        flat_rows += (at_x, at_y, onset, latest - onset)
    fixations = np.array(flat_rows).reshape(-1, 4)
    fixations[:, :2] = np.trunc(fixations[:, :2])
    return fixations


def detect_by_velocity(samples: NDArray[np.float64]) -> NDArray[np.float64]:
    """The same for a lab tracker, by I-VT: a fixation is 50 ms or more below 1,000 px/s.

    That is about 30°/s at a usual desk. Velocity is taken over 20 ms, and never across a gap.
    """
    import pymovements

    time = samples[:, 2]
    step = max(float(np.median(np.diff(time))), 0.1)
    reach = max(1, round(_VELOCITY_WINDOW_MS / 2 / step))
    index = np.arange(len(time))
    change = samples[np.minimum(index + reach, index[-1])] - samples[np.maximum(index - reach, 0)]
    velocity = change[:, :2] / np.maximum(change[:, 2:], step) * 1000
    spans_gap = change[:, 2] > 2 * reach * step + _LONGEST_GAP_MS
    velocity[spans_gap] = np.nan
    events = pymovements.events.ivt(
        velocity, minimum_duration=round(SHORTEST_MS / step), velocity_threshold=SLOWEST_SACCADE
    )
    first, last = (events.frame[end].to_numpy().astype(np.intp) for end in ("onset", "offset"))
    sums = np.concatenate([np.zeros((1, 2)), samples[:, :2].cumsum(axis=0)])
    centres = (sums[last + 1] - sums[first]) / (last + 1 - first)[:, None]
    return np.column_stack([centres, time[first], time[last] - time[first] + step])
