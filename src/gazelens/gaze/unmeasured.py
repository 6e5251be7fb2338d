"""Words of which nothing was recorded. They were neither read nor skipped, as far as is known.

In a table they have null measures, and in word scores NaN.
"""

import numpy as np
import polars as pl

from gazelens.study import Study
from gazelens.study.passages import trials_with_texts
from gazelens.study.schema import FIRST_PASS
from gazelens.study.scores import TrialScores
from gazelens.study.trackers import pointer_trials

_IMPORTERS_COLUMNS = ("import_", "area", "stated_word")
"""How their names begin, today and in earlier releases."""


def unmeasured_words(study: Study, *, unboxed: bool = True) -> pl.DataFrame:
    """Each `trial` and `word` that its table of words leaves out, or that is `unboxed`."""
    parts = [_not_in_table(study), *([without_a_box(study)] if unboxed else [])]
    return pl.concat(parts)


def _words_of(study: Study, trials: pl.Series) -> pl.DataFrame:
    chosen = trials_with_texts(study).filter(pl.col("trial").is_in(trials.unique().implode()))
    return chosen.join(study.words["text", "word"], on="text", maintain_order="left_right")


def without_a_box(study: Study) -> pl.DataFrame:
    """Where gaze finds its words by their boxes, no gaze can fall on a word that has none."""
    boxes = study.boxes.drop_nulls("word")
    tables = [study.fixations["trial", "word"], study.measures["trial", "word"]]
    if "word" in study.samples.columns:
        is_pointer = pl.col("trial").is_in(pointer_trials(study.trials, study.readers))
        tables.append(study.samples["trial", "word"].filter(is_pointer))
    tied_to_words = pl.concat(table.drop_nulls("word")["trial"].unique() for table in tables)
    trials = study.trials.join(boxes, on="layout", how="semi")["trial"]
    words = _words_of(study, trials.filter(~trials.is_in(tied_to_words.implode())))
    return words.join(boxes, on=["layout", "word"], how="anti")["trial", "word"]


def _not_in_table(study: Study) -> pl.DataFrame:
    """The words whose row is empty or absent, unless that is how the table writes a skip.

    Everybody skips words. So if none of a reader's rows says that a word was not fixated, the
    absent rows are the skips. An imported file's empty rows are skips too, if most trials have
    empty rows between filled ones.
    """
    rows = study.measures.drop_nulls("word")
    amount = pl.max_horizontal("total_time", *FIRST_PASS, "fixations")
    known = amount.is_not_null() | pl.col("skipped").fill_null(False)
    by_word = rows.group_by("trial", "word").agg(
        known=known.any(), unfixated=(known & (amount.fill_null(0) == 0)).any()
    )
    words = _words_of(study, rows["trial"]).join(by_word, on=["trial", "word"], how="left")
    is_absent, is_empty = pl.col("known").is_null(), pl.col("known").eq_missing(False)
    last_known = pl.col("word").filter("known").max().over("trial")
    words = words.with_columns(is_gap=is_empty & (pl.col("word") < last_known))
    words = words.with_columns(has_gap=pl.col("is_gap").any().over("trial"))

    is_imported = any(column.startswith(_IMPORTERS_COLUMNS) for column in rows.columns)
    empty_is_skip = (pl.col("has_gap").mean().over("reader") > 0.5) & is_imported
    writes_skips = pl.col("unfixated").any().over("reader")
    is_unmeasured = pl.when(writes_skips).then(is_absent | is_empty)
    return words.filter(is_unmeasured.otherwise(is_empty & ~empty_is_skip))["trial", "word"]


def with_unmeasured(study: Study, scores: TrialScores, unmeasured: pl.DataFrame) -> TrialScores:
    """The scores with NaN for the `unmeasured` words.

    Scores are shares of a trial. One that lacks words which the item's other trials have is scaled
    down, or else its remaining words would seem to have drawn more gaze.
    """
    marked, share_of = dict(scores), _measured_share(study, unmeasured)
    for trial, words in unmeasured.group_by("trial").agg("word").iter_rows():
        if trial in scores:
            marked[trial] = scores[trial] * share_of.get(trial, 1.0)
            marked[trial][words] = np.nan
    return marked


def _measured_share(study: Study, unmeasured: pl.DataFrame) -> dict[str, float]:
    """For a trial that lacks words which others on its item have, the share that it has."""
    trials = trials_with_texts(study).with_columns(trials=pl.len().over("item"))
    lacking = unmeasured.join(trials, on="trial").with_columns(
        by_all=pl.len().over("item", "word") == pl.col("trials")
    )
    n_words = pl.first("n_words").cast(pl.Int64)
    shares = lacking.group_by("trial").agg(
        share=(n_words - pl.len()) / (n_words - pl.sum("by_all"))
    )
    return dict(shares.filter(pl.col("share") < 1).iter_rows())
