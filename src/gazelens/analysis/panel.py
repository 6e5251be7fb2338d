"""The word scores of one language, arranged for resampling."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from gazelens.analysis.metrics import Floats, neutral_where_unknown
from gazelens.analysis.resampling import Indices, Mask, Resampling
from gazelens.study.scores import (
    GAZE,
    OTHER_TEXTS,
    RATIONALE,
    TrialScores,
    WordScores,
    is_control,
    model_of,
    source_order,
)


class ScoreSource(NamedTuple):
    """A source of scores. An explanation method also has a model, whose runs are pooled."""

    name: str
    model: str | None = None

    @property
    def is_method(self) -> bool:
        return self.model is not None and not is_control(self.name)

    def columns(self, prefix: str = "") -> dict[str, str | None]:
        return {f"{prefix}source": self.name, f"{prefix}model": self.model}


class Readings(NamedTuple):
    """The trials on one item."""

    people: Indices
    scores: Floats
    """(trial, word), with NaN for a word that was measured only in other trials."""


class ScorePanel:
    """Scores by source and item. Gaze is averaged anew without each of an item's people.

    A word that is NaN in all of an item's trials was not measured. The panel leaves it out of every
    source, so that all are compared on the same words.
    """

    def __init__(
        self,
        items: pl.DataFrame,
        trials: pl.DataFrame,
        scores: WordScores,
        trial_scores: Mapping[str, TrialScores],
        *,
        resamples: int = 1000,
        seed: int = 0,
        count_skips: bool = False,
    ) -> None:
        """Rows and scores that belong to other items are passed over.

        Args:
            items: With the columns `item` and `paragraph`.
            trials: With `trial`, `item`, `reader`, `person`, `correct`, `accuracy`, `cohort`,
                `glasses` and `reading_time`.
            scores: Of the sources without readers.
            trial_scores: For each source with readers, the scores of each trial.
            resamples: The number of draws behind the intervals of ranks and medians.
            seed: For those draws, and for whatever else is random.
            count_skips: Whether a reader who skipped a word counts as 0 in its mean.
        """
        self.items: list[str] = items["item"].to_list()
        self.trials = trials.join(items, on="item", how="semi", maintain_order="left")
        self.resamples, self.seed, self.count_skips = resamples, seed, count_skips
        index_of = {item: index for index, item in enumerate(self.items)}
        self.item_of = np.array([index_of[item] for item in self.trials["item"]], dtype=np.intp)
        people = self.trials["person"].to_numpy()
        self.person_names, self.person_of = np.unique(people, return_inverse=True)

        order = np.argsort(self.item_of, kind="stable")
        self.trials_of = np.split(order, self.item_of[order].searchsorted(range(1, len(index_of))))
        self.people = [np.unique(self.person_of[rows]) for rows in self.trials_of]
        self.resampling = Resampling(items["paragraph"].to_list(), self.people)

        trial_ids = self.trials["trial"].to_list()
        self._by_trial = {
            ScoreSource(name): [by_trial.get(trial) for trial in trial_ids]
            for name, by_trial in trial_scores.items()
            if any(trial in by_trial for trial in trial_ids)
        }
        self._measured: dict[int, Mask] = {}
        for number in range(len(self.items)):
            is_unknown = np.isnan(self.readings(ScoreSource(GAZE), number).scores)
            if is_unknown.any():
                self._measured[number] = np.asarray(~is_unknown.all(axis=0))

        self.runs: dict[str, list[str]] = {}
        for run in dict.fromkeys(key.run for key in scores if key.item in index_of):
            if run is not None:
                self.runs.setdefault(model_of(run), []).append(run)
        self._without_readers: dict[ScoreSource, dict[int, dict[str | None, Floats]]] = {}
        for (item, name, run), values in scores.items():
            if item in index_of:
                source = ScoreSource(name, model_of(run) if run else run)
                by_item = self._without_readers.setdefault(source, {})
                by_item.setdefault(index_of[item], {})[run] = values[self.measured(index_of[item])]

    @property
    def sources(self) -> list[ScoreSource]:
        """Sources without a model first, then each model's methods."""
        models = [None, *self.runs]
        reported = [
            source
            for source in (*self._without_readers, *self._by_trial)
            if source.name != OTHER_TEXTS
        ]
        return sorted(reported, key=lambda s: (models.index(s.model), source_order(s.name)))

    def methods(self, model: str) -> list[ScoreSource]:
        return [source for source in self.sources if source.is_method and source.model == model]

    @property
    def has_gaze(self) -> bool:
        return ScoreSource(GAZE) in self._by_trial

    def has_readers(self, item: int) -> bool:
        """Whether any trial on the item has gaze."""
        return len(self.readings(ScoreSource(GAZE), item).people) > 0

    def random(self) -> np.random.Generator:
        """A fresh generator, so that one analysis does not change the draws of the next."""
        return np.random.default_rng(self.seed)

    def measured(self, item: int) -> Mask | slice:
        """Selects, from all of an item's words, those that the panel has."""
        return self._measured.get(item, slice(None))

    def marked(self, item: int) -> Mask | None:
        """Which words are in the item's rationale. None if none is."""
        scores = self._without_readers.get(ScoreSource(RATIONALE), {}).get(item)
        return scores[None] > 0 if scores is not None and scores[None].any() else None

    def where(self, condition: pl.Expr) -> Mask:
        """The trials that meet a condition."""
        return self.trials.select(condition.fill_null(False)).to_series().to_numpy()

    def scores(self, source: ScoreSource, item: int, among: Mask | None = None) -> Floats | None:
        """An item's scores, with the axes (resample, run, word), from the trials `among`.

        A run that lacks the item has NaN.
        """
        if source in self._without_readers:
            if (by_run := self._without_readers[source].get(item)) is None:
                return None
            if source.model is None:
                return by_run[None][None, None]
            absent = np.full_like(next(iter(by_run.values())), np.nan)
            return np.array([[by_run.get(run, absent) for run in self.runs[source.model]]])
        people, shares = self.readings(source, item, among)
        if not len(people):
            return None
        return self.average(self.leaving_out(item, people), shares)[:, None]

    def readings(self, source: ScoreSource, item: int, among: Mask | None = None) -> Readings:
        """For each trial on an item, its person and its row of scores."""
        if (by_trial := self._by_trial.get(source)) is None:
            return Readings(np.empty(0, dtype=np.intp), np.empty((0, 0)))
        rows = self.trials_of[item]
        rows = rows if among is None else rows[among[rows]]
        kept = [row for row in rows.tolist() if by_trial[row] is not None]
        scores = np.array([by_trial[row] for row in kept])
        return Readings(self.person_of[kept], scores[:, self.measured(item)] if kept else scores)

    def leaving_out(self, item: int, people: Indices) -> Floats:
        """Weights for the trials of these people, with a row for each resample.

        The row is empty for one of the item's people who has no trial among them.
        """
        others = self.people[item][:, None] != people
        others[others.all(axis=1)] = False
        return np.vstack([np.ones(len(people)), others])

    def average(self, weights: Floats, shares: Floats) -> Floats:
        """The recipe's mean over trials, once for each row of `weights`; NaN if it has none.

        A word that none of those trials measured gets the mean of the other words.
        """
        trials = weights.sum(axis=1, keepdims=True)
        if (is_unknown := np.isnan(shares)).any():
            measuring = weights @ ~is_unknown
            counts = measuring if self.count_skips else weights @ (shares > 0)
            means = weights @ np.nan_to_num(shares) / np.maximum(counts, 1)
            return neutral_where_unknown(np.where(measuring > 0, means, np.nan))
        counted = trials if self.count_skips or shares.all() else weights @ (shares > 0)
        mean: Floats = weights @ shares / np.maximum(counted, 1)
        mean[trials[:, 0] == 0] = np.nan
        return mean

    def measure(
        self,
        source: ScoreSource,
        metric: Callable[[Floats, int], Floats | None],
        among: Mask | None = None,
    ) -> Floats:
        """Apply `metric(scores, item)` to each item that the source has."""
        values = []
        for item in range(len(self.items)):
            scores = self.scores(source, item, among)
            values.append(None if scores is None else metric(scores, item))
        return self.stack(source, values)

    def stack(self, source: ScoreSource, values: Sequence[Floats | None]) -> Floats:
        """Join one (resample, run) array for each item into a measure."""
        is_resampled = any(value is not None and len(value) > 1 for value in values)
        runs = len(self.runs[source.model]) if source.model else 1
        measure = np.full((self.resampling.size if is_resampled else 1, runs, len(values)), np.nan)
        for item, value in enumerate(values):
            if value is not None:
                measure[: len(value), :, item] = value
        return measure
