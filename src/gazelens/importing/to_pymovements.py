"""A study as pymovements' `Gaze`."""

from typing import TYPE_CHECKING

import polars as pl

from gazelens.datasets import load
from gazelens.files import PathLike
from gazelens.study import Study

if TYPE_CHECKING:
    import pymovements


def to_pymovements(study: Study | PathLike) -> "pymovements.Gaze":
    """Convert a study's gaze for analysis in pymovements.

    Args:
        study: A `Study` that has gaze samples, the folder of such a study, or a dataset's name.

    Returns:
        A `pymovements.Gaze` whose trial columns are `reader` and `trial`. Its samples have the
        columns `reader`, `trial`, `item`, `time` (in milliseconds) and `pixel` (x and y). Its
        events are the study's fixations, with the columns `reader`, `trial`, `item`, `word`,
        `onset`, `offset` and `location`.
    """
    import pymovements

    study = load(study)
    trial_ids = study.trials.select("trial", "reader", "item")
    samples, fixations = (
        gaze.join(trial_ids, on="trial", maintain_order="left")
        for gaze in (study.samples, study.fixations)
    )
    events = fixations.select(
        *trial_ids.columns,
        "word",
        name=pl.lit("fixation"),
        onset="time",
        offset=pl.col("time") + pl.col("duration"),
        location=pl.concat_list("x", "y"),
    )
    return pymovements.Gaze(
        samples.select(*trial_ids.columns, "time", "x", "y"),
        events=pymovements.Events(events, trial_columns=["reader", "trial"]),
        trial_columns=["reader", "trial"],
        time_column="time",
        time_unit="ms",
        pixel_columns=["x", "y"],
    )
