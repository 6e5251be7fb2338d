"""The receipt of a whole import, and the check that each option was of some use."""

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
_SPACE_WITHIN_A_PART = re.compile(r"(?<!,) | (?=assumed)")
_WHY_UNUSED = {
    "time_unit": "every time came with its own unit",
    "screen": "no positions were shares of the screen",
    "origin": "no new gaze has positions",
    "scale": "no new gaze has positions",
    "reader": "every recording has an id of its own",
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
    files: list[LoadedFile] = field(default_factory=list)
    """The sources of recordings that could be read."""
    lines: list[str] = field(default_factory=list)
    """About the import as a whole."""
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
        """Raise for a column that was named and is in no file. Note one that only some lack."""
        used = self._all_used()
        for role, name in request.options.stated.named_columns.items():
            option = f"column {role}"
            lacking = [entry for entry in self.entries if role in entry.lacked]
            is_for_later = not request.sources and (
                role not in request.flags.columns or name == "trial"
            )
            if option not in used and (lacking or not self.failures) and not is_for_later:
                raise GazelensError(_unmatched_column_message(role, name, lacking))
            formats = {entry.format for entry in self.entries if option in entry.used}
            if files := [entry.file for entry in lacking if entry.format in formats]:
                self.notes.append(
                    f"'{name}', which was named for {role}, is missing in all or part of "
                    f"{some(files)}. There the usual names count."
                )
        profile = request.options.stated if request.sources else request.flags
        for name in profile.conditions:
            if f"condition {column_name(name)}" not in used and not self.failures:
                ignored = {column: None for entry in self.entries for column in entry.ignored}
                raise GazelensError(
                    f"No recording has a column or variable '{name}', which was named as a "
                    f"condition. Not used are: {some(ignored, 30) or 'none'}."
                )

    def note_unused(self, request: ImportRequest) -> None:
        """Add a note for each option that the user gave, and that made no difference."""
        used = self._all_used()
        flags = request.flags
        values = msgspec.structs.asdict(flags) | vars(request) | vars(request.adding)
        for name, why in _WHY_UNUSED.items():
            if values[name] not in (None, False, "top-left") and name not in used:
                self.notes.append(f"{spell(name)} was not used: {why}.")
        for flag, names, why in (
            ("onset", flags.onset, "no message in the files starts with that"),
            ("offset", flags.offset, "no message in the files starts with that"),
            ("encoding", filter(None, request.options.encodings), "no file has that name"),
        ):
            self.notes += [
                f"{spell(flag, name)} was not used: {why}."
                for name in names
                if f"{flag} {name}" not in used
            ]


def _unmatched_column_message(role: str, name: str, lacking: list[FileReceipt]) -> str:
    if not lacking:
        option = spell("columns", {role: name})
        return f"{option} matches nothing: no file of this import has that role."
    first, *others = lacking
    message = (
        f"{first.file} lacks the column or variable '{name}', which was named for {role}. It has "
        f"{some(first.lacked[role], 15) or 'none'}."
    )
    if others:
        message += f" Nor is it in {count(len(others), 'other file')}."
    return message


def _roles(entry: FileReceipt) -> list[str]:
    """Such as `x = GazeX (px)`."""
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
    totals = [count(counts.pop(f"{noun}s"), noun) for noun in _COUNTED if f"{noun}s" in counts]
    yield f"{some((entry.file for entry in entries), 3)}: {first.format}"
    for heading, parts in (
        ("found", [", ".join(totals), *_count_lines(counts)]),
        ("took", [", ".join(_roles(first))]),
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
    """A list breaks only between its parts, since names hold spaces."""
    wrapper = TextWrapper(
        width=_LINE_WIDTH,
        initial_indent=f"  {heading}".ljust(_INDENT),
        subsequent_indent=" " * _INDENT,
        break_long_words=False,
        break_on_hyphens=False,
    )
    if text.endswith("."):
        return wrapper.fill(text)
    return wrapper.fill(_SPACE_WITHIN_A_PART.sub("\0", text)).replace("\0", " ")
