"""Trials name the texts that were given. If not, a column or variable that does is found."""

import polars as pl

from gazelens.formats.recordings.naming import suggests
from gazelens.formats.recordings.profile import Profile
from gazelens.formats.roles import stimulus_name
from gazelens.formats.values import plain_name
from gazelens.importing.checks.attempt import Attempt
from gazelens.importing.checks.fault import Fault

# Practice trials may have no text.
_LEAST_MATCHING = 0.5
_OTHER_MEANINGS = ("reader", "group", "sitting", "block", "trial", "condition", "word", "fixation")


def check_stimuli(attempt: Attempt) -> Fault | None:
    """Numbers match the texts' ids too easily, so a column of numbers needs more than that."""
    known = set(map(plain_name, attempt.options.stimuli))
    trials = attempt.trials
    if not known or "stimulus" in attempt.options.profile.named_columns:
        return None
    names = [trial.stimulus or (None if trial.name.isdigit() else trial.name) for trial in trials]
    if any(name and plain_name(name) in known for name in names):
        return None
    if attempt.is_table:
        values = attempt.ids
    else:
        values = pl.DataFrame([trial.variables for trial in trials], infer_schema_length=None)
    matching = {}
    for column in values:
        stimuli = _as_stimuli(column)
        if stimuli.is_in(list(known)).sum() >= _LEAST_MATCHING * len(column):
            matching[column.name] = stimuli

    earlier = attempt.options.earlier_columns.get("stimulus", [])
    named = [name for name in matching if suggests(name, "stimulus") or name in earlier]
    candidates = [name for name in matching if not _holds_numbers(values[name])] or named
    role = "stimulus"
    needs_names = not (_has_own_words(attempt) or any(trial.stimulus for trial in trials))
    if not candidates and attempt.is_table and needs_names:
        candidates = [name for name, ids in matching.items() if _may_name_texts(attempt, name, ids)]
        # By itself, such a column may as well count the trials. `trial_numbers` will tell.
        role = "stimulus" if "trial" in attempt.roles or len(candidates) > 1 else "trial"
    distinct = [
        name
        for place, name in enumerate(candidates)
        if not any(matching[name].equals(matching[other]) for other in candidates[:place])
    ]
    written = [attempt.written(name) if attempt.is_table else name for name in distinct]
    if not written or (len(written) > 1 and _has_own_words(attempt)):
        return None
    columns = " and ".join(f"'{name}'" for name in written)
    repairs = [Profile(columns={role: name}) for name in written]
    return Fault(f"the texts' ids were found in {columns}", repairs, is_guess=True)


def _has_own_words(attempt: Attempt) -> bool:
    """Such trials find their text by its words."""
    has_labels = any(recording.measures["label"].count() for recording in attempt.recordings)
    return has_labels or any(trial.boxes is not None for trial in attempt.trials)


def _holds_numbers(column: pl.Series) -> bool:
    return column.unique().cast(pl.String).str.contains(r"^[\d.]+$").all()


def _as_stimuli(column: pl.Series) -> pl.Series:
    values = column.cast(pl.String)
    names = {value: plain_name(stimulus_name(value)) for value in values.drop_nulls().unique()}
    return values.replace(names)


def _may_name_texts(attempt: Attempt, column: str, ids: pl.Series) -> bool:
    """Whether each trial has one value, which a reader seldom has twice, and is no count."""
    is_known = ids.is_in(list(map(plain_name, attempt.options.stimuli)))
    if suggests(column, "trait", *_OTHER_MEANINGS) or ids.filter(is_known).n_unique() < 2:
        return False
    if "trial" not in attempt.roles:
        return True
    rows = attempt.rows.select("person", "piece", pl.col("name").cast(pl.String), id=ids).unique()
    numbers = rows["id", "name"].cast(pl.Int64, strict=False)
    counts_trials = (numbers["id"] - numbers["name"]).drop_nulls().n_unique() == 1
    is_each_once = rows.n_unique(["person", "id"]) >= 0.6 * rows.height
    fits_readers = is_each_once and rows["piece"].is_unique().all()
    return not counts_trials and (fits_readers or "reader" not in attempt.roles)
