"""From the readers that an item needs to the people to recruit."""

import math
from typing import Any

import polars as pl

PLAN = pl.Schema(
    {"language": pl.String, "items": pl.Int64, "readers": pl.Int64}
    | dict.fromkeys(["needed", "needed_low", "needed_high"], pl.Float64)
    | dict.fromkeys(["more", "sittings"], pl.Int64)
    | dict.fromkeys(["items_a_sitting", "usable"], pl.Float64)
)


def plan_readers(
    recorded: pl.DataFrame, usable: pl.DataFrame, needed: dict[str, Any] | None
) -> dict[str, Any]:
    """One language's row of `PLAN`, which `docs/gaze.md` describes.

    Args:
        recorded: All its trials of the chosen task, with `item` and `reader`.
        usable: Those with gaze from a reader who is not to be dropped. They also have `person`.
        needed: Readers an item, with `estimate`, `low` and `high`; None if that is unknown.
    """
    people = dict(usable.group_by("item").agg(pl.n_unique("person")).iter_rows())
    sizes = sorted(people.get(item, 0) for item in recorded["item"].unique())
    has = sizes[len(sizes) // 2]
    items_a_sitting = recorded.unique(["reader", "item"]).height / recorded["reader"].n_unique()
    share = usable.height / recorded.height
    row = {"items": len(sizes), "readers": has, "items_a_sitting": items_a_sitting, "usable": share}
    if needed is None:
        return row
    goal = needed["estimate"]
    row |= {"needed": goal, "needed_low": needed["low"], "needed_high": needed["high"]}
    if math.isfinite(goal):
        lacking = sum(max(goal - size, 0) for size in sizes)
        row |= {
            "more": max(goal - has, 0),
            "sittings": math.ceil(lacking / items_a_sitting / share),
        }
    return row
