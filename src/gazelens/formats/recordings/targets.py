"""What a jsPsych trial's HTML and `webgazer_targets` say about its text, and where that was."""

import re
from html.parser import HTMLParser
from typing import Any

import polars as pl

from gazelens.formats.boxes import box_table

Rectangles = dict[str, tuple[float, float, float, float]]

_WORD = re.compile(r"#(?:w|word|token)[-_]?(\d+)", re.IGNORECASE)
_PICTURE = re.compile(r"image|img|picture", re.IGNORECASE)
_MOST_WORDS_IN_A_BOX = 4


def rectangles(targets: dict[str, Any] | list[dict[str, Any]] | None) -> Rectangles:
    """Each selector's `x, y, width, height`. Older versions give a list, newer ones an object."""
    if isinstance(targets, list):
        targets = {str(target.get("selector")): target for target in targets}
    by_selector = {}
    for selector, target in (targets or {}).items():
        if not isinstance(target, dict):
            continue
        sides = [target.get(side) for side in ("left", "top", "right", "bottom")]
        if all(type(side) in (int, float) for side in sides):
            left, top, right, bottom = map(float, sides)  # type: ignore[arg-type]
            by_selector[selector] = (left, top, right - left, bottom - top)
    return by_selector


def picture_of(targets: Rectangles) -> tuple[float, float, float, None] | None:
    """A picture that had not loaded when it was measured has no height, and a wrong place."""
    pictures = [rectangle for selector, rectangle in targets.items() if _PICTURE.search(selector)]
    if len(pictures) != 1:
        return None
    x, y, width, height = pictures[0]
    return x, y, width if height > 0 else 0, None


def word_boxes(targets: Rectangles, html: str) -> pl.DataFrame | None:
    """Targets are words if the page gives each a few, or if they are named like `#word-3`."""
    parser = _PageText()
    parser.feed(html)
    rows = [
        (" ".join(words), *targets[f"#{name}"])
        for name, text in parser.texts.items()
        if f"#{name}" in targets and 0 < len(words := text.split()) <= _MOST_WORDS_IN_A_BOX
    ]
    if len(rows) < 2:
        numbered = sorted(
            (int(match[1]), name) for name in targets if (match := _WORD.fullmatch(name))
        )
        rows = [(None, *targets[name]) for _, name in numbered]  # type: ignore[misc]
    if len(rows) < 2:
        return None
    return box_table(pl.DataFrame(rows, ["label", "x", "y", "width", "height"], orient="row"))


def text_of_html(html: object) -> str | None:
    """The words that a page shows. None if it shows none, or if it is not HTML.

    >>> text_of_html("<style>p {color: red}</style><p>Owls &amp; <b>bats</b></p>")
    'Owls & bats'
    """
    if not (isinstance(html, str) and "<" in html):
        return None
    parser = _PageText()
    parser.feed(html)
    parser.close()
    return " ".join(" ".join(parser.pieces).split()) or None


class _PageText(HTMLParser):
    """The text of a page in `pieces`, and in `texts` that of each innermost element with an id."""

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self.texts: dict[str, str] = {}
        self._is_code = False
        self._open: tuple[str, str] | None = None
        """The tag and the id of the element that is being read."""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self._is_code = tag in ("script", "style")
        if name := dict(attrs).get("id"):
            if self._open:
                self.texts.pop(self._open[1], None)
            self._open = (tag, name)
            self.texts[name] = ""

    def handle_endtag(self, tag: str) -> None:
        self._is_code = False
        if self._open and tag == self._open[0]:
            self._open = None

    def handle_data(self, data: str) -> None:
        if not self._is_code:
            self.pieces.append(data)
        if self._open:
            self.texts[self._open[1]] += data
