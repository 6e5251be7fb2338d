"""Word boxes, from a table or from an interest-area file."""

import itertools
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from gazelens.errors import GazelensError, some
from gazelens.files import first_lines, suffix_of, unzipped
from gazelens.formats.header import HEADER_WITHIN, column_name
from gazelens.formats.interest_areas import BOXES, in_screens, is_area, read_areas
from gazelens.formats.receipt import FileReceipt
from gazelens.formats.roles import (
    READER,
    STIMULUS,
    ColumnAliases,
    all_names,
    find_roles,
    stimulus_name,
)
from gazelens.formats.tables import read_table
from gazelens.formats.user_table import UserTable
from gazelens.limits import check_file
from gazelens.options import spell

SIDES: ColumnAliases = {
    "left": "x left x1 x_min x_left top_left_x ia_left start_x",
    "top": "y top y1 y_min y_top top_left_y ia_top start_y",
    "width": "width w",
    "height": "height h",
    "right": "right x2 x_max x_right ia_right end_x",
    "bottom": "bottom y2 y_max y_bottom ia_bottom end_y",
}
_TRIAL = "trial trial_id trial_index"
NAMES: ColumnAliases = {
    **SIDES,
    "stimulus": f"{STIMULUS} text_name layout id {_TRIAL}",
    "reader": READER,
    "trial": _TRIAL,
    "label": "character letter char label ia_label word_text token",
    "word": "word word_index word_id word_idx word_index_in_text",
    "area": "area ia_id aoi",
}

# Boxes are letters if more than this share of words have as many boxes as letters.
_SPELT_OUT_SHARE = 0.8
_FEWEST_GAPS = 4


def box_table(frame: pl.DataFrame) -> pl.DataFrame:
    """Add the other columns of `BOXES` to boxes that have `x`, `y`, `width` and `height`."""
    return pl.concat([BOXES.to_frame(), frame], how="diagonal_relaxed").cast(BOXES)


def read_boxes(
    source: Path | UserTable, columns: Mapping[str, str], encoding: str, receipt: FileReceipt
) -> pl.DataFrame:
    """Boxes with their `stimulus`, and their `reader` if the file has boxes for each reader.

    If the file names no stimulus, the file's name is used as the stimulus.
    """
    path = source if isinstance(source, Path) else source.path
    if path is source:
        check_file(path)
    if suffix_of(path) == ".ias" and not _has_header(path, encoding):
        receipt.format = "interest areas"
        boxes = in_screens(read_areas(path, encoding))
        boxes = boxes.with_columns(stimulus=pl.lit(None, pl.String), reader=pl.lit(None, pl.String))
    else:
        receipt.format = "table of boxes"
        table = read_table(source, ["x", *all_names(NAMES, columns)], encoding)
        boxes = _boxes_from_table(table, columns, receipt)
    if boxes["stimulus"].null_count():
        receipt.guess("the file is named after the stimulus that its boxes belong to")
        receipt.names_are_private = True
    receipt.found["boxes"] += boxes.height
    return boxes.with_columns(pl.col("stimulus").fill_null(unzipped(path).stem))


def _has_header(path: Path, encoding: str) -> bool:
    lines = first_lines(path, encoding, HEADER_WITHIN)
    first = next((line for line in lines if line.strip() and not line.startswith("#")), "")
    cells = set(map(column_name, first.split()))
    return not is_area(first) and not cells.isdisjoint(all_names(SIDES, {}))


def _boxes_from_table(
    table: UserTable, columns: Mapping[str, str], receipt: FileReceipt
) -> pl.DataFrame:
    user_columns = dict(columns)
    for axis, side in (("x", "left"), ("y", "top")):
        is_named = column_name(user_columns.get(axis, "")) in table.frame.columns
        if is_named and side not in user_columns:
            user_columns[side] = user_columns[axis]
            receipt.used.add(f"column {axis}")
    roles = find_roles(table.frame.columns, NAMES, user_columns, receipt)
    table = table.with_joined(set(roles.values()) - set(table.frame.columns))
    if "trial" in user_columns and "stimulus" not in roles and "trial" in roles:
        roles["stimulus"] = roles.pop("trial")
    if roles.get("area") == "aoi" and not table.holds_numbers("aoi"):
        roles.setdefault("label", roles.pop("area"))
    receipt.take_columns(roles, table.written)
    receipt.units |= dict.fromkeys(SIDES, "px")

    stimuli = table.strings(roles.get("stimulus"), required="stimulus" in roles)
    stimuli = stimuli.replace({name: stimulus_name(name) for name in stimuli.drop_nulls().unique()})
    box_columns = rectangles(table, roles) | _labels(table, roles, receipt)
    box_columns["area"] = table.numbers(roles.get("area"), whole=True)
    boxes = box_table(pl.DataFrame(box_columns))
    boxes = boxes.with_columns(stimulus=stimuli, reader=table.strings(roles.get("reader")))
    trial = pl.lit(table.strings(roles.get("trial")))
    first_showing = boxes.with_columns(trial=trial).filter(
        pl.col("trial").eq_missing(pl.first("trial").over("stimulus", "reader"))
    )
    receipt.drop(boxes.height - first_showing.height, "boxes of a stimulus that was shown again")
    distinct = first_showing.drop("trial").unique(maintain_order=True)
    receipt.drop(first_showing.height - distinct.height, "boxes that are exact copies of others")
    receipt.names_are_trials = roles.get("stimulus") in _TRIAL.split()
    receipt.names_are_private = "reader" in roles or receipt.names_are_trials
    return _from_their_corners(distinct, receipt) if "width" in roles else distinct


def _from_their_corners(boxes: pl.DataFrame, receipt: FileReceipt) -> pl.DataFrame:
    """Move `x` and `y` to each box's corner, if the gaps between words show them to be centres."""
    x, width = pl.col("x"), pl.col("width")
    from_corners = x.shift(-1) - x - width
    from_centres = from_corners - (width.shift(-1) - width) / 2
    on_one_line = (pl.col("y").diff(-1) == 0) & (x.diff(-1) < 0)
    gaps = boxes.select(corners=from_corners, centres=from_centres, kept=on_one_line).filter("kept")
    unevenness = gaps.select((pl.all().exclude("kept") - pl.all().exclude("kept").median()).abs())
    corners, centres = unevenness.mean().row(0)
    if gaps.height < _FEWEST_GAPS or corners < 2 or centres > corners / 5:
        return boxes
    receipt.repaired.append(
        "x and y were read as the centres of the boxes, because only then are the gaps between the "
        "boxes even."
    )
    return boxes.with_columns(x=x - width / 2, y=pl.col("y") - pl.col("height") / 2)


def _labels(table: UserTable, roles: dict[str, str], receipt: FileReceipt) -> dict[str, pl.Series]:
    """What each box shows, and the number of its word. A letter's box may name its whole word."""
    labels = table.strings(roles.get("label"), "prose")
    if "word" in roles and table.holds_numbers(roles["word"]):
        return {"label": labels, "word": table.numbers(roles["word"], whole=True)}
    words = table.strings(roles["word"], "prose") if "word" in roles else labels
    runs = [(word, len(list(run))) for word, run in itertools.groupby(words.fill_null(" "))]
    letters, numbers = _letter_by_letter(runs)
    if "word" in roles and "label" in roles:
        return {"label": labels, "word": pl.Series(numbers)}
    # A word has a box for each letter, and may have one for the space after it.
    spelt_out = sum(size - len(word) in (0, 1) for word, size in runs)
    has_long_run = any(size > 2 for _, size in runs)
    if len(runs) > 1 and spelt_out > _SPELT_OUT_SHARE * len(runs) and has_long_run:
        receipt.guess("each box covers one letter, and is labelled with the whole word")
        return {"label": pl.Series(letters).str.strip_chars(), "word": pl.Series(numbers)}
    return {"label": words}


def _letter_by_letter(runs: list[tuple[str, int]]) -> tuple[list[str], list[int]]:
    """Find each box's letter and word number, where every box is labelled with its whole word.

    The same word may occur twice in a row, and the space after a word may have a box too.
    """
    letters, numbers = [], []
    next_number = 0
    for word, size in runs:
        spelling = word if size % len(word) == 0 and size != len(word) + 1 else word + " "
        letters += [spelling[place % len(spelling)] for place in range(size)]
        numbers += [next_number + place // len(spelling) for place in range(size)]
        next_number = numbers[-1] + 1
    return letters, numbers


def rectangles(table: UserTable, roles: dict[str, str]) -> dict[str, pl.Series]:
    """`x`, `y`, `width` and `height`, from a corner and a size or from two corners."""
    x, width = _start_and_size(table, roles, "left", "width", "right")
    y, height = _start_and_size(table, roles, "top", "height", "bottom")
    return {"x": x, "y": y, "width": width, "height": height}


def _start_and_size(
    table: UserTable, roles: dict[str, str], start: str, size: str, end: str
) -> tuple[pl.Series, pl.Series]:
    if start not in roles or not {size, end} & roles.keys():
        lacking = size if start in roles else start
        raise GazelensError(
            f"{table.path} needs the columns x, y, width and height, or else left, top, right and "
            f"bottom. Its columns are {some(table.frame.columns, 15)}. If they have other names, "
            f"assign each one to its role, as in {spell('columns', {lacking: 'NAME'})}."
        )
    first = table.numbers(roles[start], required=True)
    sizes = table.numbers(roles.get(size) or roles[end], required=True)
    sizes = sizes if size in roles else sizes - first
    table.refuse(sizes < 0, lambda _: f"the box's {size} is negative")
    if (sizes <= 1).all():
        raise GazelensError(
            f"{table.path}: no box has a {size} greater than 1, so the boxes cannot be in pixels. "
            "Convert them to pixels."
        )
    return first, sizes
