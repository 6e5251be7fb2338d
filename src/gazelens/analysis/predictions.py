"""How good a classifier's predictions are."""

import warnings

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
    """
    from sklearn.metrics import (
        accuracy_score,
        f1_score,
        matthews_corrcoef,
        roc_auc_score,
        root_mean_squared_error,
    )

    # A diverged model gives NaN, which scikit-learn refuses.
    is_finite = np.isfinite(logits).all()
    classes = logits.shape[1]
    if classes == 1:
        rmse = root_mean_squared_error(targets, logits[:, 0]) if is_finite else np.nan
        return _correlations(logits[:, 0], targets) | {"rmse": float(rmse)}

    truth, predicted = targets.astype(int), logits.argmax(axis=1)
    with warnings.catch_warnings():
        # A small sample may hold a single class, or nearly as many classes as texts.
        warnings.simplefilter("ignore", UserWarning)
        scores = {
            "accuracy": accuracy_score(truth, predicted),
            "macro_f1": f1_score(truth, predicted, average="macro"),
            "matthews": matthews_corrcoef(truth, predicted),
        }
    if classes == 2:
        scores["f1"] = f1_score(truth, predicted, zero_division=0)
        if len(np.unique(truth)) == 2:
            margins = logits[:, 1] - logits[:, 0]
            scores["roc_auc"] = roc_auc_score(truth, margins) if is_finite else np.nan
    return {name: float(value) for name, value in scores.items()}


def scores_with_intervals(logits: Floats, targets: Floats) -> pl.DataFrame:
    """Each `measure` with its 95% interval from a bootstrap of the texts."""
    size = len(targets)
    rng = np.random.default_rng(0)
    resampled = []
    for _ in range(RESAMPLES if size > 1 else 0):
        drawn = rng.integers(size, size=size)
        resampled.append(resample_scores(logits[drawn], targets[drawn]))
    rows = []
    for name, observed in prediction_scores(logits, targets).items():
        values = np.array([observed, *(scores.get(name, np.nan) for scores in resampled)])
        rows.append({"measure": name, "texts": size} | percentile_interval(values).columns())
    return pl.DataFrame(rows, _SCHEMA)


def resample_scores(logits: Floats, targets: Floats) -> dict[str, float]:
    """`prediction_scores` for the bootstrap, where scikit-learn's checks would add seconds."""
    classes = logits.shape[1]
    if classes == 1:
        rmse = np.sqrt(np.mean((logits[:, 0] - targets) ** 2))
        return _correlations(logits[:, 0], targets) | {"rmse": rmse}

    truth, predicted = targets.astype(int), logits.argmax(axis=1)
    size = len(truth)
    true_counts, predicted_counts, hits = (
        np.bincount(labels, minlength=classes).astype(float)
        for labels in (truth, predicted, truth[truth == predicted])
    )
    f1 = 2 * hits / np.maximum(true_counts + predicted_counts, 1)
    covariance = hits.sum() * size - true_counts @ predicted_counts
    spread = np.sqrt(
        (size**2 - predicted_counts @ predicted_counts) * (size**2 - true_counts @ true_counts)
    )
    scores = {
        "accuracy": hits.sum() / size,
        "macro_f1": f1[true_counts + predicted_counts > 0].mean(),
        "matthews": covariance / spread if spread else 0.0,
    }
    if classes == 2:
        scores["f1"] = f1[1]
        if true_counts.all():
            scores["roc_auc"] = metrics.roc_auc(logits[:, 1] - logits[:, 0], truth == 1)
    return scores


def _correlations(predicted: Floats, targets: Floats) -> dict[str, float]:
    if not (np.ptp(predicted) > 0 and np.ptp(targets) > 0):
        return {"spearman": 0.0, "pearson": 0.0}
    return {
        "spearman": float(metrics.spearman(predicted, targets)),
        "pearson": float(np.corrcoef(predicted, targets)[0, 1]),
    }
