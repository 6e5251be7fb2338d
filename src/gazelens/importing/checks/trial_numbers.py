"""A trial's number identifies its text only if the gaze confirms that.

The number is usually the trial's place in a reader's order, which most experiments shuffle.
"""

import itertools
from collections.abc import Callable

import numpy as np
import polars as pl

from gazelens.errors import count
from gazelens.formats.recordings.recording import AREA, NUMBER
from gazelens.importing.checks.fault import Fault
from gazelens.importing.checks.fit import LinkedGaze, fit_of
from gazelens.importing.internal import BY_TRIAL, NAME
from gazelens.options import spell
from gazelens.study.checks import Tables

_MOST_TRIALS = 20
# A fit is clearly better by this much. Most other pairings must be clearly worse than the numbers'.
_CLEARLY, _LEAST_WORSE = 0.05, 0.8


def check_trial_numbers(tables: Tables, trials: pl.DataFrame, left_over: int) -> Fault | None:
    """Judge `trials`, which found their texts by their numbers alone, while others found none."""
    fit = _fit_to_other_trials_text(tables, trials)
    contradicted, unconfirmed = 0, 0
    for readers_trials in trials.partition_by("reader"):
        ids = readers_trials["trial"].to_list()[:_MOST_TRIALS]
        fits = np.array([[fit(trial, other) for other in ids] for trial in ids])
        pairs = itertools.combinations(range(len(ids)), 2)
        lead = np.array([fits[a, a] + fits[b, b] - fits[a, b] - fits[b, a] for a, b in pairs])
        contradicted += (lead < -_CLEARLY).sum() > len(lead) / 20
        unconfirmed += not len(lead) or (lead > _CLEARLY).mean() < _LEAST_WORSE
    if contradicted:
        return Fault(
            "no column says which text each trial showed, and the trial numbers cannot be the "
            f"texts' ids, because the gaze of {count(int(contradicted), 'reader')} fits the texts "
            "better in another order",
            advice="Add a column with the id of each trial's text, and pass it with "
            f"{spell('columns', {'stimulus': 'NAME'})}.",
        )
    boxes_name_trials = tables["boxes"][BY_TRIAL].any()
    is_borne_out = not unconfirmed or _are_out_of_order(tables, trials)
    if boxes_name_trials or (is_borne_out and left_over <= trials.height / 3):
        return None
    return Fault(
        "no column says which text each trial showed. The trial numbers match the texts' ids, but "
        "they identify the texts only if every reader saw the texts in the order of their ids",
        advice=f"If every reader did, pass {spell('columns', {'stimulus': 'trial'})}. If the "
        "order was shuffled, pass the column that contains the texts' ids with "
        f"{spell('columns', {'stimulus': 'NAME'})}.",
    )


def _fit_to_other_trials_text(tables: Tables, trials: pl.DataFrame) -> Callable[[str, str], float]:
    """Measure the fit by positions, or else by the highest word number and the text's length."""
    linked = LinkedGaze(tables, trials)
    gaze = {trial: linked.gaze(trial) for trial in linked.boxes}
    lengths = tables["words"].group_by("text").len().join(tables["items"], on="text")["item", "len"]
    length_of = dict(trials.select("trial", "item").join(lengths, on="item")["trial", "len"].rows())
    numbered = pl.concat(
        tables[name].select("trial", number=pl.coalesce(NUMBER, AREA))
        for name in ("fixations", "measures")
    )
    highest = dict(numbered.drop_nulls().group_by("trial").max().rows())

    def fit(trial: str, other: str) -> float:
        if (points := gaze.get(trial)) is not None and other in linked.boxes:
            return fit_of(points, linked.boxes[other]).score
        if trial not in highest or highest[trial] > length_of[other]:
            return 0
        return float(highest[trial] / length_of[other])

    return fit


def _are_out_of_order(tables: Tables, trials: pl.DataFrame) -> bool:
    """Whether a reader's trial numbers ever fall over time, so that they cannot be a counter."""
    spans = pl.concat(
        tables[name].group_by("trial").agg(start=pl.min("time"), end=pl.max("time"))
        for name in ("fixations", "samples")
    ).unique("trial", keep="first")
    timed = trials.select("trial", "reader", NAME).join(spans, on="trial").sort("start")
    one_clock = (pl.col("start") > pl.col("end").shift()).all()
    falls = (pl.col(NAME).cast(pl.Int64).diff() < 0).any()
    return timed.group_by("reader").agg(is_out=one_clock & falls)["is_out"].any()
