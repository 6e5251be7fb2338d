"""Another text's gaze: a control with everything that gaze has, except the reading of this text.

Gaze from another text, laid over this text's boxes, keeps the tracker's noise, the reader's offset,
the places where people look on any page, and the greater chance of hitting a wide box.
`other_trials` maps each trial to the trial whose gaze is laid over its text.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from gazelens.gaze.tracks import GazeTrack
from gazelens.gaze.unmeasured import unmeasured_words
from gazelens.study import Study
from gazelens.study.passages import trials_with_texts
from gazelens.study.schema import page_of


def other_text_fixations(
    study: Study, fixations: pl.DataFrame, other_trials: dict[str, str]
) -> pl.DataFrame:
    """For each trial, the fixations of its other trial.

    A fixation that names a word keeps its relative position among the measured words. If the text
    took several pages, the fixations are divided evenly among them, in order.
    """
    if fixations.is_empty():
        return fixations
    unmeasured = unmeasured_words(study, unboxed=False)
    places = _places_among_measured(study, unmeasured)
    words = trials_with_texts(study).select("trial", words="n_words")
    words = words.update(places.group_by("trial").len("words"), on="trial")
    pairs = (
        pl.DataFrame(
            list(other_trials.items()), {"trial": pl.String, "other": pl.String}, orient="row"
        )
        .join(words, on="trial", maintain_order="left")
        .join(words, left_on="other", right_on="trial", suffix="_other", maintain_order="left")
    )
    scaled_word = (pl.col("word") + 0.5) * pl.col("words") / pl.col("words_other")
    borrowed = pairs.join(
        _renumbered(fixations, places, "word", "place"),
        left_on="other",
        right_on="trial",
        maintain_order="left_right",
    ).with_columns(word=scaled_word.floor().cast(pl.Int64).clip(upper_bound=pl.col("words") - 1))
    borrowed = _renumbered(borrowed, places, "place", "word")
    if "page" in fixations.columns:
        page_counts = (
            study.boxes.with_columns(page_of(study.boxes))
            .group_by("layout")
            .agg(pages=pl.max("page") + 1)
        )
        page_counts = study.trials.select("trial", "layout").join(page_counts, on="layout")
        borrowed = borrowed.join(
            page_counts, on="trial", how="left", maintain_order="left"
        ).with_columns(page=(pl.int_range(pl.len()) * pl.col("pages") // pl.len()).over("trial"))
    return borrowed.select(fixations.columns)


def _places_among_measured(study: Study, unmeasured: pl.DataFrame) -> pl.DataFrame:
    """For each `trial` that has unmeasured words, the `place` of each other `word` among those."""
    trials = trials_with_texts(study).join(unmeasured, on="trial", how="semi")
    words = trials.join(study.words, on="text").join(unmeasured, on=["trial", "word"], how="anti")
    return words.select("trial", "word", place=pl.col("word").rank().over("trial").cast(int) - 1)


def _renumbered(fixations: pl.DataFrame, places: pl.DataFrame, old: str, new: str) -> pl.DataFrame:
    if places.is_empty():
        return fixations
    numbers = places.select("trial", word=old, new=new)
    joined = fixations.join(numbers, on=["trial", "word"], how="left", maintain_order="left")
    return joined.with_columns(word=pl.coalesce("new", "word")).drop("new")


def other_text_tracks(
    tracks: dict[str, GazeTrack], other_trials: dict[str, str]
) -> dict[str, GazeTrack]:
    """The same for the `robust` recipe: the middle of one text is laid on that of the other."""
    borrowed = {}
    for trial, other_trial in other_trials.items():
        track, other = tracks[trial], tracks[other_trial]
        scale = track.text_width / other.text_width
        borrowed[trial] = replace(
            other,
            layout=track.layout,
            text_width=track.text_width,
            points=scale * other.points,
            correction=scale * other.correction,
            screens=track.layout.even_screens(len(other.points)),
        )
    return borrowed


def choose_other_trials(study: Study, *, draw: int | None = None) -> dict[str, str]:
    """For each trial, a trial on another paragraph: the same reader's next, or else another's.

    An item's readers often went on to the same text, and so agree even on borrowed gaze. With a
    `draw`, the seed of a shuffle, the trial is picked at random from all in the same language.
    """
    trials = (
        study.trials.select("trial", "reader", "item")
        .join(study.items.select("item", "text"), on="item", maintain_order="left")
        .join(study.texts.select("text", "paragraph", "language"), on="text", maintain_order="left")
    )
    other_trials: dict[str, str] = {}
    for group in trials.partition_by("language"):
        # Each language has its own shuffle, so that its result does not depend on the others.
        order = np.arange(group.height)
        if draw is not None:
            order = np.random.default_rng(draw).permutation(order)
        other_trials |= _next_on_other_paragraph(group[order])
    if draw is None:
        for group in trials.partition_by("reader"):
            other_trials |= _next_on_other_paragraph(group)
    return other_trials


def further_other_trials(
    study: Study, first: dict[str, str], rounds: int
) -> Iterator[dict[str, str]]:
    """Follow `first` one more step in each round, but never to a trial on the same paragraph."""
    trials = study.trials.join(study.items, on="item").join(study.texts, on="text")
    paragraph_of = dict(trials["trial", "paragraph"].iter_rows())
    other_trials = first
    for _ in range(rounds):
        other_trials = {
            trial: first[other] for trial, other in other_trials.items() if other in first
        }
        yield {
            trial: other
            for trial, other in other_trials.items()
            if paragraph_of[trial] != paragraph_of[other]
        }


def _next_on_other_paragraph(trials: pl.DataFrame) -> dict[str, str]:
    """Each trial's successor on another paragraph, wrapping round at the end."""
    rows = trials.select("trial", "paragraph").rows()
    other_trials: dict[str, str] = {}
    waiting: list[tuple[str, str]] = []
    for trial, paragraph in rows + rows:
        if waiting and waiting[0][1] != paragraph:
            other_trials |= {earlier: trial for earlier, _ in waiting}
            waiting = []
        waiting.append((trial, paragraph))
    return other_trials
