"""Rank explanation methods by their alignment with gaze, with rationales and with controls."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from gazelens.analysis import metrics
from gazelens.analysis.estimates import SIGNED, UNIT, Estimate, percentile_interval
from gazelens.analysis.metrics import Floats
from gazelens.analysis.panel import ScorePanel, ScoreSource
from gazelens.analysis.resampling import Mask, joint_draws
from gazelens.analysis.tables import Row
from gazelens.study.scores import GAZE, RATIONALE

Areas = dict[str, dict[ScoreSource, Floats]]
"""For each reference, the alignment measure of each method."""


def alignment(panel: ScorePanel, normalisation: str) -> Areas:
    """The area under accumulated evidence against accumulated explanation.

    As in the paper, gaze from trials with a wrong answer is left out. A run's methods are all
    measured on the same items: those that have gaze, a rationale and every method.
    """
    methods = [source for source in panel.sources if source.is_method]
    references = [source for source in panel.sources if source.model is None]
    not_wrong = panel.where(pl.col("correct").fill_null(True))

    values: dict[str, dict[ScoreSource, list[Floats | None]]] = {
        reference.name: {method: [] for method in methods} for reference in references
    }
    for item in range(len(panel.items)):
        weights = {
            method: metrics.alignment_weights(scores[0], normalisation)
            for method in methods
            if (scores := panel.scores(method, item)) is not None
        }
        for reference in references:
            evidence = panel.scores(reference, item, not_wrong) if weights else None
            shares = None if evidence is None else metrics.to_shares(evidence[:, 0])
            for method, by_item in values[reference.name].items():
                method_weights = weights.get(method)
                by_item.append(
                    None if shares is None or method_weights is None else shares @ method_weights.T
                )

    areas = {
        reference: {method: panel.stack(method, by_item) for method, by_item in by_method.items()}
        for reference, by_method in values.items()
    }
    areas = {
        reference: by_method
        for reference, by_method in areas.items()
        if not all(np.isnan(measure).all() for measure in by_method.values())
    }
    return _on_shared_items(areas)


def _on_shared_items(areas: Areas) -> Areas:
    lacking: dict[str | None, Mask] = {}
    for reference in (GAZE, RATIONALE):
        for method, measure in areas.get(reference, {}).items():
            lacking[method.model] = lacking.get(method.model, False) | np.isnan(measure[0])
    return {
        reference: {
            method: np.where(lacking.get(method.model, False), np.nan, measure)
            for method, measure in by_method.items()
        }
        for reference, by_method in areas.items()
    }


class Place(NamedTuple):
    """A method's place in a ranking."""

    rank: Estimate
    first: float | None
    """The share of resamples in which it ranks first."""

    def columns(self) -> Row:
        return self.rank.columns("rank") | {"first": self.first}


def places(draws: Floats) -> list[Place]:
    """One for each column of `joint_draws`."""
    ranks = metrics.weight_below(-draws) + 0.5
    is_first = ranks == ranks.min(axis=1, keepdims=True)
    return [
        Place(percentile_interval(rank), float(first[1:].mean()) if len(draws) > 1 else None)
        for rank, first in zip(ranks.T, is_first.T, strict=True)
    ]


def rank_correlation(draws: Floats, other: Floats) -> Estimate:
    """Spearman's correlation of two rankings of the same methods, from their `joint_draws`."""
    return percentile_interval(metrics.spearman(draws, other), SIGNED)


class Ranking:
    """One model's methods under one normalisation."""

    def __init__(self, panel: ScorePanel, areas: Areas, model: str) -> None:
        self._model = model
        self._methods = panel.methods(model)
        means = {
            reference: [panel.resampling.statistic(by_method[m]) for m in self._methods]
            for reference, by_method in areas.items()
        }
        self._means = {
            reference: row
            for reference, row in means.items()
            if row and all(mean.items for mean in row)
        }
        self._draws: dict[str, Floats] = {}
        if together := [mean for row in self._means.values() for mean in row]:
            draws = joint_draws(together, panel.resamples, panel.random())
            self._draws = dict(zip(self._means, np.hsplit(draws, len(self._means)), strict=True))

    def places(self) -> Iterator[Row]:
        """Each method's alignment and rank, by each reference."""
        for reference, means in self._means.items():
            ranked = zip(self._methods, means, places(self._draws[reference]), strict=True)
            for method, mean, place in ranked:
                yield (
                    method.columns()
                    | {"reference": reference}
                    | place.columns()
                    | mean.estimate(UNIT).columns()
                )

    def correlations(self) -> Iterator[Row]:
        """Each reference's ranking against the rationale's.

        `gain` is gaze's correlation minus a control's. `p` is exact and one-sided: the share of all
        orders of the methods that would agree as well.
        """
        if RATIONALE not in self._draws or len(self._methods) < 3:
            return
        target = self._draws[RATIONALE]
        items = self._means[RATIONALE][0].items
        for reference, draws in self._draws.items():
            if reference == RATIONALE:
                continue
            row: Row = {"model": self._model, "reference": reference, "items": items}
            row |= rank_correlation(draws, target).columns()
            row["p"] = metrics.permutation_p(draws[0], target[0])
            if GAZE in self._draws and reference != GAZE:
                gain = metrics.spearman(self._draws[GAZE], target) - metrics.spearman(draws, target)
                row |= percentile_interval(gain).columns("gain")
            yield row
