"""SMI's samples, from the IDF Converter or from BeGaze's export of raw data."""

import re
from collections.abc import Iterator
from functools import partial

import polars as pl

from gazelens.errors import GazelensError
from gazelens.formats.recordings.cleaning import clean_recording
from gazelens.formats.recordings.columns import (
    EYES,
    POSITIONS,
    READER_AND_TRIAL_NAMES,
    Roles,
    by_reader,
    place_of,
    positions,
    times,
)
from gazelens.formats.recordings.messages import apply_named_messages
from gazelens.formats.recordings.recording import Recording, RecordingLoader, RecordingOptions
from gazelens.formats.recordings.source import RecordingFormat, RecordingSource
from gazelens.formats.recordings.trials import number_trials
from gazelens.formats.roles import ColumnAliases, is_file_name, stimulus_name
from gazelens.formats.user_table import UserTable

NAMES: ColumnAliases = {
    **READER_AND_TRIAL_NAMES,
    "time": "time recordingtime",
    "kind": "type category_group",
    "x": "b_por_x point_of_regard_binocular_x",
    "y": "b_por_y point_of_regard_binocular_y",
    "left_x": "l_por_x point_of_regard_left_x",
    "left_y": "l_por_y point_of_regard_left_y",
    "right_x": "r_por_x point_of_regard_right_x",
    "right_y": "r_por_y point_of_regard_right_y",
    "valid": "",
    "left_valid": "",
    "right_valid": "",
}
_SAMPLE_KINDS = ["smp", "eye"]
_SUBJECT = re.compile(r"^## Subject:[ \t]*(\S.*)$", re.MULTILINE)
_MESSAGE = r"^#\s*Message:\s*"


def recognises(source: RecordingSource) -> bool:
    return any(source.has(name) for role in ("x", *EYES) for name in NAMES[role].split())


def read(source: RecordingSource) -> Iterator[RecordingLoader]:
    roles = source.roles(NAMES)
    if "time" not in roles:
        raise GazelensError(f"{source.path} lacks the column 'Time'. Export it too.")
    if roles.get("kind") == "type" and len(source.columns) > 3:
        # A message's row has its time, type and trial, and then its text under any header.
        roles["message"] = list(source.columns)[3]
    match = _SUBJECT.search(source.opening)
    subject = match[1] if match else None
    table = source.table(roles, ("time", *POSITIONS))
    return by_reader(table, roles, partial(_recording, roles, source.options, subject))


def _recording(
    roles: Roles,
    options: RecordingOptions,
    subject: str | None,
    rows: UserTable,
    person: str | None,
) -> Recording:
    is_sample = (
        rows.strings(roles.get("kind")).str.to_lowercase().is_in(_SAMPLE_KINDS).fill_null(True)
    )
    table = rows.rows(is_sample)
    message_rows = rows.rows(~is_sample)
    options.receipt.drop(message_rows.frame.height, "rows of messages, which are no samples")
    recording = Recording(place_of(table, person), person or subject, {"tracker": "SMI"}, [])
    time = times(table, roles, "time", options, "us", required=True)
    texts = message_rows.strings(roles.get("message"), "prose").str.replace(_MESSAGE, "")
    messages = pl.DataFrame(
        {"time": times(message_rows, roles, "time", options, "us"), "text": texts}
    )
    messages = messages.drop_nulls()
    if "stimulus" not in roles:
        table, roles = _with_pictures(table, roles, time, messages, options)
    trial = number_trials(table, roles, time, recording, options)
    recording.samples = pl.DataFrame(
        {"trial": trial, "time": time, **positions(table, roles, options)}
    )
    apply_named_messages(recording, messages.rows(), options)
    return clean_recording(recording, options, units_known=False)


def _with_pictures(
    table: UserTable,
    roles: Roles,
    time: pl.Series,
    messages: pl.DataFrame,
    options: RecordingOptions,
) -> tuple[UserTable, Roles]:
    """Experiment Center names each picture in a message as it appears."""
    onsets = [
        (moment, stimulus_name(text)) for moment, text in messages.rows() if is_file_name(text)
    ]
    if not onsets:
        return table, roles
    moments, names = zip(*sorted(onsets), strict=True)
    pictures_so_far = pl.Series(moments).search_sorted(time, "right")
    stimulus = pl.Series([None, *names]).gather(pictures_so_far)
    options.receipt.took["stimulus"] = "the last message that names a picture"
    frame = table.frame.with_columns(stimulus=stimulus)
    return UserTable(table.path, frame, table.places, table.unit), roles | {"stimulus": "stimulus"}


FORMAT = RecordingFormat("SMI", recognises, read, NAMES)
