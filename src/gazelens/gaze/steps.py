"""Find fixations in noisy samples, as the stretches between steps in position.

A threshold on velocity takes noise for saccades, and the more so the faster the tracker is. A
step stands out from any noise, if enough samples on each side of it are averaged. So:

1. Cut wherever the mean position after a sample differs most from the mean position before it.
   The noisier the recording, the more samples go into those means.
2. Take off each stretch the samples at its ends that lie far from its middle: they are saccades.
3. Join two neighbouring stretches if noise can explain the distance between them.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, uniform_filter1d

Floats = NDArray[np.float64]

SHORTEST_MS = 50
"""The shortest fixation."""
LONGEST_GAP_MS = 50
"""Lost samples end a fixation if they last longer than this, as a blink does."""
# About a third of a degree at a usual desk. Smaller movements belong to a fixation.
_SMALLEST_SACCADE_PIXELS = 10
# The means on each side of a cut are to be this exact, and to cover this range of time.
_EXACT_TO_PIXELS = 5
_WINDOW_MS = (12, 70)
_SMOOTHING_MS = 10
# All in standard deviations of what noise alone would give.
_CUT_FROM, _SACCADE_FROM, _OUTLIER_FROM = 2.5, 4.5, 3.0


class _Stretch(NamedTuple):
    first: int
    stop: int
    centre: Floats


def detect_by_steps(samples: Floats, step_ms: float, noise: float) -> Floats:
    """One trial's rows of `x, y, time` to rows of `x, y, onset, duration`.

    Args:
        samples: Those that were not lost, in the order of time.
        step_ms: The usual time from one to the next.
        noise: Their standard deviation around a resting eye, in pixels.
    """
    gaps = np.flatnonzero(np.diff(samples[:, 2]) > max(LONGEST_GAP_MS + step_ms, 2.5 * step_ms))
    rows = []
    for part in np.split(samples, gaps + 1):
        points, time = part[:, :2], part[:, 2]
        for first, stop, centre in _stretches_at_rest(points, step_ms, noise):
            duration = time[stop - 1] - time[first] + step_ms
            if round(duration) >= SHORTEST_MS:
                rows.append((*centre, time[first], duration))
    return np.array(rows).reshape(-1, 4)


def _stretches_at_rest(points: Floats, step_ms: float, noise: float) -> list[_Stretch]:
    smoothed_over = max(1, int(_SMOOTHING_MS / step_ms))
    smooth = uniform_filter1d(points, smoothed_over, axis=0, mode="nearest")
    tracks = np.stack([points, smooth]) @ np.array([1, 1j])
    radius = max(_SMALLEST_SACCADE_PIXELS, _OUTLIER_FROM * noise / math.sqrt(smoothed_over))
    fewest = max(2, round(SHORTEST_MS / 2 / step_ms))

    def at_rest(first: int, stop: int) -> list[_Stretch]:
        """A slow or small saccade makes no cut. What lies beyond it is a stretch of its own."""
        if stop - first < fewest:
            return []
        centre = median_point(points[first:stop])
        # Smoothing hides noise, and also blurs the edge of a saccade. So either distance counts.
        distances = np.abs(tracks[:, first:stop] - complex(*centre))
        (near,) = (distances.min(axis=0) <= radius).nonzero()
        near += first
        found = [_Stretch(near[0], near[-1] + 1, centre)] if len(near) >= fewest else []
        start, end = found[0][:2] if found else [(first + stop) // 2] * 2
        before = at_rest(first, start) if start - first >= 2 * fewest else []
        after = at_rest(end, stop) if stop - end >= 2 * fewest else []
        return before + found + after

    stretches: list[_Stretch] = []
    edges = [0, *_cuts(points, step_ms, noise), len(points)]
    for stretch in itertools.chain(*itertools.starmap(at_rest, itertools.pairwise(edges))):
        while stretches and _are_one_fixation(stretches[-1], stretch, step_ms, noise):
            start = stretches.pop().first
            stretch = _Stretch(start, stretch.stop, median_point(points[start : stretch.stop]))
        stretches.append(stretch)
    return stretches


def median_point(points: Floats) -> Floats:
    """The median on each axis. On a few rows, `np.median` takes ten times as long."""
    ordered = np.sort(points, axis=0)
    return np.asarray((ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2)


def _cuts(points: Floats, step_ms: float, noise: float) -> list[int]:
    """The samples at which a saccade may be in its middle."""
    shortest, longest = (max(1, round(ms / step_ms)) for ms in _WINDOW_MS)
    window = min(max(math.ceil(2 * (noise / _EXACT_TO_PIXELS) ** 2), shortest), longest)
    padded = np.pad(points, ((window, window), (0, 0)), mode="edge")
    sums = np.concatenate([np.zeros((1, 2)), padded.cumsum(axis=0)])
    means = (sums[window:] - sums[:-window]) / window
    change = np.hypot(*(means[window:] - means[:-window]).T)[: len(points)]
    least = max(_SMALLEST_SACCADE_PIXELS, _CUT_FROM * noise * math.sqrt(2 / window))
    is_peak = change == maximum_filter1d(change, 2 * (window // 2) + 1)
    return [cut for cut in np.flatnonzero(is_peak & (change > least)).tolist() if cut]


def _are_one_fixation(before: _Stretch, after: _Stretch, step_ms: float, noise: float) -> bool:
    if (after.first - before.stop) * step_ms > LONGEST_GAP_MS:
        return False
    sizes = before.stop - before.first, after.stop - after.first
    error = noise * math.sqrt(1 / sizes[0] + 1 / sizes[1])
    distance = math.dist(before.centre, after.centre)
    return distance < max(_SMALLEST_SACCADE_PIXELS, _SACCADE_FROM * error)
