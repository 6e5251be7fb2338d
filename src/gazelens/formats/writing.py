"""Write tables as CSV, TSV, JSON Lines or Parquet."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl
import polars.selectors as cs

from gazelens.errors import GazelensError
from gazelens.options import spell
from gazelens.saving import OutputFile, writing
from gazelens.study.schema import TABLES
from gazelens.study.storage import MANIFEST

SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet")
_FORMULA = r"^'*(?:\s*[=+\-@]|[\t\r])"
"""Text that already starts with apostrophes gets one more, so that escaping can be undone."""
_NUMBER = r"^\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*$"


def table_file(
    path: Path, command: str, overwrite: bool, inputs: Sequence[object] = ()
) -> OutputFile:
    """Where a command's table goes. Raises now if it could not be written there."""
    if path.suffix.lower() not in SUFFIXES:
        raise GazelensError(
            f"Cannot write {path}, because gazelens chooses a table's format by its extension. The "
            f"name must end in {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}."
        )
    if (path.parent / MANIFEST).exists() and path.name in {f"{name}.parquet" for name in TABLES}:
        raise GazelensError(
            f"{path} is reserved for one of the tables of the study in that folder. Pass another "
            f"file name to {spell('out')}."
        )
    out = OutputFile(path, command, overwrite, inputs)
    out.check()
    return out


def write_table(frame: pl.DataFrame, path: Path) -> None:
    write_parts([frame], path)


def write_parts(parts: Iterable[pl.DataFrame], path: Path) -> int:
    """Write a table as its parts come, and return its number of rows.

    In CSV and TSV, text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    suffix = path.suffix.lower()
    rows = 0
    with writing(path) as scratch:
        if suffix == ".parquet":
            frame = pl.concat(parts)
            frame.write_parquet(scratch)
            return frame.height
        with scratch.open("wb") as file:
            for number, frame in enumerate(parts):
                rows += frame.height
                if suffix == ".jsonl":
                    frame.write_ndjson(file)
                else:
                    separator = "," if suffix == ".csv" else "\t"
                    _for_csv(frame).write_csv(file, separator=separator, include_header=number == 0)
    return rows


def as_csv(frame: pl.DataFrame) -> str:
    return _for_csv(frame).write_csv()


def _for_csv(frame: pl.DataFrame) -> pl.DataFrame:
    """Nested values become JSON, and formulas in cells and names are escaped."""
    names = pl.DataFrame({"name": frame.columns}).select(_escape_formulas(pl.col("name")))
    flat = frame.with_columns(_as_json(column) for column in frame if column.dtype.is_nested())
    flat = flat.with_columns(_escape_formulas(cs.string() | cs.categorical() | cs.enum()))
    flat.columns = names.to_series().to_list()
    return flat


def _escape_formulas(columns: pl.Expr) -> pl.Expr:
    text = columns.cast(pl.String)
    risky = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return pl.when(~risky).then(text).otherwise(text.str.replace("^", "'")).name.keep()


def unescaped(columns: pl.Expr) -> pl.Expr:
    """Text as it was before it got its apostrophe in a CSV file."""
    rest = columns.str.strip_prefix("'")
    is_escaped = rest.str.contains(_FORMULA) & ~rest.str.contains(_NUMBER)
    return pl.when(is_escaped).then(rest).otherwise(columns).name.keep()


def _as_json(column: pl.Series) -> pl.Series:
    wrapped = column.alias("v").to_frame().to_struct().struct.json_encode()
    return wrapped.str.strip_prefix('{"v":').str.strip_suffix("}").alias(column.name)
