"""Means and paired tests over a few folds or seeds."""

from collections.abc import Sequence

import numpy as np

from gazelens.compare.estimates import (
    ANY,
    ROUNDING,
    Bounds,
    Estimate,
    critical_value,
    figure_of,
    prefixed,
)

_STORED_ROUNDING = 3e-4


def mean_with_interval(
    values: Sequence[float], overlap: float = 0.0, bounds: Bounds = ANY
) -> Estimate:
    """The mean, with Student's interval, which is cut off at the `bounds` of the scale.

    Folds share most of their training data, so they vary less than independent runs would. Nadeau
    and Bengio (2003) make up for that with `overlap`: the ratio of test to training texts.
    """
    mean = float(np.mean(values)) if len(values) else np.nan
    if (error := _standard_error(values, overlap)) is None:
        return figure_of(mean)
    reach = critical_value(len(values) - 1) * error
    return figure_of(mean, mean - reach, mean + reach, bounds)


def paired_test(
    first: Sequence[float | None],
    second: Sequence[float | None],
    overlap: float = 0.0,
    bounds: Bounds = ANY,
) -> Estimate:
    """The `gap`, first less second, over the pairs that have both; and its two-sided `p`.

    The `bounds` are those of the scores themselves.
    """
    from scipy.special import stdtr

    gaps = [a - b for a, b in zip(first, second, strict=True) if a is not None and b is not None]
    gap = mean_with_interval(gaps, overlap, bounds.of_differences)
    p = None
    if (error := _standard_error(gaps, overlap)) is not None:
        p = float(2 * stdtr(len(gaps) - 1, -abs(gap["estimate"]) / error))
    return prefixed(gap, "gap") | {"p": p}


def _standard_error(values: Sequence[float], overlap: float) -> float | None:
    """None for values that are equal, as when all runs predict one class: they show no spread.

    Stored results keep six digits, so equal gaps in percent may differ in the fourth place.
    """
    if len(values) < 2 or np.ptp(values) <= max(ROUNDING * np.abs(values).max(), _STORED_ROUNDING):
        return None
    return float(np.sqrt(np.var(values, ddof=1) * (1 / len(values) + overlap)))
