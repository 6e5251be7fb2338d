"""A trial has each word and each moment once, and a reader reads a text about once.

Where that fails, a column that separates readers, blocks or eyes was not recognised, or rows are
there twice. `separation` finds the columns that make it true, and this module gives them roles.
"""

import numpy as np
import polars as pl

from gazelens.errors import count, some
from gazelens.formats.recordings.columns import eye_of
from gazelens.formats.recordings.naming import suggests
from gazelens.formats.recordings.passes import clashes
from gazelens.formats.recordings.profile import Profile
from gazelens.formats.recordings.recording import ORDER
from gazelens.formats.roles import columns_of
from gazelens.importing.checks.attempt import Attempt
from gazelens.importing.checks.fault import Fault
from gazelens.importing.checks.readers import Readings
from gazelens.importing.checks.separation import Separation, Separator, are_tolerable
from gazelens.options import spell

_CLASH = {
    "samples": "several samples of one trial have the same time",
    "fixations": "the fixations of one trial overlap in time, or occur more than once",
    "measures": "a trial has the same words more than once",
}
_OTHER_GROUPS = ("part", "condition", "word", "label", "fixation", "valid", "lost")
# Two eyes move within this time of each other, and look this close together.
_EYES_WITHIN_MS, _EYES_WITHIN_PIXELS = 20, 60


def check_structure(attempt: Attempt) -> Fault | None:
    if not attempt.trials:
        return None
    has_clashes = not attempt.skips("times") and _has_clashes(attempt)
    if not attempt.is_table:
        return _unexplained_clash(attempt) if has_clashes else None
    has_namesakes = _has_namesakes(attempt)
    may_lack_names = not {"reader", "stimulus"} <= attempt.roles.keys()
    has_more_to_try = may_lack_names and (attempt.kind == "measures" or attempt.ids.width)
    if not (has_clashes or has_namesakes or _rereads(attempt) or has_more_to_try):
        return None

    separator = Separator(attempt)
    separation = None
    if has_clashes or has_namesakes:
        if separator.leave_out_copies() and not separator.separate(()).faults:
            repair = Profile(drop_copies=True)
            return Fault(
                "some rows occur more than once", [repair], advice="The copies were left out."
            )
        ways = separator.search()
        if len({way.keys.to_numpy().tobytes() for way in ways}) > 1:
            return _several_ways(attempt, ways)
        separation = next(iter(ways), None)
        for column in dict.fromkeys(column for way in ways for column in way.columns):
            if fault := _eye_or_part(attempt, separator, column):
                return fault
        if not ways and has_clashes and (fault := _clash_that_counts(attempt, separator)):
            return fault
    else:
        separation = _hidden_separation(attempt, separator)
    return Readings(attempt, separation).check()


def _has_clashes(attempt: Attempt) -> bool:
    if attempt.kind != "samples" and attempt.is_table:
        return Separator(attempt).clashes_as_read().any()
    for recording in attempt.recordings:
        rows = recording.rows
        if attempt.kind == "samples":  # They are in order, and may be millions.
            is_tie = np.diff(rows["time"].to_numpy(), prepend=np.nan) == 0
            clash = pl.Series(is_tie) & (rows["trial"] == rows["trial"].shift()).fill_null(False)
        else:
            clash = clashes(rows.select(pl.col("^(time|duration|label)$"), key="trial"))
        if not are_tolerable(clash, rows["trial"], attempt.kind):
            return True
    return False


def _has_namesakes(attempt: Attempt) -> bool:
    """Whether a reader has several trials with the same name and stimulus."""
    for recording in attempt.recordings:
        names = [(t.is_named and t.name, t.stimulus) for t in recording.trials if not t.task]
        if len(set(names)) < len(names):
            return True
    return False


def _rereads(attempt: Attempt) -> bool:
    for recording in attempt.recordings:
        stimuli = [trial.stimulus for trial in recording.trials if trial.stimulus]
        if len(set(stimuli)) < len(stimuli):
            return True
    return False


def _hidden_separation(attempt: Attempt, separator: Separator) -> Separation | None:
    """With one clock that runs on, several readings can follow each other without any clash."""
    roles = attempt.roles
    pieces = attempt.rows["piece"].n_unique()
    if attempt.kind == "measures":
        ways = (separator.separate([name]) for name in _may_divide_texts(attempt))
        whole = (way for way in ways if way.size > pieces and separator.are_whole(way))
        is_named = "trial" in roles
        return next((way for way in whole if is_named or separator.follow_each_other(way)), None)
    for column in attempt.ids:
        names_texts = suggests(column.name, "stimulus") and not {"trial", "stimulus"} & roles.keys()
        names_people = "reader" not in roles and not suggests(column.name, *_OTHER_GROUPS)
        if column.n_unique() > 1 and not column.null_count() and (names_texts or names_people):
            way = separator.separate([column.name])
            if not (separator.follow_each_other(way) or separator.jumps_between(way)):
                continue
            is_clean = way.size >= 1.5 * pieces and not way.faults and separator.are_whole(way)
            if is_clean and separator.cover_the_same_ground(way):
                return way
    return None


def _may_divide_texts(attempt: Attempt) -> list[str]:
    """In a table of words, nothing clashes where one text follows another under the same name."""
    columns = [column.name for column in attempt.ids if not column.null_count()]
    if "stimulus" in attempt.roles:
        return []
    if "trial" in attempt.roles:  # Trials may count anew in each block, while words count on.
        return [name for name in columns if suggests(name, "block")]
    named = [name for name in columns if suggests(name, "stimulus")]
    return named or [name for name in columns if not suggests(name, *_OTHER_GROUPS)]


def _eye_or_part(attempt: Attempt, separator: Separator, column: str) -> Fault | None:
    """A column that separates rows within one reading, and not readings."""
    if attempt.kind == "measures":
        role, problem = "part", "the word numbers restart within a text"
        applies = "stimulus" in attempt.roles and suggests(column, "part")
    else:
        role, problem = "eye", "the file has separate rows for the two eyes"
        applies = _holds_eyes(attempt, separator, column)
    repair = Profile(columns={role: attempt.written(column)})
    return Fault(problem, [repair]) if applies else None


def _holds_eyes(attempt: Attempt, separator: Separator, column: str) -> bool:
    """Its values are left and right, or two numbers under which gaze does the same at once."""
    values = attempt.ids[column]
    levels = set(eye_of(values.drop_nulls().unique().cast(pl.String)))
    if levels == {"left", "right"}:
        return True
    if levels not in ({"0", "1"}, {"1", "2"}) or "time" not in separator.evidence.columns:
        return False
    trial = pl.struct("person", "name", "stimulus").hash()
    rows = attempt.rows.select("time", "x", trial=trial, eye=values, other_time="time").sort("time")
    first, second = rows.partition_by("eye")[:2]
    pairs = first.drop("other_time").join_asof(
        second, on="time", by="trial", strategy="nearest", check_sortedness=False
    )
    is_together = (pl.col("time") - pl.col("other_time")).abs() <= _EYES_WITHIN_MS
    is_close = (pl.col("x") - pl.col("x_right")).abs() <= _EYES_WITHIN_PIXELS
    return bool(pairs.select((is_together & is_close).mean() >= 0.9).item())


def _clash_that_counts(attempt: Attempt, separator: Separator) -> Fault | None:
    """The refusal for clashes that no column explains, unless they are few or harmless."""
    rows, clash = attempt.rows, separator.clashes_as_read()
    if are_tolerable(clash, rows["piece"], attempt.kind):
        return None
    if attempt.kind == "measures" and rows["label"].count() and rows[ORDER].count():
        # Other words under the same numbers, in rows that are in order, are the next sentence.
        same_word = ~pl.struct("piece", ORDER, "label").is_first_distinct()
        in_order = (pl.col(ORDER).diff().over("piece") >= 0).mean() >= 0.6
        if rows.select(in_order & (same_word.sum() < clash.sum() / 2)).item():
            return None
    return _unexplained_clash(attempt, attempt.place_of(clash.arg_true()[0]))


def _unexplained_clash(attempt: Attempt, line: str | None = None) -> Fault:
    advice = (
        "The file may contain several readers, eyes or blocks, but no column separates them. Add "
        f"such a column, and pass it with {spell('columns', {'reader': 'NAME'})}, "
        f"{spell('columns', {'eye': 'NAME'})} or {spell('columns', {'trial': 'NAME'})}."
    )
    if attempt.kind == "samples":
        advice += " If the times were rounded, export them again with more digits."
    return Fault(_CLASH[attempt.kind], advice=advice, check="times", line=line)


def _several_ways(attempt: Attempt, ways: list[Separation]) -> Fault:
    role = "trial" if "reader" in attempt.roles else "reader"
    present = columns_of(attempt.roles, role)
    names = [attempt.written(*way.columns) for way in ways]
    return Fault(
        f"{_CLASH[attempt.kind]}, so the file seems to contain several {role}s that were not "
        f"recognised. {count(len(ways), 'column')} would separate them equally well "
        f"({some(names)})",
        [Profile(columns={role: attempt.written(*present, *way.columns)}) for way in ways],
    )
