"""Real gaze never stays on exactly one position, but a tracker may repeat one when it is lost."""

import polars as pl

from gazelens.formats.recordings.cleaning import FROZEN_MS, frozen_samples, repeated_positions
from gazelens.formats.recordings.columns import marks_of
from gazelens.formats.recordings.profile import Profile
from gazelens.formats.recordings.recording import ROW, Recording
from gazelens.importing.checks.attempt import Attempt
from gazelens.importing.checks.fault import Fault
from gazelens.options import spell
from gazelens.study.trackers import POINTERS, WEBCAM, kind_of_name

_ROWS_AT_ONCE = 1_000_000
# Filtered or simulated gaze repeats its position in every fixation, and that is no loss.
_MOST_FROZEN, _MOST_OTHER_REPEATS = 0.5, 0.2


def check_frozen(attempt: Attempt) -> Fault | None:
    """A pointer may rest, and a webcam that stands still is for `gazelens gaze` to report."""
    recordings = [
        recording
        for recording in attempt.recordings
        if kind_of_name(recording.reader.get("tracker")) not in (WEBCAM, *POINTERS)
    ]
    if attempt.skips("frozen") or not any(map(_freezes, recordings)):
        return None
    samples = pl.concat(
        recording.samples.select(
            pl.col(f"^{ROW}$"),
            "x",
            repeats=repeated_positions(recording.samples),
            frozen=frozen_samples(recording.samples),
        )
        for recording in recordings
    ).drop_nulls("x")
    problem = (
        f"gaze stays on exactly one position for {FROZEN_MS} ms or more, as it does when a tracker "
        "has lost the eye"
    )
    if attempt.is_table and (repair := _column_that_marks(attempt, samples)):
        return Fault(problem, [repair])
    others = samples.filter(~pl.col("frozen"))
    is_rare = others.height > (1 - _MOST_FROZEN) * samples.height
    if not is_rare or others["repeats"].sum() > _MOST_OTHER_REPEATS * others.height:
        return None
    advice = f"Those samples count as lost. To keep them, pass {spell('skip_checks', 'frozen')}."
    return Fault(problem, [Profile(drop_frozen=True)], advice=advice)


def _freezes(recording: Recording) -> bool:
    """A quick test, which needs little memory."""
    return any(frozen_samples(part).any() for part in recording.samples.iter_slices(_ROWS_AT_ONCE))


def _column_that_marks(attempt: Attempt, samples: pl.DataFrame) -> Profile | None:
    """The first column of validity that marks most frozen samples, and hardly any that moved."""
    source = attempt.source
    columns = [
        name for name in source.spare_columns() if marks_of(source.first_rows, name) is not None
    ]
    if not columns:
        return None
    table = attempt.spare(columns, samples)
    for column in columns:
        if (marks := marks_of(table, column)) is None:
            continue
        for role, is_lost in (("valid", ~marks), ("lost", marks)):
            marked = samples.filter(is_lost)
            is_just_those = marked["repeats"].sum() >= 0.95 * marked.height
            covers = marked["frozen"].sum() >= 0.8 * int(samples["frozen"].sum())
            spares_others = marked.height < _MOST_FROZEN * samples.height
            if is_just_those and covers and spares_others and role not in attempt.roles:
                return Profile(columns={role: attempt.written(column)})
    return None
