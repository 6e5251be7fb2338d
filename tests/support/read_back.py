"""Reads figures, tables and sentences back from what a report shows. It imports no gazelens."""

import html
import re
from typing import NamedTuple

_NUMBER = r"[+−]?\d+(?:\.\d+)?"
FIGURE = rf"{_NUMBER}(?:%| points)? \[(?:{_NUMBER}, {_NUMBER}|no interval)\](?: \(uninformative\))?"
_SIDES = {"ahead of": 1, "behind": -1, "not clearly different from": 0, "compared with": 0}
VERB = rf"(?:is (?:probably )?|has too few data to be )(?:{'|'.join(_SIDES)})"


class Figure(NamedTuple):
    value: float
    low: float | None = None
    high: float | None = None

    def __neg__(self):
        return Figure(*(None if n is None else -n for n in (self.value, self.high, self.low)))


def figure(text):
    """The first in the text."""
    numbers = re.findall(_NUMBER, re.search(FIGURE, text)[0])
    return Figure(*(float(number.replace("−", "-")) for number in numbers))


def side_of(verb):
    return next(side for words, side in _SIDES.items() if verb.endswith(words))


def allows(side, shown, chance=0):
    """Whether an interval lies on this side of chance, or for 0 holds it. Ends are rounded."""
    if shown.low is None:
        return side == 0
    return {1: shown.low >= chance, -1: shown.high <= chance}.get(
        side, shown.low <= chance <= shown.high
    )


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


def table_after(heading, markup):
    """The rows of the table that follows: for each, its cells' texts and whether one is bold."""
    table = markup.partition(heading)[2].partition("</table>")[0]
    rows = [re.findall(r"<td.*?</td>", row, re.DOTALL) for row in table.split("<tr")]
    return [([*map(text_of, row)], 'class="clear' in "".join(row)) for row in rows if row]


def names(listed):
    return re.split(r", | and | or ", listed.lower())


def comparisons(text):
    """From sentences such as `It is ahead of a (+0.1 [...]) and b (...).`: side, name, figure."""
    for verb, rest in re.findall(rf"It ({VERB}) ((?:[^()]+? \({FIGURE}\))+?)\.(?: |$)", text):
        for name, shown in re.findall(rf"(?:^|, | and )([^()]+?) \(({FIGURE})\)", rest):
            yield side_of(verb), name.lower(), figure(shown)
