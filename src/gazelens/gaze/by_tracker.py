"""Two kinds of tracker are never averaged. A job gives results for each, or asks for a choice."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import polars as pl

from gazelens.errors import GazelensError, count, some
from gazelens.gaze.filters import TrialFilters, handle_unfit_readers, select
from gazelens.options import Names, spell
from gazelens.study import Study
from gazelens.study.schema import MOUSE
from gazelens.study.selection import TrialSelection
from gazelens.study.study import restrict
from gazelens.study.trackers import POOLED, tracker_kinds

T = TypeVar("T")


def for_each_kind(kinds: Iterable[str], job: Callable[[str], T]) -> tuple[dict[str, T], list[str]]:
    """Run a job for each kind of tracker. If it fails for all of them, raise the first error.

    Returns:
        The results by kind, and a note for each kind whose job failed.
    """
    results, errors = {}, {}
    for kind in kinds:
        try:
            results[kind] = job(kind)
        except GazelensError as error:
            errors[kind] = error
    if not results:
        raise next(iter(errors.values()))
    return results, [f"There are no results for the {kind}. {why}" for kind, why in errors.items()]


def for_each_selection(
    study: Study, filters: TrialFilters, job: Callable[[TrialSelection], T]
) -> tuple[dict[str, T], list[str]]:
    """`for_each_kind` on the selected trials. Without any, the one kind is the empty string."""
    kinds = tracker_kinds(study)
    filters = replace(filters, task=filters.tasks_in(study, kinds=kinds))
    selection = select(study, replace(filters, drop_unfit=None), kinds=kinds)
    selected = list(sizes_of_kinds(selection.trials))
    if len(selected) < 2:
        handle_unfit_readers(study, selection, drop=filters.drop_unfit)
        return {"".join(selected): job(selection)}, []
    # Each kind is selected anew, because its table of exclusions counts only its own trials.
    return for_each_kind(
        selected, lambda kind: job(select(study, replace(filters, tracker=kind), kinds=kinds))
    )


def sizes_of_kinds(trials: pl.DataFrame) -> dict[str, int]:
    """How many trials each kind of `tracker` has, the commonest first."""
    sizes = trials.group_by("tracker").len().sort("len", "tracker", descending=[True, False])
    return dict(sizes.iter_rows())


def tracker_parts(study: Study, wanted: Names = None) -> dict[str, Study]:
    """For each kind that recorded anything, the study with its trials alone, and with all items.

    A kind that only excluded readers used has no part. Pooled trials all count as the mouse's.
    """
    selection = TrialSelection(study.trials, study.readers, tracker_kinds(study))
    selection.keep_trackers(wanted)
    trials = selection.trials
    kinds = sizes_of_kinds(trials)
    if len(kinds) > 1:
        tables = (study.samples, study.fixations, study.measures)
        with_gaze = pl.concat(table["trial"].unique() for table in tables)
        counted = trials.drop_nulls("item").filter(
            pl.col("exclusion").is_null(), pl.col("trial").is_in(with_gaze.implode())
        )
        kinds = sizes_of_kinds(counted) or kinds
    parts = {kind: restrict(study, trials=trials.filter(tracker=kind)["trial"]) for kind in kinds}
    if pooled := parts.get(POOLED):
        pooled.trials = pooled.trials.with_columns(tracker=pl.lit(MOUSE))
    return parts or {"": study}


def of_same_tracker(
    studies: Sequence[Study], wanted: Names = None, *, can_choose: bool = False
) -> list[Study]:
    """Each study's trials of the wanted kind. Raises unless that leaves just one kind in all."""
    parts = [part for study in studies for part in tracker_parts(study, wanted).items()]
    sizes: Counter[str] = Counter()
    for kind, part in parts:
        sizes[kind] += part.trials.height
    names = some(study.name for study in studies)
    check_one_kind(dict((+sizes).most_common()), names, can_choose=can_choose)
    return [part for _, part in parts]


def of_one_tracker(study: Study) -> Study:
    is_mixed = len(set(tracker_kinds(study).values())) > 1
    return of_same_tracker([study])[0] if is_mixed else study


def check_one_kind(sizes: dict[str, int], name: str, *, can_choose: bool = False) -> None:
    """Stop a job that would average several kinds.

    Args:
        sizes: The number of trials of each kind.
        name: The study's name.
        can_choose: Whether the job has an option that chooses this study's kind of tracker.
    """
    if len(sizes) < 2:
        return
    found = ", ".join(f"{kind}: {count(size, 'trial')}" for kind, size in sizes.items())
    kind = next(iter(sizes)).replace(" ", "_")
    if can_choose:
        advice = f"Choose one kind, for example with {spell('tracker', kind)}."
    else:
        choice = spell("tracker", kind, job="load")
        advice = f"Save the trials of one kind as a new study, using {choice}, and pass that study."
    raise GazelensError(
        f"The gaze of {name} comes from {len(sizes)} kinds of tracker ({found}), which are never "
        f"averaged. {advice}"
    )
