"""A user's table, as people and spreadsheets save it."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.errors import GazelensError, first_line, some
from gazelens.files import UTF8, read_json, read_text
from gazelens.formats.separated import Separated, column_names
from gazelens.study.storage import read_parquet

LARGEST_BYTES = 1 << 30
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_NO_NUMBER = ["n/a", "#n/a", "nan", "null", "none", ".", "-"]


@dataclass(frozen=True)
class UserTable:
    """Columns are named in lower case with underscores. Messages name the file and the place."""

    path: Path
    frame: pl.DataFrame
    places: Sequence[int] | pl.Series
    unit: str = "row"
    written: dict[str, str] = field(default_factory=dict)
    """Each column's name as the user wrote it."""

    def rows(self, chosen: pl.Series) -> "UserTable":
        """Some of the rows, which keep their places."""
        places = self.places if isinstance(self.places, pl.Series) else pl.Series(self.places)
        return replace(self, frame=self.frame[chosen], places=places.gather(chosen))

    def place(self, row: int) -> str:
        return f"{self.path}, {self.unit} {self.places[row]}"

    def error(self, row: int, why: str) -> GazelensError:
        return GazelensError(f"{self.place(row)}: {why}.")

    def refuse(self, wrong: pl.Series, why: Callable[[int], str]) -> None:
        """Raise for the first row that is `wrong`."""
        if wrong.any():
            row = wrong.arg_true()[0]
            raise self.error(row, why(row))

    def strings(self, column: str, *, required: bool = False, prose: bool = False) -> pl.Series:
        """A column as text: null where a cell is empty or, unless it is `prose`, holds R's NA."""
        values = self.frame.get_column(column, default=pl.Series(column, [None] * len(self.frame)))
        if values.dtype.is_nested():
            raise GazelensError(f"{self.path}: the column '{column}' holds lists, not values.")
        values = values.cast(pl.String).str.strip_chars()
        values = values.replace([""] if prose else ["", "NA"], None)
        if required:
            self.refuse(values.is_null(), lambda _: f"'{column}' is empty")
        return values

    def numbers(self, column: str, *, required: bool = False, whole: bool = False) -> pl.Series:
        given: pl.Series | None = self.frame.get_column(column, default=None)
        if given is not None and whole and given.dtype.is_integer() and not given.null_count():
            return given.cast(pl.Int64)
        if given is not None and not whole and given.dtype.is_numeric():
            values = given.cast(pl.Float64).fill_nan(None)
            if values.is_finite().all() and not (required and values.null_count()):
                return values
        written = self.strings(column, required=required)
        if not required:
            written = written.set(written.str.to_lowercase().is_in(_NO_NUMBER), None)
        plain = written.str.replace("−", "-", literal=True)
        plain = plain.str.replace_all("[\u00a0\u202f]", "")
        if given is not None and given.dtype == pl.String:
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
        good = values.is_finite() & (values % 1 == 0) if whole else values.is_finite()
        self.refuse(
            written.is_not_null() & ~good.fill_null(False),
            lambda row: (
                f"'{written[row]}' under '{column}' is not a "
                + ("whole number" if whole else "finite number")
            ),
        )
        return values.cast(pl.Int64) if whole else values

    def _check_points(self, column: str, values: pl.Series) -> None:
        """Beside "960" or "2,5", the point in "1.200" may well mark thousands."""
        pointed = values.str.contains(".", literal=True).fill_null(False)
        grouped = values.filter(pointed).str.contains(r"^[-+]?[1-9]\d{0,2}(\.\d{3})+$")
        if not pointed.any() or not grouped.all():
            return
        commas = pl.any_horizontal(pl.col(pl.String).head(1000).str.contains(r"^-?\d+,\d+$"))
        hundreds = values.str.contains(r"^[-+]?\d{3}$").any()
        if hundreds or self.frame.select(commas.any()).item():
            self.refuse(pointed, lambda row: _unsure("point", values[row], column))


def _unsure(mark: str, value: str, column: str) -> str:
    return (
        f"the {mark} in '{value}' under '{column}' could mark decimals or thousands. Write all "
        "numbers with a decimal point and no other mark"
    )


def check_file(path: Path, largest: int = LARGEST_BYTES) -> None:
    if not path.is_file():
        raise GazelensError(
            f"{path} is a folder." if path.is_dir() else f"There is no file {path}."
        )
    if path.stat().st_size > largest:
        raise GazelensError(f"{path} is over the limit of {largest >> 30} GiB for such a file.")
    if (suffix := path.suffix.lower()) in (".xlsx", ".xlsm", ".ods", ".pkl", ".pickle"):
        raise GazelensError(f"{path}: gazelens reads no {suffix} files. Save it as CSV or Parquet.")


def read_table(path: Path, one_of: Sequence[str], encoding: str = UTF8) -> UserTable:
    """Read Parquet, JSON, JSON Lines or separated text. The header names one of `one_of`."""
    check_file(path, LARGEST_BYTES)
    if path.suffix.lower() == ".parquet":
        table = table_of_frame(read_parquet(path), path)
    elif path.suffix.lower() in JSON_SUFFIXES:
        table = table_of_records(path, *read_records(path, encoding))
    else:
        table = table_of_separated(Separated(path, one_of, encoding))
    return checked(table, one_of)


def checked(table: UserTable, one_of: Sequence[str]) -> UserTable:
    """The table, if it has rows and one of these columns."""
    if table.frame.is_empty():
        raise GazelensError(f"{table.path} has no rows.")
    if not set(one_of) & set(table.frame.columns):
        raise GazelensError(
            f"{table.path} lacks the column '{one_of[0]}'. It has {some(table.frame.columns, 12)}."
        )
    return table


def table_of_frame(frame: pl.DataFrame, path: Path) -> UserTable:
    written = dict(zip(column_names(path, frame.columns), frame.columns, strict=True))
    renamed = frame.rename({old: new for new, old in written.items()})
    places = pl.int_range(1, frame.height + 1, dtype=pl.UInt32, eager=True)
    return UserTable(path, renamed, places, written=written)


def table_of_separated(file: Separated, keep: Sequence[str] | None = None) -> UserTable:
    frame, places = file.read(keep)
    return UserTable(file.path, frame, places, "line", file.written)


def table_of_data(data: Any, name: str) -> UserTable:
    """From a Polars or pandas data frame, or anything else that makes one."""
    try:
        return table_of_frame(pl.DataFrame(data, strict=False), Path(name))
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise GazelensError(f"{name} is not a table: {first_line(error)}") from error


def read_records(path: Path, encoding: str = UTF8) -> tuple[dict[int, Any], str]:
    """The values of a JSON list or of JSON Lines, by their number, and what that number counts."""
    if path.suffix.lower() == ".json":
        content = read_json(path, encoding)
        return dict(enumerate(content if isinstance(content, list) else [content], 1)), "record"
    records = {}
    for number, line in enumerate(read_text(path, encoding).split("\n"), start=1):
        try:
            if line.strip():
                records[number] = json.loads(line)
        except json.JSONDecodeError as error:
            raise GazelensError(f"{path}, line {number}: not JSON ({error.msg}).") from error
    return records, "line"


def table_of_records(path: Path, records: dict[int, Any], unit: str) -> UserTable:
    rows = []
    written: dict[str, str] = {}
    for number, record in records.items():
        if not isinstance(record, dict):
            raise GazelensError(f"{path}, {unit} {number}: expected one JSON object for each row.")
        names = dict(zip(column_names(path, list(record)), record, strict=True))
        rows.append({name: record[key] for name, key in names.items()})
        written |= names
    try:
        frame = pl.DataFrame(rows, infer_schema_length=None)
    except (TypeError, pl.exceptions.PolarsError) as error:
        raise GazelensError(f"{path} mixes kinds of value: {first_line(error)}") from error
    return UserTable(path, frame, list(records), unit, written)
