"""How well each trial was recorded, and what could not be tied to words."""

import numpy as np
import polars as pl

from gazelens.gaze.screens import fixations_shown, samples_shown, while_shown
from gazelens.study import Study
from gazelens.study.schema import PAUSE
from gazelens.study.study import rows_of_trials

# A step of more than this many usual ones is a gap: WebGazer leaves no row for a lost frame.
_GAP = 2.5
_STOPPED_MS = 1000
_FROZEN_FROM = 10
# A stuck webcam tracker still jitters: by this share of the text's width, or so many pixels.
_STILL, _STILL_PIXELS = 0.02, 15
_ON_TEXT = pl.Schema(
    {"trial": pl.String} | dict.fromkeys(["on_text", "offset_x", "offset_y"], pl.Float64)
)


def trial_quality(study: Study) -> pl.DataFrame:
    """One row for each trial that is no pause. A measure is null where it cannot be known."""
    screened, study = study.screens["trial"].implode(), while_shown(study)
    time, step = pl.col("time"), pl.col("time").diff()
    usual = step.median()
    gaps = (step - usual).filter(step > _GAP * usual).sum()
    span = time.last() - time.first() + usual
    samples = study.samples.group_by("trial").agg(
        samples=pl.len(),
        sample_rate=1000 / usual,
        data_loss=(pl.col("x").null_count() * usual + gaps) / span,
        frozen=pl.when(pl.count("x") >= _FROZEN_FROM).then(
            pl.max_horizontal(_extent("x"), _extent("y"))
        ),
        span=span,
        seen=pl.count("x"),
    )
    fixations = study.fixations.group_by("trial").agg(
        fixations=pl.len(), fixated=(time + pl.col("duration")).max() - time.min()
    )
    given = study.measures.group_by("trial").agg(
        counted=pl.sum("fixations"),
        read=pl.sum("total_time"),
        measured=pl.sum_horizontal(pl.sum("total_time", "gaze_duration", "first_fixation")) > 0,
    )
    words = study.items.join(study.words.group_by("text").len("words"), on="text")["item", "words"]
    trials = study.trials.filter(pl.col("task").ne_missing(PAUSE)).select(
        "reader", "trial", "stimulus", "item", "duration", "estimated_times"
    )
    for table, key in (
        (samples, "trial"),
        (fixations, "trial"),
        (given, "trial"),
        (words, "item"),
        (share_on_text(study), "trial"),
        (text_frames(study).select("trial", text_width=pl.col("right") - pl.col("left")), "trial"),
    ):
        trials = trials.join(table, on=key, how="left", maintain_order="left")
    has_gaze = (pl.col("seen") > 0).fill_null(False) | pl.col("fixations").is_not_null()
    has_gaze |= pl.col("measured").fill_null(False)
    duration = pl.coalesce("duration", "span", "fixated", "read")
    # A webcam that stops leaves no rows, so loss is measured over the whole trial.
    span = pl.col("span").fill_null(0)
    has_stopped = (pl.col("samples") > 0) & (pl.col("duration") - span > _STOPPED_MS)
    tracked = (1 - pl.col("data_loss").fill_null(0)) * span / pl.col("duration")
    loss = (
        pl.when(has_stopped, ~pl.col("trial").is_in(screened))
        .then(1 - tracked)
        .otherwise("data_loss")
    )
    return (
        trials.fill_nan(None)
        .with_columns(data_loss=loss)
        .with_columns(
            pl.col("samples").fill_null(0),
            pl.coalesce("fixations", pl.col("counted").cast(pl.UInt32), 0),
            frozen=pl.col("frozen") <= (_STILL * pl.col("text_width")).fill_null(_STILL_PIXELS),
            has_gaze=has_gaze,
            data_loss=pl.when(has_gaze).then(pl.col("data_loss").fill_nan(None)).otherwise(1.0),
            duration=duration,
            words_per_minute=pl.when(duration > 0).then(60_000 * pl.col("words") / duration),
        )
        .drop("span", "seen", "fixated", "words", "text_width", "counted", "read", "measured")
    )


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


def share_on_text(study: Study) -> pl.DataFrame:
    """For each trial with boxes: the share `on_text`, and its offset from the text's middle.

    The text is the rectangle around its boxes, with a margin of a box's height.
    """
    samples, fixations = rows_of_trials(study.samples), rows_of_trials(study.fixations)
    screens = study.screens.partition_by("trial", as_dict=True)
    rows, unscreened = [], study.screens.clear()
    for trial, left, right, top, bottom, margin in text_frames(study).sort("trial").iter_rows():
        spans = screens.get((trial,), unscreened)
        x, y = _seen(samples_shown(study.samples[samples.get(trial, slice(0))], spans))
        if not len(x):
            x, y = _seen(fixations_shown(study.fixations[fixations.get(trial, slice(0))], spans))
        if len(x):
            across = (left - margin <= x) & (x <= right + margin)
            down = (top - margin <= y) & (y <= bottom + margin)
            offsets = np.median(x) - (left + right) / 2, np.median(y) - (top + bottom) / 2
            rows.append((trial, (across & down).mean(), *offsets))
    return pl.DataFrame(rows, _ON_TEXT, orient="row")


def _seen(gaze: pl.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    x, y = gaze.get_column("x").to_numpy(), gaze.get_column("y").to_numpy()
    seen = ~np.isnan(x + y)
    return x[seen], y[seen]


def unaligned(study: Study) -> pl.DataFrame:
    """Boxes that match no word of their text, and words that no box shows."""
    shown = study.trials.join(study.items, on="item").select("layout", "text").drop_nulls().unique()
    stray = study.boxes.filter(pl.col("word").is_null()).join(shown, on="layout")
    boxless = (
        shown.join(study.words, on="text")
        .join(study.boxes, on=["layout", "word"], how="anti")
        .join(study.texts, on="text")
        .with_columns(label=pl.col("string").str.slice("start", pl.col("end") - pl.col("start")))
    )
    parts = [
        frame.select("layout", "text", kind=pl.lit(kind), word="word", label="label")
        for frame, kind in ((stray, "box without a word"), (boxless, "word without a box"))
    ]
    return pl.concat(parts).sort("layout", "kind", "word", "label")
