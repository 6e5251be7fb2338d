"""Paired differences: the same items, in the same resamples."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from gazelens.analysis.estimates import Bounds
from gazelens.analysis.metrics import Floats
from gazelens.analysis.panel import ScorePanel, ScoreSource
from gazelens.analysis.resampling import Statistic
from gazelens.analysis.tables import Row
from gazelens.study.scores import GAZE, is_control


def differences(
    panel: ScorePanel, measures: dict[ScoreSource, Floats], bounds: Bounds
) -> Iterator[Row]:
    """Every contrast that the report shows, as `source` minus `other_source`.

    Those are: gaze against each control; each method against gaze, each control and its model's
    other methods; and, method by method, models against each other and a model's seeds.
    """
    mean = panel.resampling.statistic
    for first, second in combinations(measures, 2):
        a, b = measures[first], measures[second]
        if first.name == second.name:
            shared = has_items(a) & has_items(b)
            first_mean = mean(np.where(shared, a, np.nan), str(first.model), by_item=True)
            second_mean = mean(np.where(shared, b, np.nan), str(second.model), by_item=True)
            yield difference_row(first, second, first_mean - second_mean, bounds)
        elif second.is_method and first.model is None:
            if first.name == GAZE or is_control(first.name):
                yield difference_row(second, first, mean(b - a), bounds)
        elif first.model == second.model and (first.is_method or first.name == GAZE):
            yield difference_row(first, second, mean(a - b), bounds)

    for source, measure in measures.items():
        runs = panel.runs[source.model] if source.model else []
        for one, other in combinations(range(len(runs)), 2):
            seeds = source._replace(model=runs[one]), source._replace(model=runs[other])
            yield difference_row(*seeds, mean(measure[:, [one]] - measure[:, [other]]), bounds)


def difference_row(
    first: ScoreSource, second: ScoreSource, difference: Statistic, bounds: Bounds
) -> Row:
    """A row of the table `differences`. The `bounds` are those of the measure itself."""
    estimate = difference.estimate(bounds.of_differences)
    return first.columns() | second.columns("other_") | estimate.columns()


def has_items(measure: Floats) -> np.ndarray:
    """For each item, whether any run has a value."""
    return np.asarray(~np.isnan(measure[0]).all(axis=0))
