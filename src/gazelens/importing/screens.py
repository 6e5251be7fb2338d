"""What a trial showed, screen by screen, and how a trial that showed several texts is split."""

import itertools
import math
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import polars as pl

from gazelens.formats.recordings.recording import TimeSpan
from gazelens.study.boxes import WordBox
from gazelens.study.checks import Tables
from gazelens.study.points import in_time_order

_LATER_SUFFIX = r"#\d+$"
_GAZE_TABLES = ("samples", "fixations")
RECORDED_TRIAL = pl.col("trial").str.replace(_LATER_SUFFIX, "")
"""`recorded_trial`, for a table's rows."""


class ScreenBoxes(NamedTuple):
    boxes: list[WordBox]
    spans: list[TimeSpan]
    """When the screen was shown. If there are none, it was shown throughout the trial."""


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
    pages = [boxes for _, boxes in box_sets] or [[]]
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


def recorded_trial(trial: str) -> str:
    """The id of the recorded trial that a trial is, or is a later part of."""
    return re.sub(_LATER_SUFFIX, "", trial)


def _later_parts(tables: Tables, recorded: Collection[str]) -> pl.Series:
    is_later = pl.col("trial") != RECORDED_TRIAL
    return tables["trials"].filter(is_later, RECORDED_TRIAL.is_in(list(recorded)))["trial"]


def rejoined_gaze(tables: Tables, recorded: Collection[str]) -> Tables:
    """The tables of gaze, with that of these trials as it was recorded. Empty if none is split."""
    later = _later_parts(tables, recorded)
    if later.is_empty():
        return {}
    trial = pl.col("trial").replace(later, later.str.replace(_LATER_SUFFIX, ""))
    return {name: in_time_order(tables[name].with_columns(trial)) for name in _GAZE_TABLES}


def rejoin_trials(tables: Tables, recorded: Collection[str]) -> Tables:
    """Undo the splitting of these recorded trials, so that they can be linked anew."""
    joined = tables | rejoined_gaze(tables, recorded)
    if len(later := _later_parts(tables, recorded)):
        for name in ("trials", "screens"):
            joined[name] = tables[name].filter(~pl.col("trial").is_in(later.implode()))
    return joined
