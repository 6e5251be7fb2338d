"""Webcam gaze in even steps of time, and what a reader's trials together say about the tracker."""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazelens.gaze.fixations import LAB_STEP_MS
from gazelens.gaze.layouts import Floats, TextLayout, pages
from gazelens.gaze.screens import while_shown
from gazelens.gaze.validation import relative_error
from gazelens.study import Study
from gazelens.study.schema import NORMAL_READING, page_of
from gazelens.study.study import rows_of_trials

STEP_MS = 200
"""Averaging over so long calms a webcam's jitter."""
_SHORTEST_STEP_MS = 20
_WORD_SIZED_ERROR = 0.25
"""Of a usual webcam's: about the width of a word."""


@dataclass(frozen=True)
class GazeTrack:
    """One trial. Positions are relative to the middle of its text, so they fit another page too."""

    page: TextLayout
    seeking: bool
    """Whether the reader was looking for something, and so stopped on finding it."""
    accuracy: float | None
    text_width: float
    """Of the widest text that this reader saw. It is the unit of every length in the recipe."""
    error: float | None
    """The tracker's, as a multiple of a usual webcam's. None without a validation."""
    step_ms: float
    since: Floats
    """Milliseconds from the trial's first step."""
    points: Floats
    screens: NDArray[np.int64]
    correction: Floats
    """What recalibration adds to each point."""
    descent: float = 0.0
    """How this reader's gaze correlates with time, down the page: near 0 if lines are not told
    apart."""

    @property
    def duration_ms(self) -> float:
        """The time in steps that have gaze."""
        return self.step_ms * len(self.points)


def tracks(study: Study) -> dict[str, GazeTrack]:
    """The track of each trial that has samples and word boxes."""
    study = while_shown(study)
    shown, usual_steps = pages(study), _steps(study.samples, STEP_MS)
    search = (pl.col("task") != NORMAL_READING).fill_null(pl.col("question").is_not_null())
    trials = (
        study.trials.select("trial", "reader", "item", "task")
        .join(study.items.select("item", "question"), on="item", maintain_order="left")
        .filter(pl.col("trial").is_in(list(shown.keys() & usual_steps.keys())))
        .group_by("reader", maintain_order=True)
        .agg("trial", seeking=search)
    )
    readers = study.readers.rows_by_key("reader", named=True, unique=True)
    rows = rows_of_trials(study.samples)
    found: dict[str, GazeTrack] = {}
    for name, names, seeking in trials.iter_rows():
        reader, text_width = readers[name], max(shown[trial].width for trial in names)
        sample_ms = STEP_MS / float(np.mean([usual_steps[trial][:, -1].mean() for trial in names]))
        error = relative_error(reader, text_width, lab_rate=sample_ms <= LAB_STEP_MS)
        steps, step_ms = usual_steps, _step_ms(error, sample_ms)
        if step_ms < STEP_MS:
            steps = _steps(pl.concat(study.samples[rows[trial]] for trial in names), step_ms)
        recorded = [
            GazeTrack(
                page=shown[trial],
                seeking=is_search,
                accuracy=reader["accuracy"],
                text_width=text_width,
                error=error,
                step_ms=step_ms,
                since=(steps[trial][:, 0] - steps[trial][0, 0]) * step_ms,
                points=steps[trial][:, 1:3] - shown[trial].middle,
                screens=steps[trial][:, 3].astype(np.int64),
                correction=np.zeros((len(steps[trial]), 2)),
            )
            for trial, is_search in zip(names, seeking, strict=True)
        ]
        found |= zip(names, _recalibrated(recorded), strict=True)
    return found


def _step_ms(error: float | None, sample_ms: float) -> float:
    """A tracker that tells words apart gets shorter steps.

    The mean of a step that spans a saccade lies on a word that nobody looked at.
    """
    if error is None or error >= _WORD_SIZED_ERROR:
        return STEP_MS
    return max(STEP_MS * error / _WORD_SIZED_ERROR, sample_ms, _SHORTEST_STEP_MS)


def _steps(samples: pl.DataFrame, step_ms: float) -> dict[str, Floats]:
    """For each trial, rows of: the step's number, its mean x and y, its screen, and its samples.

    Steps are counted back from the trial's end. A study keeps each trial's samples together and
    in order, so a step is a run of rows.
    """
    samples = samples.select("trial", "time", "x", "y", page_of(samples))
    samples = samples.drop_nulls(["x", "y"])
    if samples.is_empty():
        return {}
    sizes, names = samples["trial"].rle().struct.unnest()
    ends = sizes.cast(pl.Int64).cum_sum().to_numpy()
    starts = ends - sizes.to_numpy()
    time, x, y, screen = (samples[name].to_numpy() for name in ("time", "x", "y", "page"))
    step = -np.floor((np.repeat(time[ends - 1], sizes.to_numpy()) - time) / step_ms)
    opens_step = np.diff(step, prepend=np.nan) != 0
    opens_step[starts] = True
    first = np.flatnonzero(opens_step)
    counts = np.diff(first, append=len(step))
    means = [np.add.reduceat(axis, first) / counts for axis in (x, y)]
    rows = np.column_stack([step[first], *means, screen[first], counts])
    return dict(zip(names, np.split(rows, first.searchsorted(starts[1:])), strict=True))


def _recalibrated(own: list[GazeTrack]) -> list[GazeTrack]:
    """Over many texts, a reader looks at all parts of a page about equally.

    So on each axis their points are moved, in order, to where evenly spread ones would lie. That
    removes an offset, a wrong scale, and the pull towards the middle of the screen. The fewer the
    trials, the less of this is done; in a single one, uneven gaze is the signal.
    """
    points = np.concatenate([track.points for track in own])
    even = np.concatenate([t.page.evenly_read(len(t.points)) - t.page.middle for t in own])
    even.sort(axis=0)
    moved = np.empty_like(points)
    for axis, values in enumerate(points.T):
        rising = np.sort(values)
        middle = (rising.searchsorted(values) + rising.searchsorted(values, "right") - 1) // 2
        moved[:, axis] = even[middle, axis]
    lengths = np.array([len(track.points) for track in own])
    corrections = np.split((moved - points) * (1 - 1 / len(own)), lengths.cumsum()[:-1])
    descent = float(np.average([_descent(track) for track in own], weights=lengths**0.5))
    return [
        replace(track, correction=correction, descent=descent)
        for track, correction in zip(own, corrections, strict=True)
    ]


def _descent(track: GazeTrack) -> float:
    first = track.screens == track.screens[0]
    y = track.points[first, 1]
    if len(track.page.lines) < 2 or len(y) < 4 or np.ptp(y) == 0:
        return 0.0
    return float(np.corrcoef(track.since[first], y)[0, 1])
