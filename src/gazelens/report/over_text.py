"""One trial's gaze over its page: the path of its fixations, and a heat map."""

import base64
import io
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.ndimage import gaussian_filter

from gazelens.gaze.fixations import fixations_of
from gazelens.gaze.quality import positions, text_frames
from gazelens.gaze.screens import while_shown
from gazelens.study import Study
from gazelens.study.passages import passages
from gazelens.study.schema import page_of

_CELLS = 160
_BLUR_CELLS = 8**0.5
_FRAME_GREY = 0.4
_MARGIN = 60
_THUMBNAIL = (36, 64)


@dataclass
class GazeOverlay:
    """Everything is in the trial's screen pixels. The page's template turns it into SVG."""

    trial: dict[str, Any]
    view: tuple[float, float, float, float]
    words: list[dict[str, Any]]
    font: float
    fixations: list[dict[str, Any]]
    heat: str
    outside: float
    """The share of gaze that lies beyond the picture."""


def gaze_overlays(study: Study) -> list[GazeOverlay]:
    """For each trial whose gaze has positions."""
    from matplotlib import colormaps, colors

    passage_of = passages(study)
    fixations = fixations_of(study).drop_nulls(["x", "y"])
    overlays = []
    study = while_shown(study)
    for trial in study.trials.iter_rows(named=True):
        trial_fixations = fixations.filter(trial=trial["trial"])
        points = study.samples.filter(trial=trial["trial"]).drop_nulls(["x", "y"])
        points = points.with_columns(duration=1.0) if points.height else trial_fixations
        if points.is_empty():
            continue
        boxes = study.boxes.filter(pl.col("layout") == pl.lit(trial["layout"], pl.String))
        trial_fixations, points, boxes = (
            _stacked(table, boxes) for table in (trial_fixations, points, boxes)
        )
        strings = passage_of[trial["item"]].strings if trial["item"] else []
        words = [
            box | {"label": box["label"] or ("" if box["word"] is None else strings[box["word"]])}
            for box in boxes.iter_rows(named=True)
        ]
        view = _view(trial_fixations if trial_fixations.height else points, boxes)
        path = [
            fixation
            | {"colour": colors.to_hex(colormaps["viridis"](0.9 * n / trial_fixations.height))}
            for n, fixation in enumerate(trial_fixations.iter_rows(named=True))
        ]
        overlays.append(GazeOverlay(trial, view, words, _font(words), path, *_heat(points, view)))
    return overlays


def thumbnails(study: Study) -> dict[str, str]:
    """For each reader, all their gaze as a small PNG in base64. The frame is where the text was.

    A trial without boxes is framed by the middle 90% of its reader's gaze.
    """
    from matplotlib import colormaps

    x, y = pl.col("x"), pl.col("y")
    trials = study.trials["trial", "reader"].join(text_frames(study), on="trial", how="left")
    rows, columns = _THUMBNAIL

    def cell(axis: pl.Expr, start: str, stop: str, cells: int) -> pl.Expr:
        """The frame takes the middle half of the picture."""
        low = pl.coalesce(start, axis.quantile(0.05).over("reader"))
        high = pl.coalesce(stop, axis.quantile(0.95).over("reader"))
        share = ((axis - low) / (high - low + 1) + 0.5) / 2
        return (share * cells).clip(0, cells - 1).cast(pl.Int64)

    counts = (
        positions(study)
        .lazy()
        .join(trials.lazy(), on="trial")
        .select(
            "reader", row=cell(y, "top", "bottom", rows), column=cell(x, "left", "right", columns)
        )
        .group_by("reader", "row", "column")
        .len()
        .collect()
    )
    images = {}
    for (reader,), cells in counts.group_by("reader"):
        density = np.zeros(_THUMBNAIL)
        density[cells["row"], cells["column"]] = np.sqrt(cells["len"].to_numpy())
        pixels = colormaps["Oranges"](np.ceil(8 * density / density.max()) / 8)
        top, left = rows // 4, columns // 4
        pixels[[top, -top], left:-left, :3] = _FRAME_GREY
        pixels[top:-top, [left, -left], :3] = _FRAME_GREY
        images[str(reader)] = _png(pixels)
    return images


def _stacked(table: pl.DataFrame, boxes: pl.DataFrame) -> pl.DataFrame:
    """Each page below the one before."""
    pitch = boxes.select((pl.col("y") + pl.col("height")).max() - pl.min("y")).item() or 0
    return table.with_columns(pl.col("y") + page_of(table) * (pitch + 3 * _MARGIN))


def _view(points: pl.DataFrame, boxes: pl.DataFrame) -> tuple[float, float, float, float]:
    """The text and nearly all gaze, and never a narrow strip."""
    gaze_corners = np.quantile(points["x", "y"].to_numpy(), [0.03, 0.97], axis=0)
    top_left = boxes["x", "y"].to_numpy()
    bottom_right = top_left + boxes["width", "height"].to_numpy()
    corners = np.concatenate([gaze_corners, top_left, bottom_right])
    low, high = corners.min(axis=0), corners.max(axis=0)
    size = high - low + 2 * _MARGIN
    width, height = size
    size = np.array([max(width, height), max(height, width / 4)])
    left, top = (low + high - size) / 2
    return round(left), round(top), round(size[0]), round(size[1])


def _font(words: list[dict[str, Any]]) -> float:
    sizes = [min(1.7 * w["width"] / (len(w["label"]) + 1), 0.7 * w["height"]) for w in words]
    return float(np.median(sizes)) if sizes else 0.0


def _heat(points: pl.DataFrame, view: tuple[float, float, float, float]) -> tuple[str, float]:
    """The heat map as a PNG in base64, and the share of gaze that lies outside the view."""
    left, top, width, height = view
    x, y, weights = points["x", "y", "duration"].to_numpy().T
    cells = (max(1, round(_CELLS * height / width)), _CELLS)
    counts = np.histogram2d(
        y, x, cells, [(top, top + height), (left, left + width)], weights=weights
    )[0]
    density = gaussian_filter(counts, _BLUR_CELLS, mode="constant", truncate=8)
    picture = _png(density, cmap="Oranges", vmin=0, vmax=1.3 * density.max() or 1)
    return picture, 1 - counts.sum() / (weights.sum() or 1)


def _png(pixels: np.ndarray, **options: Any) -> str:
    from matplotlib.image import imsave

    image = io.BytesIO()
    imsave(image, pixels, format="png", **options)
    return base64.b64encode(image.getvalue()).decode()
