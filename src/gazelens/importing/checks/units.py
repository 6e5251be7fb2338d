"""Fixations last about 50 to 1,000 ms, and samples come at a steady 10 to 2,000 Hz."""

from contextlib import suppress
from typing import cast

import numpy as np
import polars as pl

from gazelens.errors import GazelensError
from gazelens.formats.recordings.guessing import WORD_TIMES
from gazelens.formats.recordings.profile import Profile, milliseconds_in
from gazelens.formats.recordings.recording import AREA, NUMBER
from gazelens.formats.roles import stated_unit
from gazelens.gaze.steps import detect_by_steps
from gazelens.gaze.trackers import noise_of
from gazelens.importing.checks.attempt import Attempt
from gazelens.importing.checks.fault import Fault
from gazelens.options import spell
from gazelens.study.points import rows_of_trials

_UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}
# Medians in milliseconds. A value outside the first of each pair needs a unit that brings it into
# the second.
_FIXATION, _USUAL_FIXATION = (30, 5000), (50, 1500)
_WORD, _USUAL_WORD = (45, 20_000), (50, 3000)
_STEP = (0.45, 100)
_SLOWEST_STEADY_STEP = 400
_SLOWEST_KNOWN_STEP = 10_000
_DETECTED_FIXATION = (90, 1500)
_FEWEST_DETECTED = 20
_SACCADE_MS = 70
_FEWEST_ROWS = 6
_ROWS_TO_INSPECT = 50_000


def check_words(attempt: Attempt) -> Fault | None:
    """The reading times of a table of words."""
    if attempt.kind != "measures" or attempt.skips("durations"):
        return None
    for role in (role for role in WORD_TIMES if role in attempt.roles):
        values = pl.concat(recording.measures[role] for recording in attempt.recordings)
        median = cast(float | None, values.filter(values > 0).median())
        if median is not None and not _within(median, _WORD):
            problem = (
                f"a typical reading time in the column '{attempt.written(attempt.roles[role])}' "
                f"would be about {median:.3g} ms"
            )
            fault = _unit_fault(attempt, role, problem, median, _USUAL_WORD, "durations")
            fault.advice = (
                "If the column contains logarithms, proportions or scaled values, convert them to "
                "times first."
            )
            return fault
    return None


def check_fixations(attempt: Attempt) -> Fault | None:
    """Their durations, their starts, and whether all the rows are fixations."""
    fixations = pl.concat(
        recording.fixations.select("duration", step=pl.col("time").diff().over("trial"))
        for recording in attempt.recordings
    )
    if fixations.is_empty() or attempt.skips("durations"):
        return None
    if attempt.kind == "fixations" and attempt.is_table and (fault := _rows_of_words(attempt)):
        return fault
    durations = fixations["duration"]
    # Saccades among the rows must not decide the unit.
    median, duration = np.quantile(durations.to_numpy(), [0.5, 0.75])
    role = "duration" if "duration" in attempt.roles else "time"
    if not _within(duration, _FIXATION):
        problem = f"most fixations would last about {median:g} ms"
        return _unit_fault(attempt, role, problem, duration, _USUAL_FIXATION, "durations")
    if attempt.kind != "fixations" or not attempt.is_table:
        return None
    steps = fixations["step"].filter(fixations["step"] > 0)
    step = steps.quantile(0.75)
    if step and not _within(step / duration, (0.02, 200)):
        problem = f"fixations of about {median:g} ms would start {step:g} ms apart"
        return _unit_fault(attempt, "time", problem, step, (duration / 20, 45 * duration), "times")
    return _saccades(attempt, durations)


def _rows_of_words(attempt: Attempt) -> Fault | None:
    """No fixation lasts 0 ms. Where many rows with a word's number do, they are skipped words."""
    rows, roles = attempt.rows, attempt.roles
    numbers = [column for column in (NUMBER, AREA) if column in rows.columns]
    if not numbers or "time" in roles or rows["x"].count():
        return None
    if (rows["duration"] == 0).sum() < rows.height / 50:
        return None
    return Fault(
        "the rows seem to be words and not fixations, because they have no times or positions and "
        "some of them last 0 ms",
        [Profile(columns={"total_time": attempt.written(roles["duration"])})],
    )


def _saccades(attempt: Attempt, durations: pl.Series) -> Fault | None:
    """Many short rows are saccades, if the values of some column mark just those."""
    short = cast(float, (durations < _SACCADE_MS).mean())
    if short < 0.25 or len(durations) < _FEWEST_ROWS:
        return None
    durations = attempt.rows["duration"]
    repairs: dict[bytes, Profile] = {}
    for column in attempt.ids:
        is_saccade = (pl.col("duration").median() < _SACCADE_MS).over("kind")
        rows = pl.DataFrame({"kind": column, "duration": durations}).with_columns(out=is_saccade)
        kept, left_out = rows.filter(~pl.col("out")), rows.filter("out")
        is_clean = (kept["duration"] < _SACCADE_MS).sum() <= kept.height / 10
        is_clean &= (left_out["duration"] < 2 * _SACCADE_MS).sum() >= left_out.height * 0.95
        if left_out.height and kept.height and is_clean and column.n_unique() <= 5:
            kinds = kept["kind"].drop_nulls().unique().cast(pl.String).sort().to_list()
            repair = Profile(keep_rows={attempt.written(column.name): kinds})
            repairs.setdefault(rows["out"].to_numpy().tobytes(), repair)
    if not repairs and (durations < 50).sum() < 0.35 * len(durations):
        return None
    problem = f"{short:.0%} of the rows last less than {_SACCADE_MS} ms, as saccades do"
    if repairs:
        return Fault(problem, list(repairs.values()), check="durations")
    advice = (
        "If a column marks the fixations, keep only those rows with "
        f"{spell('keep_rows', {'COLUMN': 'VALUE'})}."
    )
    return Fault(problem, advice=advice, check="durations")


def check_samples(attempt: Attempt) -> Fault | None:
    """Their rate, and whether they are samples at all."""
    if attempt.kind != "samples" or attempt.skips("rate"):
        return None
    step_in_trial = pl.when(pl.col("trial").diff() == 0).then(pl.col("time").diff())
    steps = pl.concat(
        recording.samples.head(_ROWS_TO_INSPECT).select(step=step_in_trial)
        for recording in attempt.recordings
    )["step"]
    steps = steps.filter(steps > 0)
    if steps.is_empty():
        return None
    step = cast(float, steps.median())
    is_steady = ((steps - step).abs() <= step / 10).sum() > len(steps) / 2
    problem = f"samples would be {step:g} ms apart"
    if not attempt.is_table:
        is_possible = _within(step, (0.2, _SLOWEST_KNOWN_STEP))
        return None if is_possible else _unit_fault(attempt, "time", problem, step, _STEP, "rate")

    raw = step / _factor(attempt, "time")
    may_be_fixations = any(_within(raw * milliseconds_in(unit), (100, 3000)) for unit in _UNITS)
    if may_be_fixations and "duration" not in attempt.roles:
        if repairs := _lengths_of_fixations(attempt, is_steady):
            return Fault("the rows seem to be fixations and not samples", repairs)
        if not is_steady and len(steps) >= _FEWEST_ROWS and not _within(step, (2, _STEP[1])):
            return Fault(
                "the rows come at uneven intervals, as fixations do, but no column of durations "
                "was found",
                advice=f"Pass that column with {spell('columns', {'duration': 'NAME'})}, or a "
                f"column of end times with {spell('columns', {'end': 'NAME'})}.",
                check="rate",
            )
    if _within(step, (_STEP[0], _SLOWEST_STEADY_STEP)):
        return _pace(attempt, step)
    return _unit_fault(attempt, "time", problem, step, _STEP, "rate")


def _lengths_of_fixations(attempt: Attempt, is_steady: bool) -> list[Profile]:
    """The columns that could give each row's duration or end: they fill the time to the next."""
    if is_steady or not (columns := attempt.source.spare_columns()):
        return []
    table, factor = attempt.spare(columns, attempt.rows), _factor(attempt, "time")
    fitting: dict[str, list[Profile]] = {"duration": [], "end": []}
    for column in columns:
        with suppress(GazelensError):
            values = table.numbers(column)
            rows = attempt.rows.select("piece", pl.col("time") / factor, value=values)
            step = -pl.col("time").diff(-1).over("piece")
            rows = rows.sort("piece", "time").with_columns(step=step).drop_nulls()
            lengths = [("end", pl.col("value") - pl.col("time"))]
            lengths += [("duration", pl.col("value") * 1000.0**power) for power in range(-2, 3)]
            for role, length in lengths:
                share = length / pl.col("step")
                fills = (share.is_between(0, 1.02).mean() >= 0.9) & (share.median() >= 0.5)
                if rows.select(fills & (pl.corr(length, "step").fill_nan(0) > 0.5)).item():
                    fitting[role].append(Profile(columns={role: attempt.written(column)}))
    return fitting["duration"] or fitting["end"]


def _pace(attempt: Attempt, step: float) -> Fault | None:
    """A clock that counts samples or ticks looks like one in milliseconds, until gaze is timed."""
    if not attempt.options.receipt.units.get("time", "").endswith("assumed"):
        return None
    if attempt.options.profile.tracker:
        return None
    samples = attempt.recordings[0].samples.head(_ROWS_TO_INSPECT).select("trial", "x", "y", "time")
    if step != 1 or samples["time"].min() not in (0, 1):
        return None
    samples = samples.drop_nulls()
    durations = []
    for rows in rows_of_trials(samples).values():
        # As if at 250 Hz, since the detector passes over fixations that are too short.
        points = samples[rows].drop("trial").to_numpy() * (1, 1, 4)
        fixations = detect_by_steps(points, 4, noise_of(points[:, :2], 4))
        durations += (fixations[:, 3] / 4).tolist()
    if len(durations) < _FEWEST_DETECTED or _within(np.median(durations), _DETECTED_FIXATION):
        return None
    return Fault(
        f"fixations would last about {np.median(durations):.0f} ms, so the column of times seems "
        "to count samples and not milliseconds",
        advice=f"Pass the time from one sample to the next, such as {spell('time_unit', '4ms')} "
        "for 250 Hz.",
        check="rate",
    )


def _within(value: float, limits: tuple[float, float]) -> bool:
    return limits[0] <= value <= limits[1]


def _factor(attempt: Attempt, role: str) -> float:
    """The milliseconds in the unit in which a role was read."""
    unit = attempt.options.receipt.units.get(role, "ms").removesuffix(", assumed")
    return 1 if unit == "time of day" else milliseconds_in(unit)


def _unit_fault(
    attempt: Attempt, role: str, problem: str, value: float, usual: tuple[float, float], check: str
) -> Fault:
    """The units that bring the value into its usual range. A stated unit is never overruled."""
    raw = value / _factor(attempt, role)
    units = [unit for unit in _UNITS if _within(raw * milliseconds_in(unit), usual)]
    stated, roles = attempt.options.stated, attempt.roles
    is_main = role == "time" or "time" not in roles
    is_stated = role in stated.time_units or bool(stated_unit(roles.get(role, "")))
    is_stated |= is_main and bool(stated.time_unit)
    if not units:
        advice = f"Pass the unit of the times, such as s or 100ns, with {spell('time_unit')}."
        return Fault(problem, advice=advice, check=check)
    problem += f", so the times seem to be in {' or '.join(_UNITS[unit] for unit in units)}"
    repairs = [Profile(time_units={role: unit}) for unit in units]
    return Fault(problem, repairs, is_certain=not is_stated)
