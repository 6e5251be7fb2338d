"""The noise ceiling: how well could any source agree with this gaze?"""

from typing import NamedTuple

import numpy as np

from gazelens.analysis import metrics
from gazelens.analysis.estimates import SIGNED, UNIT, Estimate
from gazelens.analysis.metrics import Floats
from gazelens.analysis.panel import ScorePanel, ScoreSource
from gazelens.analysis.resampling import Indices, Mask
from gazelens.study.scores import GAZE

SPLITS = 24
_SPLITS_IN_A_RESAMPLE = 2
_BISECTIONS = 30
_GAZE = ScoreSource(GAZE)


def noise_ceiling(panel: ScorePanel) -> dict[str, Estimate]:
    """The `split_half` correlation of readers, the `ceiling`, and its square, the `reliability`.

    The ceiling is the correlation with gaze to expect from a source that knew the noise-free
    pattern. Like a source's own correlation, it is a mean over all items that have gaze.
    """
    rng, items = panel.random(), range(len(panel.items))
    halves = panel.stack(_GAZE, [_split_half(panel, item, rng) for item in items])
    split_half = panel.resampling.mean(halves, SIGNED)
    if split_half.value is None:
        return {"split_half": split_half}

    sizes = np.array([len(np.unique(panel.readings(_GAZE, item).people)) for item in items])
    formula = SpearmanBrown(sizes[sizes > 0], sizes[~np.isnan(halves[0, 0])])
    ceiling = split_half.mapped(formula.ceiling).clipped(UNIT)
    if not all(panel.readings(_GAZE, item).scores.all() for item in items):
        ceiling = _measured_ceiling(panel, halves, formula) or ceiling
    reliability = ceiling.mapped(lambda root: root**2).clipped(UNIT)
    return {"split_half": split_half, "reliability": reliability, "ceiling": ceiling}


class SpearmanBrown(NamedTuple):
    """If one person has the reliability r, the mean of n people has n r / (1 + (n - 1) r).

    Items differ in n, so the formula is applied to each. Applied once to the mean correlation, it
    would overstate the ceiling, and pass over the items that only one person read.
    """

    sizes: Indices
    """The number of people on each item."""
    split_sizes: Indices
    """The same for the items that have a split-half correlation."""

    def of_one_person(self, split_half: float) -> float:
        """The reliability of one person that would give this mean correlation of halves."""
        low, high = 0.0, 1.0
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            is_too_low = self._of_halves(middle).prod(axis=0).mean() <= split_half
            low, high = (middle, high) if is_too_low else (low, middle)
        return low

    def ceiling(self, split_half: float) -> float:
        """The mean ceiling of all items."""
        return float(_ceilings(self.of_one_person(split_half), self.sizes).mean())

    def step(self, one: float) -> float:
        """How many times better a source correlates with all of an item's people than with half."""
        return float(_ceilings(one, self.split_sizes).mean() / self._of_halves(one).mean())

    def _of_halves(self, one: float) -> Floats:
        return _ceilings(one, np.stack([self.split_sizes, self.split_sizes + 1]) // 2)


def _ceilings(one: float, sizes: Indices) -> Floats:
    """For groups of these sizes, if one person has the reliability `one`."""
    return np.asarray(np.sqrt(sizes * one / (1 + (sizes - 1) * one)))


def random_halves(people: Indices, rng: np.random.Generator) -> Mask | None:
    """For each split and trial, whether it is in the first half. None without two people.

    People are split, and not trials, so that nobody agrees with themselves.
    """
    distinct, person = np.unique(people, return_inverse=True)
    if len(distinct) < 2:
        return None
    return np.asarray(rng.random((SPLITS, len(distinct))).argsort(axis=1)[:, person] % 2 == 0)


def _split_half(panel: ScorePanel, item: int, rng: np.random.Generator) -> Floats | None:
    """The mean over random splits."""
    people, shares = panel.readings(_GAZE, item)
    if (in_first_half := random_halves(people, rng)) is None:
        return None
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


def _measured_ceiling(panel: ScorePanel, halves: Floats, formula: SpearmanBrown) -> Estimate | None:
    """For gaze with skipped words, where Spearman-Brown does not hold. None if nobody agrees.

    With few readers, the order of the words mostly shows which were skipped; with more, it shows
    their times. So the step from half of the readers to all is measured, and not assumed: by how
    much better a further person's reading correlates with all than with half.
    """
    split = float(metrics.known_mean(halves[0]))
    if not (one := formula.of_one_person(split)):
        return None
    by_item = [_correlations(panel, item, one) for item in range(len(panel.items))]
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
    half, whole = (float(metrics.known_mean(m[0][~lacking])) for m in (with_half, with_all))
    if min(half, whole) <= 0:
        return None
    ceiling = min(formula.ceiling(split) * whole / half / formula.step(one), 1.0)
    # Each item's contribution to that product, to first order.
    contributions = ceiling * (1 / 2 + halves / split / 2 + with_all / whole - with_half / half)
    return panel.resampling.mean(contributions, UNIT)


def _correlations(panel: ScorePanel, item: int, one: float) -> _Correlations | None:
    people, shares = panel.readings(_GAZE, item)
    distinct = np.unique(people)
    if (size := len(distinct)) < 2:
        return None
    times = (distinct[:, None] == people) @ metrics.neutral_where_unknown(shares)
    ranks = np.nan_to_num(metrics.unit_ranks(np.stack([times, times > 0], axis=1)))
    places_later = (distinct.searchsorted(people) - np.arange(size)[:, None]) % size

    def with_mean_of(others: int) -> Floats:
        """For each person, the two correlations with the mean of the next so many people."""
        weights = ((places_later > 0) & (places_later <= others)).astype(np.float64)
        means = np.nan_to_num(metrics.unit_ranks(panel.average(weights, shares)))
        return np.asarray(np.einsum("pfw,pw->pf", ranks, means))

    with_half = (with_mean_of(size // 2) + with_mean_of(size - size // 2)) / 2
    with_all = with_mean_of(size - 1)
    # Nobody is left to compare with all. The last step is the one before, shrunk by the formula.
    before, last = np.diff(_ceilings(one, np.arange(size - 2, size + 1)))
    with_all += (with_all - with_mean_of(size - 2)) * last / before
    with_one = np.einsum("pfw,pgw->fg", ranks, ranks.sum(axis=0) - ranks) / size / (size - 1)

    weights = panel.leaving_out(item, distinct)
    weights = metrics.ratio(weights, weights.sum(axis=1, keepdims=True))
    return _Correlations(weights @ with_half, weights @ with_all, with_one)
