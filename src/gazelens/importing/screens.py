"""What a trial showed, screen by screen, and the trials that several texts on them make."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from gazelens.formats.recordings.recording import TimeSpan
from gazelens.study.boxes import WordBox
from gazelens.study.checks import Tables

_LATER_SUFFIX = r"#\d+$"
_GAZE_TABLES = ("samples", "fixations")


class ScreenBoxes(NamedTuple):
    boxes: list[WordBox]
    spans: list[TimeSpan]
    """When it showed. Without any, it showed throughout."""


class TrialCut(NamedTuple):
    """From this time on, a recorded trial's gaze belongs to a later trial."""

    trial: str
    time: float
    later: str


def timed_screens(
    box_sets: Sequence[tuple[float | None, list[WordBox]]], spans: list[TimeSpan]
) -> list[ScreenBoxes]:
    """Join sets of boxes, each with its onset, to the spans in which some text showed.

    If there are as many of both, they go in pairs. Otherwise a set lasts until the next one.
    """
    if not box_sets:
        return [ScreenBoxes([], spans)]
    pages = [boxes for _, boxes in box_sets]
    if len(pages) == 1:
        return [ScreenBoxes(pages[0], spans)]
    if len(pages) == len(spans):
        return [ScreenBoxes(boxes, [span]) for boxes, span in zip(pages, spans, strict=True)]
    edges = [-math.inf, *(onset or 0.0 for onset, _ in box_sets[1:]), math.inf]
    screens = []
    for boxes, (start, end) in zip(pages, itertools.pairwise(edges), strict=True):
        overlaps = [overlap for span in spans if (overlap := _overlap(span, start, end))]
        # Boxes that came with no onset message of their own showed all the same.
        screens.append(ScreenBoxes(boxes, overlaps or [_span(start, end)]))
    return screens


def _overlap(span: TimeSpan, start: float, end: float) -> TimeSpan | None:
    span_start, span_end = span
    if span_start is not None:
        start = max(start, span_start)
    if span_end is not None:
        end = min(end, span_end)
    return _span(start, end) if start < end else None


def _span(start: float, end: float) -> TimeSpan:
    return start if math.isfinite(start) else None, end if math.isfinite(end) else None


def later_trial(trial: str, number: int) -> str:
    """The id of the trial that a later text of a recorded trial makes."""
    return f"{trial}#{number}"


def split_trials(tables: Tables, cuts: Sequence[TrialCut]) -> Tables:
    """Move the gaze after each cut to that cut's later trial."""
    if not cuts:
        return tables
    cut_table = pl.DataFrame(cuts, TrialCut._fields, orient="row").sort("time")
    split = dict(tables)
    for name in _GAZE_TABLES:
        rows = tables[name].with_row_index("row").sort("time")
        rows = rows.join_asof(cut_table, on="time", by="trial", check_sortedness=False).sort("row")
        split[name] = rows.with_columns(trial=pl.coalesce("later", "trial")).drop("later", "row")
    return split


def rejoin_trials(tables: Tables) -> Tables:
    """Trials as they were recorded, since each import splits them anew."""
    trials = tables["trials"]
    if "name" not in trials.columns:
        return tables
    is_later = pl.col("name").is_not_null() & pl.col("trial").str.contains(_LATER_SUFFIX)
    later = trials.filter(is_later)["trial"]
    if later.is_empty():
        return tables
    recorded_trial = pl.col("trial").replace(later, later.str.replace(_LATER_SUFFIX, ""))
    joined = dict(tables)
    for name in _GAZE_TABLES:
        gaze = tables[name].with_columns(recorded_trial)
        joined[name] = gaze.sort("trial", "time", maintain_order=True)
    for name in ("trials", "screens"):
        joined[name] = tables[name].filter(~pl.col("trial").is_in(later.implode()))
    return joined
