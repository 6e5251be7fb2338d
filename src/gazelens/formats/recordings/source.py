"""What a format's reader is given, and what it must offer."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any

from gazelens.errors import GazelensError
from gazelens.files import open_text, suffix_of
from gazelens.formats import tables
from gazelens.formats.delimited import DelimitedFile, column_name, without_unit
from gazelens.formats.recordings.recording import RecordingLoader, RecordingOptions, cut_short
from gazelens.formats.roles import Names, find_roles
from gazelens.formats.user_table import UserTable
from gazelens.formats.workbooks import WORKBOOK_SUFFIXES, read_workbook
from gazelens.study.schema import CONDITION
from gazelens.study.storage import read_parquet

LARGEST_BYTES = 4 << 30
_OPENING_CHARACTERS = 20_000
_BINARY = (".edf", ".parquet", *WORKBOOK_SUFFIXES)


class DetectionOrder(IntEnum):
    """When a format is asked. Those that need no header come first, as finding one may fail."""

    BY_CONTENT = 0
    BY_JSON_OR_COLUMNS = 1
    BY_COLUMNS = 2
    ANY_TABLE_OF_WORDS = 3
    ANY_TABLE = 4


@dataclass(frozen=True)
class RecordingFormat:
    name: str
    recognises: Callable[["RecordingSource"], bool]
    read: Callable[["RecordingSource"], Iterator[RecordingLoader]]
    names: Names = field(default_factory=dict)
    """Its roles, which `--column` may name, and the usual names of their columns."""
    order: DetectionOrder = DetectionOrder.BY_COLUMNS


class RecordingSource:
    """A file or an object. Only what is asked of it is read."""

    def __init__(
        self, given: Any, name: str, options: RecordingOptions, known: Sequence[str]
    ) -> None:
        self.given, self.options, self._known = given, options, known
        self.path = Path(name)
        self.is_file = isinstance(given, str | os.PathLike)
        self.suffix = suffix_of(self.path) if self.is_file else ""
        if self.is_file:
            tables.check_file(self.path, LARGEST_BYTES)

    @cached_property
    def opening(self) -> str:
        """How a text file begins."""
        if not self.is_file or self.suffix in _BINARY:
            return ""
        with open_text(self.path, self.options.encoding) as file:
            opening = file.read(_OPENING_CHARACTERS)
        if not opening.strip():
            raise GazelensError(f"{self.path} is empty.")
        return opening

    @property
    def is_json(self) -> bool:
        return self.suffix in tables.JSON_SUFFIXES or self.opening.lstrip().startswith(
            ("[{", "[\n")
        )

    @cached_property
    def records(self) -> tuple[dict[int, Any], str]:
        tables.check_file(self.path)
        return tables.read_records(self.path, self.options.encoding, all_stored=False)

    @cached_property
    def _table(self) -> UserTable | DelimitedFile:
        if not self.is_file:
            return tables.table_of_data(self.given, str(self.path))
        if self.suffix == ".parquet":
            return tables.table_of_frame(read_parquet(self.path), self.path)
        if self.suffix in WORKBOOK_SUFFIXES:
            return read_workbook(self.path, self._known)
        if self.is_json:
            records = tables.read_records(self.path, self.options.encoding)
            return tables.table_of_records(self.path, *records)
        encoding = self.options.encoding
        return DelimitedFile(
            self.path, self._known, encoding, may_be_cut=True, largest=LARGEST_BYTES
        )

    @property
    def columns(self) -> dict[str, str]:
        """Each column's name in lower case with underscores, and as it is written."""
        return {name: written for name, written in self._table.written.items() if name}

    def has(self, *names: str) -> bool:
        """Whether all these columns are there, with or without a unit after the name."""
        return set(names) <= {*self.columns, *map(without_unit, self.columns)}

    def roles(self, names: Names, columns: dict[str, str] | None = None) -> dict[str, str]:
        """The column for each role that has one, and for each condition. The receipt gets them."""
        columns, entry = columns or self.columns, self.options.entry
        roles = find_roles(list(columns), names, self.options.columns, entry)
        for name in map(column_name, self.options.conditions):
            if name == roles.get("reader"):
                raise GazelensError(f"{self.path}: '{name}' names the reader, so it is not kept.")
            if name in columns:
                roles[CONDITION + name] = name
                entry.used.add(f"condition {name}")
        entry.take_columns(roles, columns)
        return roles

    def table(
        self, roles: dict[str, str], numbers: Collection[str] = (), *, repetitive: bool = True
    ) -> UserTable:
        """The columns of these roles. Those not in `numbers` are coded, if `repetitive`."""
        table = self._table
        if isinstance(table, DelimitedFile):
            textual = {column for role, column in roles.items() if role not in numbers}
            numeric = set(roles.values()) - textual
            file, coded = table, textual if repetitive else ()
            table = tables.table_of_separated(file, list(roles.values()), numeric, coded)
            if file.cut_at:
                self.options.entry.notes.append(cut_short(self.path, file.cut_at))
        if table.frame.is_empty():
            raise GazelensError(f"{self.path} has no rows.")
        return table
