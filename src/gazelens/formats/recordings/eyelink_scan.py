"""One pass through the lines of an EyeLink ASC file."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import polars as pl

from gazelens.errors import GazelensError, count, some
from gazelens.formats.recordings.eyelink_samples import joined, parse_samples
from gazelens.formats.recordings.recording import cut_short

# A number after the time is how long before the message its event took place.
_MESSAGE = re.compile(r"MSG\s+(\d+\.?\d*)\s+(?:(-?\d+)\s+)?(.*)")
_VALIDATION = re.compile(r"!CAL VALIDATION .*\b(LEFT|RIGHT)\b.* ERROR\s+(\d+\.?\d*)\s+avg")
_FIXATION = re.compile(
    r"EFIX\s+([LR])" + r"\s+(\d+\.?\d*)" * 3 + r"\s+(-?\d+\.?\d*|\.)" * 2 + r"\s"
)
_MOST_DAMAGED = 20
_FIXATIONS = pl.Schema(
    {"eye": pl.String, "line": pl.UInt32}
    | dict.fromkeys(["time", "x", "y", "duration"], pl.Float64)
)


class AscMessage(NamedTuple):
    line: int
    time: float
    text: str


class Scan:
    """Samples count only between a START and what ends it: a calibration prints numbers too."""

    def __init__(self, path: Path, blocks: Iterable[str]) -> None:
        self.path = path
        self.messages: list[AscMessage] = []
        self.starts: list[int] = []
        self.ends: list[int] = []
        """The lines at which recording starts, and those at which it stops."""
        self.errors: dict[str, float] = {}
        """Each eye's error in its last validation, in degrees."""
        self._state = "before"
        self._eyes: tuple[str, ...] = ()
        self._parts: list[tuple[tuple[str, ...], pl.DataFrame]] = []
        self._fixations: list[tuple[object, ...]] = []
        self._damaged: list[int] = []
        self._stray: list[int] = []
        self._last = 0
        for block in blocks:
            self._take(block)
        self.samples = joined(self._parts)
        self.fixations = pl.DataFrame(self._fixations, _FIXATIONS, orient="row")
        self._parts = []

    def _take(self, block: str) -> None:
        texts = pl.Series("text", [block.removesuffix("\n")]).str.split("\n").explode()
        rows = texts.to_frame().with_row_index("line", self._last + 1)
        self._last += rows.height
        is_numbers = texts.str.contains("^[0-9]")
        numbers, done = rows.filter(is_numbers), 0
        for number, line in rows.filter(~is_numbers).iter_rows():
            before = self._state, self._eyes
            self._line(number, line + "\n")
            if (self._state, self._eyes) != before:
                stop = int(numbers["line"].search_sorted(number))
                self._numbers(numbers[done:stop], *before)
                done = stop
        self._numbers(numbers[done:], self._state, self._eyes)

    def _numbers(self, rows: pl.DataFrame, state: str, eyes: tuple[str, ...]) -> None:
        if state == "ended":
            self._stray += rows["line"].to_list()
        elif state != "calibrating" and rows.height:
            samples, damaged = parse_samples(rows, eyes)
            self._parts.append((eyes, samples))
            self._damaged += damaged
            if damaged and len(self._damaged) > _MOST_DAMAGED:
                raise GazelensError(
                    f"{self.path}, lines {some(self._damaged)}: these are no samples as edf2asc "
                    "writes them."
                )

    def _line(self, number: int, line: str) -> None:
        if message := _MESSAGE.match(line):
            text = message[3].strip()
            if not text.startswith("!CAL"):
                self.messages.append(
                    AscMessage(number, float(message[1]) - int(message[2] or 0), text)
                )
                return
            self._state = "calibrating"
            if validation := _VALIDATION.match(text):
                self.errors[validation[1]] = float(validation[2])
        elif line.startswith("EFIX"):
            self._fixation(number, line)
        elif line.startswith(("START", "SAMPLES")):
            self._start(number, line.split())
        elif line.startswith(("END", ">>>")):
            self._state = "ended" if line.startswith("END") else "calibrating"
            self.ends.append(number)

    def _start(self, number: int, words: list[str]) -> None:
        if {"HREF", "PUPIL"} & set(words[1:2]):
            raise GazelensError(
                f"{self.path}, line {number}: positions are {words[1]} units, not pixels. "
                "Convert the EDF file again with gaze positions."
            )
        self._eyes = tuple(word for word in words if word in ("LEFT", "RIGHT"))
        if words[0] == "START":
            self.starts.append(number)
            self._state = "recording"

    def _fixation(self, number: int, line: str) -> None:
        if not (match := _FIXATION.match(line)):
            self._damaged.append(number)
            return
        start, _, duration, x, y = (None if v == "." else float(v) for v in match.groups()[1:])
        self._fixations.append((match[1], number, start, x, y, duration))

    def notes(self) -> list[str]:
        notes = [cut_short(self.path, self._last)] * (self._state == "recording")
        for lines, what in (
            (self._damaged, "cannot be read"),
            (self._stray, "hold numbers outside any recording"),
        ):
            if lines:
                notes.append(
                    f"{self.path}: {count(len(lines), 'line')} left out that {what} "
                    f"({some(sorted(lines))})."
                )
        return notes
