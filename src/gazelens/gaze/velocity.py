"""Find fixations in the samples of a fast and precise tracker, with pymovements' I-VT."""

import numpy as np

from gazelens.gaze.steps import LONGEST_GAP_MS, SHORTEST_MS, Floats, detect_by_steps

SLOWEST_SACCADE = 1000
"""In pixels per second. That is about 30° a second at a usual desk."""
_WINDOW_MS = 20
_FARTHEST_DRIFT_PIXELS = 22
_AT_REST_WITHIN = 3
"""In standard deviations of the noise, which count as at least half a pixel."""


def detect_by_velocity(samples: Floats, step_ms: float, noise: float) -> Floats:
    """One trial's rows of `x, y, time` to rows of `x, y, onset, duration`.

    A fixation is 50 ms or more below 1,000 pixels a second. Velocity is taken over 20 ms, and
    never across a gap. The arguments are those of `detect_by_steps`.
    """
    import pymovements

    time = samples[:, 2]
    reach = max(1, round(_WINDOW_MS / 2 / step_ms))
    index = np.arange(len(time))
    change = samples[np.minimum(index + reach, index[-1])] - samples[np.maximum(index - reach, 0)]
    velocity = change[:, :2] / np.maximum(change[:, 2:], step_ms) * 1000
    velocity[change[:, 2] > 2 * reach * step_ms + LONGEST_GAP_MS] = np.nan
    events = pymovements.events.ivt(
        velocity, minimum_duration=round(SHORTEST_MS / step_ms), velocity_threshold=SLOWEST_SACCADE
    )
    first, last = (events.frame[end].to_numpy().astype(np.intp) for end in ("onset", "offset"))
    sums = np.concatenate([np.zeros((1, 2)), samples[:, :2].cumsum(axis=0)])
    centres = (sums[last + 1] - sums[first]) / (last + 1 - first)[:, None]

    def is_at_rest(rows: np.ndarray, edge: np.ndarray) -> np.ndarray:
        distance = np.hypot(*(samples[rows, :2] - centres).T)
        is_adjacent = np.abs(time[rows] - time[edge]) <= LONGEST_GAP_MS
        return np.asarray(is_adjacent & (distance <= _AT_REST_WITHIN * max(noise, 0.5)))

    # The window sees a saccade before it begins and after it ends. Those samples are given back.
    for _ in range(reach):
        earlier = np.maximum(first - 1, np.concatenate([[0], last[:-1] + 1])[: len(first)])
        first = np.where(is_at_rest(earlier, first), earlier, first)
        later = np.minimum(last + 1, np.concatenate([first[1:] - 1, [index[-1]]])[: len(last)])
        last = np.where(is_at_rest(later, last), later, last)
    fixations = np.column_stack([centres, time[first], time[last] - time[first] + step_ms])
    # A small saccade can stay below the threshold. Its two fixations then have distant ends.
    ends = [np.minimum(first + reach, last), np.maximum(last - reach, first)]
    has_moved = np.hypot(*(samples[ends[0], :2] - samples[ends[1], :2]).T) > _FARTHEST_DRIFT_PIXELS
    parts = []
    for row in np.flatnonzero(has_moved):
        found = detect_by_steps(samples[first[row] : last[row] + 1], step_ms, noise)
        is_split = len(found) > 1 and found[:, 3].sum() > 0.8 * fixations[row, 3]
        parts.append(found if is_split else fixations[row : row + 1])
    fixations = np.concatenate([fixations[~has_moved], *parts])
    return fixations[fixations[:, 2].argsort()]
