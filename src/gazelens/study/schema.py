"""The tables of a study, and their columns."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from gazelens.errors import GazelensError, first_line

SPANS = pl.List(pl.Struct({"start": pl.Int64, "end": pl.Int64}))

INFORMATION_SEEKING = "information_seeking"
NORMAL_READING = "normal_reading"
SENTIMENT_READING = "sentiment_reading"
"""Normal reading of film reviews, as ZuCo calls it."""
CLASSIFICATION = "classification"
PAUSE = "pause"
"""The task of a period of recording that is not a trial, such as a calibration."""
IS_SEARCH = (pl.col("task") != NORMAL_READING).fill_null(pl.col("question").is_not_null())
"""Of a trial joined to its item: whether the reader looked for something, and so may stop early."""
WEBGAZER = "WebGazer"
MOUSE, KEYBOARD = "mouse", "keyboard"
"""The trackers of a blurred text, named for what moved its clear window."""
CUT_OFF = "cut_off"
"""The column of `trials` that marks one whose file ended before the trial did."""
_UNMARKED = ["", "false", "0", "0.0", "no", "none", "na", "nan"]


@dataclass(frozen=True)
class TableSchema:
    """A table's columns with their types, and the columns that identify a row (`key`)."""

    required: dict[str, Any]
    optional: dict[str, Any] = field(default_factory=dict)
    key: tuple[str, ...] = ()
    refers_to: dict[str, str] = field(default_factory=dict)
    """For a column, the table whose column of the same name lists its allowed values."""

    @property
    def columns(self) -> dict[str, Any]:
        return self.required | self.optional


def _floats(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, pl.Float64)


def _strings(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, pl.String)


MEASURES = (
    _floats("first_fixation", "gaze_duration", "go_past", "total_time")
    | dict.fromkeys(["fixations", "regressions_in", "regressions_out"], pl.Int64)
    | {"skipped": pl.Boolean}
)
FIRST_PASS = ("first_fixation", "gaze_duration", "go_past")
"""The measures that a word has only if it was not skipped."""
CONDITION = "condition_"
"""The prefix of the columns that hold an experiment's conditions."""
MEAN_IF_FIXATED = "mean_if_fixated"
"""Marks a reader whose measures are means over the people who fixated each word."""

TABLES = {
    "texts": TableSchema(
        _strings("text", "string", "language"), _strings("paragraph"), key=("text",)
    ),
    "words": TableSchema(
        {"text": pl.String, "word": pl.Int64, "start": pl.Int64, "end": pl.Int64},
        key=("text", "word"),
        refers_to={"text": "texts"},
    ),
    "items": TableSchema(
        _strings("item", "text"),
        _strings("question", "answer", "label", "source_id") | {"rationale": SPANS},
        key=("item",),
        refers_to={"text": "texts"},
    ),
    "readers": TableSchema(
        _strings("reader"),
        _strings("person", "cohort", "tracker", "exclusion")
        | _floats("accuracy", "error_degrees", "offset_x", "offset_y", "spread")
        | _floats("sample_rate", "age")
        | {"glasses": pl.Boolean},
        key=("reader",),
    ),
    "trials": TableSchema(
        _strings("trial", "reader"),
        _strings("item", "layout", "task", "answer", "stimulus")
        | {"correct": pl.Boolean, "duration": pl.Float64, "estimated_times": pl.Boolean},
        key=("trial",),
        refers_to={"reader": "readers", "item": "items", "layout": "boxes"},
    ),
    "boxes": TableSchema(
        _strings("layout") | _floats("x", "y", "width", "height"),
        {"word": pl.Int64, "label": pl.String},
    ),
    "samples": TableSchema(
        _strings("trial") | _floats("time"), _floats("x", "y"), refers_to={"trial": "trials"}
    ),
    "fixations": TableSchema(
        _strings("trial") | _floats("time", "duration"),
        _floats("x", "y") | {"word": pl.Int64},
        refers_to={"trial": "trials"},
    ),
    "screens": TableSchema(
        _strings("trial"),
        _floats("start", "end") | {"page": pl.Int64},
        refers_to={"trial": "trials"},
    ),
    "measures": TableSchema(
        _strings("trial"),
        {"word": pl.Int64, "label": pl.String} | MEASURES,
        refers_to={"trial": "trials"},
    ),
    "marks": TableSchema(
        _strings("item", "annotator"),
        {"rationale": SPANS, "label": pl.String},
        key=("item", "annotator"),
        refers_to={"item": "items"},
    ),
}


def page_of(table: pl.DataFrame) -> pl.Expr:
    """Boxes and gaze may have a `page`, from 0, where a text took several screens."""
    page = pl.col("page") if "page" in table.columns else pl.repeat(0, pl.len())
    return page.cast(pl.Int64).fill_null(0).alias("page")


def without_skipped_first_passes(measures: pl.DataFrame) -> pl.DataFrame:
    """Some programs give a first pass even to a word that was only read after a later one."""
    was_read = ~pl.col("skipped").fill_null(False)
    return measures.with_columns(pl.when(was_read).then(pl.col(FIRST_PASS)))


def is_marked(table: pl.DataFrame, column: str) -> pl.Expr:
    """Whether a row has a mark, or a reason, in a column that the table may lack."""
    if column not in table.columns:
        return pl.repeat(False, pl.len()).alias(column)
    written = pl.col(column).cast(pl.String).str.strip_chars().str.to_lowercase()
    return ~written.is_in(_UNMARKED).fill_null(True)


def conform(name: str, data: Any) -> pl.DataFrame:
    """Give a table all its columns, in their types. Further columns are kept."""
    schema = TABLES[name]
    try:
        frame = pl.DataFrame(data)
    except (TypeError, ValueError, pl.exceptions.PolarsError) as error:
        raise GazelensError(f"The data for '{name}' is not a table: {first_line(error)}") from error
    if frame.is_empty():
        return pl.DataFrame(schema=schema.columns)

    columns = []
    for column, dtype in schema.columns.items():
        if column in frame.columns:
            columns.append(_cast(name, frame[column], dtype))
        elif column in schema.required:
            raise GazelensError(f"The table '{name}' lacks the required column '{column}'.")
        else:
            columns.append(pl.repeat(None, frame.height, dtype=dtype, eager=True).alias(column))
    if "page" in frame.columns and name in ("boxes", "samples", "fixations"):
        frame = frame.with_columns(_cast(name, frame["page"], pl.Int64))
    if "pair_start" in frame.columns and name == "items":
        frame = frame.with_columns(_cast(name, frame["pair_start"], pl.Int64))
    extra = [column for column in frame if column.name not in schema.columns]
    return pl.DataFrame(columns + extra)


def _cast(table: str, column: pl.Series, dtype: Any) -> pl.Series:
    where = f"The column '{column.name}' of the table '{table}'"
    if dtype == SPANS:
        return _as_spans(column, where)
    if column.dtype.is_float():
        column = column.fill_nan(None) if column.is_nan().any() else column
        if column.is_infinite().any():
            row = column.is_infinite().arg_true()[0]
            raise GazelensError(f"{where} has an infinite value in row {row + 1}.")
        if dtype == pl.Int64 and (column % 1 != 0).any():
            raise GazelensError(f"{where} must contain only whole numbers.")
    try:
        return column.cast(dtype)
    except pl.exceptions.PolarsError as error:
        raise GazelensError(f"{where} must have the type {dtype}: {first_line(error)}") from error


def _as_spans(column: pl.Series, where: str) -> pl.Series:
    with suppress(pl.exceptions.PolarsError):
        spans = column.cast(SPANS)
        ends = spans.filter(spans.list.len() > 0).explode().struct.unnest()
        if not any(end.has_nulls() for end in ends):  # A cast turns a missing key into nulls.
            return spans
    raise GazelensError(
        f'{where} must contain lists of character spans, such as [{{"start": 5, "end": 10}}]. '
        "Characters are counted from 0, and the end is excluded."
    )
