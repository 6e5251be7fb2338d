"""The interface of a recording format: what it must define, and what it is given to read."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any

from gazelens.errors import GazelensError
from gazelens.files import blocks_of, open_text, suffix_of
from gazelens.formats import tables
from gazelens.formats.delimited import DelimitedFile, column_name, without_unit
from gazelens.formats.recordings.recording import RecordingLoader, RecordingOptions, cut_short
from gazelens.formats.roles import ColumnAliases, find_roles
from gazelens.formats.user_table import UserTable
from gazelens.formats.workbooks import WORKBOOK_SUFFIXES, read_workbook
from gazelens.limits import LARGEST_BYTES, check_file
from gazelens.study.schema import CONDITION
from gazelens.study.storage import read_parquet

LARGEST_RECORDING_BYTES = 4 << 30
_OPENING_CHARACTERS = 20_000
_BINARY_SUFFIXES = (".edf", ".parquet", *WORKBOOK_SUFFIXES)


class DetectionOrder(IntEnum):
    """When a format is asked whether it recognises a file. The first to say yes reads it.

    Looking at `RecordingSource.columns` raises an error for a file that is no table. So a format
    that is no table must be asked before those that are: it declares `suffixes`, or `BY_CONTENT`.

    Attributes:
        BY_CONTENT: Recognised by its suffix, its first lines or its Python type.
        BY_JSON_OR_COLUMNS: JSON that need not be a table, or else a table.
        BY_COLUMNS: A table with columns that are particular to one tracker.
        ANY_TABLE_OF_WORDS: The fallback for tables with a row for each word.
        ANY_TABLE: The last fallback, for tables of samples or fixations.
    """

    BY_CONTENT = 0
    BY_JSON_OR_COLUMNS = 1
    BY_COLUMNS = 2
    ANY_TABLE_OF_WORDS = 3
    ANY_TABLE = 4


@dataclass(frozen=True)
class RecordingFormat:
    """A format that `gazelens import` reads. Each module in `kinds/` defines one, as `FORMAT`.

    Attributes:
        name: What the import's receipt calls the format.
        recognises: Says whether a source is in this format. It may be asked about any file or
            object that is imported, so it should be quick and strict.
        read: Yields a loader for each recording in a source: a function without arguments that
            returns a `Recording`. If a loader raises a `GazelensError`, its message is shown and
            the file's other recordings are still imported.
        names: For a table, each role (such as `time` or `x`) and the usual names of its column,
            in lower case with underscores and separated by spaces. The header is found by these
            names, and a user can name another column with `--column ROLE=NAME`.
        order: When the format is asked, relative to the others.
        suffixes: Its own file suffixes, in lower case and with the dot, such as `(".asc",)`. Such
            files are taken from an imported folder, and this format is asked about them before
            any other. Those of tables (`.csv`, `.tsv`, `.txt`, `.json` and so on) are always taken.
    """

    name: str
    recognises: Callable[["RecordingSource"], bool]
    read: Callable[["RecordingSource"], Iterator[RecordingLoader]]
    names: ColumnAliases = field(default_factory=dict)
    order: DetectionOrder = DetectionOrder.BY_COLUMNS
    suffixes: tuple[str, ...] = ()


class RecordingSource:
    """A file or a Python object that is being imported. Only what a format asks for is read.

    A text format needs `opening` and `lines`. A table format needs `has`, `roles` and `table`,
    which work alike for delimited text, Parquet, workbooks, JSON and data frames.

    Attributes:
        data: What the user passed: a path, a data frame or another object.
        path: The file's path or, for an object, a name for messages.
        is_file: Whether `data` is a path.
        suffix: The file's suffix in lower case, ignoring a final `.gz`. Empty for an object.
        options: The user's options, and the receipt for this source.
    """

    def __init__(
        self, data: Any, name: str, options: RecordingOptions, header_names: Sequence[str]
    ) -> None:
        self.data = data
        self.options = options
        self.path = Path(name)
        self.is_file = isinstance(data, str | os.PathLike)
        self.suffix = suffix_of(self.path) if self.is_file else ""
        self._header_names = header_names
        if self.is_file:
            is_json = self.suffix in tables.JSON_SUFFIXES
            check_file(self.path, LARGEST_BYTES if is_json else LARGEST_RECORDING_BYTES)

    @cached_property
    def opening(self) -> str:
        """The first 20,000 characters of a text file. Empty for objects and known binary files."""
        if not self.is_file or self.suffix in _BINARY_SUFFIXES:
            return ""
        with open_text(self.path, self.options.encoding) as file:
            opening = file.read(_OPENING_CHARACTERS)
        if not opening.strip():
            raise GazelensError(f"{self.path} is empty.")
        return opening

    def lines(self) -> Iterator[str]:
        """A text file's lines, without their line breaks, unzipped and in the user's encoding."""
        for block in blocks_of(self.path, self.options.encoding):
            yield from block.removesuffix("\n").split("\n")

    @property
    def is_json(self) -> bool:
        """Whether the suffix or the first characters say that the file is JSON."""
        if self.suffix in tables.JSON_SUFFIXES:
            return True
        return self.opening.lstrip().startswith(("[{", "[\n"))

    @cached_property
    def records(self) -> tuple[dict[int, Any], str]:
        """A JSON file's values by their number, and what that number counts: `record` or `line`."""
        return tables.read_records(self.path, self.options.encoding, all_stored=False)

    @cached_property
    def _table(self) -> UserTable | DelimitedFile:
        if not self.is_file:
            return tables.table_of_data(self.data, str(self.path))
        if self.suffix == ".parquet":
            return tables.table_of_frame(read_parquet(self.path), self.path)
        if self.suffix in WORKBOOK_SUFFIXES:
            return read_workbook(self.path, self._header_names)
        if self.is_json:
            records = tables.read_records(self.path, self.options.encoding)
            return tables.table_of_records(self.path, *records)
        encoding = self.options.encoding
        return DelimitedFile(self.path, self._header_names, encoding, may_be_cut=True)

    @property
    def columns(self) -> dict[str, str]:
        """Each column's name in lower case with underscores, mapped to its name as written."""
        return {name: written for name, written in self._table.written.items() if name}

    def has(self, *names: str) -> bool:
        """Whether all these columns are there, with or without a unit after the name."""
        return set(names) <= {*self.columns, *map(without_unit, self.columns)}

    def roles(self, names: ColumnAliases, columns: dict[str, str] | None = None) -> dict[str, str]:
        """Find the column for each role, and record the choice in the receipt.

        Args:
            names: Each role and the usual names of its column. The user's `--column` wins.
            columns: The columns to choose from, if they are not `self.columns`.

        Returns:
            The column of each role that has one, and of each condition that the user asked to
            keep, as `condition_NAME`.
        """
        columns = columns or self.columns
        receipt = self.options.receipt
        roles = find_roles(list(columns), names, self.options.columns, receipt)
        for name in map(column_name, self.options.conditions):
            if name == roles.get("reader"):
                raise GazelensError(f"{self.path}: '{name}' names the reader, so it is not kept.")
            if name in columns:
                roles[CONDITION + name] = name
                receipt.used.add(f"condition {name}")
        receipt.take_columns(roles, columns)
        return roles

    def table(
        self, roles: dict[str, str], numbers: Collection[str] = (), *, repetitive: bool = True
    ) -> UserTable:
        """Read the table's rows.

        Args:
            roles: The result of `roles`. Of delimited text, only these columns are read.
            numbers: The roles that hold numbers. Parsing them while reading saves memory.
            repetitive: Whether the other columns repeat a few values, as ids do. They are then
                stored as categories.

        Returns:
            A table whose errors name the file and the line.
        """
        table = self._table
        if isinstance(table, DelimitedFile):
            textual = {column for role, column in roles.items() if role not in numbers}
            numeric = set(roles.values()) - textual
            categorical = textual if repetitive else ()
            file = table
            table = tables.table_of_delimited(file, list(roles.values()), numeric, categorical)
            if file.cut_at:
                self.options.receipt.notes.append(cut_short(self.path, file.cut_at))
        if table.frame.is_empty():
            raise GazelensError(f"{self.path} has no rows.")
        return table
