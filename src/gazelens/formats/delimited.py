"""Text whose columns are separated by commas, tabs, semicolons, bars or spaces.

Polars parses each block of lines that is regular, which makes a large import three times as fast.
Python's `csv` parses the other blocks, because it can report the line of an error.
"""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl

from gazelens.errors import GazelensError
from gazelens.files import UTF8, blocks_of, first_lines
from gazelens.formats.header import HEADER_WITHIN, SPACES, are_units, column_names, find_header

_QUOTED = re.compile(r'"(?:[^"]|"")*"')
_CELLS_AT_ONCE = 500_000
_ROWS_TO_TELL_A_CUT = 30

# One cell of a jsPsych export holds all the gaze of a trial.
csv.field_size_limit(2**31 - 1)

RowBatch = tuple[pl.DataFrame, pl.Series]
"""Some rows as text, and the line of each."""


class DelimitedFile:
    """A delimited text file, whose header is the line that has most of the names in `one_of`.

    If it `may_be_cut`, a truncated last row is left out, and `cut_at` is its line. If it is
    `ragged`, a row may have more cells than the header, and the extra cells are dropped.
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
        self.ragged = False
        self._last_line = ""
        opening = first_lines(path, encoding, HEADER_WITHIN)
        self._header_start, self._separator = find_header(path, opening, one_of)
        self._unquoted = self._separator in ("\t", SPACES) and self._quotes_are_text()
        table_lines = [self._evenly_spaced(line) for line in opening[self._header_start :]]
        self._header_end, self._header = next(self._rows(table_lines, self._header_start))
        if are_units("".join(table_lines[1:2]).split(self._separator)):
            self._header_end += 1
        if self._has_row_names(table_lines[1:]):
            self._header.insert(0, "")
        self.names = column_names(path, self._header)
        self.written = dict(zip(self.names, self._header, strict=True))

    def _has_row_names(self, lines: list[str]) -> bool:
        """R's `write.table` numbers the rows, and gives that column no cell in the header."""
        if len(self._header) < 3:  # A text's own comma would look just the same.
            return False
        rows = list(csv.reader(filter(str.strip, lines), delimiter=self._separator))
        numbers = {cells[0].strip('"') for cells in rows}
        if not (len(numbers) == len(rows) > 1 and all(map(str.isdigit, numbers))):
            return False
        is_as_r_writes = self._separator != "," or lines[0].startswith('"')
        return is_as_r_writes and all(len(row) == len(self._header) + 1 and row[-1] for row in rows)

    def first_batch(self) -> RowBatch:
        """The first rows, with all their columns."""
        *_, last = itertools.islice(self.batches(), 2)
        return last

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
        return map(self._evenly_spaced, blocks_of(self.path, self._encoding, skipped))

    def _evenly_spaced(self, lines: str) -> str:
        """If spaces separate the columns, leave exactly one space between two cells."""
        if self._separator != SPACES:
            return lines
        single = pl.Series([lines]).str.replace_all(r"[ \t]+", " ")
        return str(single.str.replace_all(r"(?m)^ | $", "")[0])

    def _is_one_row_a_line(self, block: str) -> bool:
        """Whether quotes enclose only whole cells, and no quoted cell contains a line break."""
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
        fewest_cells: dict[str, int] = {}
        last_cells: Counter[int] = Counter()
        for line, cells in self._rows(lines, lines_read):
            if not cells or cells == header or not (cells[0].strip() or "".join(cells).strip()):
                continue
            kind = cells[0] if self.ragged else ""
            if self._may_be_cut and not self._last_line.endswith("\n"):
                is_short = len(cells) < min(width, fewest_cells.get(kind, width))
                if is_short or _is_cut_number(cells[-1], last_cells):
                    self.cut_at = line
                    return
            fewest_cells[kind] = min(len(cells), fewest_cells.get(kind, width))
            last_cells[len(cells[-1])] += 1
            if len(cells) != width:
                if not self.ragged and any(map(str.strip, cells[width:])):
                    raise GazelensError(
                        f"{self.path}, line {line}: the row has {len(cells)} cells, but the header "
                        f"has only {width}. If a cell contains the character that separates the "
                        "columns, put that cell in double quotes."
                    )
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
                raise GazelensError(
                    f"{self.path}, line {lines_read + 1}: the row cannot be split into cells "
                    f"({error}). Check that its quotation marks are paired."
                ) from error
            self.cut_at = lines_read + 1

    def _quotes_are_text(self) -> bool:
        """Whether the file never quotes, so that its quotation marks are text.

        That is so if a cell opens a quote without closing it, and all lines have equally many
        cells.
        """
        self._unquoted = False
        irregular = (
            block
            for block in self._blocks(self._header_start)
            if not self._is_one_row_a_line(block)
        )
        ends = f"[{self._separator}\n]"
        cells = (cell.strip() for block in irregular for cell in re.split(ends, block))
        if not any(cell.startswith('"') and not _QUOTED.fullmatch(cell) for cell in cells):
            return False
        lines = (line for block in self._blocks(self._header_start) for line in block.split("\n"))
        return len({line.count(self._separator) for line in lines if line.strip()}) == 1


def _is_cut_number(cell: str, lengths: Counter[int]) -> bool:
    """Whether a file's last cell is a number that is shorter than all the cells above it."""
    is_number = re.fullmatch(r"[-\d.,]*", cell) is not None
    return is_number and lengths.total() >= _ROWS_TO_TELL_A_CUT and len(cell) < min(lengths)
