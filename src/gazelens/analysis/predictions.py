"""How good a classifier's predictions are."""

import numpy as np
import polars as pl

from gazelens.analysis import metrics
from gazelens.analysis.estimates import percentile_interval
from gazelens.analysis.metrics import Floats

RESAMPLES = 1000
_SCHEMA = pl.Schema(
    {"measure": pl.String}
    | dict.fromkeys(["estimate", "low", "high"], pl.Float64)
    | {"texts": pl.Int64}
)


def prediction_scores(logits: Floats, targets: Floats) -> dict[str, float]:
    """The usual metrics of a classifier or, for one column of logits, of a regression.

    A correlation with a constant is 0. With two classes, `f1` and `roc_auc` are the second's.
    The metrics equal scikit-learn's, whose checks of its input would add seconds to a bootstrap.
    """
    classes = logits.shape[1]
    if classes == 1:
        rmse = float(np.sqrt(np.mean((logits[:, 0] - targets) ** 2)))
        return _correlations(logits[:, 0], targets) | {"rmse": rmse}

    truth, predicted = targets.astype(int), logits.argmax(axis=1)
    size = len(truth)
    true_counts, predicted_counts, hits = (
        np.bincount(labels, minlength=classes).astype(float)
        for labels in (truth, predicted, truth[truth == predicted])
    )
    totals = true_counts + predicted_counts
    covariance = hits.sum() * size - true_counts @ predicted_counts
    spread = np.sqrt(
        (size**2 - predicted_counts @ predicted_counts) * (size**2 - true_counts @ true_counts)
    )
    scores = {
        "accuracy": hits.sum() / size,
        "macro_f1": macro_f1(hits, totals),
        "matthews": covariance / spread if spread else 0.0,
    }
    if classes == 2:
        scores["f1"] = macro_f1(hits[1:], totals[1:])
        if true_counts.all():
            scores["roc_auc"] = metrics.roc_auc(logits[:, 1] - logits[:, 0], truth == 1)
    return {name: float(value) for name, value in scores.items()}


def macro_f1(hits: Floats, totals: Floats) -> Floats:
    """The mean F1 of the classes that occur. Classes run along the last axis, after any resamples.

    A class's total counts the texts that have it, plus the texts for which it was predicted.
    """
    f1 = 2 * hits / np.maximum(totals, 1)
    return np.asarray(f1.sum(axis=-1) / np.maximum((totals > 0).sum(axis=-1), 1))


def scores_with_intervals(logits: Floats, targets: Floats) -> pl.DataFrame:
    """Each `measure` with its 95% interval from a bootstrap of the texts."""
    size = len(targets)
    rng = np.random.default_rng(0)
    resampled = []
    for _ in range(RESAMPLES if size > 1 else 0):
        drawn = rng.integers(size, size=size)
        resampled.append(prediction_scores(logits[drawn], targets[drawn]))
    rows = []
    for name, observed in prediction_scores(logits, targets).items():
        values = np.array([observed, *(scores.get(name, np.nan) for scores in resampled)])
        score = percentile_interval(values)
        if score.interval and score.interval.low == score.interval.high:
            score = score.without_interval()  # Resampling cannot show how a constant score varies.
        rows.append({"measure": name, "texts": size} | score.columns())
    return pl.DataFrame(rows, _SCHEMA)


def _correlations(predicted: Floats, targets: Floats) -> dict[str, float]:
    if not (np.ptp(predicted) > 0 and np.ptp(targets) > 0):
        return {"spearman": 0.0, "pearson": 0.0}
    return {
        "spearman": float(metrics.spearman(predicted, targets)),
        "pearson": float(np.corrcoef(predicted, targets)[0, 1]),
    }
