"""Scores from repeated cross-validation, with arms paired on the same examples."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import scipy.stats

from gazelens.analysis.estimates import ANY, Bounds, Estimate, critical_value
from gazelens.analysis.metrics import Floats
from gazelens.analysis.predictions import macro_f1

RESAMPLES = 1000
ENOUGH_REPEATS = 4
"""Fewer may agree by luck, and an interval from their own variance then misses too often."""


class RepeatNoise(NamedTuple):
    """The variance of a score between repeats, with its degrees of freedom."""

    variance: float
    freedom: float


def shared_noise(arms: Collection[Floats]) -> RepeatNoise | None:
    """With too few repeats, every arm is taken to be as noisy as the noisiest. Otherwise None."""
    repeats = next(iter(arms)).shape[1]
    variances = np.array([scores[0].var(ddof=1) for scores in arms])
    if repeats >= ENOUGH_REPEATS or not variances.any():
        return None
    # Satterthwaite's: all the arms count if they are equally noisy, and one if it stands out.
    freedom = (repeats - 1) * variances.sum() ** 2 / (variances**2).sum()
    return RepeatNoise(variances.max(), freedom)


def resampled_scores(
    predictions: Floats, targets: Floats, groups: np.ndarray, classes: int
) -> Floats:
    """In percent, as (resample, repeat): macro F1 or, with no `classes`, Spearman's correlation.

    `predictions` has a row for each repeat. Row 0 of the result is for the examples as they are.
    The others draw whole `groups`, the same ones in every call, so that two arms' scores pair up.
    Both metrics are written out, since they are vectorised over the resamples.
    """
    size, rng = groups.max() + 1, np.random.default_rng(0)
    draws = rng.multinomial(size, np.full(size, 1 / size), RESAMPLES)
    weights = np.vstack([np.ones(size), draws])[:, groups]
    score = _weighted_f1 if classes else _spearman
    return 100 * np.stack([score(weights, repeat, targets) for repeat in predictions], axis=1)


def _weighted_f1(weights: Floats, predicted: Floats, targets: Floats) -> Floats:
    classes = np.unique(np.concatenate([predicted, targets]))
    is_predicted, is_true = predicted[:, None] == classes, targets[:, None] == classes
    return macro_f1(weights @ (is_predicted & is_true), weights @ is_predicted + weights @ is_true)


def _spearman(weights: Floats, predicted: Floats, targets: Floats) -> Floats:
    """Ranks are taken once, among all the examples."""
    shares = weights / weights.sum(axis=1, keepdims=True)
    x, y = scipy.stats.rankdata(predicted), scipy.stats.rankdata(targets)

    def covariance(first: Floats, second: Floats) -> Floats:
        return np.asarray(shares @ (first * second) - (shares @ first) * (shares @ second))

    return covariance(x, y) / np.sqrt(np.maximum(covariance(x, x) * covariance(y, y), 1e-9))


def with_interval(
    scores: Floats, bounds: Bounds = ANY, noise: RepeatNoise | None = None
) -> Estimate:
    """For resampled scores, or the difference of two arms'.

    The variance is that of drawing examples plus that of the mean over repeats, whose folds and
    first weights differ. The degrees of freedom are Satterthwaite's. `noise` stands in for what the
    repeats of these scores show.
    """
    mean = scores[0].mean()
    repeats = scores.shape[1]
    of_examples = scores[1:].mean(axis=1).var()
    noise = noise or RepeatNoise(scores[0].var(ddof=1), repeats - 1)
    of_repeats = noise.variance / repeats
    variance = of_examples + of_repeats
    if variance == 0:
        return Estimate.within(mean, mean, mean, bounds)
    freedom = variance**2 / (of_repeats**2 / noise.freedom + of_examples**2 / RESAMPLES)
    margin = critical_value(freedom) * np.sqrt(variance)
    return Estimate.within(mean, mean - margin, mean + margin, bounds)
