"""Findings and tables on the terminal."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

# Wider than any table, so that none is wrapped.
_TABLE_WIDTH = 200
_NUMBER_OR_EMPTY = re.compile(r"$|[-−+<\d]")


def plain_console() -> Console:
    """One in which users' text is never taken for markup."""
    return Console(markup=False, highlight=False, emoji=False)


def print_findings(sentences: Iterable[str], notes: Iterable[str], last_line: str) -> None:
    console = plain_console()
    for line in [*sentences, *(f"Note: {note}" for note in notes)]:
        console.print(line, end="\n\n", soft_wrap=not console.is_terminal)
    console.print(last_line, soft_wrap=True)


def print_table(
    header: Sequence[str], rows: Sequence[Sequence[str]], title: str | None = None
) -> None:
    """It is as wide as its numbers need, since a wrapped number cannot be read."""
    table = Table(title=title, box=box.SIMPLE_HEAD, title_justify="left", pad_edge=False)
    for column, name in enumerate(header):
        # The first column holds the rows' labels.
        is_numeric = column > 0 and all(_NUMBER_OR_EMPTY.match(row[column]) for row in rows)
        table.add_column(name, justify="right" if is_numeric else "left")
    for row in rows:
        table.add_row(*row)
    console = plain_console()
    console.width = _TABLE_WIDTH
    console.print(table)
