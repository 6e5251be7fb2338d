"""The noise ceiling: how well could any source agree with this gaze?"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gazelens.analysis import metrics
from gazelens.analysis.estimates import SIGNED, UNIT, Estimate
from gazelens.analysis.metrics import Floats
from gazelens.analysis.panel import ScorePanel, ScoreSource
from gazelens.study.scores import GAZE

SPLITS = 24
_SPLITS_IN_A_RESAMPLE = 2
_GAZE = ScoreSource(GAZE)


def noise_ceiling(panel: ScorePanel) -> dict[str, Estimate]:
    """The `split_half` correlation of readers, the `reliability` of all, and its square root.

    That root, the `ceiling`, is the correlation with gaze to expect from a source that knew the
    noise-free pattern.
    """
    rng, items = panel.random(), range(len(panel.items))
    halves = panel.stack(_GAZE, [_split_half(panel, item, rng) for item in items])
    split_half = panel.resampling.mean(halves, SIGNED)
    if split_half.value is None:
        return {"split_half": split_half}

    is_plain_mean = panel.count_skips or all(panel.readings(_GAZE, i).scores.all() for i in items)
    if is_plain_mean:
        ceiling = split_half.mapped(lambda r: _spearman_brown(max(r, 0.0)) ** 0.5).clipped(UNIT)
    else:
        ceiling = _ceiling_without_skips(panel, halves)
    reliability = ceiling.mapped(lambda root: max(root, 0.0) ** 2).clipped(UNIT)
    return {"split_half": split_half, "reliability": reliability, "ceiling": ceiling}


def _spearman_brown(split_half: float) -> float:
    """The reliability of a plain mean over both halves of the readers."""
    return 2 * split_half / (1 + split_half)


def _split_half(panel: ScorePanel, item: int, rng: np.random.Generator) -> Floats | None:
    """The mean over random splits. People are split, so that nobody agrees with themselves."""
    people, shares = panel.readings(_GAZE, item)
    distinct, person = np.unique(people, return_inverse=True)
    if len(distinct) < 2:
        return None
    in_first_half = rng.random((SPLITS, len(distinct))).argsort(axis=1)[:, person] % 2 == 0
    resamples = panel.leaving_out(item, people)[1:, None]

    def means(half: np.ndarray) -> Floats:
        without_each = (resamples * half[:_SPLITS_IN_A_RESAMPLE]).reshape(-1, len(people))
        return panel.average(np.vstack([half, without_each]), shares)

    rho = metrics.spearman(means(in_first_half), means(~in_first_half))
    resampled = metrics.known_mean(rho[SPLITS:].reshape(-1, _SPLITS_IN_A_RESAMPLE), axis=1)
    return np.concatenate([[metrics.known_mean(rho[:SPLITS])], resampled])[:, None]


class _Correlations(NamedTuple):
    """How one person's ranks of times, and of skips, correlate with the item's other people."""

    with_half: Floats
    """With the mean of half as many as the item has: (resample, times or skips)."""
    with_all: Floats
    """The same with the mean of as many as it has."""
    with_one: Floats
    """With one other person's two kinds of ranks, as observed: two by two."""


def _ceiling_without_skips(panel: ScorePanel, halves: Floats) -> Estimate:
    """For a mean over only the readers who fixated a word, where Spearman-Brown does not hold.

    As readers are added, fewer words are skipped by all, and such a mean stops showing which words
    are often skipped. So the step from half of the readers to all is measured, and not assumed: by
    how much better a further person's reading correlates with all than with half.
    """
    by_item = [_correlations(panel, item) for item in range(len(panel.items))]
    measured = [item for item in by_item if item is not None]

    # The blend of times and skips that says most about the mean. The ridge is the table's error.
    tables = np.array([item.with_one for item in measured])
    ridge = 2 * tables.std(axis=0).max() / len(measured) ** 0.5 + 1e-9
    variances, axes = np.linalg.eigh(tables.mean(axis=0))
    target = np.mean([item.with_all[0] for item in measured], axis=0)
    blend = axes @ (axes.T @ target / (variances.clip(min=0) + ridge))

    def blended(correlations: list[Floats | None]) -> Floats:
        return panel.stack(_GAZE, [None if c is None else c @ blend[:, None] for c in correlations])

    with_half = blended([None if item is None else item.with_half for item in by_item])
    with_all = blended([None if item is None else item.with_all for item in by_item])
    lacking = np.isnan(halves[0])
    split, half, whole = (
        float(metrics.known_mean(measure[0][~lacking])) for measure in (halves, with_half, with_all)
    )
    if min(split, half, whole) <= 0:
        return replace(Estimate.point(0), items=len(measured))
    ceiling = min(split**0.5 * whole / half, 1.0)
    # Each item's contribution to that product, to first order.
    contributions = ceiling * (1 / 2 + halves / split / 2 + with_all / whole - with_half / half)
    return panel.resampling.mean(contributions, UNIT)


def _correlations(panel: ScorePanel, item: int) -> _Correlations | None:
    people, shares = panel.readings(_GAZE, item)
    distinct = np.unique(people)
    if (size := len(distinct)) < 2:
        return None
    times = (distinct[:, None] == people) @ shares
    ranks = np.nan_to_num(metrics.unit_ranks(np.stack([times, times > 0], axis=1)))
    places_later = (distinct.searchsorted(people) - np.arange(size)[:, None]) % size

    def with_mean_of(others: int) -> Floats:
        """For each person, the two correlations with the mean of the next so many people."""
        weights = ((places_later > 0) & (places_later <= others)).astype(np.float64)
        means = np.nan_to_num(metrics.unit_ranks(panel.average(weights, shares)))
        return np.asarray(np.einsum("pfw,pw->pf", ranks, means))

    with_half = (with_mean_of(size // 2) + with_mean_of(size - size // 2)) / 2
    with_all = with_mean_of(size - 1)
    if size > 2:
        # The step from all but one person to all is taken to be a little less than the one before.
        with_all += (with_all - with_mean_of(size - 2)) * (size - 2) / size
    else:
        # Two people leave no step to go by, and their mean is nearly a plain one.
        with_all *= (2 / (1 + max(float(with_all[:, 0].mean()), 0))) ** 0.5
    with_one = np.einsum("pfw,pgw->fg", ranks, ranks.sum(axis=0) - ranks) / size / (size - 1)

    weights = panel.leaving_out(item, distinct)
    weights = metrics.ratio(weights, weights.sum(axis=1, keepdims=True))
    return _Correlations(weights @ with_half, weights @ with_all, with_one)
