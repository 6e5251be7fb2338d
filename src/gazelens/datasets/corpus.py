"""What the loaders of laboratory corpora share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.errors import GazelensError, first_line
from gazelens.study import Study
from gazelens.study.schema import NORMAL_READING


def read_columns(path: Path, columns: Sequence[str] | None, **options: Any) -> pl.DataFrame:
    """A publisher's table, gzipped or not, with every cell as text."""
    try:
        frame = pl.read_csv(path, infer_schema=False, encoding="utf8-lossy", glob=False, **options)
        return frame.select(columns or frame.columns)
    except (OSError, pl.exceptions.PolarsError) as error:
        raise GazelensError(
            f"{path} is not as its publisher made it: {first_line(error)}"
        ) from error


def study_of_fixations(
    name: str,
    texts: pl.DataFrame,
    fixations: pl.DataFrame,
    about_trials: pl.DataFrame | None = None,
    **rest: Any,
) -> Study:
    """A study with one item for each text that was read.

    `texts` may have a `label`. `fixations` has `reader`, `item`, `duration` and `word`, in time
    order; as these corpora give no onsets, each fixation starts when the one before ends.
    """
    fixations = fixations.with_columns(
        pl.col("duration").cast(pl.Float64), trial=pl.concat_str("reader", "item", separator="/")
    )
    trials = fixations.group_by("trial", "reader", "item", maintain_order=True).agg(
        pl.sum("duration")
    )
    if about_trials is not None:
        trials = trials.join(about_trials, on=["reader", "item"], how="left", maintain_order="left")
    texts = texts.join(trials, left_on="text", right_on="item", how="semi", maintain_order="left")
    onset = (pl.col("duration").cum_sum() - pl.col("duration")).over("trial")
    return Study(
        name,
        texts=texts.select("text", "string", "language"),
        items=texts.drop("string", "language").with_columns(item="text"),
        readers=trials.select(pl.col("reader").unique(maintain_order=True), cohort=pl.lit("lab")),
        trials=trials,
        fixations=fixations.select("trial", "duration", "word", time=onset),
        **rest,
    )


def study_of_words(name: str, rows: pl.DataFrame, **rest: Any) -> Study:
    """A study from rows of `reader`, `item`, `language`, `word`, `label` and some measures.

    All readers of an item have the same words. Without a `paragraph`, equal texts share one.
    """
    labels = rows.unique(["item", "word"], keep="first", maintain_order=True).rename(
        {"item": "text"}
    )
    about = [column for column in ("language", "paragraph") if column in rows.columns]
    texts, words = texts_of_labels(labels, about)
    if "paragraph" not in about:
        texts = texts.with_columns(paragraph=pl.first("text").over("string"))
    rows = rows.with_columns(trial=pl.concat_str("reader", "item", separator="/"))
    trials = rows.select("trial", "reader", "item").unique(maintain_order=True)
    return Study(
        name,
        texts=texts,
        words=words,
        items=texts.select("text", item="text"),
        readers=trials.select(pl.col("reader").unique(maintain_order=True), cohort=pl.lit("lab")),
        trials=trials.with_columns(task=pl.lit(NORMAL_READING)),
        measures=rows.drop("reader", "item", *about),
        **rest,
    )


def texts_of_labels(
    labels: pl.DataFrame, about: Sequence[str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The tables `texts` and `words`, from each `text`'s `word` and `label` in order."""
    size = pl.col("label").str.len_chars().cast(pl.Int64)
    end = ((size + 1).cum_sum() - 1).over("text")
    texts = labels.group_by("text", maintain_order=True).agg(
        pl.col(about).first(), string=pl.col("label").str.join(" ")
    )
    return texts, labels.select("text", "word", start=end - size, end=end)
