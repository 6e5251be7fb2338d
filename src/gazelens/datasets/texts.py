"""Texts from wherever a user has them: strings, a table, a study or a GLUE task."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any

import polars as pl
import regex

from gazelens.datasets import glue, is_study, load
from gazelens.errors import GazelensError
from gazelens.formats.examples import PAIR, TEXT, Columns, Example, examples_of, read_texts
from gazelens.formats.header import column_name
from gazelens.formats.tables import table_of_data
from gazelens.formats.user_table import UserTable
from gazelens.registry import CORPORA
from gazelens.study import Study
from gazelens.study.languages import stated_or
from gazelens.study.passages import Passage, passages
from gazelens.study.study import restrict
from gazelens.study.words import split_words

TextSource = Any
"""A `Study`; a sentence; a list of strings or of pairs; a data frame; or the name of a table, a
study folder, a dataset or a GLUE task."""
_ID_COLUMNS = ("id", "item", "item_id", "text_id")
_SENTENCE_END = regex.compile(r"\w[^\w/\\]*\p{Sentence_Terminal}[^\w/\\]*$")
_LIKE_PATH = regex.compile(r"[/\\]|\.\w+$")
# A string without final punctuation counts as a text if it has at least this many words.
_FEWEST_WORDS, _FEWEST_WORDS_IF_LIKE_PATH = 3, 12


@dataclass
class Texts:
    """Examples for a model, with the study or the table that they came from."""

    name: str
    examples: list[Example]
    rows: pl.DataFrame
    """A row for each example, as the user gave it."""
    columns: Columns
    study: Study | None = None
    metric: str | None = None
    """The one that a GLUE task is scored by."""
    notes: list[str] = field(default_factory=list)
    table: UserTable | None = None

    @property
    def id_column(self) -> str | None:
        """An `item` that repeats, as it does in each condition of an experiment, is no id."""
        frame = self.table.frame if self.table else pl.DataFrame()
        present = (name for name in _ID_COLUMNS if name in frame.columns)
        return next((n for n in present if n == "id" or frame[n].is_unique().all()), None)

    def where(self, is_kept: Sequence[bool]) -> "Texts":
        mask = pl.Series(is_kept, dtype=pl.Boolean)
        rows = self.rows.filter(mask)
        return replace(
            self,
            examples=list(compress(self.examples, is_kept)),
            rows=rows,
            study=self.study and restrict(self.study, items=rows["item"]),
            table=self.table and self.table.rows(mask),
        )

    def further_columns(self) -> pl.DataFrame:
        """The columns of a user's table beside those of its texts, ids and languages."""
        if self.table is None:
            return pl.DataFrame()
        used = [self.columns.text or TEXT, self.columns.pair or PAIR, "language", self.id_column]
        names = {column_name(name) for name in used if name}
        return self.table.frame.drop(names, strict=False).rename(self.table.written, strict=False)


def free_column_names(table: pl.DataFrame, new_names: list[str], prefix: str) -> pl.DataFrame:
    """Put `prefix` before the columns that would clash with new ones, as often as it takes."""
    reserved = {column_name(name) for name in new_names}
    for name in table.columns:
        if column_name(name) in reserved:
            renamed = prefix + name
            while renamed in table.columns:
                renamed = prefix + renamed
            table = table.rename({name: renamed})
    return table


def open_texts(
    source: TextSource,
    columns: Columns,
    *,
    training: bool = False,
    remembered: Columns | None = None,
) -> Texts:
    """For `training`, every text needs a label, and a GLUE task gives its training set.

    `remembered` names columns to use where the user named none and the table has them.
    """
    if isinstance(source, Study):
        return _texts_of_study(source)
    if isinstance(source, str) and not training and _is_sentence(source):
        table, columns = _table_of_values([source]), Columns()
    elif not isinstance(source, str | os.PathLike):
        table = _table_of_values(source)
    elif Path(source).is_file():
        expected = remembered if remembered and not columns.text else columns
        table = read_texts(Path(source), expected)
    elif is_study(source):
        return _texts_of_study(load(source))
    elif task := glue.find_task(os.fspath(source)):
        table, notes = glue.read(task, development=not training)
        texts = _texts_of_table(table, task.columns, labelled=True)
        return replace(texts, name=task.folder, metric=task.metric, notes=notes)
    else:
        raise GazelensError(
            (
                f"There is no file '{source}'. It is also not a study folder, a dataset "
                f"({', '.join(CORPORA.names())}) or a task of the GLUE benchmark "
                f"({', '.join(glue.TASKS)})."
            )
            + (
                ""
                if training
                else " If you meant it as a text, pass it in a list or in a .txt file."
            )
        )

    column_of_role = dict(vars(columns))
    for role, name in vars(remembered or Columns()).items():
        if name and column_name(name) in table.frame.columns:
            column_of_role[role] = column_of_role[role] or name
    return _texts_of_table(table, Columns(**column_of_role), training)


def _is_sentence(source: str) -> bool:
    """Whether this is a text and not a file's name, which may be mistyped or contain spaces."""
    if os.path.exists(source):  # noqa: PTH110  `Path.exists` raises for a long text.
        return False
    fewest = _FEWEST_WORDS_IF_LIKE_PATH if _LIKE_PATH.search(source) else _FEWEST_WORDS
    return bool(_SENTENCE_END.search(source)) or len(split_words(source)) >= fewest


def as_study(texts: Texts, language: str | None) -> Study:
    """A study as it is; other texts with an item each. A pair becomes one text of two lines."""
    if texts.study:
        return texts.study.filter(language=language)
    rows = pl.DataFrame(
        [("\n".join(example.parts), example.label) for example in texts.examples],
        dict.fromkeys(["string", "label"], pl.String),
        orient="row",
    ).with_columns(text=_ids(texts), language=pl.Series(languages_of(texts, language)))
    return Study(
        texts.name,
        texts=rows.select("text", "string", "language"),
        items=rows.select("text", "label", item="text"),
    )


def _ids(texts: Texts) -> pl.Series:
    """The texts' ids: the table's own, or else numbers from 1, padded to one width."""
    table = texts.table
    size = len(texts.examples)
    if table is None or texts.id_column is None:
        return pl.int_range(1, size + 1, eager=True).cast(pl.String).str.zfill(len(str(size)))
    ids = table.strings(texts.id_column, "prose", required=True)
    table.refuse(
        ~ids.is_first_distinct(),
        lambda row: f"the id '{ids[row]}' is already used by an earlier row",
    )
    return ids


def languages_of(texts: Texts, language: str | None) -> list[str]:
    """Each text's language. `language` stands in where a text names none."""
    if texts.study:
        names = [passage.language for passage in passages(texts.study).values()]
    else:
        names = texts.table.strings("language", "label").to_list() if texts.table else []
    return [stated_or(name, language) for name in names]


def _texts_of_table(table: UserTable, columns: Columns, labelled: bool) -> Texts:
    rows = table.frame.rename(table.written, strict=False)
    examples = examples_of(table, columns, labelled=labelled)
    return Texts(table.path.stem, examples, rows, columns, table=table)


def _texts_of_study(study: Study) -> Texts:
    rows = study.items.join(study.texts, on="text", maintain_order="left")
    rows = rows.select("item", "question", "label", text="string")
    if rows.is_empty():
        raise GazelensError(f"{study.name} has no items.")
    examples = [
        Example(_parts(passage), passage.label, f"{study.name}, item '{item}'", item)
        for item, passage in passages(study).items()
    ]
    rows = rows.select(column for column in rows if column.null_count() < rows.height)
    return Texts(study.name, examples, rows, Columns(), study)


def _parts(passage: Passage) -> tuple[str, ...]:
    if passage.pair_start is not None:
        return passage.text[: passage.pair_start].rstrip(), passage.text[passage.pair_start :]
    return (passage.question, passage.text) if passage.question else (passage.text,)


def _table_of_values(values: Any) -> UserTable:
    if isinstance(values, Sequence) and values and not isinstance(values[0], dict):
        rows = [(value,) if isinstance(value, str) or value is None else value for value in values]
        size = len(rows[0]) if isinstance(rows[0], Sequence) else 0
        for number, row in enumerate(rows, start=1):
            if not isinstance(row, Sequence) or len(row) != size or size > 2:
                raise GazelensError(
                    f"texts, row {number}: the list must contain only strings, or only pairs of "
                    "strings."
                )
        values = dict(zip((TEXT, PAIR), zip(*rows, strict=True), strict=False))
    table = table_of_data(values, "texts")
    if table.frame.is_empty():
        raise GazelensError("There are no texts.")
    return table
