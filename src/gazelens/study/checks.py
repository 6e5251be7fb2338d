"""The checks on a study's tables. They run when a study is made, and later code trusts them."""

import polars as pl

from gazelens.errors import GazelensError, count
from gazelens.study.schema import TABLES
from gazelens.study.trackers import pointer_trials

Tables = dict[str, pl.DataFrame]
_OUTSIDE_THE_TEXT = "its word number is outside the trial's text (words are numbered from 0)"


def check_ids(tables: Tables) -> None:
    """Required values are there, keys are unique, and ids are in the tables they refer to."""
    for name, frame in tables.items():
        schema = TABLES[name]
        for column in schema.required:
            _refuse(name, frame, pl.col(column).is_null(), f"'{column}' is empty")
        if schema.key:
            repeated = ~pl.struct(schema.key).is_first_distinct()
            _refuse(
                name, frame, repeated, f"an earlier row has the same {' and '.join(schema.key)}"
            )
        for column, target in schema.refers_to.items():
            unknown = ~pl.col(column).is_in(tables[target][column].unique().implode())
            _refuse(name, frame, unknown, f"its {column} is not listed in the table '{target}'")


def check_positions(tables: Tables) -> None:
    """Words, rationales, boxes and fixations lie within their texts."""
    length = tables["texts"].select("text", _length=pl.col("string").str.len_chars())
    counts = tables["words"].group_by("text").agg(_words=pl.len())
    start, end = pl.col("start"), pl.col("end")
    outside = (start < 0) | (end <= start) | (end > pl.col("_length"))
    no_such_word = (pl.col("word") < 0) | (pl.col("word") >= pl.col("_words"))

    texts = _join(tables["texts"], counts, "text")
    _refuse("texts", texts, pl.col("_words").is_null(), "the text has no words")

    words = _join(tables["words"], length, "text")
    _refuse("words", words, outside, "its span is not within its text")
    misnumbered = pl.col("word") != pl.int_range(pl.len()).over("text")
    _refuse("words", words, misnumbered, "a text's words must be numbered from 0, in order")
    _refuse("words", words, start < end.shift().over("text"), "the word overlaps the previous word")

    item_lengths = _join(tables["items"].select("item", "text"), length, "text")
    for name in ("marks", "items"):
        spans = _join(tables[name].select("item", "rationale"), item_lengths, "item")
        spans = spans.with_row_index("_row").explode("rationale").unnest("rationale")
        _refuse(name, spans, outside, "its rationale is not within its text")

    if "pair_start" in tables["items"].columns:
        within = pl.col("pair_start").is_between(1, pl.col("_length") - 1)
        items = _join(tables["items"], length, "text")
        _refuse("items", items, ~within, "its 'pair_start' is not within its text")

    trials = _join(tables["trials"], tables["items"].select("item", "text"), "item")
    trials = _join(trials.select("trial", "layout", "text"), counts, "text")
    shared = pl.col("text").drop_nulls().n_unique().over("layout") > 1
    _refuse(
        "trials",
        trials,
        shared & pl.col("layout").is_not_null(),
        "its layout (a set of word boxes) is used for more than one text",
    )

    layouts = trials.group_by("layout").agg(pl.col("_words").max())
    boxes = _join(tables["boxes"], layouts, "layout")
    _refuse("boxes", boxes, no_such_word, "its word number is outside the layout's text")
    _refuse(
        "boxes",
        boxes,
        (pl.col("width") < 0) | (pl.col("height") < 0),
        "its width or height is negative",
    )

    for name, time in (("fixations", "duration"), ("measures", "total_time")):
        rows = _join(tables[name], trials.select("trial", "_words"), "trial")
        _refuse(name, rows, no_such_word, _OUTSIDE_THE_TEXT)
        _refuse(name, rows, pl.col(time) < 0, f"its {time} is negative")
    if "word" in tables["samples"].columns:
        is_pointer = pl.col("trial").is_in(pointer_trials(tables["trials"], tables["readers"]))
        rows = _join(tables["samples"]["trial", "word"], trials["trial", "_words"], "trial")
        rows = rows.with_columns(pl.col("word").cast(pl.Int64, strict=False))
        _refuse("samples", rows, is_pointer & no_such_word, _OUTSIDE_THE_TEXT)
    _refuse("screens", tables["screens"], end < start, "its end is before its start")


def _join(left: pl.DataFrame, right: pl.DataFrame, on: str) -> pl.DataFrame:
    return left.join(right, on=on, how="left", maintain_order="left")


def _refuse(table: str, frame: pl.DataFrame, wrong: pl.Expr, why: str) -> None:
    """Raise for the first row in which `wrong` holds, naming the row's ids."""
    rows = frame.select(pl.arg_where(wrong)).to_series()
    if rows.is_empty():
        return
    first = frame.row(rows[0], named=True)
    where = f"Table '{table}', row {first.get('_row', rows[0]) + 1}"
    id_columns = ("item", "trial", "reader", "layout", "text")
    if ids := [f"{name} '{first[name]}'" for name in id_columns if first.get(name)]:
        where += f" ({', '.join(ids)})"
    more = f" The same is true of {count(len(rows) - 1, 'more row')}." if len(rows) > 1 else ""
    raise GazelensError(f"{where}: {why}.{more}")
