"""The receipt of a whole import, and the check that each option was of some use."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from textwrap import TextWrapper

from gazelens.errors import GazelensError, count, some
from gazelens.formats.delimited import column_name
from gazelens.formats.receipt import FileReceipt
from gazelens.importing.request import ImportRequest

_THINGS = ("reader", "trial", "sample", "fixation", "word", "text", "item")
_UNUSED = {
    "time_unit": "every time came with its own unit",
    "screen": "no positions were shares of the screen",
    "eye": "no recording has a choice of eyes",
    "cohort": "no recording was read",
    "language": "every text has its own",
    "picture_width": "no export says where a picture with boxes from a file stood",
    "boxes_on_screen": "no export says where a picture with boxes from a file stood",
    "correct_drift": "no lab fixation lies on boxes",
}


@dataclass
class Receipt:
    """It names files, whose names may be people's. So it is not stored in the study."""

    entries: list[FileReceipt] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    """About the import as a whole."""
    notes: list[str] = field(default_factory=list)
    """What needs attention."""
    failures: list[str] = field(default_factory=list)
    used: set[str] = field(default_factory=set)

    def __str__(self) -> str:
        alike: dict[str, list[FileReceipt]] = defaultdict(list)
        for entry in self.entries:
            if entry.found:
                alike[repr((entry.format, _roles(entry), entry.guessed, entry.ignored))].append(
                    entry
                )
        return "\n".join([*(line for own in alike.values() for line in _lines(own)), *self.lines])

    def all_notes(self) -> list[str]:
        return list(
            dict.fromkeys([*(n for entry in self.entries for n in entry.notes), *self.notes])
        )

    def _all_used(self) -> set[str]:
        return self.used.union(*(entry.used for entry in self.entries))

    def check_columns(self, request: ImportRequest) -> None:
        """Raise for a column that was named and is in no file. Note one that only some lack."""
        used = self._all_used()
        for role, name in request.options.columns.items():
            lacking = [
                e for e in self.entries if role in e.lacked and f"column {role}" not in e.used
            ]
            if f"column {role}" not in used and (lacking or not self.failures):
                raise GazelensError(_unmatched(role, name, lacking))
            formats = {entry.format for entry in self.entries if f"column {role}" in entry.used}
            if files := [e.file for e in self.entries if role in e.lacked and e.format in formats]:
                self.notes.append(
                    f"'{name}', which was named for {role}, is missing in all or part of "
                    f"{some(files)}. There the usual names count."
                )
        for name in request.options.conditions:
            if f"condition {column_name(name)}" not in used and not self.failures:
                others = dict.fromkeys(own for entry in self.entries for own in entry.ignored)
                raise GazelensError(
                    f"No recording has a column or variable '{name}', which was named as a "
                    f"condition. Not used are: {some(others, 30) or 'none'}."
                )

    def note_unused(self, request: ImportRequest) -> None:
        used, options = self._all_used(), request.options
        given = vars(options) | vars(request)
        for name, why in _UNUSED.items():
            if given[name] and name not in used:
                self.notes.append(f"--{name.replace('_', '-')} was not used: {why}.")
        for flag, names, why in (
            ("onset", options.onsets, "no message begins so"),
            ("offset", options.offsets, "no message begins so"),
            ("encoding", options.file_encodings, "no file has that name"),
        ):
            self.notes += [
                f"--{flag} {name} was not used: {why}."
                for name in names
                if f"{flag} {name}" not in used
            ]


def _unmatched(role: str, name: str, lacking: list[FileReceipt]) -> str:
    if not lacking:
        return f"--column {role}={name} matches nothing: no file of this import has that role."
    first, others = lacking[0], len(lacking) - 1
    return (
        f"{first.file} lacks the column or variable '{name}', which was named for {role}. It has "
        f"{some(first.lacked[role], 15) or 'none'}."
        + f" Nor is it in {count(others, 'other file')}."
        * bool(others)
    )


def _roles(entry: FileReceipt) -> list[str]:
    return [
        f"{role} = {source}" + (f" ({entry.units[role]})" if role in entry.units else "")
        for role, source in entry.took.items()
    ]


def _lines(entries: list[FileReceipt]) -> Iterator[str]:
    """For files that were read in the same way."""
    first = entries[0]
    found: Counter[str] = sum((entry.found for entry in entries), Counter())
    dropped: Counter[str] = sum((entry.dropped for entry in entries), Counter())
    things = [count(found.pop(f"{noun}s"), noun) for noun in _THINGS if f"{noun}s" in found]
    yield f"{some((entry.file for entry in entries), 3)}: {first.format}"
    ignored = some(first.ignored, 12)
    for heading, parts in (
        ("found", [", ".join(things), *(f"{what}: {n:,}" for what, n in found.items())]),
        ("took", [", ".join(_roles(first))]),
        ("guessed", first.guessed),
        ("ignored", [ignored]),
        ("dropped", [f"{what}: {n:,}" for what, n in dropped.items()]),
    ):
        for place, part in enumerate(filter(None, parts)):
            # Lines break only between the parts of a list, since names hold spaces.
            unbroken = re.sub(r"(?<!,) | (?=assumed)", "\0", part)
            indents = f"  {'' if place else heading:9}", " " * 11
            wrapper = TextWrapper(100, *indents, break_long_words=False, break_on_hyphens=False)
            yield wrapper.fill(unbroken).replace("\0", " ")
