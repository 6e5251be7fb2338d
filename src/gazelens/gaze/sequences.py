"""Scanpaths: the words that a reader fixated, in order."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazelens.datasets.corpus import readers_of
from gazelens.datasets.simulate import with_simulated_readers
from gazelens.errors import count, some
from gazelens.gaze.fixations import fixations_of
from gazelens.gaze.reading import on_words
from gazelens.gaze.unmeasured import without_a_box
from gazelens.study import Study
from gazelens.study.passages import Passage, trials_with_texts
from gazelens.study.schema import NORMAL_READING, conform
from gazelens.study.study import restrict


@dataclass(frozen=True)
class Scanpath:
    """For each fixation in order: the index of its word, and its duration in ms."""

    words: NDArray[np.int64]
    durations: NDArray[np.float64] | None = None

    def among(self, words: NDArray[np.int64]) -> "Scanpath":
        """On a text that has only these words. Fixations on any other are passed over."""
        is_kept = np.isin(self.words, words)
        durations = None if self.durations is None else self.durations[is_kept]
        return Scanpath(words.searchsorted(self.words[is_kept]), durations)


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


def measured_scanpaths(study: Study) -> tuple[list[RecordedScanpath], dict[str, NDArray[np.int64]]]:
    """The recorded scanpaths, in which a word that has no box does not look skipped.

    A word that no reader of an item had a box for is taken out of its text. A trial that lacks
    further boxes is left out, with a warning.

    Returns:
        The scanpaths, and for each item that loses words, the indices of those that it keeps.
    """
    unboxed = without_a_box(study)
    if unboxed.is_empty():
        return recorded_scanpaths(study), {}
    trials = trials_with_texts(study).join(study.boxes.drop_nulls("word"), on="layout", how="semi")
    trials = trials.with_columns(trials=pl.len().over("item"))
    lacking = unboxed.join(trials, on="trial").with_columns(
        by_all=pl.len().over("item", "word") == pl.col("trials")
    )
    if len(partial := lacking.filter(~pl.col("by_all"))["trial"].unique().sort()):
        warnings.warn(
            f"gazelens leaves out {count(len(partial), 'trial')} of {study.name} "
            f"({some(partial, 3)}). In such a trial, some words have no box although they have one "
            "for other readers, so those words would seem to have been skipped.",
            stacklevel=2,
        )
        is_whole = ~study.trials["trial"].is_in(partial.implode())
        study = restrict(study, trials=study.trials["trial"].filter(is_whole))
    missing = lacking.filter("by_all").group_by("item", "n_words").agg("word")
    kept = {item: np.setdiff1d(np.arange(size), words) for item, size, words in missing.rows()}
    recordings = [
        replace(r, path=r.path.among(kept[r.item])) if r.item in kept else r
        for r in recorded_scanpaths(study)
    ]
    return [r for r in recordings if len(r.path.words)], kept


def with_only_words(
    passage_of: dict[str, Passage], kept: dict[str, NDArray[np.int64]]
) -> dict[str, Passage]:
    """The passages that go with `measured_scanpaths`."""
    return passage_of | {
        item: replace(passage_of[item], words=passage_of[item].words[words])
        for item, words in kept.items()
    }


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
