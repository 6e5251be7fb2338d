"""Where a layout puts its words and lines."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazelens.study import Study
from gazelens.study.passages import trials_with_texts
from gazelens.study.schema import page_of

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class TextLayout:
    """One row for each word that has a box on a screen, in reading order."""

    size: int
    """How many words the text has, with or without a box."""
    words: NDArray[np.int64]
    """Each row's index in the text."""
    centres: Floats
    widths: Floats
    height: float
    """The median height of the boxes."""
    screens: NDArray[np.int64]
    """Each row's page. The pages of a long text share one set of coordinates."""

    @cached_property
    def middle(self) -> Floats:
        return np.asarray(np.average(self.centres, axis=0, weights=self.widths))

    @cached_property
    def width(self) -> float:
        """From the leftmost box's left edge to the rightmost box's right edge."""
        x, half = self.centres[:, 0], self.widths / 2
        return float((x + half).max() - (x - half).min())

    @cached_property
    def lines(self) -> Floats:
        """From the top down, a row for each line: its y, and its left and right ends."""
        order = self.centres[:, 1].argsort()
        breaks = np.flatnonzero(np.diff(self.centres[order, 1]) > self.height / 2) + 1
        x, y = self.centres.T
        left, right = x - self.widths / 2, x + self.widths / 2
        return np.array(
            [
                (np.median(y[line]), left[line].min(), right[line].max())
                for line in np.split(order, breaks)
            ]
        )

    @cached_property
    def rightward(self) -> bool:
        """Whether lines are read from left to right."""
        steps = np.diff(self.centres[:, 0])
        return bool((steps > 0).sum() >= (steps < 0).sum())

    def on_screen(self, screen: int) -> "TextLayout":
        """The words of one of its screens."""
        kept = self.screens == screen
        words, centres, widths = self.words[kept], self.centres[kept], self.widths[kept]
        return TextLayout(self.size, words, centres, widths, self.height, self.screens[kept])

    def even_points(self, n: int) -> Floats:
        """Where `n` points would lie if they were spread evenly along the text."""
        ends = self.widths.cumsum()
        along = (np.arange(n) + 0.5) / n * ends[-1]
        word = ends.searchsorted(along)
        direction = 1 if self.rightward else -1
        from_centre = (along - ends[word] + self.widths[word] / 2) * direction
        return np.asarray(self.centres[word] + np.stack([from_centre, np.zeros(n)], axis=1))

    def even_screens(self, n: int) -> NDArray[np.int64]:
        """The screen of each of `n` points that are spread evenly along the text."""
        return np.sort(self.screens)[np.arange(n) * len(self.screens) // n]


def trial_layouts(study: Study) -> dict[str, TextLayout]:
    """The layout of each trial that shows words in boxes."""
    width = pl.col("width").clip(lower_bound=1)
    # A word in several boxes, as at a line break, lies at their centre of mass.
    boxes_by_layout = (
        study.boxes.drop_nulls("word")
        .with_columns(page_of(study.boxes))
        .group_by("layout", "word", "page")
        .agg(
            x=((pl.col("x") + pl.col("width") / 2) * width).sum() / width.sum(),
            y=((pl.col("y") + pl.col("height") / 2) * width).sum() / width.sum(),
            width=width.sum(),
            height=pl.mean("height"),
        )
        .sort("layout", "word", "page")
        .partition_by("layout", as_dict=True)
    )
    trials = trials_with_texts(study)
    layouts = {}
    for name, size in trials["layout", "n_words"].unique().iter_rows():
        if (boxes := boxes_by_layout.get((name,))) is not None:
            layouts[name] = TextLayout(
                size=size,
                words=boxes["word"].to_numpy(),
                centres=boxes["x", "y"].to_numpy(),
                widths=boxes["width"].to_numpy(),
                height=float(np.median(boxes["height"].to_numpy())),
                screens=boxes["page"].to_numpy(),
            )
    return {
        trial: layouts[name] for trial, name in trials["trial", "layout"].rows() if name in layouts
    }
