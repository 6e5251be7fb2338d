"""Estimates with their 95% intervals, and the scales that they lie on."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from gazelens.compare.metrics import Floats

Estimate = dict[str, Any]
"""`estimate`, `low` and `high`, each None where it is undefined; whether the interval is
`uninformative`; and what they describe."""

LEVEL = 0.95
ROUNDING = 1e-9
"""A spread below this share of a scale is the arithmetic's, and not the data's."""
# A failure falls this far towards chance. That makes a nearly perfect method's intervals cover.
_FAILURE = 0.75


class Bounds(NamedTuple):
    """The ends of a measure's scale."""

    low: float
    high: float
    vague: float = math.inf
    """An interval this wide that holds the scale's middle allows both no effect and a huge one."""

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def of_differences(self) -> "Bounds":
        return Bounds(-self.span, self.span, self.vague)


UNIT = Bounds(0, 1, vague=0.5)
SIGNED = Bounds(-1, 1, vague=1)
PERCENT = Bounds(0, 100, vague=50)
SIGNED_PERCENT = Bounds(-100, 100, vague=100)
POSITIVE = Bounds(0, math.inf)
ANY = Bounds(-math.inf, math.inf)


def figure_of(
    estimate: float, low: float | None = None, high: float | None = None, bounds: Bounds = ANY
) -> Estimate:
    """An estimate with its interval cut off at the `bounds`. NaN is no estimate."""
    if math.isnan(estimate):
        return {"estimate": None, "low": None, "high": None, "uninformative": True}
    if low is None or high is None:
        return {"estimate": float(estimate), "low": None, "high": None, "uninformative": True}
    estimate, low, high = (min(max(v, bounds.low), bounds.high) for v in (estimate, low, high))
    is_wide = high - low >= bounds.vague
    uninformative = bool(is_wide and low <= (bounds.low + bounds.high) / 2 <= high)
    ends = {"estimate": float(estimate), "low": float(low), "high": float(high)}
    return ends | {"uninformative": uninformative}


def percentile_interval(values: Floats, bounds: Bounds = ANY) -> Estimate:
    """The observed value, `values[0]`, with the central 95% of the resampled ones that follow."""
    resampled = values[1:][~np.isnan(values[1:])]
    if len(resampled) < 2:
        return figure_of(values[0])
    tail = (1 - LEVEL) / 2
    low, high = np.quantile(resampled, [tail, 1 - tail], method="nearest")
    return figure_of(values[0], min(low, values[0]), max(high, values[0]), bounds)


def student_interval(
    estimate: float, error: float, freedom: float, size: int, bounds: Bounds, level: float
) -> Estimate:
    """Student's interval, from `size` units. On a scale with two ends, it is made on the logit.

    Near an end, values can stray far to one side only, and so does the interval. There a sample
    often holds none of the rare failures, so the interval allows for one further unit that fails.
    """
    from scipy.special import expit, logit

    reach = critical_value(freedom, level) * error
    share = (estimate - bounds.low) / bounds.span if math.isfinite(bounds.span) else math.nan
    if not ROUNDING < share < 1 - ROUNDING:
        return figure_of(estimate, estimate - reach, estimate + reach, bounds)
    reach /= bounds.span * share * (1 - share)
    low, high = bounds.low + bounds.span * expit(logit(share) + np.array([-reach, reach]))
    with_failure = estimate + _FAILURE * (0.5 - share) * bounds.span / size
    return figure_of(estimate, min(low, with_failure), max(high, with_failure), bounds)


def constant_interval(value: float, size: int, bounds: Bounds, level: float = LEVEL) -> Estimate:
    """For `size` units that all gave one value. An interval of no width would claim certainty.

    By Clopper and Pearson, some share of further units could still give any other value.
    """
    if not math.isfinite(bounds.span):
        return figure_of(value)
    others = 1 - ((1 - level) / 2) ** (1 / size)
    low, high = (value + others * (end - value) for end in (bounds.low, bounds.high))
    return figure_of(value, low, high, bounds)


def unpaired_difference(first: Estimate, second: Estimate, bounds: Bounds) -> Estimate:
    """Of two independent estimates: their intervals' arms add up as variances do."""
    gap = first["estimate"] - second["estimate"]
    if first["low"] is None or second["low"] is None:
        return figure_of(gap)
    below = math.hypot(first["estimate"] - first["low"], second["high"] - second["estimate"])
    above = math.hypot(first["high"] - first["estimate"], second["estimate"] - second["low"])
    return figure_of(gap, gap - below, gap + above, bounds.of_differences)


@functools.lru_cache(maxsize=1024)
def critical_value(freedom: float, level: float = LEVEL) -> float:
    """How many standard errors a two-sided interval reaches to each side."""
    from scipy.special import stdtrit

    return float(stdtrit(freedom, (1 + level) / 2))


def direction(figure: Estimate) -> int:
    """1 or -1 if a difference's whole interval is on that side of zero, and otherwise 0."""
    return 0 if figure["low"] is None else (figure["low"] > 0) - (figure["high"] < 0)


def prefixed(figure: Estimate, name: str) -> Estimate:
    """A second figure for the same row: under `name`, `name_low` and `name_high`."""
    ends = {f"{name}_{end}": figure[end] for end in ("low", "high", "uninformative")}
    return {name: figure["estimate"]} | ends
