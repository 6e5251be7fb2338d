"""Measures on word scores. Words run along the last axis; leading axes are resamples.

An undefined result is NaN here. `Resampling` leaves those out of its means, and counts the rest.
ROC-AUC, Spearman's correlation and entropy equal scikit-learn's and SciPy's. They are written out
because each runs for every item and source, vectorised over resamples.
"""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

NORMALISATIONS = ("softmax", "positive")
MOST_PERMUTED = 8
_MOST_COMPARED_DIRECTLY = 12


def ratio(numerator: Any, denominator: Any) -> Floats:
    """The quotient, and NaN where the denominator is zero."""
    return np.asarray(numerator / np.where(denominator == 0, np.nan, denominator), dtype=np.float64)


def known_mean(values: Floats, axis: int | None = None) -> Floats:
    """The mean of the values that are not NaN, and NaN if there is none."""
    return ratio(np.nansum(values, axis=axis), (~np.isnan(values)).sum(axis=axis))


def neutral_where_unknown(scores: Floats) -> Floats:
    """With the mean of a row's other words in place of each NaN."""
    return np.where(np.isnan(scores), known_mean(scores, axis=-1)[..., None], scores)


def weight_below(values: Floats, weights: Floats | None = None) -> Floats:
    """For each value, the weight of all smaller ones plus half the weight of the equal ones.

    With equal weights this is the mid-rank, minus one half.

    >>> weight_below(np.array([5.0, 1.0, 5.0])).tolist()
    [2.0, 0.5, 2.0]
    """
    order, before, through = _runs_of_ties(values, weights)
    result = np.empty(values.size)
    result[order] = (before + through) / 2
    return result.reshape(values.shape)


def rank_range(values: Floats) -> Floats:
    """For each value, the number of smaller ones; and then the number that are not larger.

    >>> rank_range(np.array([5.0, 1.0, 5.0])).tolist()
    [[1.0, 0.0, 1.0], [3.0, 1.0, 3.0]]
    """
    order, before, through = _runs_of_ties(values, None)
    ends = np.empty((2, values.size))
    ends[0, order], ends[1, order] = before, through
    return ends.reshape(2, *values.shape)


def _runs_of_ties(
    values: Floats, weights: Floats | None
) -> tuple[NDArray[np.intp], Floats, Floats]:
    """The values' rising order, and the weight up to the start and the end of each one's ties."""
    size = values.shape[-1]
    # Places in the flattened array, which index faster than places along an axis.
    order = np.argsort(values.reshape(-1, size), axis=1)
    order += np.arange(0, values.size, size)[:, None]
    rising = values.ravel()[order]
    if weights is None:
        through = np.arange(1.0, size + 1)
        before = through - 1
    else:
        step = np.broadcast_to(weights, values.shape).ravel()[order]
        through = step.cumsum(axis=1)
        before = through - step
    # The edges between runs of equal values, including both ends.
    edge = np.ones((len(order), size + 1), dtype=bool)
    edge[:, 1:-1] = rising[:, 1:] != rising[:, :-1]
    if not edge.all():
        before = np.maximum.accumulate(np.where(edge[:, :-1], before, 0), axis=1)
        through = np.minimum.accumulate(np.where(edge[:, 1:], through, np.inf)[:, ::-1], axis=1)
        through = through[:, ::-1]
    return order, before, through


def percentiles(scores: Floats) -> Floats:
    """Each word's place in the order of the scores, from about -0.5 to 0.5. Their mean is 0.

    >>> percentiles(np.array([9.0, 1.0, 4.0, 4.0])).tolist()
    [0.375, -0.375, 0.0, 0.0]
    """
    places = weight_below(scores) / scores.shape[-1] - 0.5
    return np.where(np.isnan(scores[..., :1]), np.nan, places)


def roc_auc(scores: Floats, marked: NDArray[np.bool_]) -> Floats:
    """The chance that a marked word outscores an unmarked one; a tie counts half."""
    positives, negatives = int(marked.sum()), int((~marked).sum())
    if positives > _MOST_COMPARED_DIRECTLY:
        wins = weight_below(scores)[..., marked].sum(axis=-1) - positives**2 / 2
    else:  # For a short rationale, comparing directly is several times faster than sorting.
        inside, outside = scores[..., marked, None], scores[..., None, ~marked]
        wins = ((inside > outside).sum(axis=(-1, -2)) + (inside >= outside).sum(axis=(-1, -2))) / 2
    return np.where(np.isnan(scores[..., 0]), np.nan, ratio(wins, positives * negatives))


def entropy(scores: Floats) -> Floats:
    """In nats, of the scores scaled to sum to 1."""
    shares = to_shares(scores)
    return np.asarray(-(shares * np.log(np.where(shares > 0, shares, 1))).sum(axis=-1))


def to_shares(scores: Floats) -> Floats:
    return ratio(scores, scores.sum(axis=-1, keepdims=True))


def normalise(scores: Floats, how: str) -> Floats:
    """An explanation as shares of 1: the paper's `softmax`, or the scale-free `positive` part."""
    if how == "softmax":
        return to_shares(np.exp(scores - scores.max(axis=-1, keepdims=True)))
    return to_shares(np.maximum(scores, 0))


def alignment_weights(explanation: Floats, how: str) -> Floats:
    """Weights whose product with shares of human evidence is the area of the alignment curve.

    The curve plots accumulated evidence against accumulated explanation, with words sorted by
    the explanation, highest first. A word's evidence counts over the part of the x axis that
    follows it: the share of all weaker words, and half its own. Tied words enter together.
    """
    return weight_below(explanation, normalise(explanation, how))


def unit_ranks(scores: Floats) -> Floats:
    """Centred ranks of length 1. The dot product of two is Spearman's correlation."""
    centred = weight_below(scores) - scores.shape[-1] / 2
    length = np.sqrt(np.einsum("...w,...w->...", centred, centred))[..., None]
    return ratio(centred, np.where(np.isnan(scores).any(axis=-1, keepdims=True), 0, length))


def spearman(first: Floats, second: Floats) -> Floats:
    return np.asarray((unit_ranks(first) * unit_ranks(second)).sum(axis=-1))


def permutation_p(first: Floats, second: Floats) -> float | None:
    """The share of all orders of `second` that correlate with `first` at least as well."""
    a, b = unit_ranks(first), unit_ranks(second)
    if len(a) > MOST_PERMUTED or np.isnan(a @ b):
        return None
    orders = np.array(list(itertools.permutations(b)))
    return float(np.mean(orders @ a >= a @ b - 1e-9))
