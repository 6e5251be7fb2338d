"""An EyeLink recording's trials, from its messages.

Experiment Builder and Data Viewer, UMass EyeTrack, and OpenSesame each have their own.
"""

import bisect
import re
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

import polars as pl

from gazelens.formats.delimited import column_name
from gazelens.formats.interest_areas import areas_of, in_screens, read_areas
from gazelens.formats.recordings.eyelink_scan import AscMessage, Scan
from gazelens.formats.recordings.messages import SAME_MOMENT_MS, spans_shown
from gazelens.formats.recordings.recording import RecordedTrial, RecordingOptions, TimeSpan
from gazelens.formats.roles import STIMULUS, stimulus_name
from gazelens.formats.values import is_missing, truth
from gazelens.study.schema import CONDITION, PAUSE

_OPENERS = [re.compile(rf"(?:!V\s+)?{name}(?:\s+(.*))?") for name in ("TRIALID", "start_trial")]
_VARIABLE = re.compile(r"(?:(?:!V\s+)?TRIAL_VAR|var)\s+(\S+)\s*(.*)")
_AREA = re.compile(r"(?:!V\s+)?IAREA\s+(FILE\s+)?(.*)")
_LETTER = re.compile(r"REGION CHAR (\d+) \d+ (.*?)\s*((?: -?\d+){4})")
# EyeTrack names a trial by its kind, condition and item. A last number above 0 marks a question.
_EYETRACK = re.compile(r"[EFP](\d+)I(\d+)D(\d+)")


@dataclass
class TrialSection:
    """A trial, from its first line to the next trial's."""

    line: int
    name: str | None = None
    messages: list[AscMessage] = field(default_factory=list)


def parts_of(scan: Scan, options: RecordingOptions) -> list[TrialSection]:
    """Blocks of recording before the first trial's message, or without any such, are one each."""
    named: list[TrialSection] = []
    for opener in _OPENERS:
        named = named or _opened_by(opener, scan)
    options.entry.took["trial"] = "its opening message" if named else "each block of recording"
    blocks = [TrialSection(line) for line in scan.starts if not named or line < named[0].line]
    parts = [*blocks, *named] or [TrialSection(0)]
    lines = [part.line for part in parts]
    for message in scan.messages:
        place = bisect.bisect_right(lines, message.line) - 1
        if place >= 0:
            parts[place].messages.append(message)
    return parts


def _opened_by(opener: re.Pattern[str], scan: Scan) -> list[TrialSection]:
    """A message within a block of recording claims all of it, unless another announced that."""
    parts: list[TrialSection] = []
    for line, _, text in scan.messages:
        if match := opener.fullmatch(text):
            block = bisect.bisect(scan.starts, line)
            before, start = [0, 0, *scan.starts][block : block + 2]
            is_running = block and bisect.bisect(scan.ends, start) == bisect.bisect(scan.ends, line)
            is_free = not parts or parts[-1].line <= before
            parts.append(
                TrialSection(
                    start if is_running and is_free else line, " ".join((match[1] or "").split())
                )
            )
    return parts


def trial_of(
    path: Path, number: int, part: TrialSection, options: RecordingOptions, missing: list[str]
) -> RecordedTrial:
    """Interest-area files that cannot be found are added to `missing`."""
    variables = {}
    trial = RecordedTrial(part.name or str(number))
    if eyetrack := _EYETRACK.fullmatch(trial.name):
        variables = {"condition": eyetrack[1], "item_number": eyetrack[2]}
        if int(eyetrack[3]):
            trial.task = PAUSE
            options.entry.found["trials that are EyeTrack's questions, and count as pauses"] += 1
    for message in part.messages:
        if match := _VARIABLE.fullmatch(message.text):
            variables[column_name(match[1])] = " ".join(match[2].split())

    stimulus = _variable(variables, "stimulus", STIMULUS, options)
    if stimulus is None:
        options.entry.guess("no variable names the stimulus, so a trial's own id does")
    trial.stimulus = stimulus_name(part.name if stimulus is None else stimulus)
    trial.correct = truth(_variable(variables, "correct", "correct", options))
    for name in map(column_name, options.conditions):
        if name in variables:
            value = variables[name]
            trial.about[CONDITION + name] = None if is_missing(value, "id") else value
            options.entry.used.add(f"condition {name}")
            options.entry.took[CONDITION + name] = name
    known = dict.fromkeys([*options.entry.ignored, *variables])
    options.entry.ignored = [name for name in known if name not in options.entry.took.values()]

    trial.boxes, sent = _boxes(path, part.messages, options, missing)
    trial.shown = spans_shown([(time, text) for _, time, text in part.messages], options)
    one_screen = trial.boxes is None or "onset" not in trial.boxes.columns
    if one_screen and len(trial.shown) > 1 and not options.onsets:
        trial.shown = [_span_of_boxes(trial.shown, sent)]
        options.entry.found["trials with several onsets, of which one counts (see --onset)"] += 1
    return trial


def _variable(
    variables: dict[str, str], role: str, usual: str, options: RecordingOptions
) -> str | None:
    chosen, entry = column_name(options.columns.get(role, "")), options.entry
    if chosen in variables:
        entry.used.add(f"column {role}")
    elif chosen:
        entry.lacked[role] = list(dict.fromkeys([*entry.lacked.get(role, []), *variables]))
    for name in [chosen, *usual.split()]:
        if name in variables:
            entry.took[role] = name
            return variables[name]
    return None


def _span_of_boxes(spans: list[TimeSpan], sent: float | None) -> TimeSpan:
    """The screen that showed when the boxes were sent; before or after all of them, the first."""
    for start, end in reversed(spans):
        if sent is not None and start is not None:
            last = start + SAME_MOMENT_MS if end is None else end
            if start - SAME_MOMENT_MS <= sent < last:
                return start, end
    return spans[0]


def _boxes(
    path: Path, messages: list[AscMessage], options: RecordingOptions, missing: list[str]
) -> tuple[pl.DataFrame | None, float | None]:
    """The trial's boxes, and when the first were sent."""
    lines, times, files = [], [], []
    for line, time, text in messages:
        area, letter = _AREA.fullmatch(text), _LETTER.fullmatch(text)
        if area and area[1]:
            if file := _find_areas(path.parent, area[2]):
                own = read_areas(file, options.encoding)
                files.append(own.with_columns(pl.col("onset") + time))
            else:
                missing.append(PureWindowsPath(area[2]).name)
        elif area:
            lines.append((line, area[2]))
            times.append(time)
        elif letter:
            lines.append((line, f"RECTANGLE {int(letter[1]) + 1}{letter[3]} {letter[2]}"))
            times.append(time)
    if lines:
        files = [areas_of(path, lines).with_columns(onset=pl.Series(times))]
    if not files:
        return None, None
    options.entry.took["boxes"] = "messages" if lines else "interest-area files"
    boxes = pl.concat(files)
    return in_screens(boxes), boxes["onset"][0]


def _find_areas(folder: Path, written: str) -> Path | None:
    """Files get moved, so ever shorter ends of the written path are tried."""
    steps = [step for step in PureWindowsPath(written).parts if not re.search(r"[\\:]", step)]
    places = (folder.joinpath(*steps[first:]) for first in range(len(steps)))
    return next((p for p in places if p.suffix.lower() == ".ias" and p.is_file()), None)
