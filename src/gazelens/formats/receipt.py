"""What an import took from each file, and what it guessed, ignored or dropped."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field


@dataclass
class FileReceipt:
    """The part of a receipt that is about one file. Its reader fills it in."""

    file: str = ""
    format: str = ""
    took: dict[str, str] = field(default_factory=dict)
    """For each role, where its values came from."""
    units: dict[str, str] = field(default_factory=dict)
    guessed: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    found: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    """What needs the user's attention."""
    used: set[str] = field(default_factory=set)
    """The options that made a difference, and `column ROLE` for each column that was named."""
    lacked: dict[str, list[str]] = field(default_factory=dict)
    """For a role whose named column is not in this file, the columns that are."""

    def guess(self, what: str) -> None:
        if what not in self.guessed:
            self.guessed.append(what)

    def drop(self, number: int, what: str) -> None:
        if number:
            self.dropped[what] += number

    def take_columns(
        self, roles: Mapping[str, str], written: Mapping[str, str], also: Iterable[str] = ()
    ) -> None:
        """Of the `written` columns, those without a role are ignored, unless named in `also`."""
        self.took |= {role: written.get(column, column) for role, column in roles.items()}
        taken = {*roles.values(), *also}
        self.ignored = [name for column, name in written.items() if column and column not in taken]
