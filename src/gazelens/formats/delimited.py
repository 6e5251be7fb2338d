"""Text whose columns are separated by commas, tabs, semicolons or bars.

Polars parses each block of lines that is regular. Python's `csv` takes the others, since it can
name the line of a fault.
"""

import csv
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from gazelens.errors import GazelensError, some
from gazelens.files import UTF8, blocks_of, first_lines

HEADER_WITHIN = 100
_SEPARATORS = ",\t;|"
_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_UNIT = re.compile(r"_?[\[(][^\[(]*[\])]$")
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_DATA_VIEWER = ("IA_", "CURRENT_FIX_", "RECORDING_SESSION_LABEL")
_CELLS_AT_ONCE = 500_000

# One cell of a jsPsych export holds all the gaze of a trial.
csv.field_size_limit(2**31 - 1)

RowBatch = tuple[pl.DataFrame, pl.Series]
"""Some rows as text, and the line of each."""


class HeaderScore(NamedTuple):
    """How much a row looks like the header. Greater is likelier."""

    expected_names: int
    cells: int


def column_name(written: str) -> str:
    """A column's name in lower case, with underscores for spaces and hyphens."""
    return "_".join(written.casefold().replace("-", " ").split())


def without_unit(name: str) -> str:
    """A column's name without a unit in brackets at its end.

    >>> without_unit(column_name("Recording timestamp [ms]"))
    'recording_timestamp'
    """
    return _UNIT.sub("", name)


def column_names(path: Path, written: list[str]) -> list[str]:
    """Normalise a header's names, and refuse duplicates.

    Data Viewer's columns are in capitals. A lab's variable of the same name gets the suffix `_2`.
    """
    names = [column_name(name) for name in written]
    if any(name.startswith(_DATA_VIEWER) for name in written):
        built_in = {column_name(name) for name in written if name.isupper()}
        for index, name in enumerate(written):
            if names[index] in built_in and not name.isupper():
                names[index] += "_2"
    for name in filter(None, names):
        if names.count(name) > 1:
            raise GazelensError(f"{path} has two columns named '{name}'.")
    return names


def header_score(cells: Iterable[str], one_of: Sequence[str]) -> HeaderScore:
    """Count a row's expected names. A single one does not count in a row of mostly numbers."""
    names = [name for cell in cells if (name := column_name(cell.strip(' "\n')))]
    expected = len(set(one_of) & {*names, *map(without_unit, names)})
    numbers = sum(bool(_NUMBER.fullmatch(name)) for name in names)
    if expected < 2 and 2 * numbers >= len(names):
        expected = 0
    return HeaderScore(expected, len(names))


def no_header(path: Path, one_of: Sequence[str], first: Sequence[str]) -> GazelensError:
    return GazelensError(
        f"{path} has no header with the column '{one_of[0]}' in its first {HEADER_WITHIN} lines. "
        f"It begins with {some((cell.strip()[:30] for cell in first if cell.strip()), 12)}. "
        "Columns may be separated by commas, tabs, semicolons or bars."
    )


class DelimitedFile:
    """A delimited text file, whose header is the line that has most of the names in `one_of`.

    If it `may_be_cut`, a truncated last row is left out, and `cut_at` is its line.
    """

    def __init__(
        self,
        path: Path,
        one_of: Sequence[str],
        encoding: str = UTF8,
        *,
        may_be_cut: bool = False,
    ) -> None:
        self.path = path
        self._encoding = encoding
        self._may_be_cut = may_be_cut
        self.cut_at: int | None = None
        self._last_line = ""
        opening = first_lines(path, encoding, HEADER_WITHIN)
        self._header_start, self._separator = _find_header(path, opening, one_of)
        self._unquoted = self._separator == "\t" and self._quotes_are_text()
        self._header_end, self._header = next(
            self._rows(opening[self._header_start :], self._header_start)
        )
        self.names = column_names(path, self._header)
        self.written = dict(zip(self.names, self._header, strict=True))

    def batches(self, keep: Sequence[str] | None = None) -> Iterator[RowBatch]:
        """The rows in batches, with the columns to `keep`. There is at least one batch."""
        kept = {
            name: place
            for place, name in enumerate(self.names)
            if name and (keep is None or name in keep)
        }
        yield pl.DataFrame(schema=dict.fromkeys(kept, pl.String)), pl.Series(dtype=pl.UInt32)
        lines_read = self._header_end
        blocks = self._blocks(self._header_end)
        for block in blocks:
            if not self._is_one_row_a_line(block):
                # A quoted cell may run on into the next block, so `csv` takes all the rest.
                remaining = map(io.StringIO, itertools.chain([block], blocks))
                rest = itertools.chain.from_iterable(remaining)
                yield from self._parse_with_csv(rest, lines_read, kept)
            elif (frame := self._parse_with_polars(block)) is None:
                yield from self._parse_with_csv(io.StringIO(block), lines_read, kept)
            else:
                first = lines_read + 1
                lines = pl.int_range(first, first + frame.height, dtype=pl.UInt32, eager=True)
                yield frame.select(**{name: pl.nth(place) for name, place in kept.items()}), lines
            lines_read += block.count("\n")

    def _blocks(self, skipped: int) -> Iterator[str]:
        return blocks_of(self.path, self._encoding, skipped)

    def _is_one_row_a_line(self, block: str) -> bool:
        """Whether quotes stand only around whole cells, and none holds a line break."""
        if self._unquoted or '"' not in block:
            return True
        separator = re.escape(self._separator).replace("\\\t", "\t")
        cell = rf'(?:"(?:[^"\n]|"")*"|[^"\n{separator}]*)'
        return bool(pl.Series([block]).str.contains(rf"\A(?:{cell}[\n{separator}])*\z")[0])

    def _parse_with_polars(self, block: str) -> pl.DataFrame | None:
        """None if some row is too long, is blank, repeats the header or breaks off."""
        if not block.endswith("\n") or block.startswith("\ufeff"):
            return None
        try:
            frame = pl.read_csv(
                block.encode(),
                has_header=False,
                separator=self._separator,
                quote_char=None if self._unquoted else '"',
                schema={str(place): pl.String for place in range(len(self._header))},
                missing_columns="insert",
            )
        except pl.exceptions.PolarsError:
            return None
        first = frame.to_series().str.strip_chars().fill_null("")
        doubtful = frame.filter(first.is_in(["", self._header[0].strip()]))
        cells = [pl.nth(n).str.strip_chars().fill_null("") for n in range(frame.width)]
        blank = pl.all_horizontal(cell == "" for cell in cells)
        header = pl.all_horizontal(
            cell == name.strip() for cell, name in zip(cells, self._header, strict=True)
        )
        if frame.height != block.count("\n") or doubtful.filter(blank | header).height:
            return None
        return frame

    def _parse_with_csv(
        self, lines: Iterable[str], lines_read: int, kept: dict[str, int]
    ) -> Iterator[RowBatch]:
        rows = self._body(lines, lines_read)
        width = len(self._header)
        while True:
            # One flat list: lists of lists would keep the garbage collector busy for longer than
            # the parser.
            numbers, flat = [], []
            for line, cells in itertools.islice(rows, _CELLS_AT_ONCE // width):
                numbers.append(line)
                flat += cells[:width]
            if not numbers:
                return
            columns = {name: flat[place::width] for name, place in kept.items()}
            frame = pl.DataFrame(columns, dict.fromkeys(kept, pl.String))
            yield frame.select(pl.all().replace("", None)), pl.Series(numbers, dtype=pl.UInt32)

    def _body(self, lines: Iterable[str], lines_read: int) -> Iterator[tuple[int, list[str]]]:
        """Each row with its line, padded to the header's width. Skips blanks and headers."""
        header = self._header
        width = len(header)
        for line, cells in self._rows(lines, lines_read):
            if not cells or cells == header or not (cells[0].strip() or "".join(cells).strip()):
                continue
            if len(cells) != width:
                if any(map(str.strip, cells[width:])):
                    raise GazelensError(
                        f"{self.path}, line {line}: {len(cells)} cells under a header of {width}."
                    )
                if len(cells) < width and self._may_be_cut and not self._last_line.endswith("\n"):
                    self.cut_at = line
                    return
                cells += [""] * (width - len(cells))
            yield line, cells

    def _rows(self, lines: Iterable[str], lines_before: int) -> Iterator[tuple[int, list[str]]]:
        def remembered() -> Iterator[str]:
            for line in lines:
                self._last_line = line
                yield line

        parser = csv.reader(
            remembered(),
            delimiter=self._separator,
            quoting=csv.QUOTE_NONE if self._unquoted else csv.QUOTE_MINIMAL,
            skipinitialspace=True,
            strict=True,
        )
        lines_read = lines_before
        try:
            for cells in parser:
                lines_read = lines_before + parser.line_num
                yield lines_read, cells
        except csv.Error as error:
            broke_off = "end of data" in str(error) and not self._last_line.endswith("\n")
            if not (self._may_be_cut and broke_off and lines_read > self._header_start):
                raise GazelensError(f"{self.path}, line {lines_read + 1}: {error}.") from error
            self.cut_at = lines_read + 1

    def _quotes_are_text(self) -> bool:
        """Whether this is a TSV file that never quotes, so that its quotation marks are text.

        The signs are a cell that opens a quote without closing it, and equally many tabs a line.
        """
        self._unquoted = False
        irregular = (
            block
            for block in self._blocks(self._header_start)
            if not self._is_one_row_a_line(block)
        )
        cells = (cell.strip() for block in irregular for cell in re.split("[\t\n]", block))
        if not any(cell.startswith('"') and not _QUOTED.fullmatch(cell) for cell in cells):
            return False
        lines = (line for block in self._blocks(self._header_start) for line in block.split("\n"))
        return len({line.count("\t") for line in lines if line.strip()}) == 1


def _find_header(path: Path, lines: list[str], one_of: Sequence[str]) -> tuple[int, str]:
    """The header is the line, and the separator the character, that give most of the names."""
    if not any(map(str.strip, lines)):
        raise GazelensError(f"{path} is empty, so it has no header with the column '{one_of[0]}'.")
    # The line's number is negated so that the first line wins a tie.
    score, negated_line, separator = max(
        (header_score(line.split(separator), one_of), -number, separator)
        for number, line in enumerate(lines)
        for separator in _SEPARATORS
    )
    if not score.expected_names:
        first = next(filter(str.strip, lines))
        raise no_header(path, one_of, max(map(first.split, _SEPARATORS), key=len))
    return -negated_line, separator
