"""One attempt to parse a file, and the evidence on which the checks judge it."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.recordings.recording import ROW, RecordedTrial, Recording
from gazelens.formats.recordings.source import RecordingSource
from gazelens.formats.roles import Roles, parts_of
from gazelens.formats.user_table import UserTable
from gazelens.formats.values import plain_names
from gazelens.study.schema import PAUSE

# A column of ids has at most this many values in the first rows of a table, or long runs of one.
_MOST_IDS, _ROWS_IN_A_RUN = 100, 3
_MOST_SAMPLES = 500_000


@dataclass
class Attempt:
    """The recordings that a source gave with certain options, and why others failed."""

    source: RecordingSource
    recordings: list[Recording]
    failures: list[str]

    @property
    def options(self) -> RecordingOptions:
        return self.source.options

    @property
    def roles(self) -> Roles:
        return self.source.taken

    @property
    def is_table(self) -> bool:
        """Whether each row of gaze is a row of a table, whose other columns can then be tried."""
        return bool(self.roles) and ROW in self.recordings[0].rows.columns

    @property
    def kind(self) -> str:
        """What a row is: `samples`, `fixations` or `measures`."""
        if any(recording.samples.height for recording in self.recordings):
            return "samples"
        return "measures" if self.recordings[0].measures.height else "fixations"

    @property
    def trials(self) -> list[RecordedTrial]:
        """The trials of all recordings, without pauses."""
        trials = (trial for recording in self.recordings for trial in recording.trials)
        return [trial for trial in trials if trial.task != PAUSE]

    def skips(self, check: str) -> bool:
        return check in self.options.profile.skip_checks

    def written(self, *columns: str) -> str:
        """Columns as the user wrote them, joined as `columns` takes several."""
        names = self.source.columns
        parts = [part for column in columns for part in parts_of(column, list(names))]
        return "+".join(names[part].strip() for part in parts)

    def place_of(self, row: int) -> str:
        """The file and line of one of the `rows`."""
        return f"{self.source.path}, {self.source.first_rows.unit} {self.rows[ROW][row]}"

    @cached_property
    def rows(self) -> pl.DataFrame:
        """The rows of all recordings in the file's order, without pauses.

        Each has its `person` and `piece`, which number the recordings and their trials, and its
        trial's `name` and `stimulus`. Of millions of samples, those of some moments are enough.
        """
        parts, first_piece = [], 0
        thinning = sum(recording.samples.height for recording in self.recordings) // _MOST_SAMPLES
        for person, recording in enumerate(self.recordings):
            trials = pl.DataFrame(
                [(t.name if t.is_named else None, t.stimulus, t.task) for t in recording.trials],
                dict.fromkeys(["name", "stimulus", "task"], pl.String),
                orient="row",
            )
            trials = trials.select(
                plain_names(trials["name"], self.options.stimuli).cast(pl.Categorical),
                plain_names(trials["stimulus"], self.options.stimuli).cast(pl.Categorical),
                is_pause=pl.col("task").eq_missing(PAUSE),
                person=pl.lit(person, pl.UInt32),
                piece=pl.int_range(pl.len(), dtype=pl.UInt32) + first_piece,
            )
            rows = recording.rows
            if thinning > 1:
                rows = rows.filter(pl.col("time").hash() % thinning == 0)
            rows = rows.drop("trial").hstack(trials[rows["trial"]])
            parts.append(rows.filter(~pl.col("is_pause")).drop("is_pause"))
            first_piece += trials.height
        return pl.concat(parts, how="diagonal_relaxed").sort(ROW)

    def spare(self, columns: list[str], rows: pl.DataFrame) -> UserTable:
        """Further columns of the file, for each of these rows."""
        table = self.source.read(columns, ids=columns)
        return table.rows(pl.Series(table.places).search_sorted(rows[ROW]))

    @cached_property
    def ids(self) -> pl.DataFrame:
        """For each of the `rows`, the spare columns that could hold ids. It may have none."""
        first_rows = self.source.first_rows
        columns = [name for name in self.source.spare_columns() if _may_be_ids(first_rows, name)]
        if not columns:
            return pl.DataFrame()
        table = self.spare(columns, self.rows)
        return pl.DataFrame([table.strings(name).cast(pl.Categorical) for name in columns])


def _may_be_ids(first_rows: UserTable, column: str) -> bool:
    values = first_rows.strings(column)
    if values.null_count() > len(values) / 2:
        return False
    has_long_runs = len(values) >= _ROWS_IN_A_RUN * values.rle().len()
    return has_long_runs or values.n_unique() <= min(_MOST_IDS, len(values) / 2)
