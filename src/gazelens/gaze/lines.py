"""Which line a fixation is on, when the tracker drifts.

A hidden Markov model follows two things at once: the line, and the tracker's vertical error. The
error wanders slowly, and the line seldom changes unless the eyes sweep back along the page.
"""

import copy

import numpy as np
import polars as pl

from gazelens.datasets import load
from gazelens.files import PathLike
from gazelens.gaze.fixations import fixations_of
from gazelens.gaze.layouts import Floats, TextLayout, trial_layouts
from gazelens.gaze.screens import fixations_shown
from gazelens.gaze.trackers import without_pointers
from gazelens.study import Study
from gazelens.study.schema import page_of
from gazelens.study.trackers import pointer_trials

# All in line spacings. A tilt is how much the error changes from one side of the text to the other.
_ERRORS = np.linspace(-1.5, 1.5, 31)
_TILTS = np.linspace(-1, 1, 9)
_ERROR_SD = 0.4
_TILT_SD = 0.4
_ERROR_STEP_SD = 0.08
"""How far the error wanders from one fixation to the next."""
LAB_NOISE = 0.15
_LARGEST_CORRECTION = 2

_RETURN_SWEEP = 0.4
"""A move back by this share of the text's width is a return sweep."""


def correct_drift(study: Study | PathLike) -> Study:
    """Correct vertical drift in a lab study: move each fixation up or down onto its line of text.

    Samples are not changed. Nor are fixations that are already assigned to a word, or that lie more
    than two lines away from the text. A mouse or a keyboard does not drift, so its trials are not
    changed either.

    Args:
        study: A `Study`, a study's folder, or the name of a dataset. It needs word boxes, and
            either fixations or samples in which to detect them. The study itself is not changed.

    Returns:
        A copy of the study. Its `fixations` have the corrected position in `y`, and the original
        position in `recorded_y`.
    """
    study = load(study)
    layouts = trial_layouts(study)
    without_screens = without_pointers(study)
    without_screens.screens = study.screens.clear()
    fixations = fixations_of(without_screens).drop("merged")
    was_corrected = "recorded_y" in fixations.columns
    recorded_y = pl.coalesce("recorded_y", "y") if was_corrected else pl.col("y")
    fixations = fixations.with_columns(recorded_y=recorded_y)

    corrected_y = fixations["recorded_y"].to_numpy().copy()
    movable = fixations.with_row_index().filter(pl.col("word").is_null()).drop_nulls(["x", "y"])
    is_pointer = pl.col("trial").is_in(pointer_trials(study.trials, study.readers))
    movable = fixations_shown(movable.filter(~is_pointer), study.screens)
    by_screen = movable.with_columns(page_of(movable)).partition_by("trial", "page", as_dict=True)
    for (trial, screen), screen_fixations in by_screen.items():
        layout = layouts.get(str(trial))
        if layout is None or screen not in layout.screens:
            continue
        layout = layout.on_screen(screen)
        points = screen_fixations["x", "recorded_y"].to_numpy()
        line_y = layout.lines[line_probabilities(points, layout, LAB_NOISE).argmax(axis=1), 0]
        is_near = np.abs(line_y - points[:, 1]) <= _LARGEST_CORRECTION * _line_spacing(layout)
        corrected_y[screen_fixations["index"].to_numpy()[is_near]] = line_y[is_near]

    corrected = copy.copy(study)
    corrected.fixations = fixations.with_columns(y=pl.Series(corrected_y, nan_to_null=True))
    return corrected


def line_probabilities(points: Floats, layout: TextLayout, noise: float) -> Floats:
    """For each point in time order, the posterior of each line. `noise` is in line spacings."""
    line_y, left, right = layout.lines.T
    x, y = points.T
    spacing = _line_spacing(layout)
    across = (x - left.min()) / (right.max() - left.min()) - 0.5

    # Axes: point, tilt, line, error. Student's t has heavy tails, for fixations on no line.
    untilted = (y / spacing)[:, None] - across[:, None] * _TILTS
    residual = (untilted[..., None, None] - line_y[:, None] / spacing - _ERRORS) / noise
    past_line_end = np.maximum(0, np.maximum(left - x[:, None], x[:, None] - right)) / spacing
    likelihoods = (1 + residual**2 / 4) ** -2.5 / (1 + past_line_end**2)[:, None, :, None]

    error_prior = _gaussian(_ERRORS, _ERROR_SD)
    tilt_prior = _gaussian(_TILTS, _TILT_SD)
    line_prior = 0.3 ** np.arange(len(line_y)) + 0.01  # Reading mostly starts at the top.
    prior = tilt_prior[:, None, None] * line_prior[:, None] * error_prior

    # The error takes small steps, with a slight pull towards 0. Once in a hundred it starts anew.
    error_steps = _gaussian(_ERRORS[:, None] - _ERRORS, _ERROR_STEP_SD) * error_prior**0.05
    error_transitions = 0.99 * _normalised(error_steps) + 0.01 * _normalised(error_prior)

    direction = 1 if layout.rightward else -1
    is_sweep = np.diff(across) * direction < -_RETURN_SWEEP
    in_saccade, in_sweep = _line_transitions(len(line_y))
    line_transitions = [in_sweep if sweep else in_saccade for sweep in is_sweep]

    posteriors = _forward_backward(prior, likelihoods, line_transitions, error_transitions)
    return _normalised(posteriors.sum(axis=(1, 3)))


def _forward_backward(
    prior: Floats, likelihoods: Floats, line_transitions: list[Floats], error_transitions: Floats
) -> Floats:
    """Unnormalised posteriors, as (point, tilt, line, error). The tilt never changes."""
    posteriors = np.empty_like(likelihoods)
    forward = prior
    for step, likelihood in enumerate(likelihoods):
        if step:
            forward = line_transitions[step - 1].T @ forward @ error_transitions
        forward = forward * likelihood
        forward = posteriors[step] = forward / forward.sum()
    backward = np.ones_like(forward)
    for step in range(len(likelihoods) - 1, 0, -1):
        backward = line_transitions[step - 1] @ (backward * likelihoods[step]) @ error_transitions.T
        backward /= backward.max()
        posteriors[step - 1] *= backward
    return posteriors


def _line_transitions(lines: int) -> tuple[Floats, Floats]:
    """The probabilities from line to line: in an ordinary saccade, and in a return sweep."""
    lines_down = np.arange(lines) - np.arange(lines)[:, None]
    to_same, to_next = lines_down == 0, lines_down == 1
    to_any = 0.01 / np.maximum(np.abs(lines_down), 1)
    return _normalised(to_any + to_same), _normalised(to_any + 0.85 * to_next + 0.1 * to_same)


def _line_spacing(layout: TextLayout) -> float:
    line_y = layout.lines[:, 0]
    return float(np.median(np.diff(line_y))) if len(line_y) > 1 else max(layout.height, 1)


def _gaussian(values: Floats, sd: float) -> Floats:
    return np.exp(-((values / sd) ** 2) / 2)


def _normalised(weights: Floats) -> Floats:
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
