"""Means and paired tests over a few folds or seeds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gazelens.analysis.estimates import (
    ANY,
    ROUNDING,
    Bounds,
    Estimate,
    critical_value,
)
from gazelens.analysis.tables import Row

_STORED_ROUNDING = 3e-4


class PairedTest(NamedTuple):
    """A mean paired difference, with the two-sided `p` of Student's test."""

    gap: Estimate
    p: float | None

    def columns(self, prefix: str = "") -> Row:
        return self.gap.columns(f"{prefix}gap") | {f"{prefix}p": self.p}


def mean_with_interval(
    values: Sequence[float], overlap: float = 0.0, bounds: Bounds = ANY
) -> Estimate:
    """The mean, with Student's interval, which is cut off at the `bounds` of the scale.

    Folds share most of their training data, so they vary less than independent runs would. Nadeau
    and Bengio (2003) make up for that with `overlap`: the ratio of test to training texts.
    """
    mean = float(np.mean(values)) if len(values) else np.nan
    if (error := _standard_error(values, overlap)) is None:
        return Estimate.point(mean)
    margin = critical_value(len(values) - 1) * error
    return Estimate.within(mean, mean - margin, mean + margin, bounds)


def paired_test(
    first: Sequence[float | None],
    second: Sequence[float | None],
    overlap: float = 0.0,
    bounds: Bounds = ANY,
) -> PairedTest:
    """First minus second, over the pairs that have both.

    The `bounds` are those of the scores themselves.
    """
    from scipy.special import stdtr

    gaps = [a - b for a, b in zip(first, second, strict=True) if a is not None and b is not None]
    gap = mean_with_interval(gaps, overlap, bounds.of_differences)
    error = _standard_error(gaps, overlap)
    if gap.value is None or error is None:
        return PairedTest(gap, p=None)
    return PairedTest(gap, p=float(2 * stdtr(len(gaps) - 1, -abs(gap.value) / error)))


def _standard_error(values: Sequence[float], overlap: float) -> float | None:
    """None for values that are equal, as when all runs predict one class: they show no spread.

    Stored results keep six digits, so equal gaps in percent may differ in the fourth place.
    """
    if len(values) < 2 or np.ptp(values) <= max(ROUNDING * np.abs(values).max(), _STORED_ROUNDING):
        return None
    return float(np.sqrt(np.var(values, ddof=1) * (1 / len(values) + overlap)))
