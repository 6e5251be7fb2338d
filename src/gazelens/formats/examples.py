"""Texts and their labels, from a user's table."""

from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from gazelens.errors import GazelensError, some
from gazelens.files import read_text, suffix_of
from gazelens.formats.header import NoHeaderError, column_name
from gazelens.formats.tables import read_table
from gazelens.formats.user_table import UserTable
from gazelens.formats.values import plain_name
from gazelens.options import spell
from gazelens.study.words import split_words

TEXT, PAIR, LABEL = "text", "text_pair", "label"
_NUMBER = r"^[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?$"


@dataclass(frozen=True)
class Example:
    parts: tuple[str, ...]
    """A text, or the two of a pair."""
    label: str | None
    place: str
    """Its file and line, for messages."""
    item: str | None = None
    """Its item, if it is from a study."""

    @property
    def wording(self) -> tuple[str, ...]:
        """Equal for copies of a text, even if their case or spacing differs."""
        return tuple(map(plain_name, self.parts))


@dataclass(frozen=True)
class Columns:
    """The columns that a user named. For the others, the usual names are used."""

    text: str | None = None
    pair: str | None = None
    label: str | None = None


def read_texts(path: Path, columns: Columns) -> UserTable:
    """A table or, for a `.txt` file without a header, one text on each line."""
    wanted = [column_name(columns.text or TEXT), TEXT]
    if suffix_of(path) == ".txt":
        lines = {n: line for n, line in enumerate(read_text(path).split("\n"), 1) if line.strip()}
        if not _is_header(next(iter(lines.values()), TEXT), wanted):
            return UserTable(path, pl.DataFrame({TEXT: list(lines.values())}), list(lines), "line")
    try:
        return read_table(path, wanted)
    except NoHeaderError as error:
        advice = f"If the texts are in one of those columns, name it with {spell('text_column')}."
        raise GazelensError(f"{error} {advice}") from error


def _is_header(line: str, wanted: list[str]) -> bool:
    """A sentence may begin with "Text,". A header's cells are short, and end in no full stop."""
    cells = [cell.strip('" ') for cell in line.replace(";", ",").split(",")]
    is_prose = any(len(cell.split()) > 3 or cell.endswith((".", "!", "?")) for cell in cells)
    return "\t" in line or (not is_prose and bool(set(wanted) & set(map(column_name, cells))))


def examples_of(table: UserTable, columns: Columns, *, labelled: bool) -> list[Example]:
    """An example for each row. Unless `labelled`, labels and their column may be missing."""
    available = table.frame.columns
    names = [columns.text or TEXT, columns.pair or (PAIR if PAIR in available else None)]
    label = columns.label or (LABEL if labelled else None)
    for name, role in zip((*names, label), ("text", "pair", "label"), strict=True):
        if name and column_name(name) not in available:
            raise GazelensError(
                f"{table.path} lacks the column '{name}'. Its columns are {some(available, 12)}. "
                f"Choose the right one with {spell(f'{role}_column')}."
            )
    parts = [_texts(table, column_name(name)) for name in names if name]
    labels = _labels(table, column_name(label or LABEL), labelled)
    return [
        Example(tuple(texts), label, table.place(row))
        for row, (label, *texts) in enumerate(zip(labels, *parts, strict=True))
    ]


def _texts(table: UserTable, column: str) -> list[str]:
    texts = table.strings(column, "prose", required=True)
    for row in (~texts.str.contains(r"\w")).arg_true():
        if not split_words(texts[row]):
            raise table.error(row, f"'{column}' contains only invisible characters")
    return texts.to_list()


def _labels(table: UserTable, column: str, required: bool) -> list[str | None]:
    """The labels as text. Numbers are respelt, so that `1,5` and `1.50` are one label."""
    if column in table.frame.columns and isinstance(table.frame[column].dtype, pl.List):
        lists = table.frame[column].list  # As doccano exports even a single label.
        if required:
            table.refuse(
                lists.len() > 1,
                lambda _: (
                    f"'{column}' contains several labels, but a classifier predicts one label for "
                    "each text. Keep one label in each row"
                ),
            )
        joined = lists.eval(pl.element().cast(pl.String, strict=False)).list.join("#")
        table = replace(table, frame=table.frame.with_columns(joined))
    labels = table.strings(column, "label", required=required)
    if labels.str.contains(_NUMBER).all() and labels.str.contains("[.,−]").any():
        labels = table.numbers(column).cast(pl.String).str.strip_suffix(".0")
    return labels.to_list()
