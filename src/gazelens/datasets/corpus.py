"""How a corpus declares itself, and helpers that turn a publisher's tables into a study."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.errors import GazelensError, first_line
from gazelens.study import Study
from gazelens.study.schema import NORMAL_READING


@dataclass(frozen=True)
class Corpus:
    """Describes a corpus, so that `gazelens.load` and every command can load it by name.

    To add your own corpus, pass one of these to `gazelens.register`.

    Attributes:
        load: A function that reads the corpus and returns a `Study`. It receives the ISO codes of
            the languages that the user asked for, or an empty list for all languages. It may use
            them to read fewer files, or ignore them, since gazelens removes other languages
            afterwards.
        summary: One line that describes the corpus in the list of datasets.
    """

    load: Callable[[Sequence[str]], Study]
    summary: str


def read_columns(path: Path, columns: Sequence[str] | None, **options: Any) -> pl.DataFrame:
    """Read a publisher's CSV file, gzipped or not, with every cell as a string.

    `columns` are those to keep, or None for all. `options` go to `polars.read_csv`.
    """
    with parsing(path):
        frame = pl.read_csv(path, infer_schema=False, encoding="utf8-lossy", glob=False, **options)
        return frame.select(columns or frame.columns)


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Turn a failure to parse a publisher's file into an error that names the file."""
    try:
        yield
    except (OSError, pl.exceptions.PolarsError) as error:
        raise GazelensError(
            f"{path} is damaged, or differs from the file that its publisher released: "
            f"{first_line(error)}"
        ) from error


def study_of_fixations(
    name: str,
    texts: pl.DataFrame,
    fixations: pl.DataFrame,
    trial_columns: pl.DataFrame | None = None,
    **metadata: Any,
) -> Study:
    """Build a study from fixations on words, with one item for each text that was read.

    Args:
        name: The study's name.
        texts: A row for each text, with `text` (its id), `string` and `language`. Further columns,
            such as `label`, go to its item.
        fixations: A row for each fixation, in time order, with `reader`, `item` (a text's id),
            `duration` in milliseconds, and `word`, which counts from 0 and is null off the text.
            Each fixation is taken to start when the one before it ends.
        trial_columns: Further columns of the trials, such as `task`, by `reader` and `item`.
            Without it, the task is normal reading.
        **metadata: For `Study`: `licence`, `citation` and `notes`.
    """
    fixations = fixations.with_columns(
        pl.col("duration").cast(pl.Float64), trial=pl.concat_str("reader", "item", separator="/")
    )
    trials = fixations.group_by("trial", "reader", "item", maintain_order=True).agg(
        pl.sum("duration")
    )
    if trial_columns is None:
        trials = trials.with_columns(task=pl.lit(NORMAL_READING))
    else:
        trials = trials.join(
            trial_columns, on=["reader", "item"], how="left", maintain_order="left"
        )
    texts = texts.join(trials, left_on="text", right_on="item", how="semi", maintain_order="left")
    onset = (pl.col("duration").cum_sum() - pl.col("duration")).over("trial")
    return Study(
        name,
        texts=texts.select("text", "string", "language"),
        items=texts.drop("string", "language").with_columns(item="text"),
        readers=readers_of(trials, "lab"),
        trials=trials,
        fixations=fixations.select("trial", "duration", "word", time=onset),
        **metadata,
    )


def study_of_words(name: str, rows: pl.DataFrame, **metadata: Any) -> Study:
    """Build a study from reading measures by word.

    Args:
        name: The study's name.
        rows: A row for each reader and word, with `reader`, `item`, `language`, `word` (counting
            from 0), `label` (the word as it is written) and measures such as `total_time`. All
            readers of an item have the same words. Without a column `paragraph`, equal texts
            share a paragraph.
        **metadata: For `Study`: `licence`, `citation` and `notes`.
    """
    labels = rows.unique(["item", "word"], keep="first", maintain_order=True).rename(
        {"item": "text"}
    )
    text_columns = [column for column in ("language", "paragraph") if column in rows.columns]
    texts, words = texts_of_labels(labels, text_columns)
    if "paragraph" not in text_columns:
        texts = texts.with_columns(paragraph=pl.first("text").over("string"))
    rows = rows.with_columns(trial=pl.concat_str("reader", "item", separator="/"))
    trials = rows.select("trial", "reader", "item").unique(maintain_order=True)
    return Study(
        name,
        texts=texts,
        words=words,
        items=texts.select("text", item="text"),
        readers=readers_of(trials, "lab"),
        trials=trials.with_columns(task=pl.lit(NORMAL_READING)),
        measures=rows.drop("reader", "item", *text_columns),
        **metadata,
    )


def readers_of(trials: pl.DataFrame, cohort: str) -> pl.DataFrame:
    return trials.select(pl.col("reader").unique(maintain_order=True), cohort=pl.lit(cohort))


def texts_of_labels(
    labels: pl.DataFrame, text_columns: Sequence[str]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The tables `texts` and `words`, from each `text`'s `word` and `label` in order."""
    length = pl.col("label").str.len_chars().cast(pl.Int64)
    end = ((length + 1).cum_sum() - 1).over("text")
    texts = labels.group_by("text", maintain_order=True).agg(
        pl.col(text_columns).first(), string=pl.col("label").str.join(" ")
    )
    return texts, labels.select("text", "word", start=end - length, end=end)
