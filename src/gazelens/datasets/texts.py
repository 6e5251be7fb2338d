"""Texts from wherever a user has them: strings, a table, a study or a GLUE task."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.datasets import DATASETS, glue, in_languages, is_study, load
from gazelens.errors import GazelensError
from gazelens.formats.examples import PAIR, TEXT, Columns, Example, examples_of, read_texts
from gazelens.formats.separated import column_name
from gazelens.formats.tables import table_of_data
from gazelens.formats.user_table import UserTable
from gazelens.study import Study
from gazelens.study.languages import language_code
from gazelens.study.passages import Passage, passages

Source = Any
"""A `Study`; a list of strings or of pairs; a data frame; or the name of a table, a study folder,
a dataset or a GLUE task."""


@dataclass
class Texts:
    name: str
    examples: list[Example]
    rows: pl.DataFrame
    """A row for each example, as the user gave it."""
    columns: Columns
    study: Study | None = None
    metric: str | None = None
    notes: list[str] = field(default_factory=list)


def open_texts(
    source: Source, columns: Columns, *, training: bool = False, remembered: Columns | None = None
) -> Texts:
    """For `training`, every text needs a label, and a GLUE task gives its training set.

    `remembered` names columns to use where the user named none and the table has them.
    """
    if isinstance(source, Study):
        return _of_study(source)
    if not isinstance(source, str | os.PathLike):
        table = _of_values(source)
    elif Path(source).is_file():
        table = read_texts(Path(source), columns if columns.text else remembered or columns)
    elif is_study(source):
        return _of_study(load(source))
    elif task := glue.find_task(os.fspath(source)):
        table, notes = glue.read(task, development=not training)
        found = _of_table(table, task.columns, True)
        found.name, found.metric, found.notes = task.folder, task.metric, notes
        return found
    else:
        raise GazelensError(
            f"There is no file '{source}'. Nor is it a study folder, a dataset "
            f"({', '.join(DATASETS)}) or a GLUE task ({', '.join(glue.TASKS)})."
        )

    chosen = dict(vars(columns))
    for role, name in vars(remembered or Columns()).items():
        if name and column_name(name) in table.frame.columns:
            chosen[role] = chosen[role] or name
    return _of_table(table, Columns(**chosen), training)


def as_study(texts: Texts, language: str | None) -> Study:
    """A study as it is; other texts with an item each. A pair becomes one text of two lines."""
    if texts.study:
        return in_languages(texts.study, language)
    digits = len(str(len(texts.examples)))
    rows = pl.DataFrame(
        [
            (f"{number:0{digits}}", "\n".join(example.parts), example.label)
            for number, example in enumerate(texts.examples, start=1)
        ],
        dict.fromkeys(["text", "string", "label"], pl.String),
        orient="row",
    )
    return Study(
        texts.name,
        texts=rows.select("text", "string", language=pl.lit(language_code(language))),
        items=rows.select("text", "label", item="text"),
    )


def _of_table(table: UserTable, columns: Columns, labelled: bool) -> Texts:
    rows = table.frame.rename(table.written, strict=False)
    return Texts(table.path.stem, examples_of(table, columns, labelled=labelled), rows, columns)


def _of_study(study: Study) -> Texts:
    rows = study.items.join(study.texts, on="text", maintain_order="left")
    rows = rows.select("item", "question", "label", text="string")
    if rows.is_empty():
        raise GazelensError(f"{study.name} has no items.")
    examples = [
        Example(_parts(passage), passage.label, f"{study.name}, item '{item}'", item)
        for item, passage in passages(study).items()
    ]
    rows = rows.select(column for column in rows if column.count())
    return Texts(study.name, examples, rows, Columns(), study)


def _parts(passage: Passage) -> tuple[str, ...]:
    if passage.pair_start is not None:
        return passage.text[: passage.pair_start].rstrip(), passage.text[passage.pair_start :]
    return (passage.question, passage.text) if passage.question else (passage.text,)


def _of_values(values: Any) -> UserTable:
    if isinstance(values, Sequence) and values and not isinstance(values[0], dict):
        rows = [(value,) if isinstance(value, str) or value is None else value for value in values]
        size = len(rows[0]) if isinstance(rows[0], Sequence) else 0
        for number, row in enumerate(rows, start=1):
            if not isinstance(row, Sequence) or len(row) != size or size > 2:
                raise GazelensError(f"texts, row {number}: give only strings, or only pairs.")
        values = dict(zip((TEXT, PAIR), zip(*rows, strict=True), strict=False))
    table = table_of_data(values, "texts")
    if table.frame.is_empty():
        raise GazelensError("There are no texts.")
    return table
