"""Where a layout puts its words and lines."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazelens.study import Study
from gazelens.study.schema import page_of

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class TextLayout:
    """One row for each word that has a box on a screen, in reading order."""

    size: int
    """The words of the text, with or without a box."""
    words: NDArray[np.int64]
    centres: Floats
    widths: Floats
    height: float
    """Of a usual box."""
    screens: NDArray[np.int64]
    """Where a text took several, they lie on top of one another here."""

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
        """From the top down, each line's height on the page and its left and right ends."""
        order = self.centres[:, 1].argsort()
        breaks = np.flatnonzero(np.diff(self.centres[order, 1]) > self.height / 2) + 1
        (x, y), half = self.centres.T, self.widths / 2
        return np.array(
            [
                (np.median(y[own]), (x - half)[own].min(), (x + half)[own].max())
                for own in np.split(order, breaks)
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

    def evenly_read(self, n: int) -> Floats:
        """Where `n` points would lie if they were spread evenly along the text."""
        ends = self.widths.cumsum()
        along = (np.arange(n) + 0.5) / n * ends[-1]
        word = ends.searchsorted(along)
        within = (along - ends[word] + self.widths[word] / 2) * (1 if self.rightward else -1)
        return np.asarray(self.centres[word] + np.stack([within, np.zeros(n)], axis=1))

    def evenly_turned(self, n: int) -> NDArray[np.int64]:
        """The screen of each of `n` such points."""
        return np.sort(self.screens)[np.arange(n) * len(self.screens) // n]


def pages(study: Study) -> dict[str, TextLayout]:
    """The page of each trial that shows words in boxes."""
    width = pl.col("width").clip(lower_bound=1)
    words = (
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
    trials = study.trials.select("trial", "layout", "item").join(study.items, on="item")
    trials = trials.join(study.words.group_by("text").len(), on="text")
    made = {
        layout: TextLayout(
            size,
            own["word"].to_numpy(),
            own["x", "y"].to_numpy(),
            own["width"].to_numpy(),
            float(np.median(own["height"].to_numpy())),
            own["page"].to_numpy(),
        )
        for layout, size in trials["layout", "len"].unique().iter_rows()
        if (own := words.get((layout,))) is not None
    }
    return {
        trial: made[layout] for trial, layout in trials["trial", "layout"].rows() if layout in made
    }
