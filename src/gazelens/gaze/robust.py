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
from gazelens.gaze.validation import USUAL_ACCURACY, USUAL_ERROR

FITTED_WIDTH = 1160
"""The width of WebQAmGaze's texts in pixels, on which the lengths below were chosen."""
_OPENING_MS = 1800
# Gaze from a trial's opening lies about this far below the first line, even when it is well placed.
_OPENING_DEPTH = 100 / FITTED_WIDTH
_FASTEST = 3
_LEAST_ERROR = 0.01
_REMEDIES = ("spread_x", "spread_y", "drift", "neighbours", "width", "edges", "top")


@dataclass(frozen=True)
class RobustParameters:
    """For a usual webcam. They were fitted on WebQAmGaze's English, Spanish and German."""

    spread_x: float = 160 / FITTED_WIDTH
    spread_y: float = 120 / FITTED_WIDTH
    """The tracker's error, as a Gaussian's standard deviations in widths of the text."""
    recalibration: float = 1
    """How much of a reader's recalibration is applied."""
    drift: float = 0.6
    """How much of a trial's vertical error, as judged from its opening, is removed."""
    lag_ms: float = 0
    """The start of a trial that still shows where the eyes were on the screen before."""
    ending: float = 0.67
    ending_ms: float = 1500
    """The share of a search's evidence that comes from its end, and how fast that fades."""
    stillness: float = 1
    """How much less a point counts while the eyes sweep along the line."""
    trust_descent: float = 2.4
    trust_accuracy: float = 0.024
    """The log of a reader's weight: for each unit of descent, and each point of accuracy."""
    neighbours: float = 1
    """Evidence is smoothed along the text, with this standard deviation in words."""
    width: float = 0.5
    """The power of a box's width by which its score is scaled."""
    edges: float = 0.1
    top: float = 0.1
    """The log of a gain for words towards the sides of a page, and towards its top."""


def word_scores(track: GazeTrack, parameters: RobustParameters) -> Floats | None:
    """A positive score for each word. They sum to the reader's weight.

    None if no point is within three times the tracker's error of a word.
    """
    page, error = track.page, _error(track)
    error_in_lines = error * USUAL_ERROR * track.text_width / max(page.height, 1e-9)
    parameters = _for_error(parameters, error, error_in_lines)
    spread = parameters.spread_x * track.text_width, parameters.spread_y * track.text_width
    near = _nearness(placed(track, parameters), track.screens, page, spread)
    if near.max() <= np.exp(-(3**2) / 2):
        return None

    # The last term stands for looking at no word: a point far from the text gives it nothing.
    weights = _attention(track, parameters) / (near.sum(axis=1) + error)
    by_box = weights.astype(np.float32) @ near
    evidence = by_box / _even_gaze(page, spread, error)
    by_word = _smoothing(page, parameters.neighbours) @ evidence + 1e-9
    scores = by_word * word_widths(page) ** parameters.width * page_gain(page, parameters)

    accuracy = USUAL_ACCURACY if track.accuracy is None else track.accuracy
    trust = parameters.trust_descent * track.descent + parameters.trust_accuracy * accuracy
    on_text = min(1.0, 2 * float(by_box.sum())) + 1e-9
    return np.asarray(scores / scores.sum() * np.exp(trust) * on_text)


def _error(track: GazeTrack) -> float:
    """A tracker that is worse than usual is not spread further: its reader gets less weight."""
    return 1.0 if track.error is None else min(max(track.error, _LEAST_ERROR), 1.0)


@functools.lru_cache(maxsize=256)
def _for_error(
    parameters: RobustParameters, error: float, error_in_lines: float
) -> RobustParameters:
    """The remedies for a webcam's error, in proportion to this tracker's.

    Gaze that is a line off lands on the wrong words, so it is recalibrated in full from there on.
    """
    scaled = {name: error * getattr(parameters, name) for name in _REMEDIES}
    recalibration = parameters.recalibration * min(max(error, error_in_lines), 1.0)
    return replace(parameters, recalibration=recalibration, **scaled)


def placed(track: GazeTrack, parameters: RobustParameters) -> Floats:
    """The points in the page's pixels, after recalibration and without the trial's drift."""
    points = track.points + parameters.recalibration * track.correction + track.page.middle
    opening = (track.since >= parameters.lag_ms) & (track.since < parameters.lag_ms + _OPENING_MS)
    if opening.any():
        first = track.page.lines[0, 0]
        expected = min(first + _OPENING_DEPTH * track.text_width, track.page.middle[1])
        points[:, 1] -= parameters.drift * (points[opening, 1].mean() - expected)
    return points


@functools.lru_cache(maxsize=256)
def word_widths(page: TextLayout) -> Floats:
    """A word without a box takes after its neighbours."""
    return np.interp(np.arange(page.size), page.words, page.widths)


def page_gain(page: TextLayout, parameters: RobustParameters) -> Floats:
    """For each word, what makes up for the places that gaze neglects on any page."""
    across, down = _standard_places(page)
    return np.exp(parameters.edges * across**2 - parameters.top * down)


def _attention(track: GazeTrack, parameters: RobustParameters) -> Floats:
    """How much each point counts. The sum is 1."""
    x = track.points[:, 0]
    moved = np.abs(x - x[np.maximum(np.arange(len(x)) - 2, 0)])
    speed = moved / max(x.std(), track.text_width / FITTED_WIDTH)
    whole = np.exp(-parameters.stillness * np.minimum(speed, _FASTEST))
    whole *= track.since >= min(parameters.lag_ms, track.since[-1] / 2)
    end = whole * np.exp((track.since - track.since[-1]) / parameters.ending_ms)
    # A search ends on its answer, unless there are pages left to turn.
    share = parameters.ending if track.seeking and not track.page.screens.any() else 0
    return np.asarray(share * end / end.sum() + (1 - share) * whole / whole.sum())


def _nearness(
    points: Floats, screens: np.ndarray, page: TextLayout, spread: tuple[float, float]
) -> Floats:
    """For each point and box on its screen: 1 at the box's centre, falling as a Gaussian.

    The Gaussian is never narrower than the box, so that all of a box belongs to its word.
    """
    x, y = points.T.astype(np.float32)
    box_x, box_y = page.centres.T.astype(np.float32)
    across = (2**0.5 * np.maximum(spread[0], page.widths / 12**0.5)).astype(np.float32)
    down = np.float32(2**0.5 * max(spread[1], page.height / 12**0.5))
    squared = np.square((x[:, None] - box_x) / across) + np.square((y[:, None] - box_y) / down)
    near = np.exp(-np.minimum(squared, 50))
    return np.asarray(near * (screens[:, None] == page.screens) if page.screens.any() else near)


@functools.lru_cache(maxsize=1024)
def _even_gaze(page: TextLayout, spread: tuple[float, float], error: float) -> Floats:
    """Each box's evidence if every box were looked at once."""
    near = _nearness(page.centres, page.screens, page, spread)
    return np.asarray(1 / (near.sum(axis=1) + error) @ near)


@functools.lru_cache(maxsize=256)
def _smoothing(page: TextLayout, neighbours: float) -> Floats:
    """The map from boxes to words. A word without a box takes after the nearest that has one."""
    apart = np.square(np.arange(page.size)[:, None] - page.words) / (2 * neighbours**2 + 1e-9)
    smoothing = np.exp(np.maximum(apart.min(axis=1, keepdims=True) - apart, -50))
    # A word that two screens showed gets the evidence of both.
    smoothing /= (smoothing / np.bincount(page.words)[page.words]).sum(axis=1, keepdims=True)
    return np.asarray(smoothing)


@functools.lru_cache(maxsize=256)
def _standard_places(page: TextLayout) -> list[Floats]:
    least = max(page.height, page.width / FITTED_WIDTH)
    places = (page.centres - page.middle) / np.maximum(page.centres.std(axis=0), least)
    return [np.interp(np.arange(page.size), page.words, axis) for axis in places.T]
