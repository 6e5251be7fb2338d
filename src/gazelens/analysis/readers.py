"""Statistics of readers: how well they were tracked, and how hard they found the task."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from gazelens.analysis import metrics
from gazelens.analysis.estimates import (
    PERCENT,
    SIGNED,
    Estimate,
    percentile_interval,
)
from gazelens.analysis.metrics import Floats
from gazelens.analysis.panel import ScorePanel
from gazelens.analysis.resampling import Indices, Mask, Resampling
from gazelens.analysis.tables import Row

_FEWEST_PAIRS = 4


def mean_accuracy(panel: ScorePanel, among: Mask | None = None) -> Estimate:
    """The mean of the readers' tracker accuracy. A person's sessions are resampled together."""
    readers = _validated(panel, among)
    accuracy = readers["accuracy"].to_numpy()
    mean = Resampling(readers["person"].to_list()).mean(accuracy[None, None], PERCENT)
    return replace(mean, items=None)


def median_accuracy(panel: ScorePanel) -> Estimate:
    """The median, with its interval from a bootstrap of people."""
    readers = _validated(panel).sort("accuracy")
    if readers.is_empty():
        return Estimate()
    accuracy = readers["accuracy"].to_numpy()
    people, person = np.unique(readers["person"].to_numpy(), return_inverse=True)
    size = len(people)
    resamples = panel.resamples if size > 1 else 0
    drawn = panel.random().multinomial(size, [1 / size] * size, resamples)
    cumulative_counts = drawn[:, person].cumsum(axis=1)
    below_median = (cumulative_counts < cumulative_counts[:, -1:] / 2).sum(axis=1)
    medians = accuracy[below_median]
    return percentile_interval(np.append(np.median(accuracy), medians), PERCENT)


def _validated(panel: ScorePanel, among: Mask | None = None) -> pl.DataFrame:
    trials = panel.trials if among is None else panel.trials.filter(among)
    return trials.drop_nulls("accuracy").unique("reader", maintain_order=True)


def difficulty(panel: ScorePanel, entropy: Floats) -> Iterator[Row]:
    """Task accuracy against reading time and gaze entropy.

    The paper does not say whether its reading times are those of items or of readers, so both
    are given.
    """
    if not panel.trials["correct"].count():
        return
    correct = panel.trials["correct"].cast(pl.Float64).to_numpy()
    time = np.where(np.isnan(correct), np.nan, panel.trials["reading_time"].to_numpy())

    by_item = (panel.trials_of, panel.person_of, panel.people)
    accuracy = _group_means(correct, *by_item)
    for measure, values in (("entropy", entropy), ("reading_time", _group_means(time, *by_item))):
        correlation = _rank_correlation(panel.resampling, accuracy, values)
        yield {"measure": measure, "over": "items"} | correlation

    # The same with the roles swapped: a person's sessions go together, and share paragraphs.
    readers = panel.trials.with_row_index().group_by("reader", maintain_order=True)
    sessions = readers.agg("index", pl.first("person"))
    trials_of = [np.array(rows, dtype=np.intp) for rows in sessions["index"].to_list()]
    paragraph_of = panel.resampling.paragraph_of[panel.item_of]
    paragraphs = [np.unique(paragraph_of[rows]) for rows in trials_of]
    by_reader = (trials_of, paragraph_of, paragraphs)
    correlation = _rank_correlation(
        Resampling(sessions["person"].to_list(), paragraphs),
        _group_means(correct, *by_reader),
        _group_means(time, *by_reader),
    )
    yield {"measure": "reading_time", "over": "readers"} | correlation


def _group_means(
    values: Floats, groups: list[Indices], member_of: Indices, members: list[Indices]
) -> Floats:
    """As a measure: the mean over each group's trials, and then without each of its members."""
    means = np.full((1 + max(map(len, members)), 1, len(groups)), np.nan)
    for group, (rows, left_out) in enumerate(zip(groups, members, strict=True)):
        rows = rows[~np.isnan(values[rows])]
        weights = np.vstack([np.ones(len(rows)), left_out[:, None] != member_of[rows]])
        means[: len(weights), 0, group] = metrics.ratio(weights @ values[rows], weights.sum(axis=1))
    return means


def _rank_correlation(resampling: Resampling, first: Floats, second: Floats) -> Row:
    """Spearman's correlation of two measures, with its `n`. The interval is by linearisation."""
    paired = ~np.isnan(first[0, 0] + second[0, 0])
    size = int(paired.sum())
    if size < 2 or not (np.ptp(first[0, 0, paired]) and np.ptp(second[0, 0, paired])):
        return Estimate().columns() | {"n": size}

    def standard_ranks(measure: Floats) -> Floats:
        observed = measure[0, 0, paired]
        ranks, order = metrics.unit_ranks(observed) * size**0.5, observed.argsort()
        return np.where(paired, np.interp(measure, observed[order], ranks[order]), np.nan)

    a, b = standard_ranks(first), standard_ranks(second)
    rho = float(np.nanmean(a[0] * b[0]))
    if size < _FEWEST_PAIRS:
        return Estimate.point(rho).columns() | {"n": size}
    contributions = rho + a * b - rho * (a**2 + b**2) / 2
    return resampling.mean(contributions, SIGNED).columns() | {"n": size}
