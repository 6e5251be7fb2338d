"""The control with everything that gaze has, except the text.

Gaze from another text, laid over this text's boxes, keeps the tracker's noise, the reader's
offset, the places where people look on any page, and the greater catch of a wide box.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from gazelens.gaze.tracks import GazeTrack
from gazelens.study import Study
from gazelens.study.schema import page_of


def other_text_fixations(
    study: Study, fixations: pl.DataFrame, donors: dict[str, str]
) -> pl.DataFrame:
    """For each trial, its donor's fixations. One that names a word keeps its relative position.

    Where the text took several pages, the fixations are dealt out to them in order.
    """
    words = (
        study.trials.join(study.items.select("item", "text"), on="item")
        .join(study.words.group_by("text").agg(words=pl.len()), on="text")
        .select("trial", "words")
    )
    pairs = (
        pl.DataFrame(list(donors.items()), {"trial": pl.String, "donor": pl.String}, orient="row")
        .join(words, on="trial", maintain_order="left")
        .join(words, left_on="donor", right_on="trial", suffix="_donor", maintain_order="left")
    )
    moved = (pl.col("word") + 0.5) * pl.col("words") / pl.col("words_donor")
    borrowed = pairs.join(
        fixations, left_on="donor", right_on="trial", maintain_order="left_right"
    ).with_columns(word=moved.floor().cast(pl.Int64))
    if "page" in fixations.columns:
        sizes = (
            study.boxes.with_columns(page_of(study.boxes))
            .group_by("layout")
            .agg(pages=pl.max("page") + 1)
        )
        sizes = study.trials.select("trial", "layout").join(sizes, on="layout")
        borrowed = borrowed.join(sizes, on="trial", how="left", maintain_order="left").with_columns(
            page=(pl.int_range(pl.len()) * pl.col("pages") // pl.len()).over("trial")
        )
    return borrowed.select(fixations.columns)


def other_text_tracks(tracks: dict[str, GazeTrack], donors: dict[str, str]) -> dict[str, GazeTrack]:
    """The same for the `robust` recipe: the middle of one text is laid on that of the other."""
    borrowed = {}
    for trial, name in donors.items():
        track, donor = tracks[trial], tracks[name]
        zoom = track.text_width / donor.text_width
        borrowed[trial] = replace(
            donor,
            page=track.page,
            text_width=track.text_width,
            points=zoom * donor.points,
            correction=zoom * donor.correction,
            screens=track.page.evenly_turned(len(donor.points)),
        )
    return borrowed


def choose_donors(study: Study, *, draw: int | None = None) -> dict[str, str]:
    """For each trial, a trial on another paragraph: the same reader's next, or else another's.

    An item's readers often went on to the same text, and so agree even on borrowed gaze. With a
    `draw`, the seed of a shuffle, donors come at random from all trials in the same language.
    """
    trials = (
        study.trials.select("trial", "reader", "item")
        .join(study.items.select("item", "text"), on="item", maintain_order="left")
        .join(study.texts.select("text", "paragraph", "language"), on="text", maintain_order="left")
    )
    if draw is not None:
        trials = trials[np.random.default_rng(draw).permutation(trials.height)]
    donors: dict[str, str] = {}
    for group in trials.partition_by("language"):
        donors |= _donors(group)
    for group in trials.partition_by("reader") if draw is None else []:
        donors |= _donors(group)
    return donors


def further_donors(study: Study, first: dict[str, str], rounds: int) -> Iterator[dict[str, str]]:
    """The donors of the `first` donors, and so on; but none who read the trial's own paragraph."""
    read = study.trials.join(study.items, on="item").join(study.texts, on="text")
    paragraph_of = dict(read["trial", "paragraph"].iter_rows())
    donors = first
    for _ in range(rounds):
        donors = {trial: first[donor] for trial, donor in donors.items() if donor in first}
        yield {t: donor for t, donor in donors.items() if paragraph_of[t] != paragraph_of[donor]}


def _donors(trials: pl.DataFrame) -> dict[str, str]:
    """Each trial's successor on another paragraph, wrapping round at the end."""
    rows = trials.select("trial", "paragraph").rows()
    donors: dict[str, str] = {}
    waiting: list[tuple[str, str]] = []
    for trial, paragraph in rows + rows:
        if waiting and waiting[0][1] != paragraph:
            donors |= {earlier: trial for earlier, _ in waiting}
            waiting = []
        waiting.append((trial, paragraph))
    return donors
