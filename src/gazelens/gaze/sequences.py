"""Scanpaths: the words that a reader fixated, in order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazelens.datasets.corpus import readers_of
from gazelens.datasets.simulate import with_simulated_readers
from gazelens.gaze.fixations import fixations_of
from gazelens.gaze.reading import on_words
from gazelens.study import Study
from gazelens.study.schema import NORMAL_READING, conform


@dataclass(frozen=True)
class Scanpath:
    """For each fixation in order: the index of its word, and its duration in ms."""

    words: NDArray[np.int64]
    durations: NDArray[np.float64] | None = None


@dataclass(frozen=True)
class RecordedScanpath:
    person: str
    item: str
    path: Scanpath


def max_fixations(words: Any) -> Any:
    """The length at which a generated scanpath is cut off, for a number or an array of words."""
    return 5 * words + 30


def fixations_on_words(study: Study) -> pl.DataFrame:
    return on_words(study, fixations_of(study))


def recorded_scanpaths(study: Study) -> list[RecordedScanpath]:
    """The scanpath of each trial that fixates a word, without readers who have an `exclusion`."""
    paths = fixations_on_words(study).drop_nulls("word").group_by("trial").agg("word", "duration")
    included = study.readers.filter(pl.col("exclusion").is_null()).select("reader", "person")
    trials = (
        study.trials.select("trial", "reader", "item")
        .drop_nulls("item")
        .join(included, on="reader", maintain_order="left")
        .join(paths, on="trial", maintain_order="left")
    )
    return [
        RecordedScanpath(person, item, Scanpath(np.array(words), np.array(durations)))
        for person, item, words, durations in trials["person", "item", "word", "duration"].rows()
    ]


def synthetic_gaze(
    items: Sequence[str], paths: Sequence[Sequence[Scanpath]]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Trials and fixations, with a synthetic reader for each scanpath of an item."""
    rows = [
        (f"synthetic{number}", item, path.words, path.durations)
        for item, item_paths in zip(items, paths, strict=True)
        for number, path in enumerate(item_paths, start=1)
    ]
    readers, trial_items, path_words, path_durations = zip(*rows, strict=True)
    sizes = np.array([len(words) for words in path_words])
    firsts = sizes.cumsum() - sizes
    durations = np.concatenate(path_durations)
    onsets = durations.cumsum() - durations
    trials = pl.DataFrame({"reader": readers, "item": trial_items}).with_columns(
        trial=pl.concat_str("reader", "item", separator="/"),
        task=pl.lit(NORMAL_READING),
        duration=np.add.reduceat(durations, firsts),
    )
    fixations = {
        "trial": trials["trial"].gather(np.arange(len(rows)).repeat(sizes)),
        "time": onsets - onsets[firsts].repeat(sizes),
        "duration": durations,
        "word": np.concatenate(path_words),
    }
    return trials, conform("fixations", fixations)


def with_synthetic_gaze(
    study: Study, trials: pl.DataFrame, fixations: pl.DataFrame | None, note: str
) -> Study:
    """The study's texts and items, read by those readers alone."""
    readers = readers_of(trials, "synthetic")
    synthetic = with_simulated_readers(study, readers=readers, trials=trials, notes=[note])
    # The fixations are valid by construction, and checking millions would double the memory.
    if fixations is not None:
        synthetic.fixations = fixations
    return synthetic
