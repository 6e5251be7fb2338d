"""The messages by which an experiment says when a text appears and goes."""

import math
import re
from collections.abc import Iterable, Sequence

import polars as pl

from gazelens.formats.recordings.recording import Recording, RecordingOptions, TimeSpan

ONSETS = ("DISPLAY ON", "SYNCTIME", "DISPLAY_TEXT", "TEXT_ONSET", "STIMULUS_ONSET", "image_onset")
OFFSETS = ("DISPLAY OFF", "TEXT_OFFSET", "STIMULUS_OFFSET", "image_offset", "blank_screen")
ENDS = ("TRIAL_RESULT", "TRIAL OK", "stop_trial")
"""After one of these, no text of the trial shows again."""
SAME_MOMENT_MS = 100

Message = tuple[float, str]
"""Its time and its text."""


def spans_shown(messages: Sequence[Message], options: RecordingOptions) -> list[TimeSpan]:
    """When each of a trial's screens showed. The user's own messages replace the usual ones."""
    onsets = _times(messages, options.onsets or ONSETS, "onset", options)
    offsets = _times(messages, options.offsets or OFFSETS, "offset", options)
    ends = _times(messages, ENDS, "end", options)
    if options.onsets and not onsets:
        options.entry.found["trials without the onset message, which count from their start"] += 1
    # A trial may begin by blanking the screen, or with the last trial's result.
    opening = min(onsets, default=messages[0][0] + SAME_MOMENT_MS if messages else 0)
    last = min((time for time in ends if time > opening or not onsets), default=math.inf)
    starts: list[float] = []
    for time in onsets:
        if time < last and not (starts and time - starts[-1] <= SAME_MOMENT_MS):
            starts.append(time)
    if not starts:
        # Without an onset, all but the last of the usual offsets may come before the text.
        own = [time for time in (offsets if options.offsets else offsets[-1:]) if time > opening]
        end = min([*own, last])
        return [] if end == math.inf else [(None, end)]
    closings = [min(time for time in [*starts, *offsets, last] if time > start) for start in starts]
    return [
        (start, None if end == math.inf else end)
        for start, end in zip(starts, closings, strict=True)
    ]


def _times(
    messages: Iterable[Message], names: Sequence[str], role: str, options: RecordingOptions
) -> list[float]:
    """A message counts if it begins with a name, in any case, and with spaces or underscores."""
    found = []
    for name in names:
        pattern = re.compile(
            "[ _]+".join(map(re.escape, re.split("[ _]+", name.strip()))) + r"(?![^\W_])", re.I
        )
        if times := [time for time, text in messages if pattern.match(text)]:
            found += times
            options.entry.used.add(f"{role} {name}")
            known = options.entry.took.get(role, "").split(", ")
            options.entry.took[role] = ", ".join(dict.fromkeys(filter(None, [*known, name])))
    return sorted(found)


def apply_named_messages(
    recording: Recording, messages: Sequence[Message], options: RecordingOptions
) -> None:
    """For tables, whose trials are known already: only the user's own messages narrow them."""
    if not (options.onsets or options.offsets):
        return
    extents = recording.samples.group_by("trial").agg(first=pl.min("time"), last=pl.max("time"))
    for number, first, last in extents.sort("trial").iter_rows():
        own = [message for message in messages if first - SAME_MOMENT_MS <= message[0] <= last]
        recording.trials[number].shown = spans_shown(own, options)
