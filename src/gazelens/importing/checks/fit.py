"""How well a trial's gaze fits the boxes of a text. Several checks compare such fits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazelens.formats.recordings.frames import Frame
from gazelens.gaze.screens import fixations_shown, samples_shown
from gazelens.gaze.trackers import is_webcam
from gazelens.study.checks import Tables
from gazelens.study.points import rows_of_trials
from gazelens.study.schema import page_of
from gazelens.study.trackers import usual_step

Floats = NDArray[np.float64]

_MOST_POINTS = 200


class Boxes(NamedTuple):
    """The boxes of one layout that contain words."""

    sides: Floats
    """Rows of left, top, right and bottom."""
    words: NDArray[np.int64]
    pages: NDArray[np.int64]

    @property
    def height(self) -> float:
        return float(np.median(self.sides[:, 3] - self.sides[:, 1]))


@dataclass
class Gaze:
    """At most 200 of a trial's fixations or samples, in the order of time."""

    points: Floats
    weights: Floats
    pages: NDArray[np.int64]
    time_ms: float
    """The total time of the gaze from which the points were taken."""
    is_webcam: bool = False


class Fit(NamedTuple):
    in_boxes: float
    """The share of the time that falls on a word."""
    near: float
    """The share within a box's height of the text as a whole."""
    order: float
    """From -1 to 1, how the words' places rise with time."""
    coverage: float
    """The share of the words that get any gaze."""
    words: NDArray[np.int64]
    """The word under each point, or -1."""

    @property
    def score(self) -> float:
        """1 for gaze that goes through all words in order, and 0 for gaze that is off the text."""
        return self.in_boxes * self.coverage * (1 + self.order) / 2


def fit_of(gaze: Gaze, boxes: Boxes, frame: Frame | None = None) -> Fit:
    """The fit after moving the gaze by a frame."""
    frame = frame or Frame()
    points = gaze.points * frame[2:] + frame[:2]
    x, y = points[:, :1], points[:, 1:]
    left, top, right, bottom = boxes.sides.T
    inside = (left <= x) & (x < right) & (top <= y) & (y < bottom)
    inside &= gaze.pages[:, None] == boxes.pages
    is_hit = inside.any(axis=1)
    words = np.where(is_hit, boxes.words[inside.argmax(axis=1)], -1)
    margin = boxes.height
    low, high = boxes.sides[:, :2].min(axis=0) - margin, boxes.sides[:, 2:].max(axis=0) + margin
    is_near = ((low <= points) & (points <= high)).all(axis=1)
    hits = words[is_hit]
    distinct = len(set(hits.tolist()))
    order = np.corrcoef(np.arange(len(hits)), hits)[0, 1] if distinct > 2 else 0.0
    return Fit(
        in_boxes=float(gaze.weights @ is_hit),
        near=float(gaze.weights @ is_near),
        order=float(order),
        coverage=distinct / min(len(set(boxes.words.tolist())), _MOST_POINTS),
        words=words,
    )


class LinkedGaze:
    """The gaze and the boxes of trials that have their texts."""

    def __init__(self, tables: Tables, trials: pl.DataFrame) -> None:
        self._tables = tables
        self._rows = {name: rows_of_trials(tables[name]) for name in ("samples", "fixations")}
        self._screens = tables["screens"].partition_by("trial", as_dict=True)
        self._tracker = dict(tables["readers"]["reader", "tracker"].rows())
        self._reader = dict(trials["trial", "reader"].rows())
        boxes = tables["boxes"].drop_nulls("word").join(trials, on="layout", how="semi")
        right, bottom = pl.col("x") + pl.col("width"), pl.col("y") + pl.col("height")
        boxes = boxes.with_columns(page_of(boxes), right=right, bottom=bottom)
        layouts = {
            name: Boxes(
                part["x", "y", "right", "bottom"].to_numpy(),
                part["word"].to_numpy(),
                part["page"].to_numpy(),
            )
            for (name,), part in boxes.partition_by("layout", as_dict=True).items()
        }
        self.boxes = {
            trial: layouts[name]
            for trial, name in trials["trial", "layout"].rows()
            if name in layouts
        }
        """The boxes of each trial that has any."""

    def pairs(self, trials: Iterable[str]) -> Iterator[tuple[str, Gaze, Boxes]]:
        """Those of the trials that have gaze and boxes, each with both."""
        for trial in trials:
            if trial in self.boxes and (gaze := self.gaze(trial)):
                yield trial, gaze, self.boxes[trial]

    def gaze(self, trial: str, screens: pl.DataFrame | None = None) -> Gaze | None:
        """A trial's gaze while its text showed, or during other `screens`. None if it has none."""
        if screens is None:
            screens = self._screens.get((trial,), self._tables["screens"].clear())
        fixations, samples = (
            self._tables[name][self._rows[name].get(trial, slice(0))]
            for name in ("fixations", "samples")
        )
        if fixations["x"].count():
            rows = fixations_shown(fixations, screens).drop_nulls(["x", "y"])
            rows = rows.filter(pl.col("duration") > 0)
            time, webcam = float(rows["duration"].sum()), False
        else:
            step = usual_step(samples["time"].to_numpy())
            stride = max(1, samples.height // (2 * _MOST_POINTS))
            rows = samples_shown(samples[::stride], screens).drop_nulls(["x", "y"])
            rows = rows.with_columns(duration=1.0)
            time = rows.height * stride * min(step, 1000)
            webcam = is_webcam(self._tracker[self._reader[trial]], step)
        if rows.is_empty():
            return None
        rows = rows[:: -(-rows.height // _MOST_POINTS)]
        weights = rows["duration"].to_numpy()
        pages = rows.select(page_of(rows)).to_series().to_numpy()
        return Gaze(rows["x", "y"].to_numpy(), weights / weights.sum(), pages, time, webcam)
