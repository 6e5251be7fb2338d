"""Does gaze add to all its controls together, on paragraphs that the fit has not seen?"""

import numpy as np

from gazelens.compare import metrics
from gazelens.compare.estimates import UNIT, Estimate
from gazelens.compare.metrics import Floats
from gazelens.compare.panel import ScorePanel, ScoreSource
from gazelens.study.scores import GAZE, is_control

FOLDS = 10
FEWEST_PARAGRAPHS = 5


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
    control_slopes = _slopes_by_fold(inputs[:, :-1], targets, word_folds)
    all_slopes = _slopes_by_fold(inputs, targets, word_folds)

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


def _slopes_by_fold(inputs: Floats, targets: np.ndarray, folds: np.ndarray) -> dict[int, Floats]:
    """For each fold, the coefficients of a logistic regression on the words of all other folds."""
    from sklearn.linear_model import LogisticRegression

    regression = LogisticRegression(solver="newton-cholesky", tol=1e-8, warm_start=True)
    slopes = {}
    for fold in np.unique(folds).tolist():
        regression.fit(inputs[folds != fold], targets[folds != fold])
        slopes[fold] = regression.coef_[0].copy()
    return slopes
