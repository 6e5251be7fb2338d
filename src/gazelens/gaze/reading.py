"""Fixations to reading time per word, and to relative fixation duration."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from gazelens.study import Study
from gazelens.study.passages import trials_with_texts
from gazelens.study.schema import page_of
from gazelens.study.scores import ScoreKey, TrialScores, WordScores

# Fixations are tested against all boxes of a page at once, few enough pairs to stay in cache.
_PAIRS_PER_CHUNK = 250_000


def reading_times(study: Study, fixations: pl.DataFrame) -> pl.DataFrame:
    """Total reading time in ms (`trial`, `word`, `time`) of each word that was fixated.

    A fixation counts for one word at most. Only those `merged` from a webcam's samples count for
    each box that they are strictly inside, as in WebQAmGaze's own tables.
    """
    merged = fixations.get_column("merged", default=pl.repeat(False, len(fixations), eager=True))
    hits = [on_words(study, fixations.filter(~merged)).select("trial", "word", time="duration")]
    for points, boxes in _points_and_boxes(study, fixations.filter(merged)):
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
    for points, boxes in _points_and_boxes(study, fixations.with_row_index("row")):
        point, box = _inside(points, boxes, np.greater_equal)
        centres = boxes["x", "y"].to_numpy() + boxes["width", "height"].to_numpy() / 2
        distance = np.hypot(*(points["x", "y"].to_numpy()[point] - centres[box]).T)
        order = np.lexsort((distance, point))
        _, first_of_each_point = np.unique(point[order], return_index=True)
        nearest = order[first_of_each_point]
        words[points["row"].to_numpy()[point[nearest]]] = boxes["word"].to_numpy()[box[nearest]]
    return fixations.with_columns(word=pl.Series(words).replace(-1, None))


def _points_and_boxes(
    study: Study, fixations: pl.DataFrame
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """For each page, the fixations that have a position and no word, and its words' boxes."""
    unassigned = fixations.filter(pl.col("word").is_null()).drop_nulls(["x", "y"])
    unassigned = unassigned.join(
        study.trials.select("trial", "layout"), on="trial", maintain_order="left"
    )
    if unassigned.is_empty():
        return
    boxes_by_page = _by_page(study.boxes.drop_nulls("word"))
    for page, points in _by_page(unassigned).items():
        if page in boxes_by_page:
            yield points, boxes_by_page[page]


def _by_page(table: pl.DataFrame) -> dict[tuple[object, ...], pl.DataFrame]:
    return table.with_columns(page_of(table)).partition_by("layout", "page", as_dict=True)


def _inside(
    points: pl.DataFrame, boxes: pl.DataFrame, is_past_edge: np.ufunc
) -> tuple[np.ndarray, np.ndarray]:
    """The row numbers of every point and box such that the point is inside the box.

    `is_past_edge` is `>` or `>=`, and so decides whether the left and top edges are inside.
    """
    left, top, width, height = (boxes[side].to_numpy() for side in ("x", "y", "width", "height"))
    xs, ys = points["x"].to_numpy()[:, None], points["y"].to_numpy()[:, None]
    step = max(1, _PAIRS_PER_CHUNK // boxes.height)
    pairs = []
    for first in range(0, points.height, step):
        x, y = xs[first : first + step], ys[first : first + step]
        inside = (
            is_past_edge(x, left) & (x < left + width) & is_past_edge(y, top) & (y < top + height)
        )
        pairs.append(np.flatnonzero(inside) + first * boxes.height)
    return np.divmod(np.concatenate(pairs), boxes.height)


def trial_scores(study: Study, times: pl.DataFrame) -> TrialScores:
    """Each word's share of its trial's reading time. A trial that fixated no word is absent."""
    n_words = pl.col("n_words").cast(pl.Int64)
    trials = trials_with_texts(study).join(times, on="trial", how="semi", maintain_order="left")
    trials = trials.select("trial", n_words, first=n_words.cum_sum() - n_words)
    # All trials' words lie in one array, in which `first` is where a trial starts.
    fixated = times.join(trials, on="trial").select(
        place=pl.col("first") + pl.col("word"), share=pl.col("time") / pl.sum("time").over("trial")
    )
    shares = np.zeros(int(trials["n_words"].sum()))
    shares[fixated["place"].to_numpy()] = fixated["share"].to_numpy()
    return {trial: shares[first : first + words] for trial, words, first in trials.iter_rows()}


def average_readers(
    study: Study, scores: TrialScores, source: str, *, count_skips: bool = False
) -> WordScores:
    """Per-trial word scores to one score for each word of an item.

    As in Brandl et al. (2024), the mean is over the readers who fixated the word. With
    `count_skips`, those who skipped it count as zeros. A word that was measured for nobody is NaN.
    """
    averaged: WordScores = {}
    for item, trials in study.trials.group_by("item").agg("trial").sort("item").iter_rows():
        if rows := [scores[trial] for trial in trials if trial in scores]:
            is_measured = ~np.isnan(rows)
            readers = (is_measured if count_skips else np.greater(rows, 0)).sum(axis=0)
            mean = np.nansum(rows, axis=0) / readers.clip(min=1)
            averaged[ScoreKey(item, source)] = np.where(is_measured.any(axis=0), mean, np.nan)
    return averaged
