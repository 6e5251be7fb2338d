"""Means and paired tests over a few folds or seeds."""

from collections.abc import Sequence

import numpy as np

from gazelens.compare.resampling import LEVEL, Figure

Bounds = tuple[float, float]
PERCENT, SIGNED_PERCENT = (0.0, 100.0), (-100.0, 100.0)


def mean_with_interval(
    values: Sequence[float], overlap: float = 0.0, bounds: Bounds = (-np.inf, np.inf)
) -> Figure:
    """The mean, with Student's interval, which is cut off at the `bounds` of the scale.

    Folds share most of their training data, so they vary less than independent runs would. Nadeau
    and Bengio (2003) make up for that with `overlap`: the ratio of test to training texts.
    """
    from scipy import stats

    if len(values) < 2:
        return {"estimate": next(iter(values), None), "low": None, "high": None}
    mean, freedom = float(np.mean(values)), len(values) - 1
    error = float(np.sqrt(np.var(values, ddof=1) * (1 / len(values) + overlap)))
    reach = float(stats.t.ppf((1 + LEVEL) / 2, freedom)) * error
    low, high = np.clip([mean - reach, mean + reach], *bounds).tolist()
    return {"estimate": mean, "low": low, "high": high}


def paired_test(
    first: Sequence[float | None], second: Sequence[float | None], overlap: float = 0.0
) -> Figure:
    """The `gap`, first less second, over the pairs that have both; and its two-sided `p`."""
    from scipy import stats

    gaps = [a - b for a, b in zip(first, second, strict=True) if a is not None and b is not None]
    gap = mean_with_interval(gaps, overlap)
    found = {"gap": gap["estimate"], "gap_low": gap["low"], "gap_high": gap["high"], "p": None}
    if gap["low"] is not None and gap["low"] < gap["high"]:
        freedom = len(gaps) - 1
        error = (gap["high"] - gap["estimate"]) / stats.t.ppf((1 + LEVEL) / 2, freedom)
        found["p"] = float(2 * stats.t.sf(abs(gap["estimate"]) / error, freedom))
    elif gap["low"] is not None:
        # Equal gaps, as when all runs predict one class, say nothing about their spread.
        found |= {"gap_low": None, "gap_high": None}
    return found
