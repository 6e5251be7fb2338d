"""Texts with their items, from a file, a data frame or a study."""

import os
import warnings
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.datasets import is_study, load
from gazelens.errors import some
from gazelens.files import UTF8
from gazelens.formats.annotations import rows_of_marks, take_marks
from gazelens.formats.items import read_items
from gazelens.formats.receipt import FileReceipt
from gazelens.formats.roles import ColumnAliases
from gazelens.formats.tables import path_or_table
from gazelens.study import Study
from gazelens.study.languages import language_code
from gazelens.study.marks import numbered_annotators
from gazelens.study.schema import TABLES

ItemSource = Any
"""A file of items, a pandas or Polars frame, a `Study`, a study's folder or a dataset's name."""


def names_a_study(source: ItemSource) -> bool:
    return is_study(source) if isinstance(source, str | os.PathLike) else isinstance(source, Study)


def open_items(
    source: ItemSource, language: str | None, extra_roles: ColumnAliases, *, can_name_columns: bool
) -> Study:
    """Load texts and their items as a study.

    For a study, `language` selects the texts. For a table, it is the language of texts that do not
    state one. A table's items also get the `extra_roles`, and a warning names its unused columns.
    `can_name_columns` says whether the job has an option for that, which an error may recommend.
    """
    if names_a_study(source):
        return load(source, language=language)
    table, receipt = path_or_table(source, "items"), FileReceipt()
    path = table if isinstance(table, Path) else table.path
    columns: dict[str, str] | None = {} if can_name_columns else None
    texts, items = read_items(table, language_code(language), UTF8, columns, receipt, extra_roles)
    if receipt.ignored:
        unused = some(receipt.ignored, 20)
        warnings.warn(f"These columns of {path} are not used: {unused}.", stacklevel=2)
    for note in receipt.notes:
        warnings.warn(note, stacklevel=2)
    marks = pl.DataFrame(rows_of_marks(items, take_marks(items)), TABLES["marks"].columns)
    return Study(
        path.stem,
        texts=pl.DataFrame(texts, infer_schema_length=None),
        items=pl.DataFrame(items, infer_schema_length=None),
        marks=marks.with_columns(numbered_annotators(marks["annotator"])),
    )
