"""Search a table's spare columns for those that divide its rows into single readings."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from gazelens.formats.recordings.passes import clashes, keys_of, number_passes
from gazelens.formats.recordings.recording import AREA, NUMBER, ORDER, ROW
from gazelens.importing.checks.attempt import Attempt

NAMES = ("person", "name", "stimulus")
"""The columns that distinguish readings, as the file was read."""
SPARE = "spare "
"""The prefix that keeps the names of a file's spare columns apart from ours."""

# Trackers sometimes give two samples the same time, or let two fixations overlap.
_TOLERATED = {"samples": 0.1, "fixations": 0.02, "measures": 0.0}
_TOLERATED_IN_A_TRIAL = 0.25
_MOST_COLUMNS = 3
_COLUMNS_TO_EXTEND = 6
# On a text of one line, the height of gaze is only noise.
_NOISE_PIXELS = 25
# The two eyes of one reader are closer than this.
_TWO_EYES_PIXELS = 60
# A reading has at least this many rows, which take up this share of its time.
_FEWEST_ROWS, _LEAST_DENSITY = 2, 0.3


@dataclass
class Separation:
    """The readings that some further columns make."""

    columns: tuple[str, ...]
    keys: pl.Series
    """For each row, the number of its reading."""
    faults: float
    """How far they are from being single readings. It is 0 if they are."""

    @property
    def size(self) -> int:
        return self.keys.n_unique()


def are_tolerable(clash: pl.Series, keys: pl.Series, kind: str) -> bool:
    """Whether so few rows clash, in the file and in each trial, that a tracker may be to blame."""
    if not clash.any():
        return True
    trials = pl.DataFrame({"key": keys, "clash": clash}).group_by("key").agg(pl.mean("clash"))
    is_rare = clash.sum() <= _TOLERATED[kind] * len(clash)
    return is_rare and not (trials["clash"] > _TOLERATED_IN_A_TRIAL).any()


class Separator:
    """Judges ways to divide the rows of one table."""

    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        rows = attempt.rows
        self.evidence = rows.select(self._evidence_columns())
        """The columns of `passes`, without a key."""
        self._kept = pl.repeat(True, rows.height, eager=True)

    def _evidence_columns(self) -> list[pl.Expr]:
        attempt, rows = self._attempt, self._attempt.rows
        if attempt.kind == "measures":
            return [pl.col("label", ORDER)]
        if attempt.kind == "samples" or not attempt.trials[0].estimated_times:
            # Each person's clock is moved past the others', so that only their own trials meet.
            time = pl.col("time") - pl.min("time").over("person")
            return [time + pl.col("person") * (time.max() + 1), pl.col("^duration$")]
        if ORDER in rows.columns:
            return [pl.col(ORDER)]
        content = [name for name in ("duration", "x", NUMBER, AREA) if name in rows.columns]
        return [pl.concat_str(content, separator=" ", ignore_nulls=True).alias("label")]

    def clashes_as_read(self) -> pl.Series:
        return clashes(self.evidence.with_columns(key=self._attempt.rows["piece"]))

    def leave_out_copies(self) -> int:
        """From now on, ignore rows that equal an earlier one in every column. Returns how many."""
        attempt, rows = self._attempt, self._attempt.rows
        if attempt.kind == "measures" and not rows[ORDER].count():
            return 0  # Without numbers, a word may well come twice with the same times.
        derived = {ROW, "piece"}
        if "time" not in self.evidence.columns:
            derived |= {"time", NUMBER, AREA} if attempt.kind == "measures" else {"time"}
        spare = attempt.ids.select(pl.all().name.prefix(SPARE))
        cells = rows.drop(derived, strict=False).hstack(spare)
        self._kept = cells.select(pl.struct(pl.all()).is_first_distinct()).to_series()
        return int((~self._kept).sum())

    def separate(self, columns: Sequence[str]) -> Separation:
        """Divide the rows by their names and these columns."""
        attempt = self._attempt
        further = {SPARE + name: attempt.ids[name] for name in columns}
        keys = keys_of(attempt.rows.select(*NAMES, **further))
        rows = self.evidence.with_columns(keys).filter(self._kept)
        groups = rows["key"].n_unique()
        passes = number_passes(rows, one_text=False).n_unique()
        clash = clashes(rows)
        clashing = 0 if are_tolerable(clash, rows["key"], attempt.kind) else int(clash.sum())
        return Separation(tuple(columns), keys, clashing / len(clash) + (passes - groups) / passes)

    def _are_shreds(self, separation: Separation) -> bool:
        """A column that varies from row to row removes all clashes too, but leaves tiny pieces."""
        sizes = separation.keys.filter(self._kept).value_counts()["count"].to_numpy()
        return bool((sizes < max(_FEWEST_ROWS, sizes.mean() / 10)).mean() > 0.1)

    def are_whole(self, separation: Separation) -> bool:
        """Whether each reading fills its span of time, or of numbers."""
        if self._are_shreds(separation):
            return False
        rows = self.evidence.with_columns(separation.keys).filter(self._kept)
        scale = next((name for name in ("time", ORDER) if name in rows.columns), None)
        if scale is None or not rows[scale].count():
            return True
        steps = pl.col(scale).sort().diff()
        density = rows.group_by("key").agg(share=steps.quantile(0.75) * steps.count() / steps.sum())
        usual = pl.col("share").fill_nan(None).median().fill_null(1)
        return bool(density.select(usual >= _LEAST_DENSITY).item())

    def search(self) -> list[Separation]:
        """The best ways to make single readings with the fewest columns."""
        columns = [column.name for column in self._attempt.ids if column.n_unique() > 1]
        extended: list[tuple[str, ...]] = [()]
        as_read = self.separate(()).size
        for _ in range(_MOST_COLUMNS):
            sets = {
                tuple(name for name in columns if name in {*chosen, added})
                for chosen, added in itertools.product(extended, columns)
                if added not in chosen
            }
            in_order = sorted(sets, key=lambda chosen: list(map(columns.index, chosen)))
            tried = list(map(self.separate, in_order))
            tried = [way for way in tried if way.size > as_read and not self._are_shreds(way)]
            if clean := [way for way in tried if not way.faults and self.are_whole(way)]:
                return self._best(clean)
            columns = [name for name in columns if any(name in way.columns for way in tried)]
            tried.sort(key=lambda way: (way.faults, way.size))
            extended = [way.columns for way in tried[:_COLUMNS_TO_EXTEND]]
        return []

    def _best(self, ways: list[Separation]) -> list[Separation]:
        """Two readers whose clocks never meet make no clash, and each still covers the text."""
        fewest = min(way.size for way in ways)
        finer = [
            way
            for way in ways
            if way.size > fewest and self.follow_each_other(way) and self.cover_the_same_ground(way)
        ]
        size = max((way.size for way in finer), default=fewest)
        return [way for way in finer or ways if way.size == size]

    def follow_each_other(self, separation: Separation) -> bool:
        """Whether the readings come one after the other, in the file or in time."""
        rows = self.evidence.with_columns(separation.keys)
        orders = [rows, rows.sort("time")] if "time" in rows.columns else [rows]
        return any(ordered["key"].rle().len() == separation.size for ordered in orders)

    def jumps_between(self, separation: Separation) -> bool:
        """Whether the samples of several readings alternate, so that gaze seems to leap about."""
        if self._attempt.kind != "samples":
            return False
        rows = self._attempt.rows.with_columns(separation.keys).drop_nulls("x").sort("time")
        key, x, y = pl.col("key"), pl.col("x"), pl.col("y")
        rows = rows.select(
            leap=(x.diff() ** 2 + y.diff() ** 2).sqrt().over("piece"),
            switches=(key != key.shift()).over("piece"),
            returns=(key == key.shift(2)).over("piece"),
        ).filter("switches")
        alternate = (pl.mean("returns") > 0.8) & (pl.median("leap") > _TWO_EYES_PIXELS)
        return bool(rows.select(alternate).item())

    def cover_the_same_ground(self, separation: Separation) -> bool:
        """Whether each part of a trial ranges over most of it, as a reading of its own would."""
        rows = self._attempt.rows.with_columns(separation.keys)
        axes = [
            name for name in ("x", "y", NUMBER, AREA) if name in rows.columns and rows[name].count()
        ]

        def extent(name: str) -> pl.Expr:
            return pl.quantile(name, 0.98) - pl.quantile(name, 0.02)

        def is_covered(name: str) -> pl.Expr:
            whole = extent(name).over("piece")
            noise = _NOISE_PIXELS if name == "y" else 0
            return whole - extent(name).over("key") <= pl.max_horizontal(0.4 * whole, noise)

        usual_size = pl.len().over("piece") / pl.n_unique("key").over("piece")
        is_whole = pl.all_horizontal(*map(is_covered, axes), pl.len().over("key") >= usual_size / 3)
        of_readings = is_whole.filter(pl.col("key").is_first_distinct())
        return bool(axes) and rows.select(of_readings.mean() >= 0.8).item()
