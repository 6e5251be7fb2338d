"""Scanpaths as arcs over their text."""

import math
import unicodedata
from collections.abc import Iterator
from html import escape
from itertools import pairwise

import polars as pl
import regex

from gazelens.errors import GazelensError, some
from gazelens.gaze.sequences import Scanpath, recordings
from gazelens.study import Study
from gazelens.study.passages import passages
from gazelens.study.study import restrict

_WIDTH, _MARGIN, _CHARACTER, _LINE, _TITLE = 960, 16, 8.5, 84, 22
_FORWARD, _BACK = "#0072b2", "#d55e00"
_DOT = 'fill="#555" fill-opacity=".5"'
_NOT_XML = regex.compile(r"[\p{Cc}\ufffe\uffff]")

WordPosition = tuple[float, float, int]
"""A word's centre, its width and its line."""


class ScanpathDrawing(str):
    """The text of an SVG file, which a notebook shows as a picture."""

    def _repr_svg_(self) -> str:
        return str(self)


def draw_scanpaths(*studies: Study, item: str | None = None, n: int = 3) -> str:
    """The first `n` scanpaths of each study on one item, as SVG. A notebook shows the picture.

    `item` is by default the first that the first study has gaze on.
    """
    if not studies or n < 1:
        raise GazelensError("Drawing needs a study, and at least one scanpath from it.")
    parts, top = [], float(_MARGIN)
    for study in studies:
        read = study.trials["item"].drop_nulls().unique(maintain_order=True)
        item = next(iter(read), "") if item is None else str(item)
        own = restrict(study, items=pl.Series([item]))
        if not (found := recordings(own)[:n]):
            has = f"It has trials on {some(read)}" if len(read) else "It has no trials"
            raise GazelensError(f"{study.name} has no scanpath on the item '{item}'. {has}.")
        words = passages(own)[item].strings
        boxes = _lay_out(words)
        for recording in found:
            title = f"{study.name}, item {item}, reader {recording.person}"
            title += " (simulated)" if study.simulated else ""
            body = "".join([*_saccades(recording.path, boxes), *_words(words, boxes)])
            parts.append(
                f'<g transform="translate(0 {top})">{_label(title, 12)}'
                f'<g transform="translate(0 {_TITLE})">{body}</g></g>'
            )
            top += _TITLE + _LINE * (boxes[-1][2] + 1)
    key = (
        "Blue arcs go forward and orange ones back; dotted lines change line. A dot's area is the "
        "fixation's duration, and a ring marks the first."
    )
    size = f'width="{_WIDTH}" height="{top + 28}" viewBox="0 0 {_WIDTH} {top + 28}"'
    return ScanpathDrawing(
        f'<svg xmlns="http://www.w3.org/2000/svg" {size}>'
        '<rect width="100%" height="100%" fill="#fff"/>'
        f"{''.join(parts)}{_label(key, top + 14)}</svg>"
    )


def _lay_out(words: list[str]) -> list[WordPosition]:
    boxes, x, line = [], float(_MARGIN), 0
    for word in words:
        width = min(_CHARACTER * max(1, sum(map(_columns, word))), _WIDTH - 2 * _MARGIN)
        if x + width > _WIDTH - _MARGIN:
            x, line = _MARGIN, line + 1
        boxes.append((x + width / 2, width, line))
        x += width + _CHARACTER
    directions = map(unicodedata.bidirectional, "".join(words))
    if next((d for d in directions if d in ("L", "R", "AL")), "L") != "L":
        return [(_WIDTH - centre, width, line) for centre, width, line in boxes]
    return boxes


def _columns(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def _words(words: list[str], boxes: list[WordPosition]) -> Iterator[str]:
    yield '<g font-family="monospace" font-size="14" text-anchor="middle" fill="#111">'
    for word, (centre, _, line) in zip(words, boxes, strict=True):
        yield f'<text x="{centre:.1f}" y="{line * _LINE + 50}">{_safe(word)}</text>'
    yield "</g>"


def _saccades(path: Scanpath, boxes: list[WordPosition]) -> Iterator[str]:
    # A word's fixations are spread along it, so that returns and refixations can be told apart.
    words, points = path.words.tolist(), []
    for index, word in enumerate(words):
        centre, width, line = boxes[word]
        share = (words[:index].count(word) + 1) / (words.count(word) + 1) - 0.5
        points.append((word, centre + share * width, line * _LINE + 30))

    for (word, x, y), (goal, to_x, to_y) in pairwise(points):
        style = f'fill="none" stroke="{_BACK if goal < word else _FORWARD}" stroke-opacity=".75"'
        rise = min(8 + 2.2 * math.sqrt(abs(to_x - x)), 56)
        if y != to_y:
            yield f'<path d="M{x:.1f} {y}L{to_x:.1f} {to_y}" {style} stroke-dasharray="1 4"/>'
        elif goal < word:
            curve = f"Q{(x + to_x) / 2:.1f} {y + 26 + rise * 0.8:.1f} {to_x:.1f} {y + 26}"
            yield f'<path d="M{x:.1f} {y + 26}{curve}" {style}/>'
        else:
            curve = f"Q{(x + to_x) / 2:.1f} {y - rise:.1f} {to_x:.1f} {y}"
            yield f'<path d="M{x:.1f} {y}{curve}" {style}/>'
    durations = [200.0] * len(words) if path.durations is None else path.durations.tolist()
    for index, ((_, x, y), duration) in enumerate(zip(points, durations, strict=True)):
        ring = "" if index else ' stroke="#111" stroke-width="1.5"'
        radius = min(math.sqrt(duration) / 4, 12)
        yield f'<circle cx="{x:.1f}" cy="{y}" r="{radius:.1f}" {_DOT}{ring}/>'


def _label(text: str, y: float) -> str:
    style = 'font-family="sans-serif" font-size="12" fill="#555"'
    return f'<text x="{_MARGIN}" y="{y}" {style}>{_safe(text)}</text>'


def _safe(text: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", text))
