"""Choose the trials that an analysis of gaze can use."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Annotated, Any

import polars as pl

from gazelens.errors import GazelensError, count, some
from gazelens.files import listed
from gazelens.gaze.advice import unfit_trials
from gazelens.gaze.quality import trial_quality
from gazelens.options import Flag, Names, spell, spell_job
from gazelens.study import Study
from gazelens.study.schema import CUT_OFF, INFORMATION_SEEKING
from gazelens.study.selection import ReaderFilters, TrialSelection
from gazelens.study.study import restrict
from gazelens.study.trackers import tracker_kinds, wanted_kinds

Tasks = Annotated[
    Names,
    Flag("NAME", repeats=True),
    "Use only the trials in which readers had this task. The default is information_seeking "
    "(searching for an answer) if the study has it, and otherwise all tasks.",
]
DropUnfit = Annotated[
    bool | None,
    Flag(name="--drop-unfit/--keep-unfit"),
    "Leave out, or keep, the readers whose recordings are so poor that the check of gaze quality "
    "advises dropping them. By default they are left out, except with the recipe named published.",
]


@dataclass(frozen=True)
class TrialFilters(ReaderFilters):
    """Readers and trials."""

    task: Tasks = None
    drop_unfit: DropUnfit = None

    def tasks_in(
        self, study: Study, usual: str = INFORMATION_SEEKING, kinds: Mapping[str, str] | None = None
    ) -> list[str]:
        """The named tasks, or else the `usual` one if the chosen trackers have it. [] means all."""
        trials = study.trials
        if listed(self.tracker):
            kinds = kinds or tracker_kinds(study)
            wanted = wanted_kinds(self.tracker, set(kinds.values()))
            trials = trials.filter(pl.col("trial").replace(kinds).is_in(list(wanted)))
        return listed(self.task) or ([usual] if usual in trials["task"] else [])

    def settings(self) -> dict[str, Any]:
        """As a report records them."""
        chosen = asdict(self)
        tasks, cohorts = listed(chosen.pop("task")), listed(chosen.pop("cohort"))
        trackers = listed(chosen.pop("tracker"))
        return {"tasks": tasks, "cohorts": cohorts, "trackers": trackers, **chosen}


def check_has_gaze(study: Study) -> None:
    """Raise unless some trial is linked to an item."""
    if not study.trials["item"].count():
        raise GazelensError(
            f"{study.name} has no gaze on any text. Add recordings and their texts with "
            f"{spell_job('import_recordings')}."
        )


def select(
    study: Study,
    filters: TrialFilters | None = None,
    *,
    keep_excluded: bool = False,
    kinds: Mapping[str, str] | None = None,
) -> TrialSelection:
    """Apply the filters in turn.

    Unless `drop_unfit` is None, the readers with unfit gaze are named in the selection's notes.
    `kinds` is the study's `tracker_kinds`, if the caller has computed them already.
    """
    filters = filters or TrialFilters()
    kinds = kinds or tracker_kinds(study)
    selection = TrialSelection(study.trials, study.readers, kinds)
    reasons = selection.trials["exclusion"].drop_nulls().unique().sort()
    selection.keep(pl.col("item").is_not_null(), "no item")
    selection.keep(~pl.col(CUT_OFF), "cut off at the end of its file")
    selection.keep_trackers(filters.tracker)
    selection.keep_named("task", filters.tasks_in(study, kinds=kinds))
    selection.keep_named("cohort", filters.cohort)
    if not keep_excluded:
        for reason in reasons:
            selection.keep(pl.col("exclusion").ne_missing(reason), reason)
    selection.keep_known(filters)
    handle_unfit_readers(study, selection, drop=filters.drop_unfit)
    return selection


def handle_unfit_readers(study: Study, selection: TrialSelection, *, drop: bool | None) -> None:
    """Name the selected readers whom the check of gaze would drop, and leave them out if asked."""
    if drop is None or selection.trials.is_empty():
        return
    by_these_readers = study.trials.join(selection.trials, on="reader", how="semi")
    study = restrict(study, trials=by_these_readers["trial"])
    quality = trial_quality(study)
    if quality.is_empty():
        return
    unfit = unfit_trials(study, quality)
    unfit = unfit.join(selection.trials, on="trial", how="semi", maintain_order="left")
    if unfit.is_empty():
        return
    readers = unfit["reader"].unique(maintain_order=True)
    who = f"{count(len(readers), 'reader')} whose gaze failed the quality check ({some(readers)})"
    if not drop:
        selection.notes.append(
            f"The results include {who}. To leave such readers out, pass "
            f"{spell('drop_unfit', True)}."
        )
        return
    check, keep = spell_job("check_gaze"), spell("drop_unfit", False)
    if unfit.height == selection.trials.height:
        reader, reasons = unfit["reader", "reasons"].row(0)
        raise GazelensError(
            "No trial is left, because the gaze of every reader failed the quality check "
            f"({reader}: {reasons}). Run {check} to see the reasons for each reader. To use their "
            f"gaze anyway, pass {keep}."
        )
    selection.keep(~pl.col("trial").is_in(unfit["trial"].implode()), "unfit by the gaze check")
    selection.notes.append(
        f"The results leave out {who}. Run {check} to see why, or pass {keep} to include such "
        "readers."
    )
