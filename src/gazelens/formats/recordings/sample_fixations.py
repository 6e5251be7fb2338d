"""The tracker's own fixations, where a table repeats each one's duration on all its samples."""

from typing import cast

import polars as pl

from gazelens.formats.recordings.columns import is_fixation, marks_of, times
from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.roles import Roles
from gazelens.formats.user_table import UserTable

# A duration that stays for this many rows on average belongs to several samples.
_ROWS_OF_A_FIXATION = 4


def are_samples(time: pl.Series, duration: pl.Series) -> bool:
    """Whether rows that have a duration are samples. The two may be in different units."""
    ordered = pl.DataFrame({"time": time, "duration": duration}).drop_nulls().head(20_000)
    steps = ordered["time"].diff()
    if (steps < 0).sum() > len(steps) / 4:
        ordered = ordered.sort("time")
        steps = ordered["time"].diff()
    step = cast(float | None, steps.filter(steps > 0).median())
    usual = cast(float | None, ordered["duration"].median())
    if not step or not usual or 0.5 < step / usual < 4:
        return False
    runs = ordered["duration"].rle().len()
    if runs == 1:
        return 0.4 < step < usual / 4
    return _is_running(ordered) or ordered.height >= _ROWS_OF_A_FIXATION * runs


def _is_running(rows: pl.DataFrame) -> bool:
    """Whether the duration grows with the clock during a fixation, as Gazepoint's does."""
    growth, step = pl.col("duration").diff(), pl.col("time").diff()
    follows = ((growth - step).abs() < step / 10).sum()
    return bool(rows.select(follows > (growth != 0).sum() / 2).item())


def fixations_in_samples(
    table: UserTable, roles: Roles, samples: pl.DataFrame, options: RecordingOptions
) -> pl.DataFrame:
    """A fixation's last row has its whole duration and its final position.

    One that a change of stimulus cuts in two is shared between the trials.
    """
    point = {}
    for axis in "xy":
        point[axis] = table.numbers(roles.get(f"fixation_{axis}"))
        if (column := roles.get(f"fixation_{axis}_in_picture")) is not None:
            corner = table.numbers(roles.get(f"picture_{axis}")).fill_null(0)
            point[axis] = table.numbers(column) + corner
    rows = samples.select(
        "trial",
        "time",
        start=times(table, roles, "fixation_start", options),
        index=table.numbers(roles.get("fixation")),
        duration=times(table, roles, "duration", options),
        is_fixation=_are_fixations(table, roles),
        **point,
        **{f"sample_{axis}": pl.mean_horizontal(f"^(.*_)?{axis}$") for axis in "xy"},
    ).sort("trial", "time", maintain_order=True)
    is_running = _is_running(rows)
    if "fixation" not in roles:
        change = pl.col("duration").diff()
        is_new = change < 0 if is_running else change != 0
        interrupted = pl.col("is_fixation") != pl.col("is_fixation").shift()
        rows = rows.with_columns(index=(is_new | interrupted).fill_null(True).cum_sum())
    same_fixation = pl.struct("index", "duration").rle_id()
    share = pl.lit(1) if is_running else pl.col("len") / pl.sum("len").over(same_fixation)
    return (
        rows.filter("is_fixation")
        .group_by("trial", "index", maintain_order=True)
        .agg(
            pl.len(),
            time=pl.coalesce(pl.last("start"), pl.first("time")),
            duration=pl.last("duration"),
            x=pl.coalesce(pl.col("x").drop_nulls().last(), pl.mean("sample_x")),
            y=pl.coalesce(pl.col("y").drop_nulls().last(), pl.mean("sample_y")),
        )
        .with_columns(pl.col("duration") * share)
        .drop_nulls(["index", "duration", "x"])
        .filter(pl.col("duration") > 0)
        .select("trial", "time", "x", "y", "duration")
    )


def _are_fixations(table: UserTable, roles: Roles) -> pl.Series:
    rows = table.strings(roles["duration"], "number").is_not_null()
    if "kind" in roles:
        rows &= is_fixation(table.strings(roles["kind"]))
    marks = marks_of(table, roles["fixation_valid"]) if "fixation_valid" in roles else None
    if marks is not None:
        rows &= marks.fill_null(False)
    return rows
