"""The `robust` recipe: word scores from a tracker that is off by words and lines.

It sees gaze, boxes and the tracker's validation, and never a word, question or answer. Lengths are
shares of the text's width, so the size of a pixel does not matter. Whatever makes up for a webcam's
error fades out for a tracker that validated better.
"""

import functools
from dataclasses import dataclass, replace

import numpy as np

from gazelens.gaze.layouts import Floats, TextLayout
from gazelens.gaze.tracks import GazeTrack
from gazelens.gaze.validation import USUAL_ERROR

FITTED_WIDTH = 1160
"""The width of WebQAmGaze's texts in pixels, on which the lengths below were chosen."""
_OPENING_MS = 1800
# Gaze from a trial's opening lies about this far below the first line, even when it is well placed.
_OPENING_DEPTH = 100 / FITTED_WIDTH
_MIN_ERROR = 0.01
_NEAR_ENOUGH = np.exp(-(3**2) / 2)
"""The nearness of a point that is three standard deviations from a box."""
_SCALED_BY_ERROR = ("spread_x", "spread_y", "drift", "neighbours", "width")


@dataclass(frozen=True)
class RobustParameters:
    """For a usual webcam. They were fitted on WebQAmGaze's English, Spanish and German."""

    spread_x: float = 70 / FITTED_WIDTH
    spread_y: float = 120 / FITTED_WIDTH
    """The tracker's error, as a Gaussian's standard deviations in widths of the text."""
    recalibration: float = 1
    """How much of a reader's recalibration is applied."""
    drift: float = 0.6
    """How much of a trial's vertical error, as judged from its opening, is removed."""
    ending: float = 0.67
    ending_ms: float = 1500
    """The share of a search's evidence that comes from its end, and how fast that fades."""
    neighbours: float = 2.5
    """Evidence is smoothed along the text, with this standard deviation in words."""
    width: float = 0.5
    """The power of a box's width by which its score is scaled."""


def word_scores(track: GazeTrack, parameters: RobustParameters) -> Floats | None:
    """A positive score for each word. They sum to 1, or less if most gaze misses the text.

    None if no point is within three times the tracker's error of a word.
    """
    layout = track.layout
    error = _capped_error(track)
    error_in_lines = error * USUAL_ERROR * track.text_width / max(layout.height, 1e-9)
    parameters = _scaled_to_error(parameters, error, error_in_lines)
    spread = parameters.spread_x * track.text_width, parameters.spread_y * track.text_width
    near = _nearness(corrected_points(track, parameters), track.screens, layout, spread)
    if near.max() <= _NEAR_ENOUGH:
        return None

    # Each point is shared among the boxes near it. `error` stands for looking at no word, so that
    # a point far from the text gives it nothing.
    total_nearness = near.sum(axis=1) + error
    weights = _point_weights(track, parameters) / total_nearness
    gaze_by_box = weights.astype(np.float32) @ near
    evidence = gaze_by_box / _evidence_of_even_gaze(layout, spread, error)
    by_word = _smoothing(layout, parameters.neighbours) @ evidence + 1e-9
    scores = by_word * word_widths(layout) ** parameters.width
    # A trial counts in full if at least half of its gaze is on the text.
    on_text = min(1.0, 2 * float(gaze_by_box.sum())) + 1e-9
    return np.asarray(scores / scores.sum() * on_text)


def _capped_error(track: GazeTrack) -> float:
    """The gaze of a tracker that is worse than usual is not spread any further."""
    return 1.0 if track.error is None else min(max(track.error, _MIN_ERROR), 1.0)


@functools.lru_cache(maxsize=256)
def _scaled_to_error(
    parameters: RobustParameters, error: float, error_in_lines: float
) -> RobustParameters:
    """The corrections for a webcam's error, in proportion to this tracker's.

    Gaze that is a line off lands on the wrong words, so it is recalibrated in full from there on.
    """
    scaled = {name: error * getattr(parameters, name) for name in _SCALED_BY_ERROR}
    recalibration = parameters.recalibration * min(max(error, error_in_lines), 1.0)
    return replace(parameters, recalibration=recalibration, **scaled)


def corrected_points(track: GazeTrack, parameters: RobustParameters) -> Floats:
    """The points in the page's pixels, after recalibration and without the trial's drift."""
    points = track.points + parameters.recalibration * track.correction + track.layout.middle
    first_line_y = track.layout.lines[0, 0]
    expected = min(first_line_y + _OPENING_DEPTH * track.text_width, track.layout.middle[1])
    opening = track.elapsed_ms < _OPENING_MS
    points[:, 1] -= parameters.drift * (points[opening, 1].mean() - expected)
    return points


@functools.lru_cache(maxsize=256)
def word_widths(layout: TextLayout) -> Floats:
    """Each word's width, interpolated for one without a box."""
    return np.interp(np.arange(layout.size), layout.words, layout.widths)


def _point_weights(track: GazeTrack, parameters: RobustParameters) -> Floats:
    """How much each point counts. The sum is 1."""
    ending = np.exp((track.elapsed_ms - track.elapsed_ms[-1]) / parameters.ending_ms)
    # A search ends on its answer, unless there are pages left to turn.
    share = parameters.ending if track.is_search and not track.layout.screens.any() else 0
    return np.asarray(share * ending / ending.sum() + (1 - share) / len(ending))


def _nearness(
    points: Floats, screens: np.ndarray, layout: TextLayout, spread: tuple[float, float]
) -> Floats:
    """For each point and box on its screen: 1 at the box's centre, falling as a Gaussian.

    The Gaussian is never narrower than the box, so that all of a box belongs to its word.
    """
    x, y = points.T.astype(np.float32)
    box_x, box_y = layout.centres.T.astype(np.float32)
    # A box's standard deviation is its size over √12. The √2 is the half in a Gaussian's exponent.
    scale_x = (2**0.5 * np.maximum(spread[0], layout.widths / 12**0.5)).astype(np.float32)
    scale_y = np.float32(2**0.5 * max(spread[1], layout.height / 12**0.5))
    squared = np.square((x[:, None] - box_x) / scale_x) + np.square((y[:, None] - box_y) / scale_y)
    near = np.exp(-np.minimum(squared, 50))
    if layout.screens.any():
        on_same_screen = screens[:, None] == layout.screens
        near = near * on_same_screen
    return np.asarray(near)


@functools.lru_cache(maxsize=1024)
def _evidence_of_even_gaze(layout: TextLayout, spread: tuple[float, float], error: float) -> Floats:
    """Each box's evidence if every box were looked at once."""
    near = _nearness(layout.centres, layout.screens, layout, spread)
    weights = 1 / (near.sum(axis=1) + error)
    return np.asarray(weights @ near)


@functools.lru_cache(maxsize=256)
def _smoothing(layout: TextLayout, neighbours: float) -> Floats:
    """A Gaussian kernel as (word, box). A word without a box follows the nearest that has one."""
    distance = np.square(np.arange(layout.size)[:, None] - layout.words) / (
        2 * neighbours**2 + 1e-9
    )
    smoothing = np.exp(np.maximum(distance.min(axis=1, keepdims=True) - distance, -50))
    # A word that two screens showed gets the evidence of both.
    boxes_of_same_word = np.bincount(layout.words)[layout.words]
    smoothing /= (smoothing / boxes_of_same_word).sum(axis=1, keepdims=True)
    return np.asarray(smoothing)
