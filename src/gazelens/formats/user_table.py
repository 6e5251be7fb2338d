"""A user's table in memory: its cells as text or numbers, and the place of each row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from gazelens.errors import GazelensError
from gazelens.formats.values import Kind, present

_GROUPED = r"^[-+]?[1-9]\d{0,2}(\.\d{3})+$"


@dataclass(frozen=True)
class UserTable:
    """Columns are named in lower case with underscores. Messages name the file and the place."""

    path: Path
    frame: pl.DataFrame
    places: Sequence[int] | pl.Series
    unit: str = "row"
    written: dict[str, str] = field(default_factory=dict)
    """Each column's name as the user wrote it."""

    def rows(self, chosen: pl.Series | slice) -> "UserTable":
        """Some of the rows, by their numbers or a mask. They keep their places."""
        if isinstance(chosen, pl.Series) and chosen.dtype == pl.Boolean:
            if chosen.all(ignore_nulls=False):
                return self
            chosen = chosen.arg_true()
        places = self.places if isinstance(self.places, pl.Series) else pl.Series(self.places)
        return replace(self, frame=self.frame[chosen], places=places[chosen])

    def runs(self, columns: Sequence[str]) -> tuple["UserTable", pl.Series]:
        """The first row of each run in which these columns keep their values, and its length."""
        starts = [pl.Series([0][: self.frame.height], dtype=pl.Int64)]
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
            raise GazelensError(f"{self.path}: the column '{column}' holds lists, not values.")
        else:
            values = present(self.frame[column], kind)
        if required:
            self.refuse(values.is_null(), lambda _: f"'{column}' is empty")
        return values

    def numbers(
        self, column: str | None, *, required: bool = False, whole: bool = False
    ) -> pl.Series:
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
            why = f"'{written}' under '{column}' is not a finite number"
            raise self.error(row, why if written else f"'{column}' is empty")
        if not whole:
            return values
        self.refuse(
            (values % 1 != 0) | (values.abs() > 2**53),
            lambda row: f"'{values[row]:g}' under '{column}' is not a whole number",
        )
        return values.cast(pl.Int64)

    def holds_numbers(self, column: str) -> bool:
        """Whether all its values are whole numbers, as opposed to words."""
        return bool(self.strings(column, "number").str.contains(r"^-?\d+([.,]0+)?$").all())

    def _plain_numbers(self, column: str) -> pl.Series | None:
        """The quick way, for a column that leaves nothing to decide."""
        given = self.frame[column]
        if given.dtype == pl.String:
            pointed = given.filter(given.str.contains(".", literal=True)).head(1000)
            if len(pointed) and pointed.str.contains(_GROUPED).all():
                return None
        elif not given.dtype.is_numeric():
            return None
        values = given.cast(pl.Float64, strict=False)
        odd = ~values.is_finite().fill_null(False) & given.is_not_null()
        if not odd.any():
            return values
        return None if present(given.filter(odd), "number").count() else values.fill_nan(None)

    def _written_numbers(self, column: str) -> pl.Series:
        written = self.strings(column, "number")
        plain = written.str.replace("−", "-", literal=True)
        plain = plain.str.replace_all("[\u00a0\u202f]", "").str.normalize("NFKC")
        if not self.frame[column].dtype.is_numeric():
            self._check_points(column, plain)
        if plain.str.contains(",", literal=True).any():
            # "1,234" is a thousand or about one. Another value in the column must settle which.
            unsure = plain.str.contains(r"^[-+]?[1-9]\d{0,2},\d{3}$").fill_null(False)
            sure = plain.str.contains(",", literal=True) & ~unsure
            if not sure.any() or plain.str.contains(".", literal=True).any():
                self.refuse(
                    plain.str.contains(",", literal=True),
                    lambda row: _unsure("comma", written[row], column),
                )
            plain = plain.str.replace(",", ".", literal=True)
        values = plain.cast(pl.Float64, strict=False)
        self.refuse(
            written.is_not_null() & ~values.is_finite().fill_null(False),
            lambda row: f"'{written[row]}' under '{column}' is not a finite number",
        )
        return values

    def _check_points(self, column: str, values: pl.Series) -> None:
        """Beside "960" or "2,5", the point in "1.200" may well mark thousands."""
        pointed = values.str.contains(".", literal=True).fill_null(False)
        if not pointed.any() or not values.filter(pointed).str.contains(_GROUPED).all():
            return
        texts = self.frame.head(1000).select(pl.col(pl.String, pl.Categorical).cast(pl.String))
        commas = any(own.str.contains(r"^-?\d+,\d+$").any() for own in texts)
        if commas or values.str.contains(r"^[-+]?\d{3}$").any():
            self.refuse(pointed, lambda row: _unsure("point", values[row], column))


def _unsure(mark: str, value: str, column: str) -> str:
    return (
        f"the {mark} in '{value}' under '{column}' could mark decimals or thousands. Write all "
        "numbers with a decimal point and no other mark"
    )
