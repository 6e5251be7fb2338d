"""The jackknife over paragraphs, people and a model's seeds.

A *measure* is an array with the axes (resample, run, item). Resample 0 is the data as observed. In
resample k, each item's gaze is averaged without the item's k-th person; NaN where there is none. A
measure that no reader influences has only resample 0.

Leaving out paragraphs shows how much items vary, and that includes their readers' noise. What it
misses is that items share people, and share seeds. So of those, only the covariance between
different paragraphs is added (Cameron, Gelbach and Miller 2011). Adding their whole variance, as a
bootstrap of both does, counts the noise twice.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gazelens.analysis.estimates import (
    ANY,
    LEVEL,
    ROUNDING,
    Bounds,
    Estimate,
    constant_interval,
    student_interval,
)
from gazelens.analysis.metrics import Floats, ratio

Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

PARAGRAPHS, PEOPLE = "paragraphs", "people"


class Changes(NamedTuple):
    """How an estimate changes without each level of a factor: a paragraph, person or seed."""

    levels: Floats
    cells: Floats
    """The same for each level within each paragraph, which the paragraphs' changes include."""


@dataclass(frozen=True)
class Statistic:
    """A value with its jackknife. The difference of two is a paired difference."""

    value: float
    changes: dict[str, Changes]
    items: int
    paragraphs: int

    @classmethod
    def undefined(cls) -> "Statistic":
        return cls(np.nan, {}, items=0, paragraphs=0)

    def __sub__(self, other: "Statistic") -> "Statistic":
        changes = dict(self.changes)
        for factor, (levels, cells) in other.changes.items():
            before = changes.get(factor, Changes(np.zeros_like(levels), np.zeros_like(cells)))
            changes[factor] = Changes(before.levels - levels, before.cells - cells)
        return replace(self, value=self.value - other.value, changes=changes)

    def variances(self) -> Iterator[tuple[float, int]]:
        """Each factor's part of the variance, with its degrees of freedom."""
        for factor, (levels, cells) in self.changes.items():
            size = self.paragraphs if factor == PARAGRAPHS else np.count_nonzero(levels)
            yield max(float(levels @ levels - cells @ cells), 0.0), max(int(size) - 1, 1)

    @property
    def error(self) -> float:
        """The standard error."""
        return float(np.sqrt(sum(variance for variance, _ in self.variances())))

    @property
    def freedom(self) -> float:
        """By Satterthwaite: a variance that rests on a few people or seeds is itself uncertain."""
        freedom = self.error**4 / sum(part**2 / size for part, size in self.variances())
        return min(freedom, self.paragraphs - 1)

    @property
    def is_constant(self) -> bool:
        return self.error <= ROUNDING * max(abs(self.value), 1)

    def estimate(self, bounds: Bounds = ANY, level: float = LEVEL) -> Estimate:
        """The value with its confidence interval, and the number of items behind it."""
        value = 0.0 if abs(self.value) < ROUNDING else self.value
        if self.paragraphs < 2 or np.isnan(value):
            estimate = Estimate.point(value)
        elif self.is_constant:
            estimate = constant_interval(value, self.paragraphs, bounds, level)
        else:
            size = self.paragraphs
            estimate = student_interval(value, self.error, self.freedom, size, bounds, level)
        return replace(estimate, items=self.items)


class Resampling:
    """Knows which items share a paragraph, and which share people."""

    def __init__(
        self, paragraphs: Sequence[str], people: Sequence[Sequence[int] | Indices] | None = None
    ) -> None:
        """For each item, its paragraph and the numbers of its people, in the resamples' order."""
        names, self.paragraph_of = np.unique(np.array(paragraphs, dtype=str), return_inverse=True)
        self.paragraphs = len(names)
        sizes = np.array([len(numbers) for numbers in people or []], dtype=np.intp)
        self.size = 1 + int(sizes.max(initial=0))
        self._alone = sizes == 1

        # A reading is one person on one item, and a cell one person on one paragraph.
        self._reading_item = np.repeat(np.arange(len(sizes)), sizes)
        self._reading_place = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
        self._reading_person = np.concatenate([np.empty(0), *(people or [])]).astype(np.intp)
        cell = self._reading_person * self.paragraphs + self.paragraph_of[self._reading_item]
        self._reading_cell = np.unique(cell, return_inverse=True)[1]

    def mean(self, measure: Floats, bounds: Bounds = ANY) -> Estimate:
        """The mean over runs and items, with its interval."""
        return self.statistic(measure).estimate(bounds)

    def statistic(self, measure: Floats, model: str = "", *, by_item: bool = False) -> Statistic:
        """The mean over runs and items.

        Args:
            measure: See the module's docstring.
            model: Whose seeds the runs are. The seeds of two models vary independently.
            by_item: Give each item the same weight, however many runs have it.
        """
        weights = (~np.isnan(measure[0])).astype(np.float64)
        used = weights.any(axis=0)
        if not used.any():
            return Statistic.undefined()
        if by_item:
            weights /= np.maximum(weights.sum(axis=0), 1)
        observed = np.nan_to_num(measure[0])
        value = float(np.average(observed, weights=weights))
        weights /= weights.sum()

        deviations = (weights * (observed - value)).sum(axis=0)
        remaining = 1 - self.by_paragraph(weights.sum(axis=0))
        without_paragraph = value - self.by_paragraph(deviations) / np.maximum(remaining, ROUNDING)
        by_person = None
        if len(measure) > 1:
            shifts = weights * (observed - measure[1:])
            by_person = np.where(np.isnan(shifts).all(axis=1), np.nan, np.nansum(shifts, axis=1))
            by_person = self.with_lone_readers(by_person, deviations)
        item_means = np.nan_to_num(ratio((weights * observed).sum(axis=0), weights.sum(axis=0)))
        by_seed = weights * (observed - item_means)
        return self.assemble(value, used, without_paragraph, by_person, by_seed, model)

    def with_lone_readers(self, by_person: Floats, deviations: Floats) -> Floats:
        """An item is lost with its only reader, so all that sets it apart counts as theirs."""
        by_person[0, self._alone] = deviations[self._alone]
        return by_person

    def assemble(
        self,
        value: float,
        used: Mask,
        without_paragraph: Floats,
        by_person: Floats | None,
        by_seed: Floats,
        model: str,
    ) -> Statistic:
        """A statistic from its resamples.

        Args:
            value: The estimate.
            used: The items that it is about.
            without_paragraph: The estimate with each paragraph left out.
            by_person: With the axes (person of the item, item), how much the estimate falls when
                that item loses that person. None if gaze has no part in it.
            by_seed: With the axes (run, item), each one's part in the estimate beyond its item's.
            model: Whose seeds the runs are.
        """
        size = len(np.unique(self.paragraph_of[used]))
        shrink = np.sqrt((size - 1) / size)
        changes = {PARAGRAPHS: Changes(shrink * (value - without_paragraph), np.empty(0))}
        if by_person is not None:
            readings = self._centred(by_person)[self._reading_place, self._reading_item]
            changes[PEOPLE] = Changes(
                np.bincount(self._reading_person, readings).astype(np.float64),
                np.bincount(self._reading_cell, readings).astype(np.float64),
            )
        if (runs := len(by_seed)) > 1:
            cells = np.sqrt(runs / (runs - 1)) * self.by_paragraph(by_seed.T).T
            changes[f"seeds of {model}"] = Changes(cells.sum(axis=1), cells.ravel())
        return Statistic(value, changes, int(used.sum()), size)

    def by_paragraph(self, values: Floats) -> Floats:
        """Sums over each paragraph's items, which run along the first axis."""
        sums = np.zeros((self.paragraphs, *values.shape[1:]))
        np.add.at(sums, self.paragraph_of, values)
        return sums

    def _centred(self, by_person: Floats) -> Floats:
        """Losing any reader makes gaze noisier. Only what sets a person apart is variance."""
        people = np.maximum((~np.isnan(by_person)).sum(axis=0), 1)
        centred = by_person - np.nansum(by_person, axis=0) / people
        scaled = np.where(self._alone, by_person, centred * np.sqrt((people - 1) / people))
        return np.asarray(np.nan_to_num(scaled))


def covariance_root(covariance: Floats) -> Floats:
    """Its symmetric square root. A variance that was estimated below zero counts as zero."""
    variances, axes = np.linalg.eigh(covariance)
    return np.asarray((axes * np.sqrt(variances.clip(min=0))) @ axes.T)


def joint_draws(statistics: Sequence[Statistic], size: int, rng: np.random.Generator) -> Floats:
    """The observed values and then `size` draws, one a row, that vary together as estimates do.

    Ranks have no standard error, and get their intervals from these. One paragraph gives no draws.
    """
    values = np.array([statistic.value for statistic in statistics])
    freedom = min(statistic.paragraphs for statistic in statistics) - 1
    if freedom < 1:
        return values[None]
    noise = np.zeros((size, len(values)))
    for factor in dict.fromkeys(name for statistic in statistics for name in statistic.changes):
        columns = [n for n, statistic in enumerate(statistics) if factor in statistic.changes]
        levels = np.array([statistics[n].changes[factor].levels for n in columns])
        cells = np.array([statistics[n].changes[factor].cells for n in columns])
        root = covariance_root(levels @ levels.T - cells @ cells.T)
        noise[:, columns] += rng.normal(size=(size, len(columns))) @ root
    noise /= np.sqrt(rng.chisquare(freedom, (size, 1)) / freedom)
    # Rounded, so that sources which are equal stay tied.
    return np.vstack([values, values + noise]).round(6)
