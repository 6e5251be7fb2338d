"""Find a table's header among the lines above it, and give its columns their names."""

import itertools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from gazelens.errors import GazelensError, some
from gazelens.formats.values import shortened

HEADER_WITHIN = 100
SPACES = " "
"""As a separator, this means any run of spaces and tabs."""

_SEPARATORS = ",\t;|"
_UNIT = re.compile(r"_?[\[(][^\[(]*[\])]$")
_UNIT_CELL = re.compile(r"[\[(]?(?:[mnuμ]?s|sec|px|pixels?|deg|mm)[\])]?")
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_DATA_VIEWER = ("ia_", "current_fix_", "recording_session_label")


class HeaderScore(NamedTuple):
    """How much a row looks like the header. Greater is likelier."""

    expected_names: int
    cells: int


def column_name(written: str) -> str:
    """A column's name in lower case, with underscores for spaces and hyphens."""
    return "_".join(written.casefold().replace("-", " ").split())


def bare_name(written: str) -> str:
    """A column's name in lower case, without anything that separates its words.

    >>> bare_name("Gaze.X"), bare_name("gaze_x"), bare_name("GazeX")
    ('gazex', 'gazex', 'gazex')
    """
    return re.sub(r"[\s_.-]", "", written.casefold())


def without_unit(name: str) -> str:
    """A column's name without a unit in brackets at its end.

    >>> without_unit(column_name("Recording timestamp [ms]"))
    'recording_timestamp'
    """
    return _UNIT.sub("", name)


def column_names(path: Path, written: list[str]) -> list[str]:
    """Normalise a header's names, and refuse duplicates.

    In Data Viewer's reports, a lab's variable may have the name of one of the program's columns,
    which are in capitals. The lab's gets the suffix `_2`.
    """
    names = [column_name(name) for name in written]
    if any(name.startswith(_DATA_VIEWER) for name in names):
        seen = set()
        for index in sorted(range(len(names)), key=lambda index: not written[index].isupper()):
            if names[index] in seen:
                names[index] += "_2"
            seen.add(names[index] or None)
    for name in filter(None, names):
        if names.count(name) > 1:
            raise GazelensError(
                f"{path} has two columns named '{name}'. Rename or remove one of them."
            )
    return names


def find_header_row(rows: Sequence[Sequence[str]], one_of: Sequence[str]) -> tuple[int, int] | None:
    """Find the likeliest header: its number of expected names, and its row. None if no row fits."""
    expected = set(map(bare_name, one_of))
    scores = [_score(cells, expected) for cells in rows]
    best = max(scores)
    if best.expected_names:
        return best.expected_names, scores.index(best)
    return next(((0, row) for row in range(len(rows)) if _heads_numbers(rows, row)), None)


def find_header(path: Path, lines: list[str], one_of: Sequence[str]) -> tuple[int, str]:
    """Find the header's line and the separator, as those that give the most expected names.

    If no line has such a name, the header is the first line of names above a line of numbers.
    """
    if not any(map(str.strip, lines)):
        raise GazelensError(f"{path} is empty, so it has no header with the column '{one_of[0]}'.")
    candidates = []
    for separator in _SEPARATORS:
        rows = [line.split(separator) for line in lines]
        if header := find_header_row(rows, one_of):
            names, row = header
            # The row's number is negated so that the first one wins a tie.
            candidates.append((names, len(_filled(rows[row])), -row, separator))
    if candidates:
        *_, negated_row, separator = max(candidates)
        return -negated_row, separator
    # A title may contain several of the names, so a header that is separated by spaces counts only
    # above a row of numbers.
    rows = [line.split() for line in lines]
    if headers := [row for row in range(len(rows)) if _heads_numbers(rows, row)]:
        return headers[0], SPACES
    first = next(filter(str.strip, lines))
    raise no_header(path, one_of, max(map(first.split, _SEPARATORS), key=len))


def are_units(cells: Iterable[str]) -> bool:
    """Whether a row only gives the units of the columns above it."""
    names = _filled(cells)
    return len(names) > 1 and all(map(_UNIT_CELL.fullmatch, names))


class NoHeaderError(GazelensError):
    """No line of a table has the name of a column that is needed."""


def no_header(path: Path, one_of: Sequence[str], first: Sequence[str]) -> NoHeaderError:
    cells = [shortened(cell.strip()) for cell in first if cell.strip()]
    return NoHeaderError(
        f"{path} has no header with the column '{one_of[0]}' in its first {HEADER_WITHIN} lines. "
        f"The file begins with {some(cells, 12)}. "
        "If those are not column names, add a row of names, separated by commas, tabs, semicolons, "
        "vertical bars or spaces."
    )


def _filled(cells: Iterable[str]) -> list[str]:
    return [name for cell in cells if (name := column_name(cell.strip(' "\n')))]


def _score(cells: Iterable[str], expected: set[str]) -> HeaderScore:
    """Count a row's expected names. A single one does not count in a row of mostly numbers."""
    names = _filled(cells)
    found = len(expected & set(map(bare_name, {*names, *map(without_unit, names)})))
    if found < 2 and 2 * _count_numbers(names) >= len(names):
        found = 0
    return HeaderScore(found, len(names))


def _count_numbers(cells: Iterable[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell.strip(' "\n'))) for cell in cells)


def _heads_numbers(rows: Sequence[Sequence[str]], row: int) -> bool:
    """Whether this row has only names, and the next filled row is as wide and has numbers."""
    names = _filled(rows[row])
    if len(names) < 3 or _count_numbers(names):
        return False
    below = next(filter(_filled, itertools.islice(rows, row + 1, None)), [])
    return len(below) - len(rows[row]) in (0, 1) and _count_numbers(below) >= 2
