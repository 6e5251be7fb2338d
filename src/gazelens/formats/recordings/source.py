"""The interface of a recording format: what it must define, and what it is given to read."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from pathlib import Path
from typing import Any

from gazelens.errors import GazelensError
from gazelens.files import BINARY_SUFFIXES, blocks_of, listed, open_text, suffix_of
from gazelens.formats import tables
from gazelens.formats.delimited import DelimitedFile
from gazelens.formats.header import column_name
from gazelens.formats.receipt import FileReceipt
from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.recordings.profile import Profile, shipped_profiles
from gazelens.formats.recordings.recording import RecordingLoader, cut_short
from gazelens.formats.roles import ColumnAliases, ColumnFinder, Roles, find_roles, parts_of
from gazelens.formats.user_table import UserTable
from gazelens.formats.workbooks import WORKBOOK_SUFFIXES, read_workbook
from gazelens.limits import LARGEST_BYTES, check_file
from gazelens.options import spell
from gazelens.study.schema import CONDITION
from gazelens.study.storage import read_parquet

LARGEST_RECORDING_BYTES = 4 << 30
_OPENING_CHARACTERS = 20_000
_FIRST_ROWS = 20_000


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
    """A format with a reader of its own. Each module in `kinds/` defines one, as `FORMAT`.

    Attributes:
        name: What the import's receipt calls the format.
        recognises: Says whether a source is in this format. It may be asked about any file or
            object that is imported, so it should be quick and strict.
        read: Yields a loader for each recording in a source: a function without arguments that
            returns a `Recording`. If a loader raises a `GazelensError`, its message is shown and
            the file's other recordings are still imported.
        names: For a table, each role (such as `time` or `x`) and the usual names of its column,
            in lower case with underscores and separated by spaces. The header is found by these
            names, and a user can name another column for a role.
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


@dataclass(frozen=True)
class Format:
    """Your own format of recording, defined by a function that turns a file into a table.

    Pass it to `gazelens.register`, and `gazelens.import_recordings` will read files in this format.
    The table is imported like any other, with the same options and checks.

    Attributes:
        name: The name of the format in the receipt, which is the summary that an import prints.
        read: A function that takes a file's path and returns a Polars or pandas data frame with a
            row for each sample, fixation or word. The columns must have names that an import
            recognises, such as `reader`, `trial`, `stimulus`, `time` and `duration` (in
            milliseconds), and `x` and `y` (in pixels). The function may be called more than once
            for a file, because an import reads the file again after it has repaired a wrong guess.
            If the file is bad, the function should raise a `GazelensError`.
        suffixes: The file extension of the format, such as `".acme"`, or a list of extensions. When
            you import a folder, files with these extensions are included.
        recognises: A function that takes the path of a file with one of those extensions, and
            returns whether the file is in this format. You need it only if other formats use the
            same extension, as with `.txt`.
    """

    name: str
    read: Callable[[Path], Any]
    suffixes: str | Sequence[str]
    recognises: Callable[[Path], bool] | None = None

    def __post_init__(self) -> None:
        endings = tuple(f".{ending.lower().lstrip('.')}" for ending in listed(self.suffixes))
        object.__setattr__(self, "suffixes", endings)


class RecordingSource:
    """A file or a Python object that is being imported. Only what a format asks for is read.

    A text format needs `opening` and `lines`. A table format needs `has`, `roles` and `table`,
    which work the same for delimited text, Parquet, workbooks, JSON and data frames.

    Attributes:
        data: What the user passed: a path, a data frame or another object.
        path: The file's path or, for an object, a name for messages.
        is_file: Whether `data` is a path.
        suffix: The file's suffix in lower case, ignoring a final `.gz`. Empty for an object.
        options: The user's options, and the receipt for this source.
        taken: The roles with which `table` was last called.
        rows: How many rows that table has.
        cut_at: The line at which that table breaks off, if it does.
    """

    def __init__(
        self, data: Any, name: str, options: RecordingOptions, header_names: Sequence[str]
    ) -> None:
        self.data = data
        self.options = options
        self.path = Path(name)
        self.is_file = isinstance(data, str | os.PathLike)
        self.suffix = suffix_of(self.path) if self.is_file else ""
        self.taken: Roles = {}
        self.rows = 0
        self.cut_at: int | None = None
        self._header_names = header_names
        if self.is_file:
            is_json = self.suffix in tables.JSON_SUFFIXES
            check_file(self.path, LARGEST_BYTES if is_json else LARGEST_RECORDING_BYTES)

    @cached_property
    def opening(self) -> str:
        """The first 20,000 characters of a text file. Empty for objects and known binary files."""
        if not self.is_file or self.suffix in BINARY_SUFFIXES:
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

    def preamble(self, start: str | None) -> str | None:
        """The rest of the first line in the `opening` that has this start."""
        pattern = rf'^"?{re.escape(start or "")}["\t,; ]*([^\n\t,;"]*[^\s,;"])'
        match = start and re.search(pattern, self.opening, re.MULTILINE | re.IGNORECASE)
        return match[1] if match else None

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
        return DelimitedFile(self.path, self._header_names, self.options.encoding, may_be_cut=True)

    @property
    def columns(self) -> dict[str, str]:
        """Each column's name in lower case with underscores, mapped to its name as written."""
        return {name: written for name, written in self._table.written.items() if name}

    @cached_property
    def _finder(self) -> ColumnFinder:
        return ColumnFinder(list(self.columns))

    def find(self, name: str) -> str | None:
        """The column of that name, in any case, with any separators, and with or without a unit."""
        return self._finder.find(name)

    def has(self, *names: str) -> bool:
        """Whether all these columns are there."""
        return all(map(self.find, names))

    @cached_property
    def shipped_profile(self) -> Profile | None:
        """The profile of a known corpus or tracker that recognises most of the table's columns."""
        matches = [
            (len(names), profile)
            for profile in shipped_profiles().values()
            for names in profile.recognise
            if self.has(*names)
        ]
        return max(matches, key=lambda match: match[0])[1] if matches else None

    def apply_shipped_profile(self) -> None:
        """Lay the options over the table's shipped profile, if it has one."""
        if shipped := self.shipped_profile:
            self.options.profile = shipped | self.options.profile
        self.options.receipt.format = self.options.profile.name or self.options.receipt.format
        if isinstance(self._table, DelimitedFile):
            self._table.ragged = self.options.profile.ragged_rows

    @cached_property
    def first_rows(self) -> UserTable:
        """The start of the table, with all its columns. It shows what a column holds."""
        table = self._table
        if isinstance(table, DelimitedFile):
            frame, lines = table.first_batch()
            table = UserTable(self.path, frame, lines, "line", table.written)
        return table.rows(slice(0, _FIRST_ROWS))

    def roles(
        self,
        names: ColumnAliases,
        columns: dict[str, str] | None = None,
        guess: Callable[[Roles], Roles] | None = None,
    ) -> Roles:
        """Find the column for each role, and record the choice in the receipt.

        Args:
            names: Each role and the usual names of its column. The user's choice wins.
            columns: The columns to choose from, if they are not `self.columns`.
            guess: Takes the roles that were found by those names, and gives better ones.

        Returns:
            The column of each role that has one, and of each condition that the user asked to
            keep, as `condition_NAME`.
        """
        columns = columns or self.columns
        receipt, profile = self.options.receipt, self.options.profile
        roles = find_roles(list(columns), names, profile.columns, receipt)
        roles = guess(roles) if guess else roles
        for name in map(column_name, profile.conditions):
            if name == roles.get("reader"):
                raise GazelensError(
                    f"{self.path}: the column '{name}' identifies the reader, so it cannot be kept "
                    "as a condition. A study stores pseudonyms in place of readers' ids. Remove it "
                    f"from {spell('conditions')}."
                )
            if name in columns:
                roles[CONDITION + name] = name
                receipt.used.add(f"condition {name}")
        receipt.take_columns(roles, columns)
        return roles

    def named_roles(self, names: ColumnAliases) -> Roles:
        """The roles that `roles` finds by name, without recording them in the receipt."""
        return find_roles(list(self.columns), names, self.options.profile.columns, FileReceipt())

    def table(
        self, roles: Roles, numbers: Collection[str] = (), *, repetitive: bool = True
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
        known = list(self.columns)
        parts = {role: parts_of(column, known) for role, column in roles.items()}
        needed = [column for columns in parts.values() for column in columns]
        textual = {column for role in roles if role not in numbers for column in parts[role]}
        table = self.read(needed, set(needed) - textual, textual if repetitive else ())
        if table.frame.is_empty():
            raise GazelensError(f"{self.path} has no rows.")
        self.taken, self.rows = roles, table.frame.height
        if isinstance(self._table, DelimitedFile) and self._table.cut_at:
            self.cut_at = self._table.cut_at
            self.options.receipt.notes.append(cut_short(self.path, self.cut_at))
        ids = [roles[role] for role in ("reader", "sitting", "trial", "stimulus") if role in roles]
        table = table.filled_down(part for column in ids for part in parts_of(column, known))
        return table.with_joined(set(roles.values()) - set(known))

    def read(
        self, columns: Sequence[str], numbers: Collection[str] = (), ids: Collection[str] = ()
    ) -> UserTable:
        """These columns of all rows. Those of `numbers` and of `ids` take less memory."""
        table = self._table
        if isinstance(table, DelimitedFile):
            return tables.table_of_delimited(table, columns, numbers, ids)
        return replace(table, frame=table.frame.select(*dict.fromkeys(columns)))

    def spare_columns(self, roles: Roles | None = None) -> list[str]:
        """The columns that play no role, apart from being a condition to keep."""
        known = list(self.columns)
        roles = self.taken if roles is None else roles
        used = {column for role, column in roles.items() if not role.startswith(CONDITION)}
        nested = {column.name for column in self.first_rows.frame if column.dtype.is_nested()}
        return [column for column in known if column not in used | nested]
