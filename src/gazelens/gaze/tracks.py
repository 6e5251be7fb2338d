"""Webcam gaze in even steps of time, and what a reader's trials together say about the tracker."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazelens.gaze.layouts import Floats, TextLayout, trial_layouts
from gazelens.gaze.screens import while_shown
from gazelens.gaze.trackers import is_webcam, without_pointers
from gazelens.gaze.validation import relative_error
from gazelens.study import Study
from gazelens.study.points import rows_of_trials
from gazelens.study.schema import IS_SEARCH, page_of
from gazelens.study.trackers import named_trackers

STEP_MS = 200
"""Averaging samples over this long smooths a webcam's jitter."""
_SHORTEST_STEP_MS = 20
_WORD_SIZED_ERROR = 0.25
"""As a share of a usual webcam's error: about the width of a word."""


@dataclass(frozen=True)
class GazeTrack:
    """One trial. Positions are relative to the middle of its text, so they fit another page too."""

    layout: TextLayout
    is_search: bool
    """Whether the reader was looking for something, and so stopped on finding it."""
    text_width: float
    """Of the widest text that this reader saw. It is the unit of every length in the recipe."""
    error: float | None
    """The tracker's error, as a multiple of a usual webcam's. None without a validation."""
    step_ms: float
    elapsed_ms: Floats
    """Milliseconds from the trial's first step."""
    points: Floats
    """The mean x and y of each step."""
    screens: NDArray[np.int64]
    """The page that showed at each step."""
    correction: Floats
    """What recalibration adds to each point."""

    @property
    def duration_ms(self) -> float:
        """The time in steps that have gaze."""
        return self.step_ms * len(self.points)


class _Steps(NamedTuple):
    """One trial's samples, averaged over steps of time. Each field has a row for each step."""

    numbers: Floats
    points: Floats
    screens: Floats
    sample_counts: Floats


def tracks(study: Study) -> dict[str, GazeTrack]:
    """The track of each trial that has samples of the eyes, and word boxes."""
    study = while_shown(without_pointers(study))
    layouts = trial_layouts(study)
    usual_steps = _average_in_steps(study.samples, STEP_MS)
    trials_by_reader = (
        study.trials.select("trial", "reader", "item", "task")
        .join(study.items.select("item", "question"), on="item", maintain_order="left")
        .filter(pl.col("trial").is_in(list(layouts.keys() & usual_steps.keys())))
        .group_by("reader", maintain_order=True)
        .agg("trial", is_search=IS_SEARCH)
    )
    readers = study.readers.rows_by_key("reader", named=True, unique=True)
    rows, tracker_of = rows_of_trials(study.samples), named_trackers(study.trials, study.readers)

    by_trial: dict[str, GazeTrack] = {}
    for name, trials, searches in trials_by_reader.iter_rows():
        reader = readers[name]
        text_width = max(layouts[trial].width for trial in trials)
        samples_per_step = np.mean([usual_steps[trial].sample_counts.mean() for trial in trials])
        sample_ms = STEP_MS / float(samples_per_step)
        in_lab = not is_webcam(tracker_of[trials[0]], sample_ms)
        error = relative_error(reader, text_width, lab_rate=in_lab)
        step_ms = _step_ms(error, sample_ms)
        steps = usual_steps
        if step_ms < STEP_MS:
            samples = pl.concat(study.samples[rows[trial]] for trial in trials)
            steps = _average_in_steps(samples, step_ms)
        recorded = [
            GazeTrack(
                layout=layouts[trial],
                is_search=is_search,
                text_width=text_width,
                error=error,
                step_ms=step_ms,
                elapsed_ms=(steps[trial].numbers - steps[trial].numbers[0]) * step_ms,
                points=steps[trial].points - layouts[trial].middle,
                screens=steps[trial].screens.astype(np.int64),
                correction=np.zeros((len(steps[trial].points), 2)),
            )
            for trial, is_search in zip(trials, searches, strict=True)
        ]
        by_trial |= zip(trials, _recalibrated(recorded), strict=True)
    return by_trial


def _step_ms(error: float | None, sample_ms: float) -> float:
    """A tracker that tells words apart gets shorter steps.

    The mean of a step that spans a saccade lies on a word that nobody looked at.
    """
    if error is None or error >= _WORD_SIZED_ERROR:
        return STEP_MS
    return max(STEP_MS * error / _WORD_SIZED_ERROR, sample_ms, _SHORTEST_STEP_MS)


def _average_in_steps(samples: pl.DataFrame, step_ms: float) -> dict[str, _Steps]:
    """The steps of each trial.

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
    by_trial = np.split(rows, first.searchsorted(starts[1:]))
    return {
        trial: _Steps(table[:, 0], table[:, 1:3], table[:, 3], table[:, 4])
        for trial, table in zip(names, by_trial, strict=True)
    }


def _recalibrated(reader_tracks: list[GazeTrack]) -> list[GazeTrack]:
    """Over many texts, a reader looks at all parts of a page about equally.

    So on each axis their points are matched, quantile by quantile, to evenly spread ones. That
    removes an offset, a wrong scale, and the pull towards the middle of the screen. The fewer the
    trials, the less of this is done; in a single one, uneven gaze is the signal.
    """
    points = np.concatenate([track.points for track in reader_tracks])
    even = np.concatenate(
        [
            track.layout.even_points(len(track.points)) - track.layout.middle
            for track in reader_tracks
        ]
    )
    even.sort(axis=0)
    moved = np.empty_like(points)
    for axis, values in enumerate(points.T):
        ordered = np.sort(values)
        mid_rank = (ordered.searchsorted(values) + ordered.searchsorted(values, "right") - 1) // 2
        moved[:, axis] = even[mid_rank, axis]
    lengths = np.array([len(track.points) for track in reader_tracks])
    strength = 1 - 1 / len(reader_tracks)
    corrections = np.split((moved - points) * strength, lengths.cumsum()[:-1])
    return [
        replace(track, correction=correction)
        for track, correction in zip(reader_tracks, corrections, strict=True)
    ]
