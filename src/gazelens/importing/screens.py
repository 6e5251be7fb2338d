"""What a trial showed, screen by screen, and the trials that several texts on them make."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from gazelens.formats.recordings.recording import TimeSpan
from gazelens.study.boxes import WordBox
from gazelens.study.checks import Tables

_LATER = r"#\d+$"
_GAZE = ("samples", "fixations")


class ScreenBoxes(NamedTuple):
    boxes: list[WordBox]
    spans: list[TimeSpan]
    """When it showed. Without any, it showed throughout."""


def in_time(
    sets: Sequence[tuple[float | None, list[WordBox]]], shown: list[TimeSpan]
) -> list[ScreenBoxes]:
    """Join sets of boxes, each with its onset, to the spans in which some text showed.

    If there are as many of both, they go in pairs. Otherwise a set lasts until the next one.
    """
    if len(sets) < 2:
        return [ScreenBoxes(sets[0][1] if sets else [], shown)]
    if len(sets) == len(shown):
        return [ScreenBoxes(boxes, [span]) for (_, boxes), span in zip(sets, shown, strict=True)]
    edges = [-math.inf, *(onset or 0.0 for onset, _ in sets[1:]), math.inf]
    screens = []
    for (_, boxes), (first, last) in zip(sets, itertools.pairwise(edges), strict=True):
        both = [_overlap(span, first, last) for span in shown or [(None, None)]]
        # Boxes that came with no onset message of their own showed all the same.
        screens.append(ScreenBoxes(boxes, [span for span in both if span] or [_span(first, last)]))
    return screens


def _overlap(span: TimeSpan, first: float, last: float) -> TimeSpan | None:
    first = first if span[0] is None else max(first, span[0])
    last = last if span[1] is None else min(last, span[1])
    return _span(first, last) if first < last else None


def _span(first: float, last: float) -> TimeSpan:
    return first if math.isfinite(first) else None, last if math.isfinite(last) else None


def later_trial(trial: str, number: int) -> str:
    """The id of the trial that a later text of a recorded trial makes."""
    return f"{trial}#{number}"


def divided(tables: Tables, starts: Sequence[tuple[str, float, str]]) -> Tables:
    """Hand a trial's gaze from each start on to the later trial that is named with it."""
    if not starts:
        return tables
    cuts = pl.DataFrame(starts, ["trial", "time", "later"], orient="row").sort("time")
    found = dict(tables)
    for name in _GAZE:
        rows = tables[name].with_row_index("row").sort("time")
        rows = rows.join_asof(cuts, on="time", by="trial", check_sortedness=False).sort("row")
        found[name] = rows.with_columns(trial=pl.coalesce("later", "trial")).drop("later", "row")
    return found


def rejoined(tables: Tables) -> Tables:
    """Trials as they were recorded, since each import divides them anew."""
    trials = tables["trials"]
    if "name" not in trials.columns:
        return tables
    later = trials.filter(pl.col("name").is_not_null(), pl.col("trial").str.contains(_LATER))[
        "trial"
    ]
    if later.is_empty():
        return tables
    first = pl.col("trial").replace(later, later.str.replace(_LATER, ""))
    found = {name: tables[name].with_columns(first) for name in _GAZE}
    found = {name: gaze.sort("trial", "time", maintain_order=True) for name, gaze in found.items()}
    others = ~pl.col("trial").is_in(later.implode())
    return tables | found | {name: tables[name].filter(others) for name in ("trials", "screens")}
