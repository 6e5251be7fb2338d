"""The columns that the importer keeps in a study's tables for its own later use.

Texts and boxes may come long after a recording, and an import may be repeated. A study therefore
stores what is needed then. All such columns are declared here and begin with `import_`. The
importer reads no other column that a study's schema lacks, so it leaves a user's own untouched.
"""

import json
from typing import Any

import polars as pl

from gazelens.errors import GazelensError
from gazelens.formats.recordings.columns import PICTURE_ROLES
from gazelens.formats.recordings.recording import AREA, AREA_LABEL, IN_ANSWER, NUMBER
from gazelens.formats.squad import Rows
from gazelens.study.checks import Tables
from gazelens.study.schema import TABLES, conform

DIGEST = "import_digest"
"""The digest of an item or, as JSON, of each of a reader's trials, as they were imported."""
LINK = "import_link"
"""The item and layout that the importer gave a trial. Only imported trials have it."""
SHOWN = "import_shown"
"""As JSON, the starts and ends of the periods in which the text was on the screen."""
PICTURE = tuple(f"import_{role}" for role in PICTURE_ROLES)
UNSCALED_WIDTH = PICTURE[-1]
QUESTION, QUESTION_FIRST = "import_question", "import_question_first"
FIRST_WORD = "import_first_word"
ONSET, ON_SCREEN = "import_onset", "import_on_screen"
BY_TRIAL = "import_by_trial"
"""Whether a file's boxes go by the names of trials, and not by those of stimuli."""
NAME = "import_name"
"""What its file calls a trial."""
PAGE_TEXT = "import_page_text"
"""The text of the web page that a trial showed."""
_PRIVATE = (NAME, PAGE_TEXT)
"""These are in the key to pseudonyms, and in no stored table."""

INFERRED_ITEM = "shown-"
"""The prefix of the ids of items that the user did not give, and that were inferred from trials."""
IS_INFERRED = pl.col("item").str.starts_with(INFERRED_ITEM)

_NUMBERS = {NUMBER: pl.Int64, AREA: pl.Int64}
SCHEMA: dict[str, dict[str, Any]] = {
    "items": {DIGEST: pl.String},
    "readers": {DIGEST: pl.String},
    "trials": {
        **dict.fromkeys([LINK, SHOWN, QUESTION, *_PRIVATE], pl.String),
        **dict.fromkeys(PICTURE, pl.Float64),
        QUESTION_FIRST: pl.Boolean,
        FIRST_WORD: pl.Int64,
    },
    "boxes": {
        AREA: pl.Int64,
        **dict.fromkeys([ONSET, UNSCALED_WIDTH], pl.Float64),
        **dict.fromkeys([ON_SCREEN, BY_TRIAL], pl.Boolean),
    },
    "fixations": _NUMBERS | {AREA_LABEL: pl.String},
    "measures": _NUMBERS | {IN_ANSWER: pl.Boolean},
}

# Studies from before these columns hold the same values under plain names.
_PLAIN_NAMES = {NUMBER: "stated_word"}


def link_of(item: str | None, layout: str | None) -> str:
    return f"{item or ''}|{layout or ''}"


STORED_LINK = pl.concat_str(pl.col("item", "layout").fill_null(""), separator="|")


def has_plain_names(trials: pl.DataFrame) -> pl.Series:
    """Which trials were imported when the importer's columns had plain names, such as `name`."""
    is_old = {"name", "picture_x", "picture_y", "unscaled_width"} <= set(trials.columns)
    return trials["name"].is_not_null() if is_old else pl.repeat(False, trials.height, eager=True)


def with_internal_columns(tables: Tables) -> Tables:
    """Give the tables all internal columns. An older study's values are copied into them."""
    is_old = has_plain_names(tables["trials"]).any() and LINK not in tables["trials"].columns
    complete = dict(tables)
    for name, columns in SCHEMA.items():
        table = tables[name]
        complete[name] = table.with_columns(
            _values(table, column, is_old).cast(dtype, strict=False).alias(column)
            for column, dtype in columns.items()
        )
    if is_old:
        link = pl.when(pl.col("name").is_not_null()).then(STORED_LINK)
        complete["trials"] = complete["trials"].with_columns(link.alias(LINK))
    return complete


def _values(table: pl.DataFrame, column: str, is_old: bool) -> pl.Series:
    plain = _PLAIN_NAMES.get(column, column.removeprefix("import_"))
    if column in table.columns:
        return table[column]
    if not (is_old and plain in table.columns):
        return pl.repeat(None, table.height, eager=True)
    if column != SHOWN:
        return table[plain]
    spans = [
        spans and [[span["start"], span["end"]] for span in spans]
        for spans in table[plain].to_list()
    ]
    return pl.Series([json.dumps(value) if value else None for value in spans], dtype=pl.String)


def for_storing(tables: Tables, before: Tables) -> Tables:
    """Drop empty internal columns. The others go last, unless a user put columns after them."""
    stored = dict(tables)
    for name, columns in SCHEMA.items():
        table, earlier = tables[name], before[name].columns
        kept = [column for column in columns if column not in _PRIVATE and table[column].count()]
        order = [column for column in table.columns if column not in columns] + kept
        if earlier[-1] not in columns and not columns.keys().isdisjoint(earlier):
            order = list(dict.fromkeys([column for column in earlier if column in order] + order))
        stored[name] = table[order]
    return stored


def appended(name: str, table: pl.DataFrame, *new: pl.DataFrame) -> pl.DataFrame:
    """A study's table with further rows. Its columns keep the types that a user gave them."""
    parts = [table]
    for rows in (rows for rows in new if rows.height):
        for column in set(rows.columns) & set(table.columns):
            dtype = TABLES[name].columns.get(column, table[column].dtype)
            if rows[column].dtype != dtype and dtype != pl.Null:
                rows = rows.with_columns(_cast(name, rows[column], dtype))
        parts.append(rows)
    if len(parts) == 1:
        return table
    # Only parts of the same schema are joined without a copy.
    schema = pl.concat([part.clear() for part in parts], how="diagonal_relaxed").schema
    return pl.concat([_in_schema(part, schema) for part in parts])


def with_rows(name: str, table: pl.DataFrame, rows: Rows) -> pl.DataFrame:
    """The same for rows that are dicts, which need not all have the same keys."""
    return appended(name, table, conform(name, pl.DataFrame(rows, infer_schema_length=None)))


def _in_schema(part: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    nulls = pl.Series().clear(part.height)
    columns = {name: part.get_column(name, default=nulls).cast(schema[name]) for name in schema}
    return pl.DataFrame(columns)


def _cast(table: str, values: pl.Series, dtype: Any) -> pl.Series:
    try:
        return values.cast(dtype)
    except pl.exceptions.PolarsError as error:
        raise GazelensError(
            f"The column '{values.name}' in the study's table '{table}' has the type {dtype}, and "
            "the values in this import cannot be converted to that type. Rename that column in the "
            "study, and import again."
        ) from error


def with_cells(
    name: str, table: pl.DataFrame, key: str, cells: dict[str, dict[str, Any]]
) -> pl.DataFrame:
    """The table with new values in some cells. `cells` has those of each row, by its `key`."""
    row_of = {value: row for row, value in enumerate(table[key])} if cells else {}
    for column in dict.fromkeys(column for values in cells.values() for column in values):
        changes = {row_of[row]: values[column] for row, values in cells.items() if column in values}
        new = pl.Series(column, list(changes.values()), strict=False)
        old = table.get_column(column, default=new.clear(table.height))
        both = appended(name, old.to_frame(), new.to_frame()).to_series()
        sources = pl.int_range(table.height, eager=True).scatter(
            list(changes), range(table.height, len(both))
        )
        table = table.with_columns(both.gather(sources))
    return table
