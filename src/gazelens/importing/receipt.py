"""The receipt of a whole import, and the check that each option had an effect."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from textwrap import TextWrapper

import msgspec
import polars as pl

from gazelens.errors import GazelensError, count, some
from gazelens.formats.header import column_name
from gazelens.formats.receipt import FileReceipt
from gazelens.importing.loaded import LoadedFile
from gazelens.importing.options import advice_if_swapped
from gazelens.importing.request import ImportRequest
from gazelens.options import spell
from gazelens.study.receipt import ImportReceipt

_COUNTED = ("reader", "trial", "sample", "fixation", "word", "text", "item")
_TOTALS = ("readers", "trials", "samples", "fixations", "words")
_FILES = pl.Schema(
    dict.fromkeys(["file", "format"], pl.String)
    | dict.fromkeys(_TOTALS, pl.Int64)
    | dict.fromkeys(["took", "guessed", "repaired", "dropped", "ignored"], pl.List(pl.String))
)
_LINE_WIDTH, _INDENT = 100, 11
_SPACE_BETWEEN_PARTS = re.compile(r"(?<=,) (?!assumed)")
_NO_POSITIONS = "no gaze position in this import had to be converted"
_NO_PICTURE = "no trial has both word boxes from a file and the position of a picture of its text"
_WHY_UNUSED = {
    "time_unit": "the files give the unit of all their times",
    "screen": "no gaze position in this import depends on the screen's size",
    "origin": _NO_POSITIONS,
    "scale": _NO_POSITIONS,
    "reader": "every recording already contains its reader's id",
    "eye": "no recording has two eyes to choose from",
    "cohort": "no recording was read",
    "language": "every text already has a language",
    "picture_width": _NO_PICTURE,
    "boxes_on_screen": _NO_PICTURE,
    "correct_drift": "there are no fixations from a lab tracker in trials that have word boxes",
}


@dataclass
class Receipt:
    """What an import did. It is not stored in the study, since files may be named after people."""

    entries: list[FileReceipt] = field(default_factory=list)
    files: list[LoadedFile] = field(default_factory=list)
    """The sources of recordings that could be read."""
    lines: list[str] = field(default_factory=list)
    """The lines about the import as a whole."""
    notes: list[str] = field(default_factory=list)
    """What needs attention."""
    failures: list[str] = field(default_factory=list)
    """Why a source or a recording could not be read."""
    used: set[str] = field(default_factory=set)
    """The options that made a difference, apart from those in the entries."""

    def __str__(self) -> str:
        read_alike: dict[str, list[FileReceipt]] = defaultdict(list)
        for entry in self.entries:
            if entry.found:
                how_read = entry.format, _roles(entry), entry.guessed, entry.repaired, entry.ignored
                read_alike[repr(how_read)].append(entry)
        file_lines = [line for entries in read_alike.values() for line in _lines(entries)]
        return "\n".join(file_lines + self.lines)

    def for_user(self) -> ImportReceipt:
        rows = [
            (
                entry.file,
                entry.format,
                *(entry.found[what] for what in _TOTALS),
                *(_roles(entry), entry.guessed, entry.repaired),
                *(_count_lines(entry.dropped), entry.ignored),
            )
            for entry in self.entries
        ]
        notes = [note for entry in self.entries for note in entry.notes] + self.notes
        files = pl.DataFrame(rows, _FILES, orient="row")
        return ImportReceipt(str(self), files, list(dict.fromkeys(notes)), self.failures)

    def repairs(self) -> list[str]:
        return [f"{entry.file}: {line}" for entry in self.entries for line in entry.repaired]

    def _all_used(self) -> set[str]:
        return self.used.union(*(entry.used for entry in self.entries))

    def check_columns(self, request: ImportRequest) -> None:
        """Raise if no file has a column that the user named. Add a note if only some lack it."""
        used = self._all_used()
        for role, name in request.options.stated.named_columns.items():
            option = f"column {role}"
            lacking = [entry for entry in self.entries if role in entry.lacked]
            is_for_later = not request.sources and (
                role not in request.flags.columns or name == "trial"
            )
            if option not in used and (lacking or not self.failures) and not is_for_later:
                message = _unmatched_column_message(role, name, lacking)
                columns = (column for entry in self.entries for column in entry.columns())
                if role in map(column_name, columns):
                    message += advice_if_swapped(role, name)
                raise GazelensError(message)
            formats = {entry.format for entry in self.entries if option in entry.used}
            if files := [entry.file for entry in lacking if entry.format in formats]:
                self.notes.append(
                    f"The column '{name}', which you chose for the role {role}, is missing from "
                    f"all or part of {some(files)}. Where it is missing, gazelens looked for the "
                    "usual column names instead."
                )
        profile = request.options.stated if request.sources else request.flags
        for name in profile.conditions:
            if f"condition {column_name(name)}" not in used and not self.failures:
                ignored = {column: None for entry in self.entries for column in entry.ignored}
                raise GazelensError(
                    f"No recording has a column or variable '{name}', which you asked to keep as a "
                    f"condition. Check its spelling. Unused columns: {some(ignored, 30) or 'none'}."
                )

    def note_unused(self, request: ImportRequest) -> None:
        """Add a note for each option that the user gave, and that made no difference."""
        used = self._all_used()
        flags = request.flags
        values = msgspec.structs.asdict(flags) | vars(request) | vars(request.adding)
        for name, why in _WHY_UNUSED.items():
            if values[name] not in (None, False, "top-left") and name not in used:
                self.notes.append(f"{spell(name)} had no effect, because {why}.")
        for flag, names, why in (
            ("onset", flags.onset, "no message in the files starts with"),
            ("offset", flags.offset, "no message in the files starts with"),
            ("encoding", filter(None, request.options.encodings), "no file's name matches"),
        ):
            self.notes += [
                f"{spell(flag)} had no effect, because {why} '{name}'."
                for name in names
                if f"{flag} {name}" not in used
            ]


def _unmatched_column_message(role: str, name: str, lacking: list[FileReceipt]) -> str:
    if not lacking:
        option = spell("columns", {role: name})
        return f"{option} cannot be applied, because no file in this import uses the role {role}."
    first, *others = lacking
    message = (
        f"{first.file} lacks the column or variable '{name}', which you chose for the role {role}. "
        f"Choose one of those that it has: {some(first.lacked[role], 15) or 'none'}."
    )
    if others:
        message += f" '{name}' is also missing from {count(len(others), 'other file')}."
    return message


def _roles(entry: FileReceipt) -> list[str]:
    """The column and unit of each role, such as `x = GazeX (px)`."""
    roles = []
    for role, source in entry.took.items():
        unit = f" ({entry.units[role]})" if role in entry.units else ""
        roles.append(f"{role} = {source}{unit}")
    return roles


def _lines(entries: list[FileReceipt]) -> Iterator[str]:
    """The receipt of files that were read in the same way."""
    first = entries[0]
    counts: Counter[str] = sum((entry.found for entry in entries), Counter())
    dropped: Counter[str] = sum((entry.dropped for entry in entries), Counter())
    if readers := {reader for entry in entries for reader in entry.readers}:
        counts["readers"] = len(readers)  # One reader may have several files.
    roles = ", ".join(_roles(first))
    totals = [count(counts.pop(f"{noun}s"), noun) for noun in _COUNTED if f"{noun}s" in counts]
    yield f"{some((entry.file for entry in entries), 3)}: {first.format}"
    for heading, parts in (
        ("found", [", ".join(totals), *_count_lines(counts)]),
        ("took", [roles and f"(role = its source in your file) {roles}"]),
        ("guessed", first.guessed),
        ("repaired", first.repaired),
        ("ignored", [some(first.ignored, 12)]),
        ("dropped", _count_lines(dropped)),
    ):
        for number, part in enumerate(filter(None, parts)):
            yield _wrapped(heading if number == 0 else "", part)


def _count_lines(counts: Counter[str]) -> list[str]:
    return [f"{what}: {number:,}" for what, number in counts.items()]


def _wrapped(heading: str, text: str) -> str:
    """Wrap a list at its commas, since names may contain spaces.

    A sentence is wrapped at any space, and so is a part of a list that is too long for a line.
    """
    wrapper = TextWrapper(
        width=_LINE_WIDTH,
        initial_indent=f"  {heading}".ljust(_INDENT),
        subsequent_indent=" " * _INDENT,
        break_long_words=False,
        break_on_hyphens=False,
    )
    if text.endswith("."):
        return wrapper.fill(text)
    parts = [
        part.replace(" ", "\0") if len(part) <= _LINE_WIDTH - _INDENT else part
        for part in _SPACE_BETWEEN_PARTS.split(text)
    ]
    return wrapper.fill(" ".join(parts)).replace("\0", " ")
