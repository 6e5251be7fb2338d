"""The noise ceiling: how well could any source agree with this gaze?"""

from collections.abc import Callable, Iterator

import numpy as np

from gazelens.compare import metrics
from gazelens.compare.estimates import SIGNED, UNIT, Figure, figure_of
from gazelens.compare.metrics import Floats
from gazelens.compare.panel import Panel, Source
from gazelens.study.scores import GAZE

SPLITS = 24
_SPLITS_IN_A_RESAMPLE = 2
_GAZE = Source(GAZE)


def noise_ceiling(panel: Panel) -> Iterator[Figure]:
    """How well halves of an item's readers agree, the reliability of all, and its square root.

    That root is the correlation with gaze to expect from a source that knew the noise-free pattern.
    """
    rng, items = panel.random(), range(len(panel.items))
    halves = panel.stack(_GAZE, [_split_half(panel, item, rng) for item in items])
    split_half = panel.resampling.mean(halves, SIGNED)
    yield {"measure": "split_half"} | split_half
    if split_half["estimate"] is None:
        return

    is_plain_mean = panel.count_skips or all(panel.readings(_GAZE, i)[1].all() for i in items)
    if is_plain_mean:
        ceiling = _transformed(split_half, lambda r: _spearman_brown(r, 2) ** 0.5)
    else:
        ceiling = _ceiling_without_skips(panel)
    yield {"measure": "reliability"} | _transformed(ceiling, lambda root: root**2)
    yield {"measure": "ceiling"} | ceiling


def _spearman_brown(reliability: float, times: float) -> float:
    """The reliability of a plain mean over so many `times` the readers."""
    return times * reliability / (1 + (times - 1) * reliability)


def _transformed(figure: Figure, rising: Callable[[float], float]) -> Figure:
    """A rising function carries an interval over. Negative values count as 0."""
    estimate, low, high = (
        None if figure[end] is None else rising(max(figure[end], 0))
        for end in ("estimate", "low", "high")
    )
    return figure | figure_of(np.nan if estimate is None else estimate, low, high, UNIT)


def _split_half(panel: Panel, item: int, rng: np.random.Generator) -> Floats | None:
    """The mean over random splits. People are split, so that nobody agrees with themselves."""
    people, shares = panel.readings(_GAZE, item)
    distinct, person = np.unique(people, return_inverse=True)
    if len(distinct) < 2:
        return None
    first = rng.random((SPLITS, len(distinct))).argsort(axis=1)[:, person] % 2 == 0
    resamples = panel.leaving_out(item, people)[1:, None]

    def means(half: np.ndarray) -> Floats:
        without_each = (resamples * half[:_SPLITS_IN_A_RESAMPLE]).reshape(-1, len(people))
        return panel.average(np.vstack([half, without_each]), shares)

    rho = metrics.spearman(means(first), means(~first))
    resampled = metrics.known_mean(rho[SPLITS:].reshape(-1, _SPLITS_IN_A_RESAMPLE), axis=1)
    return np.concatenate([[metrics.known_mean(rho[:SPLITS])], resampled])[:, None]


def _ceiling_without_skips(panel: Panel) -> Figure:
    """For a mean over only the readers who fixated a word, where Spearman-Brown does not hold.

    As readers are added, fewer words are skipped by all, and such a mean stops showing which words
    are often skipped. So it is measured at nearly its full size: one person is correlated with the
    mean of the others, and that is corrected for the noise in the one person.
    """
    found = [_against_the_others(panel, item) for item in range(len(panel.items))]
    known = [pair for pair in found if pair is not None]
    if not known:
        return figure_of(np.nan) | {"items": 0}
    with_mean = np.mean([pair[0][0] for pair in known], axis=0)
    between = np.mean([pair[1][0] for pair in known], axis=0)

    # The best blend of a person's times and skips. The ridge is about the error in `between`.
    ridge = np.std([pair[1][0] for pair in known], axis=0).max() / len(known) ** 0.5
    variances, axes = np.linalg.eigh(between)
    blend = axes @ (axes.T @ with_mean / (variances.clip(min=0) + 2 * ridge + 1e-9))
    covariance, variance = blend @ with_mean, blend @ between @ blend
    if covariance <= 0 or variance <= 0:
        return figure_of(0.0) | {"items": len(known)}
    ceiling = min(covariance / variance**0.5, 1.0)

    def part(pair: tuple[Floats, Floats]) -> Floats:
        """What an item adds to the ratio, to first order."""
        relative = pair[0] @ blend / covariance - blend @ pair[1] @ blend / variance / 2
        return np.asarray(ceiling * (relative + 1 / 2))[:, None]

    parts = panel.stack(_GAZE, [None if pair is None else part(pair) for pair in found])
    return panel.resampling.mean(parts, UNIT)


def _against_the_others(panel: Panel, item: int) -> tuple[Floats, Floats] | None:
    """How a person's ranks of times, and of skips, correlate with the others.

    Returns:
        For each resample, the two correlations with the others' mean, and the two-by-two table
        of those with another single person.
    """
    people, shares = panel.readings(_GAZE, item)
    distinct = np.unique(people)
    if (size := len(distinct)) < 2:
        return None
    is_theirs = (distinct[:, None] == people).astype(np.float64)
    times = is_theirs @ shares
    ranks = np.nan_to_num(metrics.unit_ranks(np.stack([times, times > 0], axis=1)))

    def with_mean_of(weights: Floats) -> Floats:
        means = np.nan_to_num(metrics.unit_ranks(panel.average(weights, shares)))
        return np.asarray(np.einsum("pfw,pw->pf", ranks, means))

    with_mean = with_mean_of(1 - is_theirs)
    if size > 2:
        # From all but two people to all but one; the step to all is taken to be like it.
        fewer = with_mean_of(1 - is_theirs - np.roll(is_theirs, 1, axis=0))
        with_mean += (with_mean - fewer) * (size - 2) / size
    else:
        # Two people leave no step to go by, and their mean is nearly a plain one.
        alike = max(float(with_mean[:, 0].mean()), 0)
        with_mean *= (2 / (1 + alike)) ** 0.5
    between = np.einsum("pfw,pgw->pfg", ranks, ranks.sum(axis=0) - ranks) / (size - 1)
    between = (between + between.transpose(0, 2, 1)) / 2

    weights = panel.leaving_out(item, distinct)
    weights = metrics.ratio(weights, weights.sum(axis=1, keepdims=True))
    return weights @ with_mean, np.einsum("rp,pfg->rfg", weights, between)
