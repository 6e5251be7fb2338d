"""Scanpaths as arcs over their text."""

import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from itertools import pairwise
from pathlib import Path
from typing import Annotated, NamedTuple

import polars as pl
import regex

from gazelens.datasets import load
from gazelens.errors import GazelensError, some
from gazelens.files import PathLike
from gazelens.gaze.sequences import Scanpath, recorded_scanpaths
from gazelens.options import Flag, Overwrite, with_options
from gazelens.saving import OutputFile, write_text
from gazelens.study import Study
from gazelens.study.passages import passages
from gazelens.study.study import restrict

# In pixels. The last three are measured from the top of a line.
_WIDTH = 960
_MARGIN = 16
_CHARACTER_WIDTH = 8.5
_LINE_HEIGHT = 84
_TITLE_HEIGHT = 22
_FIXATIONS_Y = 30
_TEXT_Y = 50
_REGRESSIONS_Y = 56
_DEFAULT_DURATION_MS = 200.0
_FORWARD, _BACK = "#0072b2", "#d55e00"
_DOT = 'fill="#555" fill-opacity=".5"'
_NOT_XML = regex.compile(r"[\p{Cc}\ufffe\uffff]")


class WordPosition(NamedTuple):
    centre: float
    width: float
    line: int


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
        item: The item to draw. By default the first that the first study has gaze on.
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
        out: An SVG file, in which the drawing is saved too.

    Returns:
        The text of an SVG file. A notebook shows it as a picture.

    Raises:
        GazelensError: If a study has no scanpath on the item, or `out` may not be replaced.
    """
    if not studies or selection.n < 1:
        raise GazelensError("Drawing needs a study, and at least one scanpath from it.")
    file = None if out is None else OutputFile(Path(out), "scanpaths plot", overwrite)
    if file:
        if file.path.suffix.lower() != ".svg":
            raise GazelensError(f"Cannot write {out}: its name must end in .svg.")
        file.check()
    drawing = _draw([load(study) for study in studies], selection.item, selection.n)
    if file:
        with file.writing() as scratch:
            write_text(scratch, drawing)
    return drawing


def _draw(studies: list[Study], item: str | None, n: int) -> ScanpathDrawing:
    parts = []
    top = float(_MARGIN)
    for study in studies:
        item_ids = study.trials["item"].drop_nulls().unique(maintain_order=True)
        item = next(iter(item_ids), "") if item is None else str(item)
        on_item = restrict(study, items=pl.Series([item]))
        if not (scanpaths := recorded_scanpaths(on_item)[:n]):
            hint = f"It has trials on {some(item_ids)}" if len(item_ids) else "It has no trials"
            raise GazelensError(f"{study.name} has no scanpath on the item '{item}'. {hint}.")
        words = passages(on_item)[item].strings
        boxes = _lay_out(words)
        for recording in scanpaths:
            title = f"{study.name}, item {item}, reader {recording.person}"
            title += " (simulated)" if study.simulated else ""
            body = "".join([*_saccades(recording.path, boxes), *_words(words, boxes)])
            parts.append(
                f'<g transform="translate(0 {top})">{_label(title, 12)}'
                f'<g transform="translate(0 {_TITLE_HEIGHT})">{body}</g></g>'
            )
            top += _TITLE_HEIGHT + _LINE_HEIGHT * (boxes[-1].line + 1)
    legend = (
        "Blue arcs go forward and orange ones back; dotted lines change line. A dot's area is the "
        "fixation's duration, and a ring marks the first."
    )
    size = f'width="{_WIDTH}" height="{top + 28}" viewBox="0 0 {_WIDTH} {top + 28}"'
    return ScanpathDrawing(
        f'<svg xmlns="http://www.w3.org/2000/svg" {size}>'
        '<rect width="100%" height="100%" fill="#fff"/>'
        f"{''.join(parts)}{_label(legend, top + 14)}</svg>"
    )


def _lay_out(words: list[str]) -> list[WordPosition]:
    boxes = []
    x, line = float(_MARGIN), 0
    for word in words:
        width = min(_CHARACTER_WIDTH * max(1, sum(map(_columns, word))), _WIDTH - 2 * _MARGIN)
        if x + width > _WIDTH - _MARGIN:
            x, line = _MARGIN, line + 1
        boxes.append(WordPosition(x + width / 2, width, line))
        x += width + _CHARACTER_WIDTH
    directions = map(unicodedata.bidirectional, "".join(words))
    first_strong_direction = next((d for d in directions if d in ("L", "R", "AL")), "L")
    if first_strong_direction != "L":
        return [box._replace(centre=_WIDTH - box.centre) for box in boxes]
    return boxes


def _columns(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def _words(words: list[str], boxes: list[WordPosition]) -> Iterator[str]:
    yield '<g font-family="monospace" font-size="14" text-anchor="middle" fill="#111">'
    for word, (centre, _, line) in zip(words, boxes, strict=True):
        yield f'<text x="{centre:.1f}" y="{line * _LINE_HEIGHT + _TEXT_Y}">{_safe(word)}</text>'
    yield "</g>"


def _saccades(path: Scanpath, boxes: list[WordPosition]) -> Iterator[str]:
    # A word's fixations are spread along it, so that returns and refixations can be told apart.
    words = path.words.tolist()
    points = []
    for index, word in enumerate(words):
        centre, width, line = boxes[word]
        share = (words[:index].count(word) + 1) / (words.count(word) + 1) - 0.5
        points.append((word, centre + share * width, line * _LINE_HEIGHT + _FIXATIONS_Y))

    for (word, x, y), (next_word, to_x, to_y) in pairwise(points):
        style = (
            f'fill="none" stroke="{_BACK if next_word < word else _FORWARD}" stroke-opacity=".75"'
        )
        rise = min(8 + 2.2 * math.sqrt(abs(to_x - x)), 56)
        if y != to_y:
            yield f'<path d="M{x:.1f} {y}L{to_x:.1f} {to_y}" {style} stroke-dasharray="1 4"/>'
        elif next_word < word:
            below = y - _FIXATIONS_Y + _REGRESSIONS_Y
            curve = f"Q{(x + to_x) / 2:.1f} {below + rise * 0.8:.1f} {to_x:.1f} {below}"
            yield f'<path d="M{x:.1f} {below}{curve}" {style}/>'
        else:
            curve = f"Q{(x + to_x) / 2:.1f} {y - rise:.1f} {to_x:.1f} {y}"
            yield f'<path d="M{x:.1f} {y}{curve}" {style}/>'
    durations = (
        [_DEFAULT_DURATION_MS] * len(words) if path.durations is None else path.durations.tolist()
    )
    for index, ((_, x, y), duration) in enumerate(zip(points, durations, strict=True)):
        ring = "" if index else ' stroke="#111" stroke-width="1.5"'
        radius = min(math.sqrt(duration) / 4, 12)
        yield f'<circle cx="{x:.1f}" cy="{y}" r="{radius:.1f}" {_DOT}{ring}/>'


def _label(text: str, y: float) -> str:
    style = 'font-family="sans-serif" font-size="12" fill="#555"'
    return f'<text x="{_MARGIN}" y="{y}" {style}>{_safe(text)}</text>'


def _safe(text: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", text))
