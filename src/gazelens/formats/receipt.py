"""What an import took from each file, and what it guessed, ignored or dropped."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass
class FileReceipt:
    """The part of an import's receipt that is about one file. Its parser fills it in.

    Attributes:
        file: The file's path.
        format: The name of the format that was detected.
        took: For each role, the column or message that its values came from.
        units: For each role, the unit that its values were read in.
        guessed: The assumptions that were made.
        repaired: What a check found wrong, and the change that made it right.
        ignored: The columns that were not used.
        found: How many of each thing the file contained, such as `trials`.
        readers: The study's readers that the file's recordings belong to.
        dropped: How many of each thing were left out.
        notes: Warnings for the user.
        used: The options that had an effect, and `column ROLE` for each column that was named.
        lacked: For each role whose named column is missing, the columns that this file does have.
        encoding_is_guessed: Whether the file was read in an 8-bit encoding that nobody named.
        rows_left_out: How many rows of a table are among the things that were `dropped`.
        names_are_private: Whether the stimuli of a file of boxes may be named after people.
        names_are_trials: Whether that file names trials in place of stimuli.
    """

    file: str = ""
    format: str = ""
    took: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    guessed: list[str] = field(default_factory=list)
    repaired: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    found: Counter[str] = field(default_factory=Counter)
    readers: set[str] = field(default_factory=set)
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    used: set[str] = field(default_factory=set)
    lacked: dict[str, list[str]] = field(default_factory=dict)
    encoding_is_guessed: bool = False
    rows_left_out: int = 0
    names_are_private: bool = False
    names_are_trials: bool = False

    def guess(self, what: str) -> None:
        if what not in self.guessed:
            self.guessed.append(what)

    def columns(self) -> list[str]:
        """The names of a table's columns, whether they were used or not."""
        return [*self.ignored, *self.took.values()]

    def add_reader(self, reader: str) -> None:
        self.readers.add(reader)
        self.found["readers"] = len(self.readers)

    def drop(self, number: int, what: str) -> None:
        if number:
            self.dropped[what] += number

    def leave_out(self, rows: int, what: str) -> None:
        """Drop whole rows of a table."""
        self.drop(rows, what)
        self.rows_left_out += rows

    def take_columns(self, roles: Mapping[str, str], written: Mapping[str, str]) -> None:
        """Record the column of each role. The other `written` columns are ignored."""
        taken = set()
        for role, column in roles.items():
            parts = [column] if column in written else column.split("+")
            self.took[role] = "+".join(written.get(part, part).strip() for part in parts)
            taken.update(parts)
        self.ignored = [name for column, name in written.items() if column and column not in taken]
