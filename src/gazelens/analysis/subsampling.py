"""How many readers are needed? Reliability against their number, from drawing fewer of them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import polars as pl

from gazelens.analysis import metrics
from gazelens.analysis.estimates import SIGNED, Estimate, critical_value
from gazelens.analysis.metrics import Floats
from gazelens.analysis.resampling import Resampling
from gazelens.study.scores import GAZE, OTHER_TEXT, TrialScores

TARGET = 0.7
DRAWS = 30
WIDTH, X = "width", "x"
_LARGEST_GROUP = 20
_MOST_RELIABLE = 0.999
# Shares of variance. The controls for the layout are not exact, and with many readers their error
# alone would be clear. It reaches the first share over many texts, and the second on a few.
_SMALLEST_SIGNAL, _STRONG_SIGNAL = 0.01, 0.04
FEWEST_PEOPLE = 3
CURVE = pl.Schema(
    {"source": pl.String, "readers": pl.Int64}
    | dict.fromkeys(["estimate", "low", "high"], pl.Float64)
    | {"items": pl.Int64, "language": pl.String, "uninformative": pl.Boolean}
    | {"tracker": pl.String}
)


@dataclass
class Reliability:
    curve: pl.DataFrame
    needed: dict[str, Estimate]
    """Readers for `TARGET`: for the pattern as a `whole`, and for its part `beyond_layout`. An end
    is infinite if no number will do."""


def reliability(trials: pl.DataFrame, scores: Mapping[str, TrialScores], seed: int) -> Reliability:
    """The correlation between the mean gaze of two separate groups of an item's people.

    `trials` are of one language, and have `trial`, `item`, `person` and `paragraph`. All sizes are
    measured on the same items: the largest is the one that a third of the items with two people
    or more allow.
    """
    people = {source: _by_person(trials, scores[source]) for source in (GAZE, OTHER_TEXT)}
    sizes = sorted(
        (len(rows) // 2 for rows in people[GAZE].values() if len(rows) > 1), reverse=True
    )
    if not sizes:
        return Reliability(CURVE.to_frame(), {})
    largest = min(sizes[len(sizes) // 3], _LARGEST_GROUP)
    items = [item for item, rows in people[GAZE].items() if len(rows) >= 2 * largest]
    paragraph_of = dict(trials["item", "paragraph"].iter_rows())
    resampling = Resampling([paragraph_of[item] for item in items])

    rng = np.random.default_rng(seed)
    rows = []
    odds = {}
    for source, by_item in people.items():
        curves = np.array([_curve(by_item.get(item), largest, rng) for item in items])
        for size, values in enumerate(curves.T, start=1):
            correlation = resampling.mean(values[None, None], SIGNED)
            if correlation.value is not None:
                rows.append({"source": source, "readers": size} | correlation.columns())
        if not np.isnan(curves[:, -1]).all():
            odds[source] = _odds(curves[:, -1]) / largest

    # By Spearman and Brown, the odds of reliability grow in proportion to the readers. They are a
    # ratio of shared to individual variance, so the layout's share can be subtracted.
    odds_of = {"whole": odds[GAZE]} if GAZE in odds else {}
    if len(odds) == 2:
        odds_of["beyond_layout"] = odds[GAZE] - odds[OTHER_TEXT]
    needed = {
        name: _readers_needed(resampling.mean(parts[None, None])) for name, parts in odds_of.items()
    }
    return Reliability(pl.DataFrame(rows, CURVE), needed)


def shows_something(
    trials: pl.DataFrame, scores: Mapping[str, TrialScores], needed: Estimate
) -> bool | None:
    """Whether readers clearly agree more than the layout makes them. None if that cannot be told.

    Each person's ranks of the words lose what the words' widths and places predict. The product of
    two people's is then the share of variance that they have in common. From its mean over all
    pairs, that of gaze from two different other texts is subtracted. What remains must be clear by
    a jackknife over people. Unless it is strong, it must also hold across paragraphs.

    Args:
        trials: As for `reliability`, with the `other_paragraph` that gave each trial's control.
        scores: They also have `WIDTH` and `X`.
        needed: The readers for `TARGET`. They have an upper limit if agreement holds across
            paragraphs.
    """
    trials = trials.sort("trial").unique(["item", "person"], keep="first", maintain_order=True)
    trials = trials.filter(pl.len().over("item") > 1)
    people = trials["person"].n_unique()
    if people < FEWEST_PEOPLE:
        return None
    trials = trials.with_columns(number=pl.col("person").rank("dense") - 1)
    own = _common_share(trials, scores, GAZE, "person")
    borrowed = _common_share(trials, scores, OTHER_TEXT, "other_paragraph")
    has_control = not np.isnan(borrowed).any()
    beyond = own - borrowed if has_control and borrowed[0] > 0 else own
    error = math.sqrt((people - 1) * beyond[1:].var())
    has_limit = needed.interval is not None and math.isfinite(needed.interval.high)
    smallest = _SMALLEST_SIGNAL if has_limit else _STRONG_SIGNAL
    if beyond[0] > smallest and beyond[0] > critical_value(people - 1) * error:
        return True if has_control else None
    return False


def _common_share(
    trials: pl.DataFrame, scores: Mapping[str, TrialScores], source: str, apart: str
) -> Floats:
    """The mean over the pairs of an item's trials that differ in the column `apart`.

    The first value is that of all people, and each further one leaves a person out.
    """
    products, pairs = np.zeros((2, trials["number"].n_unique()))
    scored = trials.filter(pl.col("trial").is_in(list(scores[source])))
    by_item = scored.group_by("item", maintain_order=True).agg("trial", "number", apart=apart)
    for _, names, numbers, groups in by_item.iter_rows():
        ranks = np.nan_to_num(metrics.unit_ranks(np.array([scores[source][n] for n in names])))
        layout = _layout_predictors(scores[WIDTH][names[0]], scores[X][names[0]])
        rest = ranks - ranks @ layout @ np.linalg.pinv(layout, 1e-9)
        is_pair = np.array(groups)[:, None] != np.array(groups)
        products[numbers] += (rest @ rest.T * is_pair).sum(axis=1)
        pairs[numbers] += is_pair.sum(axis=1)
    # Each pair has counted for both of its people.
    return metrics.ratio(*(part.sum() / 2 - np.r_[0, part] for part in (products, pairs)))


def _layout_predictors(width: Floats, x: Floats) -> Floats:
    """A column for each. A short text gets fewer, so that something is left of its gaze."""
    words = len(width)
    place, x = np.linspace(-1, 1, words), (x - x.mean()) / (np.ptp(x) or 1)
    size = metrics.percentiles(width)
    predictors = [size, place, size**2, place**2, x**2, size**3]
    return np.column_stack([np.ones(words), *predictors[: max(1, words // 3)]])


def _by_person(trials: pl.DataFrame, scores: TrialScores) -> dict[str, Floats]:
    """For each item, a row of scores for each person."""
    by_item: dict[str, list[Floats]] = {}
    readings = trials.group_by("item", "person").agg("trial").sort("item", "person")
    for item, _, names in readings.iter_rows():
        if trial_rows := [scores[trial] for trial in names if trial in scores]:
            by_item.setdefault(item, []).append(np.mean(trial_rows, axis=0))
    return {item: np.array(rows) for item, rows in by_item.items()}


def _curve(people: Floats | None, largest: int, rng: np.random.Generator) -> Floats:
    if people is None or len(people) < 2 * largest:
        return np.full(largest, np.nan)
    orders = rng.random((DRAWS, len(people))).argsort(axis=1)
    groups = (people[orders[:, side : 2 * largest : 2]].cumsum(axis=1) for side in (0, 1))
    return metrics.known_mean(metrics.spearman(*groups), axis=0)


def _odds(correlations: Floats) -> Floats:
    """Each item's contribution, to first order, to the odds of the mean correlation."""
    mean = float(metrics.known_mean(correlations))
    clipped = min(max(mean, 0), _MOST_RELIABLE)
    return clipped / (1 - clipped) + (correlations - mean) / (1 - clipped) ** 2


def _readers_needed(odds_per_reader: Estimate) -> Estimate:
    target_odds = TARGET / (1 - TARGET)
    return odds_per_reader.mapped(
        lambda odds: math.ceil(target_odds / odds) if odds > 0 else math.inf
    )
