"""Gaze counts for a text only while that text shows.

A study keeps all gaze as it was recorded, and its table `screens` says when each page of a trial's
text showed. A trial without rows there showed its text throughout.
"""

import copy

import polars as pl

from gazelens.study import Study
from gazelens.study.schema import page_of


def while_shown(study: Study) -> Study:
    """A copy with only the gaze on the texts' screens, each with its `page`."""
    if study.screens.is_empty():
        return study
    shown = copy.copy(study)
    shown.samples = samples_shown(study.samples, study.screens)
    shown.fixations = fixations_shown(study.fixations, study.screens)
    shown.screens = study.screens.clear()
    return shown


def samples_shown(samples: pl.DataFrame, screens: pl.DataFrame) -> pl.DataFrame:
    if screens.is_empty():
        return samples
    within = pl.col("time").is_between("_start", "_end", closed="left")
    return _with_screens(samples, screens).filter(within).drop("_start", "_end").collect()


def fixations_shown(fixations: pl.DataFrame, screens: pl.DataFrame) -> pl.DataFrame:
    """A fixation that spans a change of screen is cut there."""
    if screens.is_empty():
        return fixations
    start, end = pl.col("time"), pl.col("time") + pl.col("duration")
    early = (pl.col("_start") - start).clip(lower_bound=0)
    late = (end - pl.col("_end")).clip(lower_bound=0)
    return (
        _with_screens(fixations, screens)
        .filter(start < pl.col("_end"), end > pl.col("_start"))
        .with_columns(time=start + early, duration=pl.col("duration") - early - late)
        .drop("_start", "_end")
        .collect()
    )


def _with_screens(gaze: pl.DataFrame, screens: pl.DataFrame) -> pl.LazyFrame:
    spans = screens.lazy().select("trial", _start="start", _end="end", _page="page")
    return (
        gaze.with_columns(page_of(gaze))
        .lazy()
        .join(spans, on="trial", how="left", maintain_order="left_right")
        .with_columns(
            pl.col("_start").fill_null(-float("inf")),
            pl.col("_end").fill_null(float("inf")),
            page=pl.coalesce("_page", "page"),
        )
        .drop("_page")
    )
