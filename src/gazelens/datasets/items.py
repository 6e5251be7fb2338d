"""Texts with their items, from a file, a data frame or a study."""

import os
import warnings
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.datasets import is_study, resolve_study
from gazelens.errors import some
from gazelens.files import UTF8
from gazelens.formats.items import _find_text_roles, _items_from_table, read_items
from gazelens.formats.receipt import FileReceipt
from gazelens.formats.roles import ColumnAliases
from gazelens.formats.tables import table_of_data
from gazelens.study import Study
from gazelens.study.languages import language_code

ItemSource = Any
"""A file of items, a pandas or Polars frame, a `Study`, a study's folder or a dataset's name."""


def names_a_study(source: ItemSource) -> bool:
    return is_study(source) if isinstance(source, str | os.PathLike) else isinstance(source, Study)


def open_items(source: ItemSource, language: str | None, extra_roles: ColumnAliases) -> Study:
    """`language` selects among a study's texts, and is that of other texts which name none.

    A table's items also get the `extra_roles`. A warning names its columns that are not used.
    """
    if names_a_study(source):
        return resolve_study(source, language)
    receipt, code = FileReceipt(), language_code(language)
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        texts, items = read_items(path, code, UTF8, {}, receipt, extra_roles)
    else:
        table = table_of_data(source, "items")
        path, roles = table.path, _find_text_roles(table, {}, receipt, extra_roles)
        texts, items = _items_from_table(table, roles, code, receipt, extra_roles)
    if receipt.ignored:
        unused = some(receipt.ignored, 20)
        warnings.warn(f"These columns of {path} are not used: {unused}.", stacklevel=2)
    return Study(
        path.stem,
        texts=pl.DataFrame(texts, infer_schema_length=None),
        items=pl.DataFrame(items, infer_schema_length=None),
    )
