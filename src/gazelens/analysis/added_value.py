"""Does gaze add to all its controls together, on paragraphs that the fit has not seen?"""

import numpy as np

from gazelens.analysis import metrics
from gazelens.analysis.estimates import UNIT, Estimate
from gazelens.analysis.metrics import Floats
from gazelens.analysis.panel import ScorePanel, ScoreSource
from gazelens.study.scores import GAZE, is_control

FOLDS = 10
FEWEST_PARAGRAPHS = 5
_L2_PENALTY = 1.0
_MAX_STEPS = 25
_MAX_STEP_SIZE = 2
_TOLERANCE = 1e-3


def added_value(panel: ScorePanel) -> dict[str, Estimate]:
    """The ROC-AUC of a logistic model of the rationale: on `controls`, `with_gaze`, and the `gain`.

    Its inputs are percentiles within the item. Each fold of paragraphs is scored by a fit to the
    others. The interval takes those fits as given.
    """
    gaze = ScoreSource(GAZE)
    controls = [s for s in panel.sources if s.model is None and is_control(s.name)]
    sources = [*controls, gaze]
    rationales = {}
    for item in range(len(panel.items)):
        marked = panel.marked(item)
        if marked is not None and not marked.all() and panel.has_readers(item):
            rationales[item] = marked
    paragraphs, paragraph_of = np.unique(
        panel.resampling.paragraph_of[list(rationales)], return_inverse=True
    )
    if len(paragraphs) < FEWEST_PARAGRAPHS:
        return {}
    fold_of = dict(zip(rationales, (paragraph_of % FOLDS).tolist(), strict=True))

    inputs = np.concatenate([_inputs(panel, sources, i, resampled=False)[0] for i in rationales])
    targets = np.concatenate(list(rationales.values()))
    word_folds = np.repeat(list(fold_of.values()), [len(words) for words in rationales.values()])
    control_slopes = slopes_by_fold(inputs[:, :-1], targets, word_folds)
    all_slopes = slopes_by_fold(inputs, targets, word_folds)

    control_aucs: list[Floats | None] = [None] * len(panel.items)
    gaze_aucs: list[Floats | None] = [None] * len(panel.items)
    for item, marked in rationales.items():
        features = _inputs(panel, sources, item, resampled=True)[:, None]
        fold = fold_of[item]
        control_aucs[item] = metrics.roc_auc(features[..., :-1] @ control_slopes[fold], marked)
        gaze_aucs[item] = metrics.roc_auc(features @ all_slopes[fold], marked)
    without_gaze, with_gaze = panel.stack(gaze, control_aucs), panel.stack(gaze, gaze_aucs)
    return {
        "controls": panel.resampling.mean(without_gaze, UNIT),
        "with_gaze": panel.resampling.mean(with_gaze, UNIT),
        "gain": panel.resampling.mean(with_gaze - without_gaze, UNIT.of_differences),
    }


def _inputs(panel: ScorePanel, sources: list[ScoreSource], item: int, *, resampled: bool) -> Floats:
    """With the axes (resample, word, source). A control that an item lacks is 0 for all words."""
    resamples = slice(None) if resampled else slice(1)
    percentiles = []
    for source in sources:
        scores = panel.scores(source, item)
        percentiles.append(
            np.zeros(1) if scores is None else metrics.percentiles(scores[resamples, 0])
        )
    *controls, gaze = percentiles
    return np.stack(np.broadcast_arrays(*map(np.nan_to_num, controls), gaze), axis=-1)


def slopes_by_fold(inputs: Floats, targets: np.ndarray, folds: np.ndarray) -> dict[int, Floats]:
    """For each fold, the coefficients of a logistic regression on the words of all other folds."""
    slopes, weights = {}, None
    for fold in np.unique(folds).tolist():
        weights = logistic_fit(inputs[folds != fold], targets[folds != fold], start=weights)
        slopes[fold] = weights[1:]
    return slopes


def logistic_fit(inputs: Floats, targets: np.ndarray, start: Floats | None = None) -> Floats:
    """The intercept and slopes that scikit-learn's default gives, by Newton's method.

    Importing that library would make a small audit a third slower.
    """
    design = np.column_stack([np.ones(len(inputs)), inputs])
    penalty = np.diag([0.0] + [_L2_PENALTY] * inputs.shape[1])
    intercept = np.log(targets.mean() / (1 - targets.mean()))
    weights = np.append(intercept, np.zeros(inputs.shape[1])) if start is None else start
    for _ in range(_MAX_STEPS):
        logits = design @ weights
        probabilities = (1 + np.tanh(logits / 2)) / 2  # The logistic function, without overflow.
        gradient = design.T @ (targets - probabilities) - penalty @ weights
        hessian = (design.T * (probabilities * (1 - probabilities))) @ design + penalty
        step = np.linalg.solve(hessian, gradient)
        step_size = np.abs(step).max()
        # Far from the optimum, a full step can overshoot where marked words are rare.
        weights = weights + step / max(1, step_size / _MAX_STEP_SIZE)
        if step_size < _TOLERANCE:
            break
    return weights
