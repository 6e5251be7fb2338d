"""Fixations that name an interest area or a word's number, and have no position to go by."""

import polars as pl

from gazelens.errors import count, some
from gazelens.study.alignment import fold
from gazelens.study.checks import Tables

_AGREEING = 0.9


def fixations_by_area(tables: Tables) -> tuple[pl.DataFrame, list[str]]:
    """Give each the word of its area's box or, without boxes, the word at its area's place.

    Word numbers that do not fit a trial's text are not used, and stay in `stated_word`.
    """
    fixations = tables["fixations"]
    if not {"area", "stated_word"} & set(fixations.columns):
        return fixations, []
    text_of = dict(tables["items"]["item", "text"].rows())
    string = pl.col("string").str.slice("start", pl.col("end") - pl.col("start"))
    words_of = tables["words"].join(tables["texts"], on="text", maintain_order="left")
    strings = dict(words_of.select("text", string).group_by("text").agg("string").iter_rows())
    trials = tables["trials"].rows_by_key("trial", named=True, unique=True)
    layouts = tables["boxes"].partition_by("layout", as_dict=True)
    words = fixations["word"].to_list()
    misfits = []
    for (trial,), own in fixations.with_row_index("row").group_by("trial", maintain_order=True):
        about = trials[trial]
        if about.get("name") is None:
            continue
        found: list[int | None] | None = [None] * own.height
        if about["item"]:
            found = _words(own, layouts.get((about["layout"],)), strings[text_of[about["item"]]])
        if found is None:
            misfits.append(about["stimulus"] or about["name"])
        for row, word in zip(own["row"], found or [None] * own.height, strict=True):
            words[row] = word
    note = (
        f"In {count(len(misfits), 'trial')}, the fixations' word or area numbers do not fit the "
        f"text ({some(dict.fromkeys(misfits))}). Words count from 0, and areas from 1."
    )
    return fixations.with_columns(word=pl.Series(words, dtype=pl.Int64)), [note] * bool(misfits)


def _words(
    fixations: pl.DataFrame, boxes: pl.DataFrame | None, strings: list[str]
) -> list[int | None] | None:
    """None if the numbers do not fit."""
    nothing = pl.Series([None] * fixations.height, dtype=pl.Int64)
    stated, areas = (
        fixations.get_column(name, default=nothing) for name in ("stated_word", "area")
    )
    if stated.count():
        return stated.to_list() if (stated < len(strings)).all() else None
    if not areas.count() or (boxes is not None and fixations["x"].count()):
        return nothing.to_list()
    if boxes is not None:
        ids = boxes["area"] if boxes["area"].count() else range(1, boxes.height + 1)
        word_of = dict(reversed(list(zip(ids, boxes["word"], strict=True))))
        # A lab may have renumbered its boxes from 0, and not the areas of its fixations.
        shift = int(0 in word_of and not (areas == 0).any())
        return [None if area is None else word_of.get(area - shift) for area in areas]
    if not areas.is_between(1, len(strings)).all():
        return None
    labelled = fixations.drop_nulls(["area", "area_label"])["area", "area_label"].rows()
    agreeing = sum(fold(label) == fold(strings[area - 1]) for area, label in labelled)
    return (areas - 1).to_list() if agreeing >= _AGREEING * len(labelled) else None
