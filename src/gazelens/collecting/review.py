"""The quality of the gaze that has come in, and how many readers each item needs."""

import math
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from gazelens.auditing.check import check_gaze
from gazelens.gaze.advice import DROP, assess_readers
from gazelens.gaze.quality import trial_quality
from gazelens.study import Study

# The number of readers that are needed is estimated once some item has this many.
_MIN_READERS_TO_ESTIMATE = 6
# That takes a while, so it is repeated only when the readers have grown by this factor.
_GROWTH_BETWEEN_ESTIMATES = 1.2


@dataclass
class Review:
    """Of the study as it was last written."""

    quality: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For each reader, their row of gaze quality, with their answers and attention checks."""
    usable: dict[str, int] = field(default_factory=dict)
    """For each item, its undisturbed trials with gaze, from readers who are not to be dropped."""
    needed: int | None = None
    """Usable readers per item, if that could be estimated."""
    readers_at_estimate: int = 0


def review(study: Study, earlier: Review) -> Review:
    if study.readers.is_empty():
        return Review()
    trials = trial_quality(study)
    answers = study.trials.group_by("reader").agg(
        pl.mean("correct"), answers=pl.count("correct"), disturbed=pl.count("disturbed")
    )
    readers = assess_readers(study, trials).join(answers, on="reader")
    readers = readers.join(study.readers.select("reader", "^checks.*$"), on="reader")
    usable_readers = readers.filter(pl.col("advice") != DROP)
    usable_trials = (
        study.trials.filter(pl.col("disturbed").is_null())
        .join(usable_readers, on="reader", how="semi")
        .join(trials.filter("has_gaze"), on="trial", how="semi")
    )
    current = Review(
        quality={row["reader"]: _json_safe(row) for row in readers.to_dicts()},
        usable=dict(usable_trials.group_by("item").len().rows()),
        needed=earlier.needed,
        readers_at_estimate=earlier.readers_at_estimate,
    )
    has_enough = max(current.usable.values(), default=0) >= _MIN_READERS_TO_ESTIMATE
    has_grown = usable_readers.height > _GROWTH_BETWEEN_ESTIMATES * earlier.readers_at_estimate
    if has_enough and has_grown:
        current.needed = _readers_needed(study)
        current.readers_at_estimate = usable_readers.height
    return current


def _readers_needed(study: Study) -> int | None:
    needed = max(check_gaze(study).plan["needed"].drop_nulls().to_list(), default=math.inf)
    return math.ceil(needed) if math.isfinite(needed) else None


def _json_safe(row: dict[str, Any]) -> dict[str, Any]:
    """JSON has no NaN and no infinity."""
    return {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in row.items()
    }
