"""Word scores as colours behind a text, laid out for a column of a paper."""

import math
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gazelens.errors import GazelensError, some
from gazelens.naming import without_path
from gazelens.report.caveats import figure_title, pointer_caveat
from gazelens.report.drawing import Picture, picture
from gazelens.report.fonts import printable, text_width, unbreakable_runs
from gazelens.report.results import Results
from gazelens.report.sheet import SIZE, Part, Sheet, Text, box, hex_colour
from gazelens.study.heat import heat_map_html, runs_right_to_left, shaded_pieces
from gazelens.study.scores import source_label
from gazelens.study.words import Span

LEGEND = (
    "Each map has its own scale. Orange is high and blue negative; no colour is zero, or the "
    "lowest score if all are positive."
)
_LINE = 11.0
_RIGHT_TO_LEFT_MARK = "\u200f"

Piece = tuple[str, tuple[int, ...] | None]
"""A word or a part of one with its colour, or what lies between words."""


@dataclass(frozen=True)
class HeatMap:
    text: str
    words: Sequence[Span]
    scores: ArrayLike

    @property
    def html(self) -> str:
        return heat_map_html(self.text, self.words, self.scores)

    def draw(self, sheet: Sheet) -> None:
        from_right = runs_right_to_left(self.text)
        for line in self._lines(sheet.right - sheet.left):
            if not sheet.has_room(_LINE):
                sheet.turn()
            x = sheet.right - _width(line) if from_right else sheet.left
            for string, colour in _from_the_left(line, from_right):
                width = text_width(string, SIZE)
                if colour:
                    sheet.add(box(x, sheet.y + 1, x + width, sheet.y + _LINE, hex_colour(colour)))
                if string.strip():
                    sheet.add(Text(x + width / 2, sheet.y + 1.3 + SIZE, string, anchor=0.5))
                x += width
            sheet.y += _LINE
        sheet.y += 4

    def _lines(self, width: float) -> Iterator[list[Piece]]:
        """A word that wraps has a piece on each line."""
        text = printable(self.text)
        pieces = list(shaded_pieces(text, self.words, self.scores))
        owners = iter([number for number, (piece, _) in enumerate(pieces) for _ in piece])
        line: list[Piece] = []
        for run in unbreakable_runs(text, width, SIZE):
            characters = [(character, next(owners)) for character in run]
            cut: list[Piece] = [
                ("".join(character for character, _ in group), pieces[owner][1])
                for (owner, _), group in groupby(characters, lambda c: (c[1], c[0] == " "))
            ]
            if line and _width(_trimmed(line + cut)) > width:
                yield _trimmed(line)
                line = []
            line += cut
        yield _trimmed(line)


class MapFigure(NamedTuple):
    """A heat map as a page shows it, and as it is saved."""

    heading: str
    html: str
    picture: Picture


def map_figure(name: str, title: str, heading: str, heat_map: HeatMap, notes: str) -> MapFigure:
    sheet = Sheet(title, f"{notes} {LEGEND}")
    sheet.write(heading, bold=True)
    heat_map.draw(sheet)
    return MapFigure(heading, heat_map.html, picture(name, sheet))


def audit_map(results: Results, item: str, source: str, run: str | None) -> Part:
    """One source's scores on one item, however tall that is."""
    if item not in results.passages:
        raise GazelensError(f"The audit has no item '{item}'. It has {some(results.passages)}.")
    on_item = [key for key in results.scores if key.item == item]
    if not (keys := [key for key in on_item if key.source == source]):
        sources = some(dict.fromkeys(key.source for key in on_item), 20)
        raise GazelensError(f"The item '{item}' has no scores of '{source}'. It has {sources}.")
    chosen = [key for key in keys if run is None or key.run in (None, run)]
    if len(chosen) != 1:
        runs = some(key.run for key in keys)
        raise GazelensError(f"Pass one of these as `run`, to say whose scores to draw: {runs}.")
    (key,), passage = chosen, results.passages[item]
    scores = results.scores[key]
    details = [source_label(source), *[without_path(name) for name in [key.run] if name]]
    unmeasured = "Words that were not measured have no colour." * bool(np.isnan(scores).any())
    notes = " ".join(filter(None, [LEGEND, unmeasured, pointer_caveat(results)]))
    sheet = Sheet(figure_title(results, passage.language, *details), notes, math.inf)
    sheet.write(passage.question or "", bold=True)
    HeatMap(passage.text, passage.words.tolist(), scores).draw(sheet)
    return sheet.finish()[0]


def _width(pieces: list[Piece]) -> float:
    return sum(text_width(string, SIZE) for string, _ in pieces)


def _trimmed(pieces: list[Piece]) -> list[Piece]:
    return _trimmed(pieces[:-1]) if pieces and pieces[-1][0].isspace() else pieces


def _from_the_left(line: list[Piece], from_right: bool) -> list[Piece]:
    """A line's pieces as they are seen. Words of the other direction keep their own order."""

    def is_against(string: str) -> bool | None:
        """None without letters."""
        has_letters = any(unicodedata.bidirectional(c) in ("L", "R", "AL") for c in string)
        return runs_right_to_left(string) != from_right if has_letters else None

    against = [is_against(string) for string, _ in line]
    lettered = [place for place, value in enumerate(against) if value is not None]
    for start, stop in pairwise(lettered):
        if against[start] and against[stop]:
            against[start:stop] = [True] * (stop - start)
    ordered: list[Piece] = []
    for is_turned, group in groupby(zip(against, line, strict=True), lambda pair: bool(pair[0])):
        # The marks put punctuation on the proper side of a word that is drawn alone.
        mark = _RIGHT_TO_LEFT_MARK * (from_right != is_turned)
        pieces = [
            (mark + string + mark if string.strip() else string, c) for _, (string, c) in group
        ]
        ordered += pieces[::-1] if is_turned else pieces
    return ordered[::-1] if from_right else ordered
