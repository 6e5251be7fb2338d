"""How well each trial was recorded, and what could not be tied to words."""

import numpy as np
import polars as pl

from gazelens.gaze.dwells import dwells_of
from gazelens.gaze.reading import on_words
from gazelens.gaze.screens import while_shown
from gazelens.gaze.steps import median_point
from gazelens.gaze.trackers import noise_of, webcam_trials
from gazelens.gaze.unmeasured import unmeasured_words
from gazelens.study import Study
from gazelens.study.passages import trials_with_texts, written_words
from gazelens.study.points import tracked_points
from gazelens.study.schema import FIRST_PASS, IS_SEARCH, PAUSE
from gazelens.study.trackers import POINTERS, pointer_trials, tracker_kinds, usual_step

# A step of more than this many usual ones is a gap: WebGazer leaves no row for a lost frame.
_GAP_STEPS = 2.5
_STOPPED_MS = 1000
"""A tracker has stopped if its samples cover less of the trial by this much."""
_MIN_SAMPLES_FOR_FROZEN = 10
# A stuck webcam tracker still jitters: by this share of the text's width, or so many pixels.
_FROZEN_SHARE, _FROZEN_PIXELS = 0.02, 15
_OF_CAMERAS = ("sample_rate", "data_loss", "frozen", "on_text", "offset_x", "offset_y")
_DWELLS = pl.Schema({"trial": pl.String, "dwells": pl.Int64, "words_read": pl.Float64})
_ON_TEXT = pl.Schema(
    {"trial": pl.String} | dict.fromkeys(["on_text", "offset_x", "offset_y"], pl.Float64)
)


def trial_quality(study: Study) -> pl.DataFrame:
    """One row for each trial, other than pauses. A measure is null where it cannot be known.

    A pointer may rest, leave the text or leave the window without anything being wrong. So the
    measures for cameras are null for it, and it is judged by its dwells.
    """
    trials = _camera_quality(study)
    kinds = tracker_kinds(study)
    tracker = pl.Series("tracker", [kinds[trial] for trial in trials["trial"]], pl.String)
    trials = trials.with_columns(tracker).join(
        _dwell_statistics(study), on="trial", how="left", maintain_order="left"
    )
    is_pointer = pl.col("tracker").is_in(POINTERS)
    return trials.with_columns(
        pl.when(~is_pointer).then(pl.col(_OF_CAMERAS)),
        has_gaze=pl.when(is_pointer).then(pl.col("dwells") > 0).otherwise("has_gaze"),
    )


def _dwell_statistics(study: Study) -> pl.DataFrame:
    """For each pointer `trial`, its `dwells`, and outside a search the share of `words_read`."""
    if not (names := pointer_trials(study.trials, study.readers)):
        return _DWELLS.to_frame()
    trials = study.trials.filter(pl.col("trial").is_in(names))
    stored = study.fixations.join(trials, on="trial", how="semi")
    tabulated = study.measures.join(trials, on="trial", how="semi").filter(
        pl.max_horizontal("total_time", *FIRST_PASS) > 0
    )
    dwells = pl.concat([on_words(study, stored), dwells_of(study)], how="diagonal")
    dwells = dwells.drop_nulls("word").join(tabulated, on="trial", how="anti")
    counts = (
        pl.concat(
            [dwells["trial", "word"], tabulated["trial", "word", "fixations"]], how="diagonal"
        )
        .group_by("trial")
        .agg(dwells=pl.col("fixations").fill_null(1).sum(), words=pl.col("word").n_unique())
    )
    return (
        trials.select("trial", "item", "task")
        .join(study.items["item", "question"], on="item", how="left")
        .join(_measured_words(study).rename({"words": "of"}), on="trial", how="left")
        .join(counts, on="trial", how="left")
        .select(
            "trial",
            pl.col("dwells").fill_null(0),
            words_read=pl.when(~IS_SEARCH).then(pl.col("words").fill_null(0) / pl.col("of")),
        )
    )


def _measured_words(study: Study) -> pl.DataFrame:
    """For each `trial` of a text, how many of its `words` were measured."""
    unmeasured = unmeasured_words(study, unboxed=False).group_by("trial").len()
    return (
        trials_with_texts(study)
        .join(unmeasured, on="trial", how="left")
        .select("trial", words=pl.col("n_words") - pl.col("len").fill_null(0))
    )


def _camera_quality(study: Study) -> pl.DataFrame:
    has_screens = pl.col("trial").is_in(study.screens["trial"].implode())
    trials = _trial_statistics(while_shown(study))

    has_gaze = (
        (pl.col("tracked_samples") > 0).fill_null(False)
        | pl.col("fixations").is_not_null()
        | pl.col("has_measures").fill_null(False)
    )
    duration = pl.coalesce("duration", "sample_span", "fixation_span", "measured_time")
    # A webcam that stops leaves no rows, so loss is measured over the whole trial.
    span = pl.col("sample_span").fill_null(0)
    has_stopped = (pl.col("samples") > 0) & (pl.col("duration") - span > _STOPPED_MS)
    tracked_share = (1 - pl.col("data_loss").fill_null(0)) * span / pl.col("duration")
    loss = pl.when(has_stopped, ~has_screens).then(1 - tracked_share).otherwise("data_loss")
    frozen_extent = (_FROZEN_SHARE * pl.col("text_width")).fill_null(_FROZEN_PIXELS)
    return (
        trials.fill_nan(None)
        .with_columns(data_loss=loss)
        .with_columns(
            pl.col("samples").fill_null(0),
            pl.coalesce("fixations", pl.col("measured_fixations").cast(pl.UInt32), 0),
            extent=pl.col("extent") <= frozen_extent,
            has_gaze=has_gaze,
            data_loss=pl.when(has_gaze).then(pl.col("data_loss").fill_nan(None)).otherwise(1.0),
            duration=duration,
            words_per_minute=pl.when(duration > 0).then(60_000 * pl.col("words") / duration),
        )
        .rename({"extent": "frozen"})
        .drop("sample_span", "tracked_samples", "fixation_span", "words", "text_width")
        .drop("measured_fixations", "measured_time", "has_measures")
    )


def _trial_statistics(study: Study) -> pl.DataFrame:
    """What each trial's samples, fixations, imported measures and text say, side by side."""
    time = pl.col("time")
    step = time.diff()
    usual_step = step.median()
    time_in_gaps = (step - usual_step).filter(step > _GAP_STEPS * usual_step).sum()
    span = time.last() - time.first() + usual_step
    samples = study.samples.group_by("trial").agg(
        samples=pl.len(),
        sample_rate=1000 / usual_step,
        data_loss=(pl.col("x").null_count() * usual_step + time_in_gaps) / span,
        extent=pl.when(pl.count("x") >= _MIN_SAMPLES_FOR_FROZEN).then(
            pl.max_horizontal(_extent("x"), _extent("y"))
        ),
        sample_span=span,
        tracked_samples=pl.count("x"),
    )
    fixations = study.fixations.group_by("trial").agg(
        fixations=pl.len(), fixation_span=(time + pl.col("duration")).max() - time.min()
    )
    measures = study.measures.group_by("trial").agg(
        measured_fixations=pl.sum("fixations"),
        measured_time=pl.sum("total_time"),
        has_measures=pl.sum_horizontal(pl.sum("total_time", "gaze_duration", "first_fixation")) > 0,
    )
    trials = study.trials.filter(pl.col("task").ne_missing(PAUSE)).select(
        "reader", "trial", "stimulus", "item", "duration", "estimated_times"
    )
    for table in (
        samples,
        fixations,
        measures,
        _measured_words(study),
        _share_on_text(study),
        _noise(study),
        text_frames(study).select("trial", text_width=pl.col("right") - pl.col("left")),
    ):
        trials = trials.join(table, on="trial", how="left", maintain_order="left")
    return trials


def _extent(axis: str) -> pl.Expr:
    """How far gaze ranges, without the few samples with which a tracker comes to a stop."""
    return pl.quantile(axis, 0.975) - pl.quantile(axis, 0.025)


def text_frames(study: Study) -> pl.DataFrame:
    """For each `trial` with boxes: the rectangle around them, and their median `height`."""
    x, y = pl.col("x"), pl.col("y")
    layouts = study.boxes.group_by("layout").agg(
        left=x.min(),
        right=(x + pl.col("width")).max(),
        top=y.min(),
        bottom=(y + pl.col("height")).max(),
        height=pl.median("height"),
    )
    return study.trials.select("trial", "layout").join(layouts, on="layout").drop("layout")


def positions(study: Study) -> pl.DataFrame:
    """`trial`, `x` and `y` of each trial's samples or, if it has none, of its fixations."""
    study = while_shown(study)
    samples = study.samples.select("trial", "x", "y").drop_nulls()
    fixations = study.fixations.select("trial", "x", "y").drop_nulls()
    return pl.concat(
        [samples, fixations.filter(~pl.col("trial").is_in(samples["trial"].unique().implode()))]
    )


def _share_on_text(study: Study) -> pl.DataFrame:
    """For each trial with boxes: the share `on_text`, and its offset from the text's middle.

    The text is the rectangle around its boxes, with a margin of a box's height.
    """
    samples, fixations = tracked_points(study.samples), tracked_points(study.fixations)
    rows = []
    for trial, left, right, top, bottom, margin in text_frames(study).sort("trial").iter_rows():
        if (points := samples.get(trial, fixations.get(trial))) is not None:
            x, y = points[:, 0], points[:, 1]
            inside_x = (left - margin <= x) & (x <= right + margin)
            inside_y = (top - margin <= y) & (y <= bottom + margin)
            offsets = median_point(points[:, :2]) - ((left + right) / 2, (top + bottom) / 2)
            rows.append((trial, np.count_nonzero(inside_x & inside_y) / len(x), *offsets))
    return pl.DataFrame(rows, _ON_TEXT, orient="row")


def _noise(study: Study) -> pl.DataFrame:
    """For each trial of a lab tracker. A webcam's error is what its validation measures."""
    in_lab = [trial for trial, is_webcam in webcam_trials(study).items() if not is_webcam]
    samples = tracked_points(study.samples) if in_lab else {}
    rows = [
        (trial, noise_of(points[:, :2], max(usual_step(points[:, 2]), 0.1)))
        for trial in in_lab
        if (points := samples.get(trial)) is not None and len(points) >= _MIN_SAMPLES_FOR_FROZEN
    ]
    return pl.DataFrame(rows, {"trial": pl.String, "noise": pl.Float64}, orient="row")


def unaligned(study: Study) -> pl.DataFrame:
    """Boxes that match no word of their text, and words that no box shows."""
    layout_texts = trials_with_texts(study).select("layout", "text").drop_nulls().unique()
    stray = study.boxes.filter(pl.col("word").is_null()).join(layout_texts, on="layout")
    words = layout_texts.join(written_words(study), on="text").rename({"string": "label"})
    boxless = words.join(study.boxes, on=["layout", "word"], how="anti")
    parts = [
        frame.select("layout", "text", kind=pl.lit(kind), word="word", label="label")
        for frame, kind in ((stray, "box without a word"), (boxless, "word without a box"))
    ]
    return pl.concat(parts).sort("layout", "kind", "word", "label")
