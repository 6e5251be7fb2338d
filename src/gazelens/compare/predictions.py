"""How good a classifier's predictions are."""

import numpy as np
import polars as pl

from gazelens.compare.estimates import percentile_interval
from gazelens.compare.metrics import Floats, roc_auc, spearman

RESAMPLES = 1000


def prediction_scores(logits: Floats, targets: Floats) -> dict[str, float]:
    """For one column of logits, a regression's. A correlation with a constant is 0.

    With two classes, `f1` and `roc_auc` are those of the second.
    """
    classes = logits.shape[1]
    if classes == 1:
        values = logits[:, 0]
        varies = np.ptp(values) > 0 and np.ptp(targets) > 0
        return {
            "spearman": float(spearman(values, targets)) if varies else 0.0,
            "pearson": float(np.corrcoef(values, targets)[0, 1]) if varies else 0.0,
            "rmse": float(np.sqrt(np.mean((values - targets) ** 2))),
        }
    truth, chosen = targets.astype(int), logits.argmax(axis=1)
    actual, predicted, right = (
        np.bincount(own, minlength=classes).astype(float)
        for own in (truth, chosen, truth[truth == chosen])
    )
    f1, n = 2 * right / np.maximum(actual + predicted, 1), len(truth)
    spread = np.sqrt((n**2 - predicted @ predicted) * (n**2 - actual @ actual))
    scores = {
        "accuracy": right.sum() / n,
        "macro_f1": f1[actual + predicted > 0].mean(),
        "matthews": (right.sum() * n - actual @ predicted) / spread if spread else 0.0,
    }
    if classes == 2:
        scores["f1"] = f1[1]
        if actual.all():
            scores["roc_auc"] = roc_auc(logits[:, 1] - logits[:, 0], truth == 1)
    return {name: float(value) for name, value in scores.items()}


def scores_with_intervals(logits: Floats, targets: Floats) -> pl.DataFrame:
    """Each `measure` with its 95% interval from resampling the texts."""
    n, rng = len(targets), np.random.default_rng(0)
    draws = [prediction_scores(logits, targets)]
    for _ in range(RESAMPLES if n > 1 else 0):
        chosen = rng.integers(n, size=n)
        draws.append(prediction_scores(logits[chosen], targets[chosen]))
    return pl.DataFrame(
        [
            {"measure": name, "texts": n}
            | percentile_interval(np.array([draw.get(name, np.nan) for draw in draws]))
            for name in draws[0]
        ],
        {"measure": pl.String}
        | dict.fromkeys(["estimate", "low", "high"], pl.Float64)
        | {"texts": pl.Int64},
    )
