"""Does gaze add to all its controls together, on paragraphs that the fit has not seen?"""

from collections.abc import Iterator

import numpy as np

from gazelens.compare import metrics
from gazelens.compare.estimates import UNIT, Estimate
from gazelens.compare.metrics import Floats
from gazelens.compare.panel import ScorePanel, ScoreSource
from gazelens.study.scores import GAZE, is_control

FOLDS = 10
FEWEST_PARAGRAPHS = 5
_PENALTY = 1.0
_MOST_STEPS = 25


def added_value(panel: ScorePanel) -> Iterator[Estimate]:
    """The ROC-AUC of a logistic model of the rationale: on `controls`, `with_gaze`, and the `gain`.

    Its inputs are percentiles within the item. Each fold of paragraphs is scored by a fit to the
    others. The interval takes those fits as given.
    """
    sources = [s for s in panel.sources if s.model is None and is_control(s.name)] + [
        ScoreSource(GAZE)
    ]
    marks = {item: panel.marked(item) for item in range(len(panel.items))}
    marked = {
        item: words
        for item, words in marks.items()
        if words is not None and not words.all() and len(panel.readings(ScoreSource(GAZE), item)[0])
    }
    names, paragraph = np.unique(panel.resampling.paragraph_of[list(marked)], return_inverse=True)
    if len(names) < FEWEST_PARAGRAPHS:
        return
    fold_of = dict(zip(marked, (paragraph % FOLDS).tolist(), strict=True))

    observed = [_inputs(panel, sources, item, resampled=False)[0] for item in marked]
    inputs, targets = np.concatenate(observed), np.concatenate(list(marked.values()))
    folds = np.repeat(list(fold_of.values()), [len(words) for words in marked.values()])
    slopes = np.zeros((FOLDS, len(sources), 2))
    for model, width in enumerate((len(sources) - 1, len(sources))):
        start = None
        for fold in np.unique(folds):
            start = logistic_fit(inputs[folds != fold, :width], targets[folds != fold], start)
            slopes[fold, :width, model] = start[1:]

    found: list[list[Floats | None]] = [[None] * len(panel.items) for _ in range(2)]
    for item, words in marked.items():
        logits = _inputs(panel, sources, item, resampled=True) @ slopes[fold_of[item]]
        for model in range(2):
            found[model][item] = metrics.roc_auc(logits[:, None, :, model], words)
    without, with_gaze = (panel.stack(ScoreSource(GAZE), values) for values in found)
    mean = panel.resampling.mean
    yield {"measure": "controls"} | mean(without, UNIT)
    yield {"measure": "with_gaze"} | mean(with_gaze, UNIT)
    yield {"measure": "gain"} | mean(with_gaze - without, UNIT.of_differences)


def _inputs(panel: ScorePanel, sources: list[ScoreSource], item: int, *, resampled: bool) -> Floats:
    """With the axes (resample, word, source). A control that an item lacks is 0 for all words."""
    found = [panel.scores(source, item) for source in sources]
    ranks = [
        np.zeros(1)
        if scores is None
        else metrics.percentiles(scores[: None if resampled else 1, 0])
        for scores in found
    ]
    controls = [np.nan_to_num(values) for values in ranks[:-1]]
    return np.stack(np.broadcast_arrays(*controls, ranks[-1]), axis=-1)


def logistic_fit(inputs: Floats, targets: np.ndarray, start: Floats | None = None) -> Floats:
    """The intercept and slopes that scikit-learn's default gives, by Newton's method.

    Importing that library would take longer than a whole audit's statistics.
    """
    design = np.column_stack([np.ones(len(inputs)), inputs])
    penalty = np.diag([0.0] + [_PENALTY] * inputs.shape[1])
    intercept = np.log(targets.mean() / (1 - targets.mean()))
    weights = np.append(intercept, np.zeros(inputs.shape[1])) if start is None else start
    for _ in range(_MOST_STEPS):
        chances = (1 + np.tanh(design @ weights / 2)) / 2
        curvature = (design.T * (chances * (1 - chances))) @ design + penalty
        step = np.linalg.solve(curvature, design.T @ (targets - chances) - penalty @ weights)
        # Far from the optimum, a full step can overshoot where marked words are rare.
        weights = weights + step / max(1, np.abs(step).max() / 2)
        if np.abs(step).max() < 1e-3:
            break
    return weights
