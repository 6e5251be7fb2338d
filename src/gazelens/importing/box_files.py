"""Add the boxes of a file to a study's, under a layout for each stimulus."""

from collections.abc import Callable

import numpy as np
import polars as pl

from gazelens.errors import GazelensError, some
from gazelens.formats.receipt import FileReceipt
from gazelens.formats.recordings.profile import Profile
from gazelens.importing.internal import BY_TRIAL, ON_SCREEN, ONSET, UNSCALED_WIDTH, appended
from gazelens.importing.key import PseudonymKey
from gazelens.importing.layouts import as_stored, box_file_layout
from gazelens.options import spell
from gazelens.study.checks import Tables

_GEOMETRY = ("layout", "x", "y", "width", "height", "label", ON_SCREEN, UNSCALED_WIDTH)
_MOST_COVERED, _BOXES_TO_INSPECT = 0.4, 300


def with_boxes(
    tables: Tables,
    boxes: pl.DataFrame,
    entry: FileReceipt,
    key: PseudonymKey,
    profile: Profile,
    match: Callable[[str], str],
) -> tuple[pl.DataFrame, list[str]]:
    """Add a file's boxes. Returns the table of boxes, and the stimuli whose boxes were replaced."""
    people = tables["readers"]["person"].to_list()
    owners = boxes["stimulus", "reader"].unique(maintain_order=True)
    layouts = [
        box_file_layout(match(stimulus), key.pseudonym(reader, people) if reader else None)
        for stimulus, reader in owners.rows()
    ]
    owners = owners.with_columns(layout=pl.Series(layouts))
    new = boxes.join(owners, on=["stimulus", "reader"], nulls_equal=True, maintain_order="left")
    new = as_stored(new).with_columns(
        pl.lit(profile.boxes_on_screen).alias(ON_SCREEN),
        pl.lit(entry.names_are_trials or None, pl.Boolean).alias(BY_TRIAL),
        pl.lit(profile.picture_width, pl.Float64).alias(UNSCALED_WIDTH),
    )
    stored = tables["boxes"].join(new, on="layout", how="semi", maintain_order="left")
    stored_layouts = stored.select(_GEOMETRY).partition_by("layout", as_dict=True)
    added, replacing = [], []
    for layout, part in new.partition_by("layout", as_dict=True).items():
        _check_one_screen(part, entry)
        old = stored_layouts.get(layout)
        if old is None or not old.equals(part.select(old.columns)):
            added.append(part.drop("stimulus", "reader"))
            replacing += [] if old is None else [part["stimulus"][0]]
    if not added:
        return tables["boxes"], []
    kept = tables["boxes"].filter(~pl.col("layout").is_in([part["layout"][0] for part in added]))
    return appended("boxes", kept, *added), replacing


def _check_one_screen(boxes: pl.DataFrame, entry: FileReceipt) -> None:
    """Raise if many boxes overlap, since they must belong to several pages, versions or readers."""
    if ONSET in boxes.columns and boxes[ONSET].count():
        return
    corners, sizes = boxes["x", "y"].to_numpy(), boxes["width", "height"].to_numpy()
    centres = (corners + sizes / 2)[:_BOXES_TO_INSPECT, None]
    covering = np.all((corners < centres) & (centres < corners + sizes), axis=2).sum(axis=1)
    if boxes.height > 3 and (covering > 1).mean() > _MOST_COVERED:
        column = entry.took.get("stimulus")
        joined = f"{column}+NAME" if column else "NAME"
        raise GazelensError(
            f"{entry.file}: the word boxes of '{boxes['stimulus'][0]}' lie on top of each other, "
            "so they probably belong to several pages, versions or readers. Pass the column that "
            f"separates them, as in {spell('columns', {'stimulus': joined})} or "
            f"{spell('columns', {'reader': 'NAME'})}. Unused columns: "
            f"{some(entry.ignored, 15) or 'none'}."
        )
