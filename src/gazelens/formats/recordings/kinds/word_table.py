"""Any table with a row for each word, such as Data Viewer's interest-area report.

Its measures are kept as they are given, except that a skipped word has no first pass. Those that
it lacks stay empty.
"""

from collections.abc import Iterator
from functools import partial

import polars as pl

from gazelens.errors import GazelensError, some
from gazelens.formats import boxes
from gazelens.formats.recordings.columns import READER_AND_TRIAL_NAMES, places, times
from gazelens.formats.recordings.guessing import WORD_TIMES, Guesser
from gazelens.formats.recordings.kinds import gaze_table
from gazelens.formats.recordings.naming import suggests
from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.recordings.recording import (
    AREA,
    IN_ANSWER,
    NUMBER,
    ORDER,
    WORD_ROWS,
    Recording,
    RecordingLoader,
)
from gazelens.formats.recordings.rows import filter_roles, wanted_rows
from gazelens.formats.recordings.sittings import by_reader
from gazelens.formats.recordings.source import DetectionOrder, RecordingFormat, RecordingSource
from gazelens.formats.recordings.trials import number_trials
from gazelens.formats.roles import STIMULUS, ColumnAliases, Roles, columns_of
from gazelens.formats.user_table import UserTable
from gazelens.formats.values import parse_bool, plain_names
from gazelens.formats.word_spans import in_word_spans
from gazelens.options import spell
from gazelens.study.schema import FIRST_PASS, without_skipped_first_passes

_COUNTS: ColumnAliases = {
    "fixations": "fixations fixation_count nfix n_fix nfixations number_of_fixations tfc",
    "regressions_in": "regressions_in trc_in",
    "regressions_out": "regressions_out trc_out",
}
NAMES: ColumnAliases = {
    **READER_AND_TRIAL_NAMES,
    "stimulus": f"{STIMULUS} sentence_id sent_id",
    "word": "word_index word_id word_idx word_number word_nr word_n word_pos ianum word position",
    "label": "ia_label word_text token string ia word label",
    "area": "area ia_id",
    "part": "",
    "total_time": "total_time dwell_time total_reading_time total_fixation_duration trt tft "
    "total_rt",
    "gaze_duration": "gaze_duration first_pass_time first_pass_reading_time fprt gd gaze_rt",
    "first_fixation": "first_fixation first_fixation_duration ffd firstfix_rt",
    "go_past": "go_past go_past_time regression_path_duration rpd rpd_inc",
    **_COUNTS,
    "skipped": "skipped skip",
    "first_pass": "fpf",
    "question": "question",
    "question_first": "question_preview",
    "in_answer": "in_answer is_in_aspan",
    "answer_spans": "critical_span_indices",
    **boxes.SIDES,
}
_CODES = [9999, 99999]
_IN_ANSWER = ("true", "1", "yes", "critical")


def recognises(source: RecordingSource) -> bool:
    """A table of fixations or samples may have a word's measures too, on each of its rows."""
    profile = source.options.profile
    if profile.rows:
        return profile.rows == "words"
    if profile.columns.keys() & WORD_TIMES:
        return True
    if source.shipped_profile:
        return source.shipped_profile.rows == "words"
    gaze_roles = source.named_roles(gaze_table.NAMES)
    if "duration" in gaze_roles or {"time", "x", "y"} <= gaze_roles.keys():
        return False
    spare = source.spare_columns(gaze_roles)
    if any(suggests(column, "duration") for column in spare):
        return False
    has_words = any(suggests(column, "word", "label") for column in source.columns)
    has_times = any(suggests(column, *WORD_TIMES) for column in spare)
    return bool(source.named_roles(NAMES).keys() & WORD_TIMES) or (has_words and has_times)


def read(source: RecordingSource) -> Iterator[RecordingLoader]:
    source.apply_shipped_profile()
    roles = source.roles(NAMES, guess=partial(_roles_by_content, source))
    if not {"label", "word", "area"} & roles.keys():
        raise GazelensError(
            f"{source.path} has no column for the word. Its columns are "
            f"{some(source.columns, 15)}. Choose the column of words with "
            f"{spell('columns', {'label': 'NAME'})}, or the column of word numbers with "
            f"{spell('columns', {'word': 'NAME'})}."
        )
    roles |= filter_roles(source)
    table = source.table(roles, (*WORD_TIMES, *_COUNTS, *boxes.SIDES, "area"))
    return by_reader(source, table, roles, partial(_fill, roles, source.options))


def _roles_by_content(source: RecordingSource, named: Roles) -> Roles:
    """Correct the roles by what their columns hold.

    A column called `word` may hold words or their numbers. Beside numbers, a column called `label`
    holds the words if it differs between them, and otherwise their text's class. A count with
    decimals is a mean over readers, and is not used.
    """
    table, roles = source.first_rows, dict(named)
    is_own_choice = "label" not in source.options.stated.columns
    if roles.get("label") == "word" and is_own_choice and table.holds_numbers("word"):
        roles.setdefault("word", roles.pop("label"))
    if roles.get("word") == "word" and not table.holds_numbers("word"):
        del roles["word"]
        if roles.get("label", "label") == "label":
            roles["label"] = "word"
    is_doubtful = roles.get("label") == "label" and is_own_choice and "word" in roles
    if is_doubtful and not _differs_by_word(table, roles["word"]):
        del roles["label"]
    if {"trial", "stimulus"} <= roles.keys() and _are_sentences_of_trials(source, roles):
        del roles["stimulus"]
    for role in (*_COUNTS, "skipped"):
        if role in roles and table.strings(roles[role]).str.contains(r"[.,]\d*[1-9]").any():
            del roles[role]
    return Guesser(source, roles).of_words()


def _are_sentences_of_trials(source: RecordingSource, roles: Roles) -> bool:
    """Whether the column that was taken for the stimulus only divides each trial's text."""
    table, stimulus = source.first_rows, roles["stimulus"]
    if "stimulus" in source.options.profile.columns or not suggests(stimulus, "part"):
        return False
    trial = columns_of(roles, "reader", "trial")
    trials, sentences = (len(table.runs(columns)[1]) for columns in (trial, [*trial, stimulus]))
    return sentences > 1.2 * trials


def _differs_by_word(table: UserTable, numbers: str) -> bool:
    """Whether `label` holds text that mostly changes from one word's number to the next's."""
    if table.holds_numbers("label") or not table.holds_numbers(numbers):
        return not table.holds_numbers("label")
    is_next_word = table.numbers(numbers).diff() == 1
    cells = table.strings("label")
    changes = (cells != cells.shift()).filter(is_next_word)
    return changes.sum() > len(changes) / 2 or not len(changes)


def _fill(roles: Roles, options: RecordingOptions, table: UserTable, recording: Recording) -> None:
    table = wanted_rows(table, roles, options)
    number_role = "area" if "area" in roles else "word"
    numbers = table.numbers(roles.get(number_role), whole=True, required="label" not in roles)
    rows = pl.DataFrame({"label": table.strings(roles.get("label"), "prose"), ORDER: numbers})
    if "part" in roles:
        rows = rows.with_columns(_through_parts(table, roles["part"], numbers))
    rows = rows.with_columns(
        places(table),
        trial=number_trials(table, roles, rows, recording, options),
        number=numbers,
        **_measures(table, roles, options),
    )
    if "in_answer" in roles and "answer_spans" not in roles:
        marks = plain_names(table.strings(roles["in_answer"]))
        rows = rows.with_columns(marks.is_in(_IN_ANSWER).fill_null(False).alias(IN_ANSWER))

    def is_distinct(column: str) -> pl.Expr:
        return (pl.col(column).drop_nulls().n_unique() == pl.len()).over("trial")

    # If two words of a trial have the same number, the order of the rows is used instead.
    place = pl.when(is_distinct(ORDER)).then(ORDER).otherwise(pl.col("index"))
    rows = rows.with_row_index().sort("trial", place)
    if "answer_spans" in roles:  # OneStop's own column of marks starts one word early.
        ordered = table.rows(rows["index"])
        spans, top = ordered.strings(roles["answer_spans"]), ordered.numbers(roles.get("top"))
        rows = rows.with_columns(
            in_word_spans(rows.with_columns(spans=spans, top=top)).alias(IN_ANSWER)
        )
    is_numbered = is_distinct("number")
    in_order = pl.int_range(1, pl.len() + 1).over("trial")
    rows = rows.with_columns(
        pl.when(is_numbered & (number_role == "word")).then("number").alias(NUMBER),
        pl.when(~is_numbered).then(in_order).when(number_role == "area").then("number").alias(AREA),
    )
    if not numbers.count():
        options.receipt.guess(
            "no column numbers the words, so they are taken in the order of the rows"
        )
    _add_boxes(table.rows(rows["index"]), roles, rows, recording)
    rows = without_skipped_first_passes(rows.drop("index", "number"))
    recording.measures = pl.concat([WORD_ROWS.to_frame(), rows], how="diagonal")


def _through_parts(table: UserTable, column: str, numbers: pl.Series) -> pl.Series:
    """An order for words whose numbers start again in each sentence, line or page."""
    digits = table.strings(column).str.extract(r"(\d+)\D*$").cast(pl.Int64, strict=False)
    return (digits.fill_null(0) * 1_000_000 + numbers).alias(ORDER)


def _measures(table: UserTable, roles: Roles, options: RecordingOptions) -> dict[str, pl.Series]:
    """A first pass of 0, or a code such as -99 or 9999, means that the word was skipped."""
    measures = {role: times(table, roles, role, options) for role in WORD_TIMES}
    measures |= {role: table.numbers(roles.get(role), whole=True) for role in _COUNTS}
    for role, values in measures.items():
        codes = table.rows(values < 0).numbers(roles.get(role))
        if (codes % 1 != 0).any():
            raise table.error((values < 0).arg_true()[0], f"'{roles[role]}' is negative")
    frame = pl.DataFrame(measures).select(pl.all().clip(lower_bound=0).replace(_CODES, 0))
    frame = frame.with_columns(stated=_stated_skips(table, roles))

    first_pass, total = pl.max_horizontal(FIRST_PASS), pl.col("total_time")
    gives_first_pass = any(role in roles for role in FIRST_PASS)
    is_unread = (total == 0) | (pl.col("fixations") == 0)
    no_first_pass = (first_pass == 0) | (first_pass.is_null() & (total > 0) & gives_first_pass)
    stated = pl.coalesce("stated", pl.when(first_pass > 0).then(False))
    skipped = pl.when(is_unread | no_first_pass).then(True).otherwise(stated)
    if "total_time" in roles:
        frame = frame.with_columns(total.fill_null(pl.when(skipped & first_pass.is_null()).then(0)))
    if zeros := frame.select((first_pass == 0).sum()).item():
        options.receipt.found[
            "words that count as skipped, because their first-pass time is 0 or a code such as -99"
        ] += zeros
    frame = frame.with_columns(skipped=skipped).drop("stated")
    return frame.with_columns(pl.col(FIRST_PASS).replace(0, None)).to_dict()


def _stated_skips(table: UserTable, roles: Roles) -> pl.Series:
    """What the table says: that a word was skipped or, the other way round, read in first pass."""
    role = "skipped" if "skipped" in roles else "first_pass"
    marks = table.strings(roles.get(role), "number")
    meanings = {mark: parse_bool(mark) for mark in marks.drop_nulls().unique()}
    stated = marks.replace_strict(meanings, default=None, return_dtype=pl.Boolean)
    table.refuse(
        marks.is_not_null() & stated.is_null(),
        lambda row: f"'{marks[row]}' in the column '{roles[role]}' is neither 0 nor 1",
    )
    return stated if role == "skipped" else ~stated


def _add_boxes(table: UserTable, roles: Roles, rows: pl.DataFrame, recording: Recording) -> None:
    sides = columns_of(roles, *boxes.SIDES)
    if len(sides) >= 4 and not any(table.numbers(side).null_count() for side in sides):
        area = pl.coalesce(AREA, NUMBER)
        all_boxes = rows.select("trial", "label", area=area, **boxes.rectangles(table, roles))
        for (number,), trial_boxes in all_boxes.group_by("trial"):
            recording.trials[number].boxes = boxes.box_table(trial_boxes.drop("trial"))


FORMAT = RecordingFormat(
    "table of words", recognises, read, NAMES, DetectionOrder.ANY_TABLE_OF_WORDS
)
