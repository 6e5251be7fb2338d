"""Any table with a row for each sample or fixation, such as Data Viewer's reports."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from gazelens.errors import GazelensError, some
from gazelens.formats.recordings.cleaning import clean_recording
from gazelens.formats.recordings.columns import (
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
from gazelens.formats.recordings.source import DetectionOrder, RecordingFormat, RecordingSource
from gazelens.formats.recordings.trials import number_trials
from gazelens.formats.roles import ColumnAliases
from gazelens.formats.user_table import UserTable

NAMES: ColumnAliases = {
    **READER_AND_TRIAL_NAMES,
    "time": "time timestamp t onset start start_time current_fix_start",
    "duration": "duration fixation_duration fix_duration dur current_fix_duration",
    "end": "end offset end_time current_fix_end",
    "x": "x gaze_x x_pix pixel_x x_px fixation_x fix_x current_fix_x gaze_point_x",
    "y": "y gaze_y y_pix pixel_y y_px fixation_y fix_y current_fix_y gaze_point_y",
    "left_x": "left_x x_left left_gaze_x x_left_pix pixel_xl",
    "left_y": "left_y y_left left_gaze_y y_left_pix pixel_yl",
    "right_x": "right_x x_right right_gaze_x x_right_pix pixel_xr",
    "right_y": "right_y y_right right_gaze_y y_right_pix pixel_yr",
    "valid": "gaze_valid is_valid valid",
    "left_valid": "left_valid valid_left left_validity validity_left",
    "right_valid": "right_valid valid_right right_validity validity_right",
    "eye": "eye eye_used",
    "word": "word word_index",
    "area": "area ia_id current_fix_interest_area_id",
    "area_label": "area_label ia_label current_fix_interest_area_label",
    "message": "message sample_message",
}
_DATA_VIEWER_PREFIXES = ("current_fix_", "recording_session")


def read(source: RecordingSource) -> Iterator[RecordingLoader]:
    roles = source.roles(NAMES)
    _check_roles(source, roles)
    table = source.table(roles, ("time", "duration", "end", "area", *POSITIONS))
    return read_gaze_table(table, roles, source.options)


def _check_roles(source: RecordingSource, roles: Roles) -> None:
    """Samples need times and positions. Fixations need durations, and positions or words."""
    are_fixations = "duration" in roles or {"time", "end"} <= roles.keys()
    has_positions = any({f"{eye}x", f"{eye}y"} <= roles.keys() for eye in ("", "left_", "right_"))
    if are_fixations and (has_positions or {"word", "area"} & roles.keys()):
        return
    needed = [] if has_positions else ["x", "y"]
    if not are_fixations:
        needed.append("time")
    if lacking := [role for role in needed if role not in roles]:
        raise GazelensError(
            f"{source.path} has no column for {' or '.join(lacking)}. It has "
            f"{some(source.columns, 15)}. Name the right one, as in --column {lacking[0]}=NAME or, "
            "for a table of words, --column total_time=NAME."
        )


def read_gaze_table(
    table: UserTable, roles: Roles, options: RecordingOptions
) -> Iterator[RecordingLoader]:
    if "reader" not in roles:
        roles = {role: column for role, column in roles.items() if role != "sitting"}
    return by_reader(table, roles, partial(_recording, roles, options))


def _recording(
    roles: Roles, options: RecordingOptions, table: UserTable, person: str | None
) -> Recording:
    from_data_viewer = any(name.startswith(_DATA_VIEWER_PREFIXES) for name in roles.values())
    reader = {"tracker": "EyeLink" if from_data_viewer else None}
    recording = Recording(place_of(table, person), person, reader, [])
    if "eye" in roles:
        table = _of_one_eye(table, roles["eye"], recording, options)
    gaze = pl.DataFrame(positions(table, roles, options))
    time = times(table, roles, "time", options, required=True) if "time" in roles else None
    gaze = gaze.with_columns(trial=number_trials(table, roles, time, recording, options))
    gaze = gaze if time is None else gaze.with_columns(time=time)

    if "duration" in roles or "end" in roles:
        recording.fixations = _fixations(table, roles, gaze, options)
        for trial in recording.trials:
            trial.estimated_times = time is None
        if time is None:
            recording.notes.append(
                f"{table.path}: fixations have no start times. They are laid end to end, and "
                "marked under estimated_times."
            )
    else:
        recording.samples = gaze
        if "message" in roles and (options.onsets or options.offsets):
            messages = gaze.select("time", text=table.strings(roles["message"])).drop_nulls()
            apply_named_messages(recording, messages.rows(), options)
    return clean_recording(recording, options, units_known=False)


def _of_one_eye(
    table: UserTable, column: str, recording: Recording, options: RecordingOptions
) -> UserTable:
    """Rows for both eyes would count each moment twice."""
    eyes = table.strings(column).str.to_lowercase().str.head(1)
    if not {"l", "r"} <= set(eyes.unique()) or column == "eye_used":
        return table
    eye = options.eye or ("left" if (eyes == "l").sum() > (eyes == "r").sum() else "right")
    recording.notes.append(f"{recording.place}: of the rows for two eyes, the {eye} are used.")
    recording.reader["eye"] = eye
    options.receipt.used.add("eye")
    options.receipt.drop(int(eyes.ne_missing(eye[0]).sum()), "rows of the other eye")
    return table.rows(eyes == eye[0])


def _fixations(
    table: UserTable, roles: Roles, gaze: pl.DataFrame, options: RecordingOptions
) -> pl.DataFrame:
    if "duration" in roles:
        durations = times(table, roles, "duration", options, required=True)
    else:
        durations = times(table, roles, "end", options, required=True) - gaze["time"]
    table.refuse(durations < 0, lambda _: "the fixation's duration is negative")
    gaze = gaze.with_columns(duration=durations)
    duration = pl.col("duration")
    if "time" not in roles:
        gaze = gaze.with_columns(time=(duration.cum_sum() - duration).over("trial"))
    steps = pl.col("time").diff().abs().over("trial").median()
    if gaze.select(steps < duration.median() / 4).item():
        raise GazelensError(
            f"{table.path}: rows overlap in time, so they are no fixations, or times and durations "
            f"have different units. If they are samples, remove the column "
            f"'{roles.get('duration') or roles['end']}'."
        )
    return _with_stated_words(table, roles, gaze, options)


def _with_stated_words(
    table: UserTable, roles: Roles, gaze: pl.DataFrame, options: RecordingOptions
) -> pl.DataFrame:
    """Add the word or the interest area that the table names for each fixation."""
    if "word" in roles and table.holds_numbers(roles["word"]):
        words = table.numbers(roles["word"], whole=True)
        gaze = gaze.with_columns(stated_word=words.set(words < 0, None))
        options.receipt.units["word"] = "from 0"
    elif "word" in roles:
        if not gaze["x"].count() and "area" not in roles:
            # Nothing else places the fixations, so raise for the first cell that is no number.
            table.numbers(roles["word"])
        options.receipt.guess(f"'{roles['word']}' holds no numbers of words, and is not used")
    if "area" in roles:
        areas = table.numbers(roles["area"], whole=True)
        labels = table.strings(roles.get("area_label"), "prose")
        gaze = gaze.with_columns(area=areas, area_label=labels.set(areas.is_null(), None))
        options.receipt.units["area"] = "from 1"
    return gaze


FORMAT = RecordingFormat("table of gaze", lambda _: True, read, NAMES, DetectionOrder.ANY_TABLE)
