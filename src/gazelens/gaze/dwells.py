"""Turn a pointer's samples into dwells, which replace fixations (Wilcox et al. 2024).

A run of samples on one word lasts until the next run begins, and a page's last run until its last
sample. A run is a dwell if it is on a word and neither too short nor too long. The lower limit
removes the words that the pointer only crossed, as on its way back to the start of a line.
"""

import polars as pl

from gazelens.gaze.reading import on_words
from gazelens.gaze.screens import fixations_shown, samples_shown
from gazelens.study import Study
from gazelens.study.schema import conform, page_of
from gazelens.study.trackers import pointer_trials

SHORTEST_MS, LONGEST_MS = 160, 4000


def dwells_of(study: Study) -> pl.DataFrame:
    """The dwells of each pointer trial that has no stored fixations, as rows of `fixations`."""
    trials = set(pointer_trials(study.trials, study.readers))
    if trials:
        trials -= set(study.fixations["trial"].unique())
    if not trials:
        return conform("fixations", None)
    samples = study.samples.filter(pl.col("trial").is_in(trials))
    samples = _with_words(study, samples_shown(samples, study.screens))
    runs = (
        samples.with_columns(
            showing=pl.struct("trial", "page").rle_id(),
            run=pl.struct("trial", "page", "word").rle_id(),
        )
        .group_by("run", maintain_order=True)
        .agg(
            pl.first("trial", "showing", "page", "word", "time"),
            pl.mean("x", "y"),
            last=pl.last("time"),
        )
    )
    end = pl.coalesce(pl.col("time").shift(-1).over("showing"), "last")
    runs = runs.with_columns(duration=end - pl.col("time")).drop("run", "showing", "last")
    # Rounding keeps a run of exactly the limit, if its times have fractions.
    is_dwell = pl.col("duration").round(6).is_between(SHORTEST_MS, LONGEST_MS)
    dwells = fixations_shown(runs.drop_nulls("word"), study.screens).filter(is_dwell)
    has_pages = "page" in study.samples.columns or study.screens.height
    return conform("fixations", dwells if has_pages else dwells.drop("page"))


def _with_words(study: Study, samples: pl.DataFrame) -> pl.DataFrame:
    """In a trial whose samples name no word at all, each is on the box that it is inside."""
    word = pl.col("word") if "word" in samples.columns else pl.lit(None)
    samples = samples.select(
        "trial", "time", "x", "y", page_of(samples), word=word.cast(pl.Int64, strict=False)
    )
    names_words = pl.col("word").is_not_null().any().over("trial")
    unplaced = samples.with_columns(pl.when(~names_words).then(pl.col("x", "y")))
    return samples.with_columns(on_words(study, unplaced)["word"])
