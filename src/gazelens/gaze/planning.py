"""Work out how many people to recruit, from the number of readers that each item needs.

Future visits are assumed to go as the earlier ones did. Only a share of the trials that people are
given turn out usable. That share is uncertain, so the number of usable trials that an item gets
follows a beta-binomial distribution. Each item is given out often enough that it very likely
reaches its planned number of readers.
"""

import bisect
import functools
import math
from dataclasses import asdict, dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from gazelens.study import Study
from gazelens.study.schema import KEYBOARD, MOUSE
from gazelens.study.trackers import EYE_TRACKER, WEBCAM

CONFIDENCE = 0.95
"""The probability with which each item is to reach its plan."""
RECRUIT, ENOUGH, REACHED = "recruit", "enough", "reached"
NOTHING, UNUSABLE = "shows nothing", "unusable"
DESIGN, GAZE, RULE_OF_THUMB = "design", "gaze", "rule of thumb"


class RuleOfThumb(NamedTuple):
    readers: int
    """For each item."""
    usable: float
    """The share of trials."""


RULES_OF_THUMB = {
    WEBCAM: RuleOfThumb(30, 0.6),
    EYE_TRACKER: RuleOfThumb(10, 0.9),
    MOUSE: RuleOfThumb(10, 0.85),
    KEYBOARD: RuleOfThumb(10, 0.85),
}
KINDS_OF_DESIGN = {
    "webcam": (WEBCAM,),
    "mouse": (MOUSE, KEYBOARD),
    "webcam_or_mouse": (WEBCAM, MOUSE, KEYBOARD),
}
"""For a design's `tracker`, the kind that people are recruited for, and those to fall back on."""
# The rule of thumb's share counts as this many visits.
_ASSUMED_VISITS = 2
# The share is never taken to be less certain than after this many visits. A handful of visits
# would allow nearly any share, and so call for any number of people.
_FEWEST_VISITS = 10
_MOST_TRIALS = 1_000_000

PLAN = pl.Schema(
    {"language": pl.String, "items": pl.Int64, "readers": pl.Int64}
    | dict.fromkeys(["needed", "needed_low", "needed_high"], pl.Float64)
    | dict.fromkeys(["more", "sittings"], pl.Int64)
    | dict.fromkeys(["items_a_sitting", "usable"], pl.Float64)
    | dict.fromkeys(["tracker", "outcome", "basis"], pl.String)
    | dict.fromkeys(["planned", "complete", "fewest", "most"], pl.Int64)
    | dict.fromkeys(["signal", "recruited_for"], pl.Boolean)
)


@dataclass(frozen=True, kw_only=True)
class ReaderPlan:
    """For one language and one kind of tracker: a row of `PLAN`, which `docs/gaze.md` describes.

    The fields after `usable` are not in that table. They explain the advice.
    """

    language: str
    tracker: str
    outcome: str
    recruited_for: bool
    items: int
    complete: int
    readers: int
    fewest: int
    most: int
    signal: bool | None
    needed: float | None
    needed_low: float | None
    needed_high: float | None
    planned: int
    basis: str
    more: int
    sittings: int | None
    items_a_sitting: float
    usable: float | None
    texts: int
    """How many different paragraphs the items have."""
    lacking: int
    """How many more usable trials the items need, in all."""
    assumed_usable: float
    """The share of future trials that the plan expects to be usable."""
    expected: int
    """How many people would complete the plan with average luck."""


@dataclass(frozen=True)
class Recruitment:
    """The plan for recruiting, for a whole study.

    Attributes:
        people: How many more people to recruit, including those who will leave early.
        expected: How many people would be enough with average luck.
        finishing: The share of people who finish their visit, if that is known.
        plans: The plan for each language and kind of tracker.
        obstacle: Why there is no usable trial, either at all or for one kind of tracker.
        wanted: How many more times each item must be given to a reader. A negative number is the
            item's surplus of readers.
    """

    people: int = 0
    expected: int = 0
    finishing: float | None = None
    plans: tuple[ReaderPlan, ...] = ()
    obstacle: str | None = None
    wanted: dict[str, int] = field(default_factory=dict, repr=False)

    @property
    def outcome(self) -> str:
        """The worst among the plans that people are recruited for."""
        outcomes = {plan.outcome for plan in self.plans if plan.recruited_for}
        worst_first = (UNUSABLE, NOTHING, RECRUIT, REACHED, ENOUGH)
        return next((outcome for outcome in worst_first if outcome in outcomes), UNUSABLE)

    def table(self) -> pl.DataFrame:
        return pl.DataFrame(map(asdict, self.plans), PLAN)


class UsableShare(NamedTuple):
    """The beta distribution of the share of given trials that become usable."""

    mean: float
    weight: float
    """How many independent trials would give the same certainty."""


def usable_share(usable: np.ndarray, given: np.ndarray, assumed: float) -> UsableShare:
    """From each visit's usable and given trials.

    A reader's trials tend to be usable or unusable together. So the weight is that which gives the
    variance that is seen between visits, and lies between the numbers of visits and of trials.
    """
    size = float(given.mean()) if len(given) else 1.0
    # The assumed visits are wholly usable or wholly unusable, as a camera often is.
    visits = np.r_[np.ones(len(given)), _ASSUMED_VISITS * np.array([assumed, 1 - assumed])]
    usable, given = np.r_[usable, size, 0], np.r_[given, size, size]
    trials = visits @ given
    mean = float(visits @ usable / trials)
    variance = visits @ (usable - mean * given) ** 2 / trials**2
    weight = min(max(mean * (1 - mean) / variance, visits.sum()), trials)
    return UsableShare(mean, float(max(weight, _FEWEST_VISITS)))


@functools.lru_cache(maxsize=1024)
def trials_to_give(lacking: int, share: UsableShare) -> int:
    """How many trials to give so that at least `lacking` are usable, at the level `CONFIDENCE`."""
    from scipy.stats import betabinom

    if lacking <= 0:
        return lacking
    shape = share.mean * share.weight, (1 - share.mean) * share.weight

    def will_do(trials: int) -> bool:
        return bool(betabinom.cdf(lacking - 1, trials, *shape) <= 1 - CONFIDENCE)

    most = lacking
    while most < _MOST_TRIALS and not will_do(most):
        most *= 2
    return bisect.bisect_left(range(most), True, lo=max(lacking, most // 2), key=will_do)


def visits_needed(items: pl.DataFrame, column: str) -> int:
    """The number of visits in which each item is given out as often as the `column` says.

    Each item has the `share_of_visits` that get it while all items are equally wanted. A visit can
    trade an item for another of the same `condition`, but gets only one of a `text` or a `set`.
    """
    trials = pl.col(column).clip(lower_bound=0).sum()
    bounds = [
        items.group_by("condition").agg(visits=trials / pl.sum("share_of_visits")),
        items.group_by("text").agg(visits=trials),
        items.group_by("set").agg(visits=trials),
    ]
    return math.ceil(round(max(max(bound["visits"], default=0) for bound in bounds), 6))


class CollectedDesign(NamedTuple):
    """What a collection notes in its study, so that the folder alone gives the same plan."""

    kinds: tuple[str, ...]
    readers_an_item: int | None


def collected_design(study: Study) -> CollectedDesign | None:
    """None unless all items and readers are a collection's."""
    is_noted = "planned_tracker" in study.items and not study.items["planned_tracker"].has_nulls()
    unread = study.readers.get_column("unread", default=pl.Series([None]))
    if not is_noted or (study.readers.height and unread.has_nulls()):
        return None
    tracker, readers = study.items["planned_tracker", "planned_readers"].row(0)
    return CollectedDesign(KINDS_OF_DESIGN[tracker], readers)
