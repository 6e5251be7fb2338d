"""Digests of a trial's gaze, by which an import recognises the trial in any file and format."""

import hashlib
from collections import defaultdict
from typing import Any

import numpy as np
import polars as pl

from gazelens.formats.recordings.recording import AREA, GAZE_TABLES, NUMBER, Recording
from gazelens.study.checks import Tables
from gazelens.study.points import in_time_order, rows_of_trials
from gazelens.study.schema import FIRST_PASS

Digests = dict[str, str]
"""For each table that has rows of a trial: the number with data, a colon, and their digest."""

# A trial with fewer samples, fixations or words cannot be told from another reader's.
_SMALLEST_DISTINCTIVE = 3
# The offset keeps round numbers away from the edge between two hundredths.
_PRECISION, _OFFSET = 100, 0.37


def digests_of_trials(recording: Recording) -> dict[Any, Digests]:
    return digests_in({name: getattr(recording, name) for name in GAZE_TABLES})


def digests_in(tables: Tables) -> dict[Any, Digests]:
    """The digests of each trial. They ignore where its clock and its word numbers start."""
    digests: dict[Any, Digests] = defaultdict(dict)
    for name in GAZE_TABLES:
        table = tables[name]
        table = (
            table.sort("trial", maintain_order=True) if name == "measures" else in_time_order(table)
        )
        columns = _values(name, table)
        for trial, rows in rows_of_trials(table).items():
            digests[trial][name] = _digest(name, [column[rows].to_numpy() for column in columns])
    return digests


def _values(name: str, table: pl.DataFrame) -> list[pl.Series]:
    """The columns that go into a digest. The last is taken relative to its first value."""
    if name == "samples":
        return table["x", "y", "time"].get_columns()
    if name == "measures":
        times = [table[column].fill_null(0) for column in ("total_time", *FIRST_PASS)]
        return [pl.DataFrame(times).max_horizontal(), *times, pl.zeros(table.height, eager=True)]
    numbers = [column for column in (NUMBER, AREA, "word") if column in table.columns]
    number = pl.when(pl.col("x").is_null()).then(pl.coalesce(*numbers, None))
    y = pl.coalesce("recorded_y", "y") if "recorded_y" in table.columns else pl.col("y")
    word = (number - number.min().over("trial")).cast(pl.Float64)
    return table.select("duration", "x", y=y, word=word, time="time").get_columns()


def _digest(name: str, columns: list[np.ndarray]) -> str:
    *values, time = columns
    digest = hashlib.sha1(usedforsecurity=False)
    for column in (*values, time - time[0]):
        digest.update(np.nan_to_num(np.floor(column * _PRECISION + _OFFSET), nan=0.5) + 0.0)
    telling = np.count_nonzero(values[0] > 0 if name == "measures" else ~np.isnan(values[0]))
    return f"{telling}:{digest.hexdigest()[:12]}"


def size_of(digest: str) -> int:
    return int(digest.partition(":")[0])


def distinctive(*trials: Digests) -> set[str]:
    """Those of some trials' digests that no other trial is likely to have."""
    digests = (digest for trial in trials for digest in trial.values())
    return {digest for digest in digests if size_of(digest) >= _SMALLEST_DISTINCTIVE}
