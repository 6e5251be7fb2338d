"""Any table with a row for each word, such as Data Viewer's interest-area report.

Its measures are kept as they are given. Those that it lacks stay empty.
"""

from collections.abc import Iterator
from functools import partial

import polars as pl

from gazelens.errors import GazelensError, some
from gazelens.formats import boxes
from gazelens.formats.receipt import FileReceipt
from gazelens.formats.recordings.columns import (
    READER_AND_TRIAL_NAMES,
    Roles,
    by_reader,
    place_of,
    plain_names,
    times,
)
from gazelens.formats.recordings.kinds import gaze_table
from gazelens.formats.recordings.recording import (
    WORD_ROWS,
    Recording,
    RecordingLoader,
    RecordingOptions,
)
from gazelens.formats.recordings.source import DetectionOrder, RecordingFormat, RecordingSource
from gazelens.formats.recordings.trials import keep_conditions, note_several_people, trials_at
from gazelens.formats.roles import STIMULUS, ColumnAliases, find_roles
from gazelens.formats.user_table import UserTable
from gazelens.formats.values import parse_bool

_TIMES: ColumnAliases = {
    "total_time": "total_time ia_dwell_time dwell_time total_reading_time total_fixation_duration "
    "trt tft total_rt word_total_reading_time",
    "gaze_duration": "gaze_duration ia_first_run_dwell_time first_pass_time "
    "first_pass_reading_time fprt gd gaze_rt word_gaze_duration",
    "first_fixation": "first_fixation ia_first_fixation_duration first_fixation_duration ffd "
    "firstfix_rt word_first_fixation_duration",
    "go_past": "go_past ia_regression_path_duration go_past_time regression_path_duration rpd "
    "word_go_past_time",
}
_COUNTS: ColumnAliases = {
    "fixations": "fixations ia_fixation_count fixation_count nfix n_fix nfixations tfc "
    "word_fixation_count",
    "regressions_in": "regressions_in ia_regression_in_count",
    "regressions_out": "regressions_out ia_regression_out_full_count ia_regression_out_count",
}
_OTHER_LABEL = "other label"
NAMES: ColumnAliases = {
    **READER_AND_TRIAL_NAMES,
    "stimulus": f"{STIMULUS} sentence_id sent_id trialid",
    "label": "ia_label word_text token string ia word label",
    "word": "word word_index word_id word_idx word_number word_nr word_n word_pos ianum position",
    "area": "area ia_id",
    **_TIMES,
    **_COUNTS,
    "skipped": "skipped ia_skip skip word_skip",
    "question": "question",
    "question_first": "question_preview",
    "in_answer": "in_answer is_in_aspan auxiliary_span_type",
    **boxes.SIDES,
}
_IN_ANSWER = ("true", "1", "yes", "critical")
# A median time below this cannot be in milliseconds.
_SHORTEST_MEDIAN_MS = 10
# If more than this share of a trial's rows repeat a word, the text was read again.
_REREAD_SHARE = 0.3


def recognises(source: RecordingSource) -> bool:
    """A table of fixations or samples may have a word's measures too, on each of its rows."""
    columns = list(source.columns)
    user_columns = source.options.columns
    word_roles = find_roles(columns, NAMES, user_columns, FileReceipt())
    gaze_roles = find_roles(columns, gaze_table.NAMES, user_columns, FileReceipt())
    measures = _TIMES.keys() & word_roles.keys()
    if measures & user_columns.keys():
        return True
    is_gaze = "duration" in gaze_roles or {"time", "x", "y"} <= gaze_roles.keys()
    return bool(measures) and not is_gaze


def read(source: RecordingSource) -> Iterator[RecordingLoader]:
    roles = source.roles(NAMES)
    if roles.get("label") == "word" and "label" in source.columns:
        roles[_OTHER_LABEL] = "label"
    table = source.table(roles, (*_TIMES, *_COUNTS, *boxes.SIDES, "area"))
    roles = _roles_by_content(table, roles)
    # The receipt still has the roles that the header alone suggested.
    receipt = source.options.receipt
    receipt.took = {role: column for role, column in receipt.took.items() if role not in NAMES}
    receipt.take_columns(roles, source.columns)
    if not {"label", "word", "area"} & roles.keys():
        raise GazelensError(
            f"{source.path} has no column for the word. It has {some(source.columns, 15)}. Name "
            "it with --column label=NAME, or its number with --column word=NAME."
        )
    return read_word_table(table, roles, source.options)


def _roles_by_content(table: UserTable, roles: Roles) -> Roles:
    """Correct the roles by what their columns hold.

    A column called `word` may hold words or their numbers. Beside numbers, a column called `label`
    holds the words if it differs between them, and otherwise their text's class. A count with
    decimals is a mean over readers, and is not used.
    """
    roles = dict(roles)
    other_label = roles.pop(_OTHER_LABEL, None)
    if roles.get("label") == "word" and table.holds_numbers("word"):
        roles["word"] = roles.pop("label")
        if other_label and _differs_by_word(table, other_label):
            roles["label"] = other_label
    elif "word" in roles and not table.holds_numbers(roles["word"]):
        roles.setdefault("label", roles.pop("word"))
    for role in (*_COUNTS, "skipped"):
        if role in roles and table.strings(roles[role]).str.contains(r"[.,]\d*[1-9]").any():
            del roles[role]
    return roles


def _differs_by_word(table: UserTable, column: str) -> bool:
    """Whether the column holds text that mostly changes from one word's number to the next's."""
    if table.holds_numbers(column):
        return False
    is_next_word = table.numbers("word").diff() == 1
    cells = table.strings(column)
    changes = (cells != cells.shift()).filter(is_next_word)
    return changes.sum() > len(changes) / 2


def read_word_table(
    table: UserTable, roles: Roles, options: RecordingOptions
) -> Iterator[RecordingLoader]:
    numbered = next((role for role in ("area", "word") if role in roles), None)
    from_zero = numbered is not None and (table.numbers(roles[numbered], whole=True) == 0).any()
    if numbered:
        options.receipt.units[numbered] = f"from {0 if from_zero else 1}, assumed"
    else:
        options.receipt.guess("no column numbers the words, so the order of the rows does")
    number_column = roles[numbered] if numbered else None
    shift = 1 if from_zero else 0
    return by_reader(table, roles, partial(_recording, roles, options, number_column, shift))


def _recording(
    roles: Roles,
    options: RecordingOptions,
    number_column: str | None,
    shift: int,
    table: UserTable,
    person: str | None,
) -> Recording:
    """`shift` is added to the words' numbers, so that they count from 1."""
    from_data_viewer = any(name.startswith("ia_") for name in roles.values())
    reader = {"tracker": "EyeLink" if from_data_viewer else None}
    recording = Recording(place_of(table, person), person, reader, [])
    labels = table.strings(roles.get("label"), "prose")
    areas = table.numbers(number_column, whole=True, required="label" not in roles) + shift
    rows = pl.DataFrame({"label": labels, "area": areas, **_measures(table, roles, options)})
    rows = rows.with_columns(trial=_number_trials(table, roles, rows))
    if "in_answer" in roles:
        marks = plain_names(table.strings(roles["in_answer"]))
        rows = rows.with_columns(in_answer=marks.is_in(_IN_ANSWER).fill_null(False))

    first_rows = table.rows(rows["trial"].arg_unique())
    recording.trials = trials_at(first_rows, roles)
    questions = first_rows.strings(roles.get("question"), "id")
    previews = first_rows.strings(roles.get("question_first"))
    for trial, question, preview in zip(recording.trials, questions, previews, strict=True):
        if question:
            trial.extra_columns["question"] = question
        if preview:
            trial.extra_columns["question_first"] = parse_bool(preview)
    keep_conditions(table, roles, rows["trial"], recording)
    if "reader" not in roles:
        note_several_people(recording, options)

    area = pl.col("area")
    is_numbered = (area.n_unique() == pl.len()) & (area.null_count() == 0)
    row_order = pl.int_range(1, pl.len() + 1)
    place = pl.when(is_numbered).then(area).otherwise(row_order).over("trial")
    rows = rows.with_columns(area=place).with_row_index("row").sort("trial", "area")
    _add_boxes(table.rows(rows["row"]), roles, rows, recording)
    recording.measures = pl.concat([WORD_ROWS.to_frame(), rows.drop("row")], how="diagonal")
    return recording


def _measures(table: UserTable, roles: Roles, options: RecordingOptions) -> dict[str, pl.Series]:
    measures = {role: times(table, roles, role, options) for role in _TIMES}
    measures |= {role: table.numbers(roles.get(role), whole=True) for role in _COUNTS}
    for role, values in measures.items():
        if (values < 0).any():
            raise table.error((values < 0).arg_true()[0], f"'{roles[role]}' is negative")
    for role in _TIMES:
        median = measures[role].filter(measures[role] > 0).median()
        if isinstance(median, float) and median < _SHORTEST_MEDIAN_MS:
            raise GazelensError(
                f"{table.path}: most of '{roles[role]}' is near {median:.2g} ms. If these are "
                "seconds, pass --time-unit s. Logarithms and shares must be converted first."
            )
    marks = table.strings(roles.get("skipped"), "number")
    meanings = {mark: parse_bool(mark) for mark in marks.drop_nulls().unique()}
    skipped = marks.replace_strict(meanings, default=None, return_dtype=pl.Boolean)
    table.refuse(
        marks.is_not_null() & skipped.is_null(),
        lambda row: f"'{marks[row]}' under '{roles['skipped']}' is neither 0 nor 1",
    )
    return measures | {"skipped": skipped}


def _number_trials(table: UserTable, roles: Roles, rows: pl.DataFrame) -> pl.Series:
    """Each row's trial. Rows may come in any order, and a text that is read again is a new one."""
    keys = {role: plain_names(table.strings(roles.get(role))) for role in ("trial", "stimulus")}
    rows = rows.select("area", "label", **keys)
    if not {"trial", "stimulus"} & roles.keys():
        numbers_restart = (pl.col("area").diff() < 0).fill_null(False)
        rows = rows.with_columns(trial=numbers_restart.cum_sum())

    if rows["area"].count():
        repetition = pl.int_range(pl.len()).over("trial", "stimulus", "area", "label")
    elif "trial" in roles:
        repetition = pl.lit(0)
    else:
        repetition = pl.struct("trial", "stimulus").rle_id()
    is_reread = (pl.col("repetition") > 0).mean() > _REREAD_SHARE
    rows = rows.with_columns(repetition=repetition).with_columns(
        pl.when(is_reread).then("repetition").otherwise(0).over("trial", "stimulus")
    )
    first_row = pl.col("row").first().over("trial", "stimulus", "repetition")
    return rows.with_row_index("row").select(first_row.rank("dense") - 1).to_series()


def _add_boxes(table: UserTable, roles: Roles, rows: pl.DataFrame, recording: Recording) -> None:
    sides = [roles[role] for role in boxes.SIDES if role in roles]
    if len(sides) >= 4 and not any(table.numbers(side).null_count() for side in sides):
        all_boxes = rows.select("trial", "label", "area", **boxes.rectangles(table, roles))
        for (number,), trial_boxes in all_boxes.group_by("trial"):
            recording.trials[number].boxes = boxes.box_table(trial_boxes.drop("trial"))


FORMAT = RecordingFormat(
    "table of words", recognises, read, NAMES, DetectionOrder.ANY_TABLE_OF_WORDS
)
