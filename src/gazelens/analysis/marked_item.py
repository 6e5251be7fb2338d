"""One item's sources, scored against each of its annotators in turn.

One annotator gives only 0 and 1, which ROC-AUC rewards less than a graded score. So there are two
measures:

- `same_count`: a source marks its top words, as many as another annotator of the item marked. The
  score is the ROC-AUC of those marks, which is their balanced accuracy.
- `roc_auc`: the ROC-AUC of the scores as they are.
"""

import itertools
import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from gazelens.analysis import metrics
from gazelens.analysis.metrics import Floats
from gazelens.analysis.panel import ScorePanel, ScoreSource
from gazelens.analysis.resampling import Indices, Mask
from gazelens.study.scores import (
    GAZE,
)

SAME_COUNT, ROC_AUC = MEASURES = ("same_count", "roc_auc")
_DRAWS = 24
"""The least number of groups of each size that are drawn from an item's people."""


class ReaderGroups(NamedTuple):
    """Groups of an item's readers, to be scored against some of its annotators."""

    truths: Mask
    members: Mask
    """(size, group, person)"""
    gaze: Floats
    """(size, group, word)"""


class MarkedItem:
    """One item's annotators and readers. Its results have the axes (measure, resample, ...)."""

    def __init__(self, panel: ScorePanel, item: int, marks: Mapping[str, Floats]) -> None:
        self._panel, self.number = panel, item
        self.marks = np.array(list(marks.values()))[:, panel.measured(item)]
        self._counts = self.marks.sum(axis=1)
        size = self.marks.shape[1]
        self.truths = (self._counts > 0) & (self._counts < size)
        """Whoever marked no word, or all, has no ROC-AUC. They still count as a rival."""
        self._contrasts = np.nan_to_num(
            metrics.to_shares(self.marks) - metrics.to_shares(1 - self.marks)
        )

        readings = panel.readings(ScoreSource(GAZE), item)
        self._shares = readings.scores
        names = panel.person_names[readings.people].tolist()
        self.people = list(dict.fromkeys([*marks, *names]))
        """The annotators come first."""
        self._person_of_trial = np.array([self.people.index(name) for name in names], dtype=np.intp)
        self._readers = np.unique(self._person_of_trial)
        self._is_annotator = np.eye(len(marks), len(self.people), dtype=bool)
        self.also_read = self._is_annotator[:, self._readers].any(axis=1)
        self.readers = len(self._readers) - int(self.also_read.any())
        """How many can be scored against any one annotator."""

    def _against(self, scores: Floats, truths: Mask) -> Floats:
        """Both measures of each row of scores against each truth: (measure, ..., truth).

        The count of words to mark is that of each other annotator in turn. A tie at the cut-off is
        shared, which gives the mean over all ways to break it.
        """
        size = scores.shape[-1]
        above, through = (
            np.rint(ends).astype(np.intp) for ends in metrics.rank_range(-np.nan_to_num(scores))
        )
        rivals = (1 - np.eye(len(self.marks)))[truths] / (len(self.marks) - 1)
        # For each truth and each number of top words, how many of those are marked on average.
        taken = rivals @ np.minimum(self._counts[:, None], np.arange(size + 1))
        chosen = (taken[:, through] - taken[:, above]) / (through - above)
        contrasts = self._contrasts[truths]
        same_count = np.einsum("t...w,tw->...t", chosen, contrasts) / 2
        roc_auc = -(above + through) / (2 * size) @ contrasts.T
        values = 0.5 + np.stack([same_count, roc_auc])
        return np.where(np.isnan(scores[..., :1]), np.nan, values)

    def _means(self, values: Floats, involves: Mask) -> Floats:
        """From (measure, ..., case), the mean over cases, and then that without each person.

        `involves` is (..., case, person). Without someone who is in every case, the mean stays.
        """
        mean = values.mean(axis=-1, keepdims=True)
        kept = ~involves
        without = metrics.ratio((values[..., None] * kept).sum(axis=-2), kept.sum(axis=-2))
        both = np.concatenate([mean, np.where(np.isnan(without), mean, without)], axis=-1)
        return np.moveaxis(both, -1, 1)

    def score(self, scores: Floats) -> Floats:
        """For a source without people, whose scores are (run, word)."""
        values = self._against(scores, self.truths)
        return self._means(values, self._is_annotator[self.truths])

    def score_annotators(self, size: int, rng: np.random.Generator) -> Floats:
        """For the mean of so many annotators, or of all the others if the item has fewer."""
        annotators = len(self.marks)
        size = min(size, annotators - 1)
        if math.comb(annotators, size) <= _DRAWS or size == 1:
            groups = np.array(list(itertools.combinations(range(annotators), size)))
        else:
            groups = _rotations(np.arange(annotators), rng)[:, :size]
        members = self._is_annotator[groups].any(axis=1)
        in_group = members[:, :annotators].astype(np.float64)
        values = self._against(in_group @ self.marks, self.truths)
        # A group marks as many words as one of its own members, so that one alone marks their own.
        above, through = metrics.rank_range(-in_group @ self.marks)
        taken = (self._counts[groups, None] - above[:, None]) / (through - above)[:, None]
        values[0] = 0.5 + taken.clip(0, 1).mean(axis=1) @ self._contrasts[self.truths].T / 2
        group, truth = np.nonzero(~members[:, :annotators][:, self.truths])
        involves = members[group] | self._is_annotator[self.truths][truth]
        means = self._means(values[:, None, group, truth], involves)
        if 1 < size == annotators - 1:  # All are in every case, so a smaller group has to tell.
            smaller = self.score_annotators(size - 1, rng)
            means = means + smaller - smaller[:, :1]
        return means

    def reader_groups(self, sizes: list[int], seed: int) -> list[ReaderGroups]:
        """An annotator who also read the item is never in a group that is scored against them."""
        rng = np.random.default_rng([seed, self.number])
        pools = [(self.truths & ~self.also_read, self._readers)]
        for annotator in np.flatnonzero(self.truths & self.also_read):
            alone = np.arange(len(self.marks)) == annotator
            pools.append((alone, self._readers[self._readers != annotator]))
        drawn = []
        for truths, readers in pools:
            if truths.any():
                orders = _rotations(readers, rng)
                places = np.full((len(orders), len(self.people)), np.inf)
                np.put_along_axis(places, orders, np.arange(len(readers)), axis=1)
                members = places < np.array(sizes)[:, None, None]
                weights = members[..., self._person_of_trial].astype(np.float64)
                gaze = self._panel.average(weights.reshape(-1, weights.shape[-1]), self._shares)
                drawn.append(ReaderGroups(truths, members, gaze.reshape(*members.shape[:2], -1)))
        return drawn

    def score_readers(self, drawn: list[ReaderGroups]) -> Floats:
        """With a last axis for the sizes. Every truth weighs the same."""
        by_truth, by_reader = [], []
        for truths, members, gaze in drawn:
            values = self._against(gaze, truths)
            by_truth.append(values.mean(axis=2))
            means = self._means(values.mean(axis=3), members)
            shifts = means - means[:, :1]
            # A group of all readers cannot lose one. The next smaller shows what each is worth.
            is_whole = (members == members[:, :1]).all(axis=(1, 2))
            if not is_whole.all():
                shifts[..., is_whole] = shifts[..., ~is_whole][..., -1:]
            by_reader.append(shifts * truths.sum() / self.truths.sum())
        involves = np.concatenate([self._is_annotator[groups.truths] for groups in drawn])
        return np.asarray(self._means(np.concatenate(by_truth, axis=-1), involves) + sum(by_reader))

    def agreement(self) -> Floats:
        """Cohen's kappa and the F1 over words, as means over all pairs of annotators."""
        first, second = np.triu_indices(len(self.marks), 1)
        shared = (self.marks[first] * self.marks[second]).sum(axis=1)
        a, b, size = self._counts[first], self._counts[second], self.marks.shape[1]
        kappa = metrics.ratio(2 * (shared - a * b / size), a + b - 2 * a * b / size)
        values = np.stack([kappa, metrics.ratio(2 * shared, a + b)])
        is_defined = ~np.isnan(kappa)
        involves = self._is_annotator[first] | self._is_annotator[second]
        return self._means(values[:, None, is_defined], involves[is_defined])


def _rotations(people: Indices, rng: np.random.Generator) -> Indices:
    """Random orders, a row each, in which everybody has each place equally often."""
    size = len(people)
    steps = (np.arange(size)[:, None] + np.arange(size)) % size
    return np.concatenate([rng.permutation(people)[steps] for _ in range(math.ceil(_DRAWS / size))])
