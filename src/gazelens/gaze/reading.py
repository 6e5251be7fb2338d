"""Fixations to reading time per word, and to relative fixation duration."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from gazelens.study import Study
from gazelens.study.schema import page_of
from gazelens.study.scores import ScoreKey, TrialScores, WordScores

# Fixations are tested against all boxes of a page at once, few enough pairs to stay in cache.
_PAIRS = 250_000


def reading_times(study: Study, fixations: pl.DataFrame) -> pl.DataFrame:
    """Total reading time in ms (`trial`, `word`, `time`) of each word that was fixated.

    A fixation counts for one word at most. Only those `merged` from a webcam's samples count for
    each box that they are strictly inside, as in WebQAmGaze's own tables.
    """
    merged = fixations.get_column("merged", default=pl.repeat(False, len(fixations), eager=True))
    hits = [on_words(study, fixations.filter(~merged)).select("trial", "word", time="duration")]
    for points, boxes in _by_layout(study, fixations.filter(merged)):
        point, box = _inside(points, boxes, np.greater)
        hits.append(points[point].select("trial", word=boxes["word"].gather(box), time="duration"))
    totals = pl.concat(hits).drop_nulls().group_by("trial", "word", maintain_order=True).sum()
    return totals.filter(pl.col("time") > 0)


def on_words(study: Study, fixations: pl.DataFrame) -> pl.DataFrame:
    """The fixations, each with its one `word` or none.

    A fixation that names no word is on the box that it is inside, left and top edges included.
    Where boxes overlap, it is on the one with the nearest centre.
    """
    words = fixations["word"].fill_null(-1).to_numpy().copy()
    for points, boxes in _by_layout(study, fixations.with_row_index("row")):
        point, box = _inside(points, boxes, np.greater_equal)
        centres = boxes["x", "y"].to_numpy() + boxes["width", "height"].to_numpy() / 2
        distance = np.hypot(*(points["x", "y"].to_numpy()[point] - centres[box]).T)
        order = np.lexsort((distance, point))
        nearest = order[np.unique(point[order], return_index=True)[1]]
        words[points["row"].to_numpy()[point[nearest]]] = boxes["word"].to_numpy()[box[nearest]]
    return fixations.with_columns(word=pl.Series(words).replace(-1, None))


def _by_layout(
    study: Study, fixations: pl.DataFrame
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """For each page, the fixations that have a position and no word, and its words' boxes."""
    loose = fixations.filter(pl.col("word").is_null()).drop_nulls(["x", "y"])
    loose = loose.join(study.trials.select("trial", "layout"), on="trial", maintain_order="left")
    if loose.height:
        layouts, looked_at = (
            own.with_columns(page_of(own)).partition_by("layout", "page", as_dict=True)
            for own in (study.boxes.drop_nulls("word"), loose)
        )
        for layout, points in looked_at.items():
            if layout in layouts:
                yield points, layouts[layout]


def _inside(
    points: pl.DataFrame, boxes: pl.DataFrame, past: np.ufunc
) -> tuple[np.ndarray, np.ndarray]:
    """The row numbers of every point and box such that the point is inside the box."""
    left, top, width, height = (boxes[side].to_numpy() for side in ("x", "y", "width", "height"))
    xs, ys = points["x"].to_numpy()[:, None], points["y"].to_numpy()[:, None]
    step, pairs = max(1, _PAIRS // boxes.height), []
    for first in range(0, points.height, step):
        x, y = xs[first : first + step], ys[first : first + step]
        inside = past(x, left) & (x < left + width) & past(y, top) & (y < top + height)
        pairs.append(np.flatnonzero(inside) + first * boxes.height)
    return np.divmod(np.concatenate(pairs), boxes.height)


def trial_scores(study: Study, times: pl.DataFrame) -> TrialScores:
    """Each word's share of its trial's reading time. A trial that fixated no word is absent."""
    trials = (
        study.trials.select("trial", "item")
        .join(times, on="trial", how="semi", maintain_order="left")
        .join(study.items.select("item", "text"), on="item", maintain_order="left")
        .join(study.words.group_by("text").len("words"), on="text", maintain_order="left")
        .select("trial", "words", first=pl.col("words").cast(pl.Int64).cum_sum() - pl.col("words"))
    )
    fixated = times.join(trials, on="trial").select(
        place=pl.col("first") + pl.col("word"), share=pl.col("time") / pl.sum("time").over("trial")
    )
    shares = np.zeros(int(trials["words"].sum()))
    shares[fixated["place"].to_numpy()] = fixated["share"].to_numpy()
    return {trial: shares[first : first + words] for trial, words, first in trials.iter_rows()}


def average_readers(
    study: Study, scores: TrialScores, source: str, *, count_skips: bool = False
) -> WordScores:
    """Per-trial word scores to one score for each word of an item.

    The paper's mean is over the readers who fixated the word. With `count_skips`, those who
    skipped it count as zeros.
    """
    averaged: WordScores = {}
    for item, trials in study.trials.group_by("item").agg("trial").sort("item").iter_rows():
        if rows := [scores[trial] for trial in trials if trial in scores]:
            readers = len(rows) if count_skips else np.count_nonzero(rows, axis=0).clip(min=1)
            averaged[ScoreKey(item, source)] = np.sum(rows, axis=0) / readers
    return averaged
