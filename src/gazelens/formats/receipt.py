"""What an import took from each file, and what it guessed, ignored or dropped."""

from collections import Counter
from collections.abc import Iterable, Mapping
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
        ignored: The columns that were not used.
        found: How many of each thing the file held, such as `trials`.
        dropped: How many of each thing were left out.
        notes: Warnings for the user.
        used: The options that had an effect, and `column ROLE` for each column that was named.
        lacked: For a role whose named column is not in this file, the columns that are.
    """

    file: str = ""
    format: str = ""
    took: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    guessed: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    found: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    used: set[str] = field(default_factory=set)
    lacked: dict[str, list[str]] = field(default_factory=dict)

    def guess(self, what: str) -> None:
        if what not in self.guessed:
            self.guessed.append(what)

    def drop(self, number: int, what: str) -> None:
        if number:
            self.dropped[what] += number

    def take_columns(
        self, roles: Mapping[str, str], written: Mapping[str, str], also: Iterable[str] = ()
    ) -> None:
        """Record the column of each role. Other `written` columns are ignored, unless in `also`."""
        self.took |= {role: written.get(column, column) for role, column in roles.items()}
        taken = {*roles.values(), *also}
        self.ignored = [name for column, name in written.items() if column and column not in taken]
