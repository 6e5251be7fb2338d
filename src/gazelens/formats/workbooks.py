"""A table in an Excel or OpenDocument workbook."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from gazelens.errors import GazelensError, first_line, some
from gazelens.formats.header import HEADER_WITHIN, column_names, find_header_row, no_header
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
    sheet, header_row = _sheet_with_header(path, sheets, one_of)
    written = [cell or "" for cell in sheet.row(header_row)]
    names = column_names(path, written)
    body = sheet[header_row + 1 :].select(
        **{name: pl.nth(n) for n, name in enumerate(names) if name}
    )
    rows = pl.int_range(header_row + 2, sheet.height + 1, eager=True)
    table = UserTable(path, body, rows, "row", dict(zip(names, written, strict=True)))
    filled = pl.any_horizontal(pl.all().str.strip_chars().fill_null("") != "")
    return table.rows(body.select(filled).to_series())


def _sheet_with_header(
    path: Path, sheets: dict[str, pl.DataFrame], one_of: Sequence[str]
) -> tuple[pl.DataFrame, int]:
    """The sheet whose header has clearly the most of the names, and the row of that header."""
    found = {name: _find_header(sheet, one_of) for name, sheet in sheets.items()}
    headers = {name: header for name, header in found.items() if header}
    if not headers:
        first_row = next(iter(sheets.values())).row(0)
        raise no_header(path, one_of, [cell or "" for cell in first_row])
    most = max(matches for matches, _ in headers.values())
    candidates = [name for name, (matches, _) in headers.items() if matches > most / 2 or not most]
    if len(candidates) > 1:
        raise GazelensError(
            f"{path} has several sheets that could be the table to read ({some(candidates)}). Save "
            "each sheet that you need as a file of its own."
        )
    _, header_row = headers[candidates[0]]
    return sheets[candidates[0]], header_row


def _find_header(sheet: pl.DataFrame, one_of: Sequence[str]) -> tuple[int, int] | None:
    return find_header_row(sheet.head(HEADER_WITHIN).fill_null("").rows(), one_of)
