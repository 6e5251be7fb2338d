"""jsPsych's export, with gaze from its WebGazer extension. One row is one trial."""

import json
import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import msgspec
import polars as pl

from gazelens.errors import GazelensError, first_line
from gazelens.formats.header import column_name
from gazelens.formats.recordings.cleaning import clean_recording
from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.recordings.profile import milliseconds_in
from gazelens.formats.recordings.recording import (
    SAMPLES,
    RecordedTrial,
    Recording,
    RecordingLoader,
)
from gazelens.formats.recordings.source import DetectionOrder, RecordingFormat, RecordingSource
from gazelens.formats.recordings.targets import picture_of, rectangles, text_of_html, word_boxes
from gazelens.formats.roles import READER, STIMULUS, ColumnAliases, stimulus_name
from gazelens.formats.user_table import UserTable
from gazelens.formats.values import parse_bool, plain_name, present_values
from gazelens.study.schema import CONDITION, WEBGAZER

GAZE_COLUMN = "webgazer_data"
# No other column is read, so none that a host adds, such as an IP address, can reach a study.
_JSPSYCH_COLUMNS = (
    GAZE_COLUMN,
    "trial_index",
    "time_elapsed",
    "rt",
    "percent_in_roi",
    "average_offset",
    "webgazer_targets",
    "correct",
    "original_filename",
)
NAMES: ColumnAliases = {
    **{name: name for name in _JSPSYCH_COLUMNS},
    "page": "stimulus",
    "reader": f"prolific_pid worker_id workerid {READER}",
    "stimulus": STIMULUS.removesuffix(" text"),
}


class _Sample(msgspec.Struct):
    x: float | None = None
    y: float | None = None
    t: float | None = None


@dataclass
class JsPsychRow:
    """A row's values by role. In CSV the nested ones are JSON strings."""

    place: str
    values: dict[str, Any]

    def get(self, role: str, kind: Any = Any) -> Any:
        """A role's value, converted to the type `kind`. None if it is missing."""
        value = self.values.get(role)
        if value is None:
            return None
        if isinstance(value, str) and kind is Any:
            return value.encode(errors="replace").decode()
        try:
            if isinstance(value, str):
                value = json.loads(value)
            return msgspec.convert(value, kind)
        except (ValueError, RecursionError, msgspec.ValidationError) as error:
            if kind is float:
                raise GazelensError(
                    f"{self.place}: the value of '{role}' is not a number."
                ) from error
            raise GazelensError(
                f"{self.place}: gazelens cannot read '{role}' ({first_line(error)}). Spreadsheet "
                "programs cut long cells short, so if the file was saved from one, import the "
                "original export instead."
            ) from error


def recognises(source: RecordingSource) -> bool:
    if source.is_json:
        return any(GAZE_COLUMN in row for _, row in _json_rows(source))
    return source.has(GAZE_COLUMN) or source.has("trial_type", "internal_node_id")


def read(source: RecordingSource) -> Iterator[RecordingLoader]:
    """In JSON, values differ in kind from row to row, so they do not make a table."""
    json_rows = list(_json_rows(source)) if source.is_json else []
    columns = {name: name for _, row in json_rows for name in row} or source.columns
    if GAZE_COLUMN not in columns:
        raise GazelensError(
            f"{source.path} is a jsPsych export without the column '{GAZE_COLUMN}', so it contains "
            "no gaze. jsPsych writes that column for trials that use its WebGazer extension."
        )
    roles = source.roles(NAMES, columns)
    if "stimulus" in columns:
        roles["page"] = "stimulus"
    rows = [
        JsPsychRow(place, {role: row.get(name) for role, name in roles.items()})
        for place, row in json_rows
    ]
    rows = rows or _table_rows(source.table(roles, repetitive=False), roles)
    for row, values in zip(rows, present_values([row.values for row in rows]), strict=True):
        row.values = values
    return _by_person(source.path, rows, source.options)


def _json_rows(source: RecordingSource) -> Iterator[tuple[str, dict[str, Any]]]:
    """Hosts save a person's trials as one list on a line, or as an object that holds the list."""
    records, unit = source.records
    for number, record in records.items():
        if isinstance(record, dict):
            record = record.get("trials") or record.get("data") or record
        for row in record if isinstance(record, list) else [record]:
            if isinstance(row, dict):
                named = {column_name(key): value for key, value in row.items()}
                yield f"{source.path}, {unit} {number}", named


def _table_rows(table: UserTable, roles: dict[str, str]) -> list[JsPsychRow]:
    """Plugins without gaze may save a list as `rt`, so only that of a trial with gaze is read."""
    frame = table.frame.select(**roles)
    frame = frame.with_columns(
        table.numbers(roles[role]).alias(role)
        for role in ("trial_index", "time_elapsed")
        if role in roles
    )
    if "rt" in roles and frame[GAZE_COLUMN].dtype == pl.String:
        with_gaze = table.strings(roles[GAZE_COLUMN]).is_not_null().arg_true()
        times = pl.repeat(None, frame.height, dtype=pl.Float64, eager=True)
        frame = frame.with_columns(
            rt=times.scatter(with_gaze, table.rows(with_gaze).numbers(roles["rt"]))
        )
    return [JsPsychRow(table.place(n), row) for n, row in enumerate(frame.iter_rows(named=True))]


def _by_person(
    path: object, rows: list[JsPsychRow], options: RecordingOptions
) -> Iterator[RecordingLoader]:
    """Several people's rows may follow one another. Each starts counting trials anew."""
    sessions: list[list[JsPsychRow]] = []
    person, index = None, None
    for row in rows:
        row_person = _person(row)
        row_index = row.get("trial_index", float)
        restarted = row_index is not None and index is not None and row_index < index
        person_changed = row_person is not None and person not in (None, row_person)
        if not sessions or restarted or person_changed:
            sessions.append([])
            person = None
        sessions[-1].append(row)
        person = row_person or person
        if row_index is not None:
            index = row_index
    for session in sessions:
        yield partial(
            _recording, str(path) if len(sessions) == 1 else session[0].place, session, options
        )


def _person(row: JsPsychRow) -> str | None:
    return None if row.get("reader") is None else plain_name(row.get("reader"))


def _recording(place: str, rows: list[JsPsychRow], options: RecordingOptions) -> Recording:
    ids = [person for person in map(_person, rows) if person is not None]
    recording = Recording(place, ids[0] if ids else None, _validation_results(rows), [])
    points: list[tuple[int, float | None, float | None, float | None]] = []
    elapsed = None
    for row in rows:
        previously_elapsed, elapsed = elapsed, row.get("time_elapsed", float)
        if (samples := row.get(GAZE_COLUMN, list[_Sample])) is not None:
            points += [(len(recording.trials), sample.t, sample.x, sample.y) for sample in samples]
            trial = _trial(row, len(recording.trials))
            if trial.duration is None and previously_elapsed is not None and elapsed is not None:
                trial.duration = elapsed - previously_elapsed
            recording.trials.append(trial)
    if not recording.trials:
        raise GazelensError(
            f"{place}: the column '{GAZE_COLUMN}' is empty in every row, so the recording contains "
            "no gaze."
        )
    options.receipt.leave_out(len(rows) - len(recording.trials), "rows without gaze")
    unit = options.profile.time_units.get("time") or options.profile.time_unit or "ms"
    options.receipt.units[GAZE_COLUMN] = f"px, {unit}"
    options.receipt.used.add("time_unit")
    recording.samples = (
        pl.DataFrame(points, SAMPLES, orient="row")
        .fill_nan(None)
        .with_columns(pl.col("time") * milliseconds_in(unit))
    )
    return clean_recording(recording, options, units_known=True)


def _trial(row: JsPsychRow, index: int) -> RecordedTrial:
    number, html = row.get("trial_index", float), row.get("page")
    names = (stimulus_name(row.get(role)) for role in ("stimulus", "original_filename", "page"))
    targets = rectangles(row.get("webgazer_targets", dict[str, Any] | list[dict[str, Any]]))
    return RecordedTrial(
        name=f"{index + 1 if number is None else number:.0f}",
        stimulus=next(filter(None, names), None),
        page_text=text_of_html(row.get("stimulus")) or text_of_html(html),
        duration=row.get("rt", float),
        correct=parse_bool(row.get("correct")),
        picture=picture_of(targets),
        boxes=word_boxes(targets, html if isinstance(html, str) else ""),
        is_named=False,
        conditions={
            role: str(row.get(role)).strip()
            for role in row.values
            if role.startswith(CONDITION) and row.get(role) is not None
        },
    )


def _validation_results(rows: list[JsPsychRow]) -> dict[str, Any]:
    """Columns for the table of readers, from the last validation, as in WebQAmGaze.

    An offset is the mean of its absolute values over the validation's points.
    """

    def mean_size(values: Any) -> float | None:
        sizes = [abs(value) for value in values if value is not None and not math.isnan(value)]
        return statistics.mean(sizes) if sizes else None

    reader: dict[str, Any] = {"tracker": WEBGAZER, "validations": 0}
    for row in rows:
        if (shares := row.get("percent_in_roi", list[float | None])) is not None:
            offsets = row.get("average_offset", list[dict[str, float | None]]) or []
            reader |= {"accuracy": mean_size(shares), "validations": reader["validations"] + 1}
            for name, key in (("offset_x", "x"), ("offset_y", "y"), ("spread", "r")):
                reader[name] = mean_size(offset.get(key) for offset in offsets)
    return reader


FORMAT = RecordingFormat(
    "jsPsych with WebGazer", recognises, read, NAMES, DetectionOrder.BY_JSON_OR_COLUMNS
)
