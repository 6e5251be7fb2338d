"""Figures about readers: how well they were tracked, and how hard they found the task."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from gazelens.compare import metrics
from gazelens.compare.estimates import (
    PERCENT,
    SIGNED,
    Estimate,
    figure_of,
    percentile_interval,
)
from gazelens.compare.metrics import Floats
from gazelens.compare.panel import ScorePanel
from gazelens.compare.resampling import Indices, Mask, Resampling

_FEWEST_PAIRS = 4


def mean_accuracy(panel: ScorePanel, among: Mask | None = None) -> Estimate:
    """The mean of the readers' tracker accuracy. A person's sittings are resampled together."""
    readers = _validated(panel, among)
    accuracy = readers["accuracy"].to_numpy()
    figure = Resampling(readers["person"].to_list()).mean(accuracy[None, None], PERCENT)
    return figure | {"items": None}


def median_accuracy(panel: ScorePanel) -> Estimate:
    """The median, with its interval from a bootstrap of people."""
    readers = _validated(panel).sort("accuracy")
    if readers.is_empty():
        return figure_of(np.nan)
    accuracy = readers["accuracy"].to_numpy()
    people, person = np.unique(readers["person"].to_numpy(), return_inverse=True)
    size = len(people)
    drawn = panel.random().multinomial(size, [1 / size] * size, panel.resamples if size > 1 else 0)
    counted = drawn[:, person].cumsum(axis=1)
    medians = accuracy[(counted < counted[:, -1:] / 2).sum(axis=1)]
    return percentile_interval(np.append(np.median(accuracy), medians), PERCENT)


def _validated(panel: ScorePanel, among: Mask | None = None) -> pl.DataFrame:
    trials = panel.trials if among is None else panel.trials.filter(among)
    return trials.drop_nulls("accuracy").unique("reader", maintain_order=True)


def difficulty(panel: ScorePanel, entropy: Floats) -> Iterator[Estimate]:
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
        figure = _rank_correlation(panel.resampling, accuracy, values)
        yield {"measure": measure, "over": "items"} | figure

    # The same with the parts changed: a person's sittings go together, and share paragraphs.
    readers = panel.trials.with_row_index().group_by("reader", maintain_order=True)
    sittings = readers.agg("index", pl.first("person"))
    trials_of = [np.array(rows, dtype=np.intp) for rows in sittings["index"].to_list()]
    paragraph_of = panel.resampling.paragraph_of[panel.item_of]
    paragraphs = [np.unique(paragraph_of[rows]) for rows in trials_of]
    by_reader = (trials_of, paragraph_of, paragraphs)
    figure = _rank_correlation(
        Resampling(sittings["person"].to_list(), paragraphs),
        _group_means(correct, *by_reader),
        _group_means(time, *by_reader),
    )
    yield {"measure": "reading_time", "over": "readers"} | figure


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


def _rank_correlation(resampling: Resampling, first: Floats, second: Floats) -> Estimate:
    """Spearman's correlation of two measures, from each unit's part in it to first order."""
    known = ~np.isnan(first[0, 0] + second[0, 0])
    size = int(known.sum())
    if size < 2 or not (np.ptp(first[0, 0, known]) and np.ptp(second[0, 0, known])):
        return figure_of(np.nan) | {"n": size}

    def standard_ranks(measure: Floats) -> Floats:
        observed = measure[0, 0, known]
        ranks, order = metrics.unit_ranks(observed) * size**0.5, observed.argsort()
        return np.where(known, np.interp(measure, observed[order], ranks[order]), np.nan)

    a, b = standard_ranks(first), standard_ranks(second)
    rho = float(np.nanmean(a[0] * b[0]))
    if size < _FEWEST_PAIRS:
        return figure_of(rho) | {"n": size}
    parts = rho + a * b - rho * (a**2 + b**2) / 2
    return resampling.mean(parts, SIGNED) | {"n": size}
