"""Spans of words as OneStop writes them, such as `[(4,44)]`: from 0, and without their end."""

import re

import polars as pl


def in_word_spans(rows: pl.DataFrame) -> pl.Series:
    """Whether each row's word is within its `spans`. Rows have a `trial` and a `label`, in order.

    A word that a line break cut at its hyphen has two rows, and counts once. Where the rows have
    the `top` of their boxes, it distinguishes such a break from a hyphen that ends a word.
    """
    follows_hyphen = pl.col("label").shift().str.contains(r"\w-$")
    is_new_line = pl.col("top").diff() != 0 if "top" in rows.columns else pl.lit(True)
    is_second_part = (follows_hyphen & is_new_line.fill_null(True)).fill_null(False)
    numbered = rows.select("spans", word=(~is_second_part).cum_sum().over("trial").cast(int) - 1)
    inside = [
        (spans, word)
        for spans in rows["spans"].drop_nulls().unique()
        for start, end in re.findall(r"(\d+)\s*,\s*(\d+)", spans)
        for word in range(int(start), min(int(end), rows.height))
    ]
    table = pl.DataFrame(inside, numbered.schema, orient="row").unique().with_columns(inside=True)
    joined = numbered.join(table, on=["spans", "word"], how="left", maintain_order="left")
    return joined["inside"].fill_null(False)
