"""The messages by which an experiment says when a text appears and disappears."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import polars as pl

from gazelens.formats.recordings.columns import times
from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.recordings.recording import Recording, TimeSpan
from gazelens.formats.roles import Roles, is_file_name, stimulus_name
from gazelens.formats.user_table import UserTable

ONSETS = ("DISPLAY ON", "SYNCTIME", "DISPLAY_TEXT", "TEXT_ONSET", "STIMULUS_ONSET", "image_onset")
OFFSETS = ("DISPLAY OFF", "TEXT_OFFSET", "STIMULUS_OFFSET", "image_offset", "blank_screen")
ENDS = ("TRIAL_RESULT", "TRIAL OK", "stop_trial")
"""After one of these, no text of the trial shows again."""
SAME_MOMENT_MS = 100
_END_OF_WORD = r"(?![^\W_])"

Message = tuple[float, str]
"""Its time and its text."""


def spans_shown(messages: Sequence[Message], options: RecordingOptions) -> list[TimeSpan]:
    """When each of a trial's screens showed. The user's own messages replace the usual ones."""
    profile = options.profile
    onsets = _times(messages, profile.onset or ONSETS, "onset", options)
    offsets = _times(messages, profile.offset or OFFSETS, "offset", options)
    ends = _times(messages, ENDS, "end", options)
    if profile.onset and not onsets:
        options.receipt.found[
            "trials without the onset message, whose text is taken to show from their start"
        ] += 1
    # A trial may begin by blanking the screen, or with the last trial's result.
    opening = min(onsets, default=messages[0][0] + SAME_MOMENT_MS if messages else 0)
    trial_end = min((time for time in ends if time > opening or not onsets), default=math.inf)
    starts: list[float] = []
    for time in onsets:
        is_repeat = bool(starts) and time - starts[-1] <= SAME_MOMENT_MS
        if time < trial_end and not is_repeat:
            starts.append(time)
    if not starts:
        # Without an onset, all but the last of the usual offsets may come before the text.
        candidates = offsets if profile.offset else offsets[-1:]
        end = min([trial_end, *(time for time in candidates if time > opening)])
        return [] if end == math.inf else [(None, end)]
    spans: list[TimeSpan] = []
    for start in starts:
        end = min(time for time in [*starts, *offsets, trial_end] if time > start)
        spans.append((start, None if end == math.inf else end))
    return spans


def _times(
    messages: Iterable[Message], names: Sequence[str], role: str, options: RecordingOptions
) -> list[float]:
    """The times of messages that begin with one of the names, ignoring case and underscores."""
    all_times = []
    for name in names:
        words = map(re.escape, re.split("[ _]+", name.strip()))
        pattern = re.compile("[ _]+".join(words) + _END_OF_WORD, re.IGNORECASE)
        if matching := [time for time, text in messages if pattern.match(text)]:
            all_times += matching
            options.receipt.used.add(f"{role} {name}")
            taken = [*options.receipt.took.get(role, "").split(", "), name]
            options.receipt.took[role] = ", ".join(dict.fromkeys(filter(None, taken)))
    return sorted(all_times)


def messages_of(table: UserTable, roles: Roles, options: RecordingOptions) -> list[Message]:
    """The messages among a table's rows, if anything will need them."""
    profile = options.profile
    is_needed = profile.onset or profile.offset or profile.message_prefix
    if not (is_needed and {"message", "time"} <= roles.keys()):
        return []
    texts = table.strings(roles["message"], "prose")
    rows = table.rows(texts.str.starts_with(profile.message_prefix).fill_null(False))
    texts = rows.strings(roles["message"], "prose").str.strip_prefix(profile.message_prefix)
    columns = {"time": times(rows, roles, "time", options), "text": texts.str.strip_chars()}
    return pl.DataFrame(columns).drop_nulls().rows()


def with_pictures(
    table: UserTable, roles: Roles, messages: Sequence[Message], options: RecordingOptions
) -> tuple[UserTable, Roles]:
    """Give each row a stimulus, where a message names each picture as it appears."""
    onsets = [(moment, stimulus_name(text)) for moment, text in messages if is_file_name(text)]
    if not onsets:
        return table, roles
    moments, names = zip(*sorted(onsets), strict=True)
    so_far = pl.Series(moments).search_sorted(times(table, roles, "time", options), "right")
    options.receipt.took["stimulus"] = "the last message that names a picture"
    frame = table.frame.with_columns(picture=pl.Series([None, *names]).gather(so_far))
    return replace(table, frame=frame), roles | {"stimulus": "picture"}


def apply_named_messages(
    recording: Recording, messages: Sequence[Message], options: RecordingOptions
) -> None:
    """Set when each trial's text showed, from the messages named by `onset` and `offset`.

    This is for tables, whose trials are known already. Without those options it does nothing.
    """
    if not (options.profile.onset or options.profile.offset):
        return
    extents = recording.rows.group_by("trial").agg(first=pl.min("time"), last=pl.max("time"))
    for number, first, last in extents.sort("trial").iter_rows():
        in_trial = [message for message in messages if first - SAME_MOMENT_MS <= message[0] <= last]
        recording.trials[number].shown = spans_shown(in_trial, options)
