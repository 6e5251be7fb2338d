"""Scanpaths as arcs over their text."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, NamedTuple

import numpy as np
import polars as pl

from gazelens.datasets import load
from gazelens.errors import GazelensError, some
from gazelens.files import PathLike
from gazelens.gaze.sequences import Scanpath, recorded_scanpaths
from gazelens.options import Flag, Overwrite, with_options
from gazelens.report.drawing import figure_file, painted, save_figure
from gazelens.report.fonts import text_width, wrapped
from gazelens.report.sheet import (
    BLUE,
    INK,
    LINE,
    ORANGE,
    SIZE,
    SOFT,
    Circle,
    Line,
    Part,
    Point,
    Shape,
    Sheet,
    Text,
)
from gazelens.study import Study
from gazelens.study.heat import runs_right_to_left
from gazelens.study.passages import passages
from gazelens.study.study import restrict

# In points. The last three are measured from the top of a line.
_SPACE = 4.0
_LINE_HEIGHT = 33.0
_FIXATIONS_Y = 12.0
_TEXT_Y = 22.0
_REGRESSIONS_Y = 24.5
_DEFAULT_DURATION_MS = 200.0
_LEGEND = (
    "Blue arcs go forward and orange ones back; dotted lines change line. A dot's area is the "
    "fixation's duration, and a ring marks the first."
)


class WordPosition(NamedTuple):
    centre: float
    width: float
    top: float


class ScanpathDrawing(str):
    """The text of an SVG file, which a notebook shows as a picture."""

    def __repr__(self) -> str:
        return f"<ScanpathDrawing: {len(self):,} characters of SVG>"

    def _repr_svg_(self) -> str:
        return str(self)


@dataclass(frozen=True)
class Selection:
    """What to draw.

    Attributes:
        item: The id of the item (a text with its task) to draw. By default, the first item that
            has a trial in the first study.
        n: How many scanpaths to draw from each study.
    """

    item: Annotated[str | None, Flag("ID")] = None
    n: Annotated[int, Flag("N")] = 3


@with_options
def draw_scanpaths(
    *studies: Study | PathLike,
    selection: Selection,
    out: PathLike | None = None,
    overwrite: Overwrite = False,
) -> str:
    """Draw scanpaths as arcs over their text, to compare recorded and synthetic ones by eye.

    Args:
        *studies: Recorded or generated studies, or their folders or names.
        out: A PDF, SVG or PNG file in which to save the drawing.

    Returns:
        The text of an SVG file. A notebook shows it as a picture.

    Raises:
        GazelensError: If a study has no scanpath on the item, or `out` may not be replaced.
    """
    if not studies or selection.n < 1:
        raise GazelensError("To draw scanpaths, name a study and ask for at least one scanpath.")
    file = None if out is None else figure_file(out, "scanpaths plot", overwrite)
    part = _draw([load(study) for study in studies], selection.item, selection.n)
    if file:
        save_figure(part, file)
    return ScanpathDrawing(painted(part, "svg").decode())


def _draw(studies: list[Study], item: str | None, n: int) -> Part:
    sheet = Sheet("", _LEGEND)
    for study in studies:
        item_ids = study.trials["item"].drop_nulls().unique(maintain_order=True)
        item = next(iter(item_ids), "") if item is None else str(item)
        on_item = restrict(study, items=pl.Series([item]))
        if not (scanpaths := recorded_scanpaths(on_item)[:n]):
            hint = f"It has trials on {some(item_ids)}" if len(item_ids) else "It has no trials"
            raise GazelensError(f"{study.name} has no scanpath on the item '{item}'. {hint}.")
        words = passages(on_item)[item].strings
        for recording in scanpaths:
            title = f"{study.name}, item {item}, reader {recording.person}"
            title += " (simulated)" if study.simulated else ""
            sheet.write(title, bold=True)
            boxes = _write_words(sheet, words)
            sheet.add(*_saccades(recording.path, boxes))
    return sheet.finish()[0]


def _write_words(sheet: Sheet, words: list[str]) -> list[WordPosition]:
    """A word that is wider than the column goes on below itself."""
    boxes, x, height = [], sheet.left, _LINE_HEIGHT
    from_right = runs_right_to_left("".join(words))
    for word in words:
        lines = wrapped(word, sheet.right - sheet.left, SIZE)
        width = max(text_width(line, SIZE) for line in lines)
        if x > sheet.left and x + width > sheet.right:
            x, sheet.y, height = sheet.left, sheet.y + height, _LINE_HEIGHT
        centre = sheet.left + sheet.right - x - width / 2 if from_right else x + width / 2
        for number, line in enumerate(lines):
            sheet.add(Text(centre, sheet.y + _TEXT_Y + number * LINE, line, anchor=0.5))
        boxes.append(WordPosition(centre, width, sheet.y))
        x += width + _SPACE
        height = max(height, _LINE_HEIGHT + LINE * (len(lines) - 1))
    sheet.y += height
    return boxes


def _saccades(path: Scanpath, boxes: list[WordPosition]) -> Iterator[Shape]:
    # A word's fixations are spread along it, so that returns and refixations can be told apart.
    words = path.words.tolist()
    points = []
    for index, word in enumerate(words):
        centre, width, top = boxes[word]
        share = (words[:index].count(word) + 1) / (words.count(word) + 1) - 0.5
        points.append((word, centre + share * width, top + _FIXATIONS_Y))

    for (word, x, y), (next_word, to_x, to_y) in pairwise(points):
        colour = ORANGE if next_word < word else BLUE
        rise = min(1.5 + 0.8 * math.sqrt(abs(to_x - x)), 10)
        if y != to_y:
            yield Line([(x, y), (to_x, to_y)], colour, 0.4, (0.5, 1.8))
        elif next_word < word:
            yield Line(_arc(x, to_x, y - _FIXATIONS_Y + _REGRESSIONS_Y, 0.8 * rise), colour, 0.5)
        else:
            yield Line(_arc(x, to_x, y, -rise), colour, 0.5)
    durations = (
        [_DEFAULT_DURATION_MS] * len(words) if path.durations is None else path.durations.tolist()
    )
    for index, ((_, x, y), duration) in enumerate(zip(points, durations, strict=True)):
        yield Circle(x, y, min(math.sqrt(duration) / 9, 5), SOFT, 0.5, "" if index else INK)


def _arc(start: float, stop: float, y: float, depth: float) -> list[Point]:
    shares = np.linspace(0, 1, 17).tolist()
    return [(start + s * (stop - start), y + 4 * depth * s * (1 - s)) for s in shares]
