"""From the readers that an item needs to the people to recruit."""

import math
from dataclasses import dataclass

import polars as pl

PLAN = pl.Schema(
    {"language": pl.String, "items": pl.Int64, "readers": pl.Int64}
    | dict.fromkeys(["needed", "needed_low", "needed_high"], pl.Float64)
    | dict.fromkeys(["more", "sittings"], pl.Int64)
    | dict.fromkeys(["items_a_sitting", "usable"], pl.Float64)
)


@dataclass
class ReaderPlan:
    """One language's row of `PLAN`, which `docs/gaze.md` describes."""

    items: int
    readers: int
    items_a_sitting: float
    usable: float
    needed: float | None = None
    needed_low: float | None = None
    needed_high: float | None = None
    more: float | None = None
    sittings: int | None = None


def plan_readers(
    recorded: pl.DataFrame,
    usable: pl.DataFrame,
    needed: float | None,
    interval: tuple[float, float] | None = None,
) -> ReaderPlan:
    """How many more readers and sittings one language needs.

    Args:
        recorded: All its trials of the chosen task, with `item` and `reader`.
        usable: Those with gaze from a reader who is not to be dropped. They also have `person`.
        needed: Readers per item. None if that is unknown, and infinite if no number will do.
        interval: The confidence interval of `needed`.
    """
    people = dict(usable.group_by("item").agg(pl.n_unique("person")).iter_rows())
    sizes = sorted(people.get(item, 0) for item in recorded["item"].unique())
    plan = ReaderPlan(
        items=len(sizes),
        readers=sizes[len(sizes) // 2],
        items_a_sitting=recorded.unique(["reader", "item"]).height / recorded["reader"].n_unique(),
        usable=usable.height / recorded.height,
        needed=needed,
    )
    if interval is not None:
        plan.needed_low, plan.needed_high = interval
    if needed is not None and math.isfinite(needed):
        missing_trials = sum(max(needed - size, 0) for size in sizes)
        plan.more = max(needed - plan.readers, 0)
        plan.sittings = math.ceil(missing_trials / plan.items_a_sitting / plan.usable)
    return plan
