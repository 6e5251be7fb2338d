"""A table in an Excel or OpenDocument workbook."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from gazelens.errors import GazelensError, first_line, some
from gazelens.formats.delimited import HEADER_WITHIN, column_names, header_score, no_header
from gazelens.formats.user_table import UserTable

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".ods")


def read_workbook(path: Path, one_of: Sequence[str]) -> UserTable:
    """The one sheet whose header names `one_of`. Cells are text, as in a CSV file."""
    import fastexcel

    try:
        book = fastexcel.read_excel(path)
        sheets = {
            name: book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in book.sheet_names
        }
    except fastexcel.FastExcelError as error:
        raise GazelensError(f"Cannot read {path} as a workbook: {first_line(error)}") from error
    sheets = {name: sheet for name, sheet in sheets.items() if sheet.height}
    if not sheets:
        raise GazelensError(f"{path} is empty.")
    headers = {name: _header(sheet, one_of) for name, sheet in sheets.items()}
    best = max(known for known, _ in headers.values())
    if not best:
        raise no_header(path, one_of, [cell or "" for cell in next(iter(sheets.values())).row(0)])
    fitting = [name for name, (known, _) in headers.items() if 2 * known > best]
    if len(fitting) > 1:
        raise GazelensError(
            f"{path} has several sheets that could be meant ({some(fitting)}). Save each as a file."
        )
    sheet, place = sheets[fitting[0]], headers[fitting[0]][1]
    written = [cell or "" for cell in sheet.row(place)]
    names = column_names(path, written)
    body = sheet[place + 1 :].select(**{name: pl.nth(n) for n, name in enumerate(names) if name})
    rows = pl.int_range(place + 2, sheet.height + 1, eager=True)
    table = UserTable(path, body, rows, "row", dict(zip(names, written, strict=True)))
    filled = pl.any_horizontal(pl.all().str.strip_chars().fill_null("") != "")
    return table.rows(body.select(filled).to_series())


def _header(sheet: pl.DataFrame, one_of: Sequence[str]) -> tuple[int, int]:
    """How many of the names the likeliest header has, and its row."""
    rows = enumerate(sheet.head(HEADER_WITHIN).iter_rows())
    (known, _), negative = max((header_score(filter(None, row), one_of), -n) for n, row in rows)
    return known, -negative
