"""Open a user's table, as people and spreadsheets save it."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from gazelens.errors import GazelensError, first_line, some
from gazelens.files import UTF8, PathLike, check_characters, parse_json, read_text, suffix_of
from gazelens.formats.delimited import DelimitedFile
from gazelens.formats.header import column_names
from gazelens.formats.user_table import UserTable
from gazelens.formats.workbooks import WORKBOOK_SUFFIXES, read_workbook
from gazelens.limits import check_file, check_nesting
from gazelens.study.storage import read_parquet

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


Table: TypeAlias = PathLike | pl.DataFrame
"""A file, or a data frame. A pandas frame is accepted too."""


def path_or_table(table: Table, name: str) -> Path | UserTable:
    """`name` is what messages call a data frame."""
    return Path(table) if isinstance(table, str | os.PathLike) else table_of_data(table, name)


def read_table(path: Path | UserTable, one_of: Sequence[str], encoding: str = UTF8) -> UserTable:
    """Read Parquet, a workbook, JSON, JSON Lines or delimited text, whose header names `one_of`."""
    if isinstance(path, UserTable):
        return checked(path, one_of)
    check_file(path)
    suffix = suffix_of(path)
    if suffix == ".parquet":
        table = table_of_frame(read_parquet(path), path)
    elif suffix in WORKBOOK_SUFFIXES:
        table = read_workbook(path, one_of)
    elif suffix in JSON_SUFFIXES:
        table = table_of_records(path, *read_records(path, encoding))
    else:
        table = table_of_delimited(DelimitedFile(path, one_of, encoding))
    return checked(table, one_of)


def checked(table: UserTable, one_of: Sequence[str]) -> UserTable:
    """The table, if it has rows and one of these columns."""
    if table.frame.is_empty():
        raise GazelensError(f"{table.path} has no rows.")
    if not set(one_of) & set(table.frame.columns):
        raise GazelensError(
            f"{table.path} lacks the column '{one_of[0]}'. Its columns are "
            f"{some(table.frame.columns, 12)}."
        )
    return table


def table_of_frame(frame: pl.DataFrame, path: Path) -> UserTable:
    written = dict(zip(column_names(path, frame.columns), frame.columns, strict=True))
    renamed = frame.rename({old: new for new, old in written.items()})
    places = pl.int_range(1, frame.height + 1, dtype=pl.UInt32, eager=True)
    return UserTable(path, renamed, places, written=written)


def table_of_delimited(
    file: DelimitedFile,
    keep: Sequence[str] | None = None,
    numbers: Collection[str] = (),
    repetitive: Collection[str] = (),
) -> UserTable:
    """Read the columns to `keep`, with as little memory as they allow.

    Columns of `numbers` are parsed as they come, and `repetitive` ones become categories. If a
    batch's numbers do not parse, the file is read again as text: only a whole column can settle
    what a comma in a number means.
    """
    frames, places = [], []
    for frame, lines in file.batches(keep):
        batch = UserTable(file.path, frame, lines)
        try:
            parsed = [batch.numbers(name) for name in numbers]
        except GazelensError:
            return table_of_delimited(file, keep, (), repetitive)
        categorical = (pl.col(name).cast(pl.Categorical) for name in repetitive)
        frames.append(frame.with_columns(*parsed, *categorical))
        places.append(lines)
    return UserTable(file.path, pl.concat(frames), pl.concat(places), "line", file.written)


def table_of_data(data: Any, name: str) -> UserTable:
    """From a Polars or pandas data frame, or anything else that makes one."""
    if hasattr(data, "reset_index") and any(data.index.names):  # pandas keeps ids in its index.
        data = data.reset_index(drop=set(data.index.names) <= set(data.columns))
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    try:
        return table_of_frame(pl.DataFrame(data, strict=False), Path(name))
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise GazelensError(f"{name} is not a table: {first_line(error)}") from error


def read_records(
    path: Path, encoding: str = UTF8, *, all_stored: bool = True
) -> tuple[dict[int, Any], str]:
    """The values of a JSON list or of JSON Lines, by their number, and what that number counts.

    A broken character is an error only if `all_stored`. Otherwise it may be in an unused value.
    """
    text = read_text(path, encoding)
    if all_stored:
        check_characters(path, text)
    if suffix_of(path) not in (".jsonl", ".ndjson") and not _is_json_lines(text):
        content = parse_json(path, text)
        return dict(enumerate(content if isinstance(content, list) else [content], 1)), "record"
    lines = enumerate(text.split("\n"), start=1)
    records = {number: parse_json(path, line, number) for number, line in lines if line.strip()}
    return records, "line"


def _is_json_lines(text: str) -> bool:
    """Hugging Face and pandas write JSON Lines into files named `.json`."""
    first, _, rest = text.lstrip().partition("\n")
    return first.rstrip().endswith(("}", "]")) and rest.lstrip().startswith(("{", "["))


def table_of_records(path: Path, records: dict[int, Any], unit: str) -> UserTable:
    check_nesting(path, records)
    rows = []
    written: dict[str, str] = {}
    for number, record in records.items():
        if not isinstance(record, dict):
            raise GazelensError(
                f"{path}, {unit} {number}: this value is not a JSON object. Each row of the table "
                "must be one object, with a key for each column."
            )
        names = dict(zip(column_names(path, list(record)), record, strict=True))
        rows.append({name: _ints_as_floats(record[key]) for name, key in names.items()})
        written |= names
    try:
        frame = pl.DataFrame(rows, infer_schema_length=None)
    except (TypeError, OverflowError, pl.exceptions.PolarsError) as error:
        raise GazelensError(
            f"{path} has a column whose values are of different types: {first_line(error)}"
        ) from error
    return UserTable(path, frame, list(records), unit, written)


def _ints_as_floats(value: Any) -> Any:
    """In a list that holds floats, make the integers floats too, so that it has one type."""
    if isinstance(value, list) and any(type(part) is float for part in value):
        return [float(part) if type(part) is int else part for part in value]
    return value
