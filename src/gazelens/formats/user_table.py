"""A user's table in memory: its cells as text or numbers, and the place of each row."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from gazelens.errors import GazelensError
from gazelens.formats.roles import AND
from gazelens.formats.values import Kind, present

_POINTS_AS_THOUSANDS = r"^[-+]?[1-9]\d{0,2}(\.\d{3})+$"
_DECIMAL_COMMA = r"^[-+]?(0,\d+|\d+,(\d{1,2}|\d{4,})|\d{4,},\d+)$"

# How many rows are looked at to tell how a table writes its numbers.
_ROWS_TO_INSPECT = 1000


@dataclass(frozen=True)
class UserTable:
    """A table whose errors name the file and the line.

    Attributes:
        path: The file.
        frame: The cells. Columns are named in lower case with underscores.
        places: Each row's number in the file.
        unit: What those numbers count: `row`, `line` or `record`.
        written: Each column's name as the user wrote it.
    """

    path: Path
    frame: pl.DataFrame
    places: Sequence[int] | pl.Series
    unit: str = "row"
    written: dict[str, str] = field(default_factory=dict)

    def rows(self, selection: pl.Series | slice) -> "UserTable":
        """Some of the rows, by their numbers or a mask. They keep their places."""
        if isinstance(selection, pl.Series) and selection.dtype == pl.Boolean:
            if selection.all(ignore_nulls=False):
                return self
            selection = selection.arg_true()
        places = self.places if isinstance(self.places, pl.Series) else pl.Series(self.places)
        return replace(self, frame=self.frame[selection], places=places[selection])

    def with_joined(self, columns: Iterable[str]) -> "UserTable":
        """Add each column such as `part+trial`, whose values are those of both, as in `2_15`."""
        joined = {}
        for column in columns:
            parts = [
                self.strings(part).str.replace(r"^(\d+)\.0$", "$1") for part in column.split(AND)
            ]
            joined[column] = pl.concat_str(parts, separator="_").cast(pl.Categorical)
        return replace(self, frame=self.frame.with_columns(**joined))

    def filled_down(self, columns: Iterable[str]) -> "UserTable":
        """Repeat ids that appear only in the first of their rows, as they do with merged cells."""
        filled = []
        for cells in (self.frame[column] for column in set(columns)):
            is_sparse = cells.null_count() > len(cells) / 2 and cells[0] is not None
            if is_sparse and not (cells == cells.shift()).any():
                filled.append(cells.fill_null(strategy="forward"))
        return replace(self, frame=self.frame.with_columns(filled))

    def runs(self, columns: Sequence[str]) -> tuple["UserTable", pl.Series]:
        """The first row of each run in which these columns keep their values, and its length."""
        starts = [pl.Series([0] if self.frame.height else [], dtype=pl.Int64)]
        for column in set(columns) & set(self.frame.columns):
            lengths = self.frame[column].to_physical().rle().struct.field("len")
            starts.append(lengths.cast(pl.Int64).cum_sum()[:-1])
        first = pl.concat(starts).unique().sort()
        return self.rows(first), first.shift(-1, fill_value=self.frame.height) - first

    def place(self, row: int) -> str:
        return f"{self.path}, {self.unit} {self.places[row]}"

    def error(self, row: int, why: str) -> GazelensError:
        return GazelensError(f"{self.place(row)}: {why}.")

    def refuse(self, wrong: pl.Series, why: Callable[[int], str]) -> None:
        """Raise for the first row that is `wrong`."""
        if wrong.any():
            row = wrong.arg_true()[0]
            raise self.error(row, why(row))

    def strings(
        self, column: str | None, kind: Kind = "id", *, required: bool = False
    ) -> pl.Series:
        """A column as text, null where a value of that `kind` is missing or there is no column."""
        if column not in self.frame.columns:
            values = pl.repeat(None, self.frame.height, dtype=pl.String, eager=True)
        elif self.frame[column].dtype.is_nested():
            raise GazelensError(
                f"{self.path}: the column '{column}' contains lists, but it must have one value in "
                "each row."
            )
        else:
            values = present(self.frame[column], kind)
        if required:
            self.refuse(values.is_null(), lambda _: f"'{column}' is empty")
        return values

    def numbers(
        self, column: str | None, *, required: bool = False, whole: bool = False
    ) -> pl.Series:
        """A column as floats or, if `whole`, as integers. Null where values are missing.

        Decimal commas are understood. A cell that is not a number is an error, and so is a missing
        one if the values are `required`.
        """
        if column is None or column not in self.frame.columns:
            values = self.strings(column).cast(pl.Float64)
        elif whole and self.frame[column].dtype.is_integer():
            values = self.frame[column].cast(pl.Int64)
        elif (plain := self._plain_numbers(column)) is None:
            values = self._written_numbers(column)
        else:
            values = plain
        if required and values.null_count():
            row = values.is_null().arg_true()[0]
            written = self.rows(slice(row, row + 1)).strings(column, "prose")[0]
            why = f"'{written}' in the column '{column}' is not a finite number"
            raise self.error(row, why if written else f"'{column}' is empty")
        if not whole:
            return values
        self.refuse(
            (values % 1 != 0) | (values.abs() > 2**53),
            lambda row: f"'{values[row]:g}' in the column '{column}' is not a whole number",
        )
        return values.cast(pl.Int64)

    def holds_numbers(self, column: str) -> bool:
        """Whether all its values are whole numbers, as opposed to words."""
        return bool(self.strings(column, "number").str.contains(r"^-?\d+([.,]0+)?$").all())

    def _plain_numbers(self, column: str) -> pl.Series | None:
        """The fast path: a plain cast. None if the column's way of writing numbers is in doubt."""
        cells = self.frame[column]
        if cells.dtype == pl.String:
            with_point = cells.filter(cells.str.contains(".", literal=True)).head(_ROWS_TO_INSPECT)
            if len(with_point) and with_point.str.contains(_POINTS_AS_THOUSANDS).all():
                return None
        elif not cells.dtype.is_numeric():
            return None
        values = cells.cast(pl.Float64, strict=False)
        unparsed = ~values.is_finite().fill_null(False) & cells.is_not_null()
        if not unparsed.any():
            return values
        return None if present(cells.filter(unparsed), "number").count() else values.fill_nan(None)

    def _written_numbers(self, column: str) -> pl.Series:
        """The slow path, for decimal commas, typeset minus signs and spaces between thousands."""
        written = self.strings(column, "number")
        plain = written.str.replace("−", "-", literal=True)
        plain = plain.str.replace_all("[\u00a0\u202f]", "").str.normalize("NFKC")
        if not self.frame[column].dtype.is_numeric():
            self._check_points(column, plain)
        if plain.str.contains(",", literal=True).any():
            # "1,234" is a thousand or about one. Another value in the table must settle which.
            ambiguous = plain.str.contains(r"^[-+]?[1-9]\d{0,2},\d{3}$").fill_null(False)
            decimal_comma = plain.str.contains(",", literal=True) & ~ambiguous
            is_settled = decimal_comma.any() or self._has_cells_like(_DECIMAL_COMMA)
            if not is_settled or plain.str.contains(".", literal=True).any():
                self.refuse(
                    plain.str.contains(",", literal=True),
                    lambda row: _ambiguous_mark("comma", written[row], column),
                )
            plain = plain.str.replace(",", ".", literal=True)
        values = plain.cast(pl.Float64, strict=False)
        self.refuse(
            written.is_not_null() & ~values.is_finite().fill_null(False),
            lambda row: f"'{written[row]}' in the column '{column}' is not a finite number",
        )
        return values

    def _has_cells_like(self, pattern: str) -> bool:
        texts = pl.col(pl.String, pl.Categorical).cast(pl.String)
        columns = self.frame.head(_ROWS_TO_INSPECT).select(texts)
        return any(cells.str.contains(pattern).any() for cells in columns)

    def _check_points(self, column: str, values: pl.Series) -> None:
        """Beside "960" or "2,5", the point in "1.200" may well mark thousands."""
        with_point = values.str.contains(".", literal=True).fill_null(False)
        if (
            not with_point.any()
            or not values.filter(with_point).str.contains(_POINTS_AS_THOUSANDS).all()
        ):
            return
        if self._has_cells_like(r"^-?\d+,\d+$") or values.str.contains(r"^[-+]?\d{3}$").any():
            self.refuse(with_point, lambda row: _ambiguous_mark("point", values[row], column))


def _ambiguous_mark(mark: str, value: str, column: str) -> str:
    return (
        f"the {mark} in '{value}' in the column '{column}' could mark either decimals or "
        "thousands. Write all numbers with a decimal point and without a thousands separator"
    )
