"""Which line a fixation is on, when the tracker drifts.

A hidden Markov model follows two things at once: the line, and the tracker's vertical error. The
error wanders slowly, and the line seldom changes unless the eyes sweep back along the page.
"""

import copy

import numpy as np
import polars as pl

from gazelens.gaze.fixations import fixations_of
from gazelens.gaze.layouts import Floats, TextLayout, pages
from gazelens.gaze.screens import fixations_shown
from gazelens.study import Study
from gazelens.study.schema import page_of

# All in line spacings.
_ERRORS = np.linspace(-1.5, 1.5, 31)
_TILTS = np.linspace(-1, 1, 9)
_USUAL_ERROR, _WANDER, _USUAL_TILT = 0.4, 0.08, 0.4
LAB_NOISE = 0.15
_SWEEP = 0.4
"""A move back by this share of the text's width is a return sweep."""


def correct_drift(study: Study) -> Study:
    """A copy of a lab study in which each fixation is moved up or down onto its line of text.

    The fixations keep their height as recorded in `recorded_y`. Samples stay as they are, and so
    do fixations that name their word or lie more than two lines from the text.
    """
    shown, whole = pages(study), copy.copy(study)
    whole.screens = study.screens.clear()
    fixations = fixations_of(whole).drop("merged")
    recorded = pl.coalesce(*{"recorded_y"} & set(fixations.columns), "y")
    fixations = fixations.with_columns(recorded_y=recorded)
    heights = fixations["recorded_y"].to_numpy().copy()
    movable = fixations.with_row_index().filter(pl.col("word").is_null()).drop_nulls(["x", "y"])
    movable = fixations_shown(movable, study.screens)
    on_screens = movable.with_columns(page_of(movable)).partition_by("trial", "page", as_dict=True)
    for (trial, screen), own in on_screens.items():
        if (page := shown.get(str(trial))) is not None and screen in page.screens:
            page, points = page.on_screen(screen), own["x", "recorded_y"].to_numpy()
            found = page.lines[line_chances(points, page, LAB_NOISE).argmax(axis=1), 0]
            near = np.abs(found - points[:, 1]) <= 2 * _spacing(page)
            heights[own["index"].to_numpy()[near]] = found[near]
    corrected = copy.copy(study)
    corrected.fixations = fixations.with_columns(y=pl.Series(heights, nan_to_null=True))
    return corrected


def line_chances(points: Floats, page: TextLayout, noise: float) -> Floats:
    """For each point in time order, the chance of each line. `noise` is in line spacings."""
    heights, left, right = page.lines.T
    x, y = points.T
    width, spacing = right.max() - left.min(), _spacing(page)
    across = (x - left.min()) / width - 0.5

    # Axes: point, tilt, line, error. Tails are heavy, since some fixations are on no line.
    level = (y / spacing)[:, None] - across[:, None] * _TILTS
    misfit = (level[..., None, None] - heights[:, None] / spacing - _ERRORS) / noise
    beyond = np.maximum(0, np.maximum(left - x[:, None], x[:, None] - right)) / spacing
    fits = (1 + misfit**2 / 4) ** -2.5 / (1 + beyond**2)[:, None, :, None]

    usual = np.exp(-((_ERRORS / _USUAL_ERROR) ** 2) / 2)
    wander = np.exp(-(((_ERRORS[:, None] - _ERRORS) / _WANDER) ** 2) / 2) * usual**0.05
    wander = 0.99 * _rows(wander) + 0.01 * _rows(usual)
    sweeps = np.diff(across) * (1 if page.rightward else -1) < -_SWEEP
    moves = _line_moves(len(heights))

    tilts = np.exp(-((_TILTS / _USUAL_TILT) ** 2) / 2)
    first = 0.3 ** np.arange(len(heights)) + 0.01
    chances = np.empty_like(fits)
    state = tilts[:, None, None] * first[:, None] * usual
    for step, fit in enumerate(fits):
        if step:
            state = moves[int(sweeps[step - 1])].T @ state @ wander
        state = state * fit
        state = chances[step] = state / state.sum()
    later = np.ones_like(state)
    for step in range(len(fits) - 1, 0, -1):
        later = moves[int(sweeps[step - 1])] @ (later * fits[step]) @ wander.T
        later /= later.max()
        chances[step - 1] *= later
    return _rows(chances.sum(axis=(1, 3)))


def _line_moves(lines: int) -> list[Floats]:
    """The chances of going from line to line: in an ordinary saccade, and in a return sweep."""
    down = np.arange(lines) - np.arange(lines)[:, None]
    elsewhere = 0.01 / np.maximum(np.abs(down), 1)
    return [
        _rows(elsewhere + (down == 0)),
        _rows(elsewhere + 0.85 * (down == 1) + 0.1 * (down == 0)),
    ]


def _spacing(page: TextLayout) -> float:
    heights = page.lines[:, 0]
    return float(np.median(np.diff(heights))) if len(heights) > 1 else max(page.height, 1)


def _rows(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
