"""What the study says of each reader, and how many more people to recruit."""

import math
import sqlite3
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from gazelens.auditing.planning import plan_study
from gazelens.collecting.approval import Conduct, conduct_of_readers
from gazelens.collecting.counterbalancing import Counterbalancing
from gazelens.collecting.database import pseudonym
from gazelens.gaze.advice import assess_readers
from gazelens.gaze.planning import Recruitment
from gazelens.gaze.quality import trial_quality
from gazelens.study import Study


@dataclass(frozen=True)
class Review:
    """The plan and the advice on each reader, for the study as it was last written."""

    recruitment: Recruitment = field(default_factory=Recruitment)
    quality: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For each reader, their row of gaze quality, with the share of `correct` answers."""
    conduct: dict[str, Conduct] = field(default_factory=dict)


def review(study: Study) -> Review:
    trials = trial_quality(study)
    recruitment = plan_study(study, trials).recruitment
    if study.readers.is_empty():
        return Review(recruitment)
    answers = study.trials.group_by("reader").agg(pl.mean("correct"))
    kinds = trials.group_by("reader").agg(
        kinds=pl.col("tracker").unique(maintain_order=True).str.join(" and ")
    )
    readers = assess_readers(study, trials).join(answers, on="reader").join(kinds, on="reader")
    quality = {row["reader"]: _json_safe(row) for row in readers.to_dicts()}
    return Review(recruitment, quality, conduct_of_readers(study, trials))


def note_recruiting(
    study: Study, counterbalancing: Counterbalancing, assignments: list[sqlite3.Row]
) -> None:
    """Add to the study what the planner needs to know of the design, and of people who left.

    The folder alone then gives the same plan as the researcher's page.
    """
    items, readers = set(study.items["item"]), set(study.readers["reader"])
    unread, empty_visits = Counter[str](), Counter[str]()
    for row in assignments:
        if row["item"] in items and not row["done"] and not row["active"]:
            if (reader := pseudonym(row["reader"])) in readers:
                unread[reader] += 1
            else:
                empty_visits[row["item"]] += 1
    settings, shares = counterbalancing.design.settings, counterbalancing.shares_of_visits()
    study.items = study.items.with_columns(
        planned_tracker=pl.lit(settings.tracker),
        planned_readers=pl.lit(settings.readers_an_item, pl.Int64),
        share_of_visits=pl.Series([shares[item] for item in study.items["item"]]),
        empty_visits=pl.Series([empty_visits[item] for item in study.items["item"]]),
    )
    if readers:
        column = pl.Series([unread[reader] for reader in study.readers["reader"]])
        study.readers = study.readers.with_columns(unread=column)


def _json_safe(row: dict[str, Any]) -> dict[str, Any]:
    """JSON has no NaN and no infinity."""
    return {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in row.items()
    }
