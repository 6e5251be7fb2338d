"""Fixations that name an interest area or a word's number, and have no position to go by."""

import polars as pl

from gazelens.errors import count, some
from gazelens.study.alignment import fold
from gazelens.study.checks import Tables

# Area numbers count as word numbers if this share of their labels equal those words.
_MIN_LABEL_AGREEMENT = 0.9


def fixations_by_area(tables: Tables) -> tuple[pl.DataFrame, list[str]]:
    """Give each fixation the word of its area's box or, without boxes, the word of that number.

    Word numbers that do not fit a trial's text are not used, and stay in `stated_word`.

    Returns:
        The table of fixations, and a note if some numbers did not fit.
    """
    fixations = tables["fixations"]
    if not {"area", "stated_word"} & set(fixations.columns):
        return fixations, []
    text_of = dict(tables["items"]["item", "text"].rows())
    strings_of = _word_strings(tables)
    trials = tables["trials"].rows_by_key("trial", named=True, unique=True)
    layouts = tables["boxes"].partition_by("layout", as_dict=True)
    words = fixations["word"].to_list()
    misfits = []
    by_trial = fixations.with_row_index("row").group_by("trial", maintain_order=True)
    for (trial_id,), trial_fixations in by_trial:
        trial = trials[trial_id]
        if trial.get("name") is None:  # It was not imported.
            continue
        trial_words = None
        if trial["item"]:
            boxes = layouts.get((trial["layout"],))
            trial_words = _words(trial_fixations, boxes, strings_of[text_of[trial["item"]]])
            if trial_words is None:
                misfits.append(trial["stimulus"] or trial["name"])
        if trial_words is None:
            trial_words = [None] * trial_fixations.height
        for row, word in zip(trial_fixations["row"], trial_words, strict=True):
            words[row] = word

    notes = []
    if misfits:
        notes.append(
            f"In {count(len(misfits), 'trial')}, the fixations' word or area numbers do not fit "
            f"the text ({some(dict.fromkeys(misfits))}). Words count from 0, and areas from 1."
        )
    return fixations.with_columns(word=pl.Series(words, dtype=pl.Int64)), notes


def _word_strings(tables: Tables) -> dict[str, list[str]]:
    """Each text's words, as they are written."""
    string = pl.col("string").str.slice("start", pl.col("end") - pl.col("start"))
    words = tables["words"].join(tables["texts"], on="text", maintain_order="left")
    return dict(words.select("text", string).group_by("text").agg("string").iter_rows())


def _words(
    fixations: pl.DataFrame, boxes: pl.DataFrame | None, strings: list[str]
) -> list[int | None] | None:
    """The word of each fixation of a trial, or None if their numbers do not fit the text."""
    nulls = pl.Series([None] * fixations.height, dtype=pl.Int64)
    stated = fixations.get_column("stated_word", default=nulls)
    areas = fixations.get_column("area", default=nulls)
    if stated.count():
        return stated.to_list() if (stated < len(strings)).all() else None
    can_use_positions = boxes is not None and fixations["x"].count() > 0
    if can_use_positions or not areas.count():
        return nulls.to_list()
    if boxes is not None:
        return _words_of_boxes(areas, boxes)
    if not areas.is_between(1, len(strings)).all():
        return None
    labelled = fixations.drop_nulls(["area", "area_label"])["area", "area_label"].rows()
    agreeing = sum(fold(label) == fold(strings[area - 1]) for area, label in labelled)
    return (areas - 1).to_list() if agreeing >= _MIN_LABEL_AGREEMENT * len(labelled) else None


def _words_of_boxes(areas: pl.Series, boxes: pl.DataFrame) -> list[int | None]:
    """For each area, the word of its first box."""
    box_areas = boxes["area"] if boxes["area"].count() else range(1, boxes.height + 1)
    word_of: dict[int, int | None] = {}
    for area, word in zip(box_areas, boxes["word"], strict=True):
        word_of.setdefault(area, word)
    # A lab may have renumbered its boxes from 0, and not the areas of its fixations.
    shift = 1 if 0 in word_of and not (areas == 0).any() else 0
    return [None if area is None else word_of.get(area - shift) for area in areas]
