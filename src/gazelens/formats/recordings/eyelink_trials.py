"""An EyeLink recording's trials, from its messages.

Experiment Builder and Data Viewer, UMass EyeTrack, and OpenSesame each write different ones.
"""

import bisect
import re
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

import polars as pl

from gazelens.formats.header import column_name
from gazelens.formats.interest_areas import areas_of, in_screens, read_areas
from gazelens.formats.recordings.eyelink_scan import AscContents, AscMessage
from gazelens.formats.recordings.messages import SAME_MOMENT_MS, spans_shown
from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.recordings.recording import RecordedTrial, TimeSpan
from gazelens.options import spell
from gazelens.study.schema import PAUSE

_OPENERS = [re.compile(rf"(?:!V\s+)?{name}(?:\s+(.*))?") for name in ("TRIALID", "start_trial")]
_VARIABLE = re.compile(r"(?:(?:!V\s+)?TRIAL_VAR|var)\s+(\S+)\s*(.*)")
_AREA = re.compile(r"(?:!V\s+)?IAREA\s+(FILE\s+)?(.*)")
_LETTER = re.compile(r"REGION CHAR (\d+) \d+ (.*?)\s*((?: -?\d+){4})")
# EyeTrack names a trial by its kind, condition and item, and by the number of its display.
_EYETRACK = re.compile(r"[EFP](\d+)I(\d+)D\d+")
# EyeTrack sends this while it prepares a text, which it shows only at `DISPLAY ON`.
_PREPARING = re.compile(r"DISPLAY TEXT \d+")


@dataclass
class TrialSection:
    """A trial, from its first line to the next trial's."""

    line: int
    name: str | None = None
    messages: list[AscMessage] = field(default_factory=list)
    cuts_at: float | None = None
    """When it began, if that was in the middle of the previous trial's block of recording."""


def trial_sections(contents: AscContents, options: RecordingOptions) -> list[TrialSection]:
    """Divide the file at the messages that open a trial.

    Each block of recording before the first such message, or in a file without any, is a trial too.
    """
    named: list[TrialSection] = []
    for opener in _OPENERS:
        if named := _sections_opened_by(opener, contents):
            break
    options.receipt.took["trial"] = (
        "the message that starts each trial" if named else "each block of recording"
    )
    blocks = [TrialSection(line) for line in contents.starts if not named or line < named[0].line]
    sections = [*blocks, *named] or [TrialSection(0)]
    lines = [section.line for section in sections]
    for message in contents.messages:
        place = bisect.bisect_right(lines, message.line) - 1
        if place >= 0:
            sections[place].messages.append(message)
    return sections


def _sections_opened_by(opener: re.Pattern[str], contents: AscContents) -> list[TrialSection]:
    """A section for each message that matches.

    A message within a block of recording claims the block from its start, unless an earlier
    message announced that block.
    """
    starts, ends = contents.starts, contents.ends
    sections: list[TrialSection] = []
    for line, time, text in contents.messages:
        if match := opener.fullmatch(text):
            started = bisect.bisect(starts, line)
            block_start = starts[started - 1] if started >= 1 else 0
            previous_start = starts[started - 2] if started >= 2 else 0
            has_ended = bisect.bisect(ends, block_start) != bisect.bisect(ends, line)
            is_announced = bool(sections) and sections[-1].line > previous_start
            section = TrialSection(line, " ".join((match[1] or "").split()))
            if started and not has_ended:
                if is_announced:
                    section.cuts_at = time
                else:
                    section.line = block_start
            sections.append(section)
    return sections


def trial_of(
    path: Path, number: int, section: TrialSection, options: RecordingOptions, missing: list[str]
) -> RecordedTrial:
    """The trial in a section. Interest-area files that cannot be found are added to `missing`."""
    trial = RecordedTrial(section.name or str(number), is_named=bool(section.name))
    _read_variables(trial, section, options)
    trial.boxes, boxes_sent_at = _boxes(path, section.messages, options, missing)
    messages = [(time, text) for _, time, text in section.messages]
    if not options.profile.onset:
        messages = [message for message in messages if not _PREPARING.fullmatch(message[1])]
    trial.shown = spans_shown(messages, options)
    trial.messages = messages
    one_screen = trial.boxes is None or "onset" not in trial.boxes.columns
    if one_screen and len(trial.shown) > 1 and not options.profile.onset:
        trial.shown = [_span_of_boxes(trial.shown, boxes_sent_at)]
        what = (
            f"trials with several onset messages, of which one was used ({spell('onset')} chooses "
            "which)"
        )
        options.receipt.found[what] += 1
    return trial


def _read_variables(trial: RecordedTrial, section: TrialSection, options: RecordingOptions) -> None:
    """Set the trial's task and variables from its name and messages."""
    if eyetrack := _EYETRACK.fullmatch(trial.name):
        trial.variables = {"condition": eyetrack[1], "item_number": eyetrack[2]}
    for message in section.messages:
        if match := _VARIABLE.fullmatch(message.text):
            trial.variables[column_name(match[1])] = " ".join(match[2].split())
        elif eyetrack and message.text.startswith("QUESTION_ANSWER"):
            trial.task = PAUSE
    if trial.task == PAUSE:
        options.receipt.found[
            "EyeTrack question screens, which count as pauses and not as reading"
        ] += 1


def _span_of_boxes(spans: list[TimeSpan], sent_at: float | None) -> TimeSpan:
    """The screen that was showing when the boxes were sent or, if none was, the first screen."""
    for start, end in reversed(spans):
        if sent_at is not None and start is not None:
            last = start + SAME_MOMENT_MS if end is None else end
            if start - SAME_MOMENT_MS <= sent_at < last:
                return start, end
    return spans[0]


def _boxes(
    path: Path, messages: list[AscMessage], options: RecordingOptions, missing: list[str]
) -> tuple[pl.DataFrame | None, float | None]:
    """The trial's boxes, and when the first were sent."""
    lines, times, tables = [], [], []
    for line, time, text in messages:
        area, letter = _AREA.fullmatch(text), _LETTER.fullmatch(text)
        if area and area[1]:
            if file := _find_areas(path.parent, area[2]):
                areas = read_areas(file, options.encoding)
                tables.append(areas.with_columns(pl.col("onset") + time))
            else:
                missing.append(PureWindowsPath(area[2]).name)
        elif area:
            lines.append((line, area[2]))
            times.append(time)
        elif letter:
            lines.append((line, f"RECTANGLE {int(letter[1]) + 1}{letter[3]} {letter[2]}"))
            times.append(time)
    if lines:
        tables = [areas_of(path, lines).with_columns(onset=pl.Series(times))]
    if not tables:
        return None, None
    options.receipt.took["boxes"] = "messages" if lines else "interest-area files"
    boxes = pl.concat(tables)
    return in_screens(boxes), boxes["onset"][0]


def _find_areas(folder: Path, written: str) -> Path | None:
    """Files get moved, so ever shorter ends of the written path are tried."""
    steps = [step for step in PureWindowsPath(written).parts if not re.search(r"[\\:]", step)]
    for first in range(len(steps)):
        candidate = folder.joinpath(*steps[first:])
        if candidate.suffix.lower() == ".ias" and candidate.is_file():
            return candidate
    return None
