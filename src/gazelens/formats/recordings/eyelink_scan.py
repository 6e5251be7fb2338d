"""One pass through the lines of an EyeLink ASC file."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

import polars as pl

from gazelens.errors import GazelensError, count, some
from gazelens.formats.recordings.eyelink_samples import join_samples, parse_samples
from gazelens.formats.recordings.recording import cut_short

# A number after the time is how long before the message its event took place.
_MESSAGE = re.compile(r"MSG\s+(\d+\.?\d*)\s+(?:(-?\d+)\s+)?(.*)")
_VALIDATION = re.compile(r"!CAL VALIDATION .*\b(LEFT|RIGHT)\b.* ERROR\s+(\d+\.?\d*)\s+avg")
_FIXATION = re.compile(
    r"EFIX\s+([LR])" + r"\s+(\d+\.?\d*)" * 3 + r"\s+(-?\d+\.?\d*|\.)" * 2 + r"\s"
)
_MOST_DAMAGED_LINES = 20
_LAST_LINES = ("END", "MSG", "INPUT", "BUTTON")
_FIXATIONS = pl.Schema(
    {"eye": pl.String, "line": pl.UInt32}
    | dict.fromkeys(["time", "x", "y", "duration"], pl.Float64)
)

_State = Literal["before", "recording", "calibrating", "ended"]


class AscMessage(NamedTuple):
    line: int
    time: float
    text: str


class AscContents:
    """The messages, samples and fixations of an ASC file, each with its `line`.

    Samples count only between a START and what ends it, since a calibration prints numbers too.
    """

    def __init__(self, path: Path, blocks: Iterable[str]) -> None:
        self.path = path
        self.messages: list[AscMessage] = []
        self.starts: list[int] = []
        self.ends: list[int] = []
        """The lines at which recording starts, and those at which it stops."""
        self.errors: dict[str, float] = {}
        """Each eye's error in its last validation, in degrees."""
        self._state: _State = "before"
        self._eyes: tuple[str, ...] = ()
        self._sample_blocks: list[tuple[tuple[str, ...], pl.DataFrame]] = []
        self._fixations: list[tuple[object, ...]] = []
        self._damaged: list[int] = []
        self._stray: list[int] = []
        self._lines_read = 0
        self._ends_with_line_break = True
        for block in blocks:
            self._read_block(block)
            last_line = block[block.rfind("\n") + 1 :]
            self._ends_with_line_break = not last_line or last_line.startswith(_LAST_LINES)
        self.samples = join_samples(self._sample_blocks)
        self.fixations = pl.DataFrame(self._fixations, _FIXATIONS, orient="row")
        self._sample_blocks = []

    def _read_block(self, block: str) -> None:
        texts = pl.Series("text", [block.removesuffix("\n")]).str.split("\n").explode()
        rows = texts.to_frame().with_row_index("line", self._lines_read + 1)
        self._lines_read += rows.height
        is_numeric = texts.str.contains("^[0-9]")
        # Events are read one by one, and samples in bulk, from one change of state to the next.
        numeric_rows = rows.filter(is_numeric)
        done = 0
        for number, line in rows.filter(~is_numeric).iter_rows():
            before = self._state, self._eyes
            self._read_event(number, line + "\n")
            if (self._state, self._eyes) != before:
                stop = int(numeric_rows["line"].search_sorted(number))
                self._read_samples(numeric_rows[done:stop], *before)
                done = stop
        self._read_samples(numeric_rows[done:], self._state, self._eyes)

    def _read_samples(self, rows: pl.DataFrame, state: _State, eyes: tuple[str, ...]) -> None:
        if state == "ended":
            self._stray += rows["line"].to_list()
        elif state != "calibrating" and rows.height:
            samples, damaged = parse_samples(rows, eyes)
            self._sample_blocks.append((eyes, samples))
            self._damaged += damaged
            if damaged and len(self._damaged) > _MOST_DAMAGED_LINES:
                raise GazelensError(
                    f"{self.path}, lines {some(self._damaged)}: these lines are not samples as "
                    "EyeLink's converter edf2asc writes them. Convert the original EDF file again "
                    "with edf2asc."
                )

    def _read_event(self, number: int, line: str) -> None:
        if message := _MESSAGE.match(line):
            text = message[3].strip()
            if not text.startswith("!CAL"):
                time = float(message[1]) - int(message[2] or 0)
                self.messages.append(AscMessage(number, time, text))
                return
            self._state = "calibrating"
            if validation := _VALIDATION.match(text):
                self.errors[validation[1]] = float(validation[2])
        elif line.startswith("EFIX"):
            self._read_fixation(number, line)
        elif line.startswith(("START", "SAMPLES")):
            self._read_start(number, line.split())
        elif line.startswith(("END", ">>>")):
            self._state = "ended" if line.startswith("END") else "calibrating"
            self.ends.append(number)

    def _read_start(self, number: int, words: list[str]) -> None:
        if {"HREF", "PUPIL"} & set(words[1:2]):
            raise GazelensError(
                f"{self.path}, line {number}: the positions are in EyeLink's {words[1]} units, not "
                "in pixels. Convert the EDF file again, and choose gaze positions as the output."
            )
        self._eyes = tuple(word for word in words if word in ("LEFT", "RIGHT"))
        if words[0] == "START":
            self.starts.append(number)
            self._state = "recording"

    def _read_fixation(self, number: int, line: str) -> None:
        if not (match := _FIXATION.match(line)):
            self._damaged.append(number)
            return
        start, _, duration, x, y = (None if v == "." else float(v) for v in match.groups()[1:])
        self._fixations.append((match[1], number, start, x, y, duration))

    @property
    def is_cut_off(self) -> bool:
        """Whether the file ends while the tracker is still recording."""
        return self._state == "recording"

    def notes(self) -> list[str]:
        """Warnings about a truncated file, and about lines that were left out."""
        notes = []
        if self.is_cut_off or not self._ends_with_line_break:
            notes.append(cut_short(self.path, self._lines_read))
        for lines, what in (
            (self._damaged, "that it could not read"),
            (self._stray, "of numbers outside the blocks of recording"),
        ):
            if lines:
                notes.append(
                    f"{self.path}: gazelens left out {count(len(lines), 'line')} {what} "
                    f"({some(sorted(lines))})."
                )
        return notes
