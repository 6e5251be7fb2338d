"""Gaze lift: how much more gaze a method's top words drew than layout and word features explain.

Gaze is regressed on its controls, and what is left is *excess gaze*. A method's lift is the mean
product of its percentiles with that excess, as a share of what a perfect order of the words would
reach. Only the order of its scores matters, and an order that follows a control gets 0.
"""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from gazelens.analysis import metrics
from gazelens.analysis.estimates import Bounds
from gazelens.analysis.metrics import Floats
from gazelens.analysis.panel import ScorePanel, ScoreSource
from gazelens.analysis.resampling import Mask, Statistic
from gazelens.study.scores import GAZE, OTHER_TEXT, OTHER_TEXTS

Key = TypeVar("Key", bound=Hashable)

LIFT = Bounds(-1, 1, uninformative_width=0.5)
# Controls may repeat one another, or not vary at all. This only makes the equations solvable.
_RIDGE = 1e-12
_NO_EXCESS = 1e-6


@dataclass
class _Products:
    """An order's percentiles, multiplied with other values and averaged over each item's words."""

    excess: Floats
    """A measure: (resample, run, item)."""
    controls: Floats
    """(run, item, control)"""

    @classmethod
    def empty(cls, resamples: int, runs: int, items: int, controls: int) -> "_Products":
        return cls(np.full((resamples, runs, items), np.nan), np.zeros((runs, items, controls)))

    def put(self, item: int, percentiles: Floats, excess: Floats, controls: Floats) -> None:
        words = percentiles.shape[-1]
        self.excess[: len(excess), :, item] = excess @ percentiles.T / words
        self.controls[:, item] = np.nan_to_num(percentiles) @ controls.T / words


class Lifts(Generic[Key]):
    """One regression over a language's words, and the lift of some orders of those words.

    A word weighs one over its item's words, since lift weighs items equally. Every resample refits
    the regression exactly: it is linear, so that takes a few sums for each item and no second pass.
    """

    def __init__(
        self,
        panel: ScorePanel,
        features: Callable[[int], Floats],
        orders: Callable[[int], Mapping[Key, Floats]],
    ) -> None:
        """Fit the regression, and measure all orders.

        Args:
            panel: It has gaze, and perhaps gaze from other texts.
            features: For an item, a row for each control that follows from its text.
            orders: For an item, the scores of each order that it has, with the axes (run, word).
        """
        self._panel, self._features = panel, features
        items = [i for i in range(len(panel.items)) if panel.has_readers(i)]
        self._gram, slopes = self._fit(items)

        resampling = panel.resampling
        size = (len(panel.items), len(slopes))
        self._perfect = _Products.empty(resampling.size, 1, *size)
        self._orders: dict[Key, _Products] = {}
        # What each control has in common with the excess: (resample, item, control).
        self._excess_moments = np.zeros((resampling.size, *size))
        # How the slopes change when a paragraph is left out: (paragraph, control).
        self._refits = np.zeros((resampling.paragraphs, len(slopes)))

        by_paragraph: dict[int, list[int]] = {}
        for item in items:
            by_paragraph.setdefault(resampling.paragraph_of[item], []).append(item)
        for paragraph, members in by_paragraph.items():
            gram_without = self._gram.copy()
            for item in members:
                gaze, other_gaze, controls = self._data(item)
                excess = gaze - slopes @ controls
                # The first two controls are other texts' gaze, which changes with the resample.
                excess -= np.einsum("c,crw->rw", slopes[:2], other_gaze - other_gaze[:, :1])
                self._perfect.put(item, metrics.percentiles(excess[:1]), excess, controls)
                for key, scores in orders(item).items():
                    if key not in self._orders:
                        self._orders[key] = _Products.empty(resampling.size, len(scores), *size)
                    self._orders[key].put(item, metrics.percentiles(scores), excess, controls)
                words = controls.shape[1]
                self._excess_moments[: len(excess), item] = (
                    np.nan_to_num(excess) @ controls.T / words
                )
                gram_without -= controls @ controls.T / words
            if len(by_paragraph) > 1:
                moment = self._excess_moments[0, members].sum(axis=0)
                self._refits[paragraph] = -np.linalg.solve(gram_without, moment)

    def _fit(self, items: list[int]) -> tuple[Floats, Floats]:
        """The controls' Gram matrix, and the slopes of gaze on them by least squares."""
        gram, moments = np.float64(0), np.float64(0)
        for item in items:
            gaze, _, controls = self._data(item)
            gram = gram + controls @ controls.T / controls.shape[1]
            moments = moments + controls @ gaze[0] / controls.shape[1]
        with_ridge = gram + _RIDGE * len(items) * np.eye(len(np.atleast_1d(moments)))
        return with_ridge, np.asarray(np.linalg.solve(with_ridge, moments), dtype=np.float64)

    def _data(self, item: int) -> tuple[Floats, Floats, Floats]:
        """Gaze and other texts' gaze in each resample, and all controls as observed."""
        scores = self._panel.scores(ScoreSource(GAZE), item)
        assert scores is not None
        gaze = _shares(scores[:, 0])
        other_gaze = np.zeros((2, len(scores), scores.shape[-1]))
        for place, name in enumerate((OTHER_TEXT, OTHER_TEXTS)):
            if (scores := self._panel.scores(ScoreSource(name), item)) is not None:
                shares = _shares(scores[:, 0])
                other_gaze[place] = np.where(np.isnan(shares), shares[0], shares)
        features = metrics.percentiles(self._features(item))
        return gaze, other_gaze, np.vstack([other_gaze[:, 0], features])

    def has(self, key: Key) -> Mask:
        """Which runs of an order have which items. All is False for an order that no item has."""
        if key not in self._orders:
            return np.zeros((1, len(self._panel.items)), dtype=bool)
        return np.asarray(~np.isnan(self._orders[key].excess[0]))

    def lift(self, key: Key, weights: Floats, model: str = "") -> Statistic:
        """An order's lift.

        Args:
            key: As `orders` named it.
            weights: (run, item); 0 where an item is not to count. An order with one run, such as a
                baseline, stands for each of these runs.
            model: Whose seeds the runs are.
        """
        if not weights.any():
            return Statistic.undefined()
        resampling = self._panel.resampling
        order, perfect = self._orders[key], self._perfect

        def by_item(values: Floats) -> Floats:
            return np.asarray((weights * np.nan_to_num(values)).sum(axis=-2))

        reached, possible = by_item(order.excess[0]), by_item(perfect.excess[0])
        total = possible.sum()
        used = np.asarray(weights.any(axis=0))
        if total <= _NO_EXCESS * weights.sum():
            return Statistic.undefined()
        value = float(reached.sum() / total)
        control_products = [
            (weights[..., None] * part.controls).sum(axis=0) for part in (order, perfect)
        ]

        def without_paragraph(sums: Floats, with_controls: Floats) -> Floats:
            rest = with_controls.sum(axis=0) - resampling.by_paragraph(with_controls)
            refitted = (rest * self._refits).sum(axis=1)
            return np.asarray(sums.sum() - resampling.by_paragraph(sums) - refitted)

        jackknifed = metrics.ratio(
            without_paragraph(reached, control_products[0]),
            without_paragraph(possible, control_products[1]),
        )

        # Losing a reader changes their item's excess, and through the slopes that of all items.
        through_slopes = np.linalg.solve(
            self._gram, (control_products[0] - value * control_products[1]).sum(axis=0)
        )
        contributions = (
            by_item(order.excess - value * perfect.excess) - self._excess_moments @ through_slopes
        )
        by_person = np.where(
            np.isnan(perfect.excess[1:, 0]), np.nan, contributions[0] - contributions[1:]
        )
        by_person = resampling.with_lone_readers(by_person, contributions[0]) / total

        item_means = np.nan_to_num(metrics.ratio(reached, weights.sum(axis=0)))
        by_seed = weights * (np.nan_to_num(order.excess[0]) - item_means) / total
        return resampling.assemble(
            value, used, np.nan_to_num(jackknifed, nan=value), by_person, by_seed, model
        )


def _shares(gaze: Floats) -> Floats:
    """Each word's gaze over the item's mean, minus 1."""
    return metrics.ratio(gaze, gaze.mean(axis=-1, keepdims=True)) - 1
