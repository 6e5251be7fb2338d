"""Gaze as an array for each trial, and as a table again."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from gazelens.study.study import rows_of_trials


def tracked_points(gaze: pl.DataFrame) -> dict[str, np.ndarray]:
    """For each trial that has any, rows of `x, y, time`."""
    tracked = gaze.select("trial", "x", "y", "time").drop_nulls()
    points = tracked.drop("trial").to_numpy()
    return {trial: points[rows] for trial, rows in rows_of_trials(tracked).items()}


def table_of_points(points: Mapping[str, np.ndarray], columns: Sequence[str]) -> pl.DataFrame:
    """All trials' rows, whose values are the `columns`, each with its `trial`."""
    values = np.concatenate([np.empty((0, len(columns))), *points.values()])
    trial_of_row = np.repeat(np.arange(len(points)), [len(rows) for rows in points.values()])
    trials = pl.Series(list(points), dtype=pl.String).gather(trial_of_row)
    return pl.DataFrame({"trial": trials, **dict(zip(columns, values.T, strict=True))})
