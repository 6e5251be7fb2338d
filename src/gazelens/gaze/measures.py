"""The standard reading measures."""

import polars as pl

from gazelens.datasets import load
from gazelens.files import PathLike
from gazelens.gaze.sequences import fixations_on_words
from gazelens.gaze.unmeasured import without_a_box
from gazelens.study import Study
from gazelens.study.boxes import MOST_LONG_LABELS
from gazelens.study.passages import trials_with_texts, written_words
from gazelens.study.schema import MEASURES
from gazelens.study.trackers import tracker_kinds

TIMES = ("total_time", "gaze_duration", "first_fixation")
"""The measures that an audit can take as gaze."""


def reading_measures(study: Study | PathLike) -> pl.DataFrame:
    """Compute the standard reading measures for each word, with times in milliseconds.

    A word is read in the first pass if it is fixated before any later word is. Otherwise it is
    `skipped`, and its first three measures are null. Fixations that are not on a word are ignored.
    With a mouse or a keyboard, dwells (stays of the pointer on a word) take the place of fixations.

    - `first_fixation`: the duration of the first fixation in the first pass.
    - `gaze_duration`: the summed duration of the first pass, until the eyes leave the word.
    - `go_past`: the time from the start of the first pass until the eyes reach a later word.
    - `total_time`, `fixations`: the summed duration and the number of all fixations on the word.
    - `regressions_in`, `regressions_out`: the number of backward saccades that end on the word, and
      that start from it.

    Measures that you imported from a table of words are kept as they are, and are null where that
    table had no value. If the table had a word in several parts, as at a line break, each part has
    its own row. A word without a box on the screen could not be measured, so all its measures are
    null.

    Args:
        study: A `Study`, a study's folder, or the name of a dataset. It needs fixations, samples in
            which to detect them, or imported measures.

    Returns:
        A table with a row for each word of each trial. Trials in which no word was fixated are left
        out. The columns are `trial`, `reader`, `item`, `word` (the word's index in the text),
        `string` (the word itself), the measures above, and `skipped`. If the study has several
        kinds of tracker, there is also a column `tracker`.
    """
    study = load(study)
    fixations = fixations_on_words(study).join(
        study.measures, on="trial", how="anti", maintain_order="left"
    )
    with_gaze = pl.concat([fixations.drop_nulls("word")["trial"], study.measures["trial"]])
    words = (
        trials_with_texts(study)
        .filter(pl.col("trial").is_in(with_gaze.unique().implode()))
        .join(written_words(study), on="text", maintain_order="left_right")
        .select("trial", "reader", "item", "word", "string")
    )
    imported = _join_letters(study.measures.drop_nulls("word"))
    part_label = pl.when(pl.len().over("trial", "word") > 1).then("label")
    imported = imported.select("trial", "word", *MEASURES, part=part_label)
    measures = pl.concat([measures_of(fixations), imported], how="diagonal")
    is_imported = pl.col("trial").is_in(study.measures["trial"].unique().implode())
    unboxed = without_a_box(study).with_columns(unboxed=True)
    stays_null = is_imported | pl.col("unboxed").is_not_null()
    unfixated = dict.fromkeys(["total_time", "fixations", "regressions_in", "regressions_out"], 0)
    kinds = tracker_kinds(study)
    if len(set(kinds.values())) > 1:
        words = words.with_columns(tracker=pl.col("trial").replace(kinds))
    return (
        words.join(measures, on=["trial", "word"], how="left", maintain_order="left_right")
        .join(unboxed, on=["trial", "word"], how="left", maintain_order="left")
        .with_columns(
            pl.when(stays_null).then(name).otherwise(pl.col(name).fill_null(value))
            for name, value in (unfixated | {"skipped": True}).items()
        )
        .with_columns(string=pl.coalesce("part", "string"))
        .drop("part", "unboxed")
    )


def joined_parts(measures: pl.DataFrame) -> pl.DataFrame:
    """One row per word. Of a word in several parts, only `total_time` and `fixations` add up."""
    sums = ("total_time", "fixations")
    return measures.group_by("trial", "word", maintain_order=True).agg(
        pl.when(pl.count(name) > 0).then(pl.sum(name))
        if name in sums
        else pl.when(pl.len() == 1).then(pl.first(name))
        for name in MEASURES
    )


def _join_letters(measures: pl.DataFrame) -> pl.DataFrame:
    """Where a trial has an area of interest for each letter, one row per word in their place."""
    long_labels = (pl.col("label").str.len_chars() > 1).mean().over("trial")
    is_letters = measures.select((long_labels < MOST_LONG_LABELS).fill_null(False)).to_series()
    parts = [measures.filter(~is_letters), joined_parts(measures.filter(is_letters))]
    return pl.concat(parts, how="diagonal")


def measures_of(fixations: pl.DataFrame) -> pl.DataFrame:
    """The measures of each `trial` and `word` that some of these fixations are on."""
    word, duration = pl.col("word"), pl.col("duration")
    fixations = fixations.drop_nulls("word").with_columns(
        run=pl.struct("trial", "word").rle_id(),
        furthest=word.cum_max().over("trial"),
        saccade_in=word.diff().over("trial"),
        saccade_out=-word.diff(-1).over("trial"),
    )
    # Fixations that share their furthest word run from that word's first pass to a later word.
    first_pass = fixations.group_by("trial", "furthest").agg(
        first_fixation=duration.first(),
        gaze_duration=duration.filter(pl.col("run") == pl.col("run").first()).sum(),
        go_past=duration.sum(),
    )
    totals = fixations.group_by("trial", "word").agg(
        total_time=duration.sum(),
        fixations=pl.len().cast(pl.Int64),
        regressions_in=(pl.col("saccade_in") < 0).sum().cast(pl.Int64),
        regressions_out=(pl.col("saccade_out") < 0).sum().cast(pl.Int64),
    )
    return (
        totals.join(first_pass.rename({"furthest": "word"}), on=["trial", "word"], how="left")
        .with_columns(skipped=pl.col("go_past").is_null())
        .select("trial", "word", *MEASURES)
    )
