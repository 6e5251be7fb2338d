"""Any table with a row for each sample or fixation. A profile describes those of known trackers."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial

import polars as pl

from gazelens.errors import GazelensError, some
from gazelens.formats.receipt import FileReceipt
from gazelens.formats.recordings.cleaning import (
    clean_recording,
    extent_of,
    rows_to_inspect,
    unit_of,
)
from gazelens.formats.recordings.columns import (
    PICTURE_ROLES,
    POSITIONS,
    READER_AND_TRIAL_NAMES,
    is_fixation,
    places,
    positions,
    times,
)
from gazelens.formats.recordings.guessing import Guesser
from gazelens.formats.recordings.messages import apply_named_messages, messages_of, with_pictures
from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.recordings.profile import Profile
from gazelens.formats.recordings.recording import (
    AREA,
    AREA_LABEL,
    NUMBER,
    ORDER,
    Recording,
    RecordingLoader,
)
from gazelens.formats.recordings.rows import (
    filter_roles,
    lacks_position,
    of_one_eye,
    wanted_rows,
    without,
)
from gazelens.formats.recordings.sample_fixations import are_samples, fixations_in_samples
from gazelens.formats.recordings.sittings import by_reader
from gazelens.formats.recordings.source import DetectionOrder, RecordingFormat, RecordingSource
from gazelens.formats.recordings.trials import number_trials
from gazelens.formats.roles import ColumnAliases, Roles, columns_of
from gazelens.formats.user_table import UserTable
from gazelens.options import spell
from gazelens.study.trackers import is_pointer

# Only profiles and flags name the columns for these.
_TRACKERS_NUMBERS = (
    *("fixation_start", "fixation_x", "fixation_y", "fixation_x_in_picture"),
    *("fixation_y_in_picture", *PICTURE_ROLES, "error_degrees"),
)
NAMES: ColumnAliases = {
    **READER_AND_TRIAL_NAMES,
    "time": "time timestamp t onset start start_time",
    "duration": "duration fixation_duration fix_duration dur",
    "end": "end offset end_time",
    "x": "x gaze_x x_pix pixel_x x_px fixation_x fix_x gaze_point_x",
    "y": "y gaze_y y_pix pixel_y y_px fixation_y fix_y gaze_point_y",
    "left_x": "left_x x_left left_gaze_x x_left_pix pixel_xl",
    "left_y": "left_y y_left left_gaze_y y_left_pix pixel_yl",
    "right_x": "right_x x_right right_gaze_x x_right_pix pixel_xr",
    "right_y": "right_y y_right right_gaze_y y_right_pix pixel_yr",
    "valid": "gaze_valid is_valid valid",
    "left_valid": "left_valid valid_left left_validity validity_left",
    "right_valid": "right_valid valid_right right_validity validity_right",
    "eye": "eye eye_used",
    "word": "word word_index",
    "area": "area ia_id",
    "area_label": "area_label ia_label",
    "message": "message",
    "fixation": "fixation_index fixation_id",
    **dict.fromkeys(["lost", "kind", "fixation_valid", *_TRACKERS_NUMBERS], ""),
}
_NUMBERS = ("time", "duration", "end", "area", "fixation", *POSITIONS, *_TRACKERS_NUMBERS)
_NO_PIXELS = re.compile(r"(?:mm|cm|deg|°|mcs_?norm)[\])]$")


def read(source: RecordingSource) -> Iterator[RecordingLoader]:
    source.apply_shipped_profile()
    options = source.options
    screen = source.preamble(options.profile.preamble.get("screen"))
    if size := re.fullmatch(r"([1-9]\d*) ?x ?([1-9]\d*)", screen or ""):
        options.profile = Profile(screen=(float(size[1]), float(size[2]))) | options.profile
    roles = source.roles(NAMES, guess=lambda roles: Guesser(source, roles).of_gaze())
    _check_roles(source, roles)
    roles |= filter_roles(source)
    return read_gaze_table(source, source.table(roles, _NUMBERS), roles)


def _check_roles(source: RecordingSource, roles: Roles) -> None:
    """Samples need times and positions. Fixations need durations, and positions or words."""
    if _NO_PIXELS.search(roles.get("x", "")) and not source.options.profile.scale:
        raise GazelensError(
            f"{source.path}: the column '{source.columns[roles['x']]}' is not in screen pixels. "
            "Export the gaze again with positions in pixels, or pass the number of pixels in one "
            f"such unit with {spell('scale')}."
        )
    has_durations = "duration" in roles or {"time", "end"} <= roles.keys()
    has_positions = any({f"{eye}x", f"{eye}y"} <= roles.keys() for eye in ("", "left_", "right_"))
    has_words = bool({"word", "area"} & roles.keys())
    if has_durations and (has_positions or has_words):
        return
    needed = [] if has_positions else ["x", "y"]
    if not has_durations:
        needed.append("time")
    if lacking := [role for role in needed if role not in roles]:
        raise GazelensError(
            f"{source.path} has no column for {' or '.join(lacking)}. Its columns are "
            f"{some(source.columns, 15)}. If the rows are gaze samples, choose the right column, "
            f"as in {spell('columns', {lacking[0]: 'NAME'})}. If they are fixations on words, pass "
            f"{spell('columns', {'duration': 'NAME'})} and {spell('columns', {'word': 'NAME'})}. "
            "If they are words with reading times, pass "
            f"{spell('columns', {'total_time': 'NAME'})}."
        )


def read_gaze_table(
    source: RecordingSource, table: UserTable, roles: Roles
) -> Iterator[RecordingLoader]:
    options = source.options
    if not options.profile.positions:  # All readers of a file have the same unit.
        some_rows = table.rows(pl.Series(rows_to_inspect(table.frame.height)))
        with suppress(GazelensError):  # A bad number fails only its own reader.
            x, y, *_ = positions(some_rows, roles, replace(options, receipt=FileReceipt())).values()
            if (extent := extent_of(x, y)) is not None:
                options.profile |= Profile(positions=unit_of(extent))
    return by_reader(source, table, roles, partial(_fill, roles, options))


def _fill(roles: Roles, options: RecordingOptions, rows: UserTable, recording: Recording) -> None:
    messages = messages_of(rows, roles, options)
    table = wanted_rows(rows, roles, options)
    if "eye" in roles:
        table = of_one_eye(table, roles, recording, options)
    if "error_degrees" in roles:
        errors = table.numbers(roles["error_degrees"])
        recording.reader["error_degrees"] = errors.drop_nulls().last()
    if "stimulus" not in roles and options.profile.message_prefix:
        table, roles = with_pictures(table, roles, messages, options)
    if _are_samples(table, roles, options):
        _fill_samples(table, roles, recording, options)
    else:
        _fill_fixations(table, roles, recording, options)
    apply_named_messages(recording, messages, options)
    clean_recording(recording, options, units_known=False)


def _are_samples(table: UserTable, roles: Roles, options: RecordingOptions) -> bool:
    if options.profile.rows == "samples" or not {"duration", "end"} & roles.keys():
        return "time" in roles
    if options.profile.rows == "fixations" or not {"time", "duration"} <= roles.keys():
        return False
    return are_samples(*(times(table, roles, role, options) for role in ("time", "duration")))


def _fill_samples(
    table: UserTable, roles: Roles, recording: Recording, options: RecordingOptions
) -> None:
    words = {}
    if is_pointer(options.profile.tracker):
        # A pointer is never lost, so such a row is an answer or an event.
        why = "rows without the pointer's position, such as answers"
        table = without(table, lacks_position(table, roles), why, options, is_wanted=True)
        words = _stated_words(table, roles) if "word" in roles else {}
    time = times(table, roles, "time", options, required=True).alias("time")
    trial = number_trials(table, roles, time.to_frame(), recording, options)
    columns = {"trial": trial, "time": time, **positions(table, roles, options), **words}
    recording.samples = pl.DataFrame(columns).with_columns(places(table))
    if "duration" in roles:
        recording.fixations = fixations_in_samples(table, roles, recording.samples, options)
        options.receipt.guess("each row is a sample, which repeats the duration of its fixation")


def _fill_fixations(
    table: UserTable, roles: Roles, recording: Recording, options: RecordingOptions
) -> None:
    table = _fixation_rows(table, roles, options)
    rows = _times_of_fixations(table, roles, options)
    if "fixation" in roles and "time" not in rows.columns:
        rows = rows.with_columns(table.numbers(roles["fixation"]).alias(ORDER))
    trial = number_trials(table, roles, rows, recording, options)
    columns = positions(table, roles, options) | _stated_words(table, roles)
    gaze = rows.with_columns(places(table), trial=trial, **columns)
    if "time" not in rows.columns:
        if ORDER in gaze.columns:
            gaze = gaze.sort("trial", ORDER, maintain_order=True)
        duration = pl.col("duration")
        gaze = gaze.with_columns(time=(duration.cum_sum() - duration).over("trial"))
        for recorded in recording.trials:
            recorded.estimated_times = True
        options.receipt.guess(
            "fixations have no start times, so each is taken to start when the previous one ends, "
            "as marked in the column 'estimated_times'"
        )
    recording.fixations = gaze


def _fixation_rows(table: UserTable, roles: Roles, options: RecordingOptions) -> UserTable:
    """Leave out other events, empty rows, and any further rows of the same fixation."""
    if "kind" in roles:
        is_other = ~is_fixation(table.strings(roles["kind"]))
        table = without(table, is_other, "rows of events other than fixations", options)
    if "area_label" in roles:  # The Dundee corpus writes this in place of a word.
        is_blink = table.strings(roles["area_label"]).eq_missing("*Blink")
        table = without(table, is_blink, "rows of blinks", options)
    length = table.strings(roles.get("duration", roles.get("end")), "number")
    is_empty = length.is_null() & lacks_position(table, roles)
    table = without(table, is_empty, "rows with neither a duration nor a position", options)
    if {"fixation", "time"} <= roles.keys() and options.profile.name:
        same = columns_of(roles, "trial", "stimulus", "fixation", "time")
        is_first = table.frame.select(pl.struct(set(same)).is_first_distinct()).to_series()
        table = without(table, ~is_first, "further rows of the same fixation", options)
    return table


def _times_of_fixations(table: UserTable, roles: Roles, options: RecordingOptions) -> pl.DataFrame:
    """Their `duration` and, if the table gives or implies their starts, their `time`."""
    read = partial(times, table, roles, options=options, required=True)
    if "duration" in roles:
        rows = {"duration": read("duration")}
    else:
        rows = {"duration": (read("end") - read("time")).round(4)}
    table.refuse(rows["duration"] < 0, lambda _: "the fixation's duration is negative")
    if "fixation_start" in roles:
        rows["time"] = read("fixation_start")
    elif "end" in roles and roles.get("time", roles["end"]) == roles["end"]:
        rows["time"] = read("end") - rows["duration"]
    elif "time" in roles:
        rows["time"] = read("time")
    return pl.DataFrame(rows)


def _stated_words(table: UserTable, roles: Roles) -> dict[str, pl.Series]:
    """The word or the interest area that the table names in each row. Negative means none."""
    columns = {}
    for role, column in (("word", NUMBER), ("area", AREA)):
        if role in roles:
            numbers = table.numbers(roles[role], whole=True)
            columns[column] = numbers.set(numbers < 0, None)
    if columns and "area_label" in roles:
        is_on_none = next(iter(columns.values())).is_null()
        columns[AREA_LABEL] = table.strings(roles["area_label"], "prose").set(is_on_none, None)
    return columns


FORMAT = RecordingFormat("table of gaze", lambda _: True, read, NAMES, DetectionOrder.ANY_TABLE)
