"""Choose readers and trials, and count what each step removes."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from gazelens.errors import GazelensError, count, some
from gazelens.gaze.advice import DROP, assess_readers
from gazelens.gaze.quality import trial_quality
from gazelens.study import Study
from gazelens.study.schema import CUT_OFF, INFORMATION_SEEKING, is_marked
from gazelens.study.study import restrict

STEPS = pl.Schema(
    {"step": pl.String}
    | dict.fromkeys(["readers_removed", "trials_removed", "readers", "trials"], pl.Int64)
)


class _Step(NamedTuple):
    """A row of `STEPS`: what a filter removed, and what was left."""

    step: str
    readers_removed: int
    trials_removed: int
    readers: int
    trials: int


class TrialSelection:
    """The trials that are still in, each joined to its reader, and the steps that led there."""

    def __init__(self, study: Study) -> None:
        marks = (is_marked(study.trials, name) for name in ("disturbed", CUT_OFF))
        self.trials = study.trials.select(
            "trial", "reader", "item", "layout", "task", "correct", *marks
        ).join(
            study.readers.select("reader", "person", "cohort", "exclusion", "accuracy", "glasses"),
            on="reader",
            maintain_order="left",
        )
        self._steps = [_Step("all recordings", 0, 0, *self._size())]
        self.notes: list[str] = []

    @property
    def steps(self) -> pl.DataFrame:
        return pl.DataFrame(self._steps, STEPS, orient="row")

    def keep(self, condition: pl.Expr, removed: str, *, asked: bool = False) -> None:
        """Keep the trials that meet `condition`. `removed` describes the others.

        A step that removes nothing is listed only if the user `asked` for it.
        """
        readers_before, trials_before = self._size()
        self.trials = self.trials.filter(condition)
        readers, trials = self._size()
        if asked or trials < trials_before:
            self._steps.append(
                _Step(removed, readers_before - readers, trials_before - trials, readers, trials)
            )
        if trials_before and not trials:
            start, *filters = self._steps
            history = "; ".join(f"{row.step}: {row.trials_removed:,}" for row in filters)
            raise GazelensError(f"No trial is left of {start.trials:,}. Removed were: {history}.")

    def _size(self) -> tuple[int, int]:
        """The numbers of readers and of trials."""
        return self.trials["reader"].n_unique(), self.trials.height


def default_tasks(study: Study) -> list[str]:
    """The tasks that count unless others are named. An empty list stands for all."""
    return [INFORMATION_SEEKING] if INFORMATION_SEEKING in study.trials["task"] else []


def select(
    study: Study,
    *,
    tasks: Sequence[str] = (),
    cohorts: Sequence[str] = (),
    min_accuracy: float | None = None,
    glasses: bool | None = None,
    correct_only: bool = False,
    undisturbed: bool = False,
    drop_unfit: bool | None = None,
    keep_excluded: bool = False,
) -> TrialSelection:
    """Apply the filters in turn. A reader whose value is unknown does not pass a filter on it.

    Unless `drop_unfit` is None, the readers with unfit gaze are named in the selection's notes.
    """
    selection = TrialSelection(study)
    keep = selection.keep
    all_trials = selection.trials
    tasks = tasks or default_tasks(study)

    keep(pl.col("item").is_not_null(), "no item")
    keep(~pl.col(CUT_OFF), "cut off at the end of its file")
    for column, wanted in (("task", tasks), ("cohort", cohorts)):
        if wanted:
            names = _matching_values(all_trials[column], wanted)
            keep(pl.col(column).is_in(names), f"{column} other than {' or '.join(names)}")
    if not keep_excluded:
        for reason in all_trials["exclusion"].drop_nulls().unique().sort():
            keep(pl.col("exclusion").ne_missing(reason), reason)
    if min_accuracy is not None:
        step = f"tracker accuracy of {min_accuracy:g}% or less, or unknown"
        keep(pl.col("accuracy") > min_accuracy, step, asked=True)
    if glasses is not None:
        step = f"{'no glasses' if glasses else 'glasses'}, or unknown"
        keep(pl.col("glasses") == glasses, step, asked=True)
    if correct_only:
        keep(pl.col("correct"), "answer wrong or not marked", asked=True)
    if undisturbed:
        keep(~pl.col("disturbed"), "reread or disturbed", asked=True)
    if drop_unfit is not None and selection.trials.height:
        _handle_unfit_readers(study, selection, drop=drop_unfit)
    return selection


def _handle_unfit_readers(study: Study, selection: TrialSelection, *, drop: bool) -> None:
    """Name the selected readers whom the check of gaze would drop, and leave them out if asked."""
    by_these_readers = study.trials.join(selection.trials, on="reader", how="semi")
    study = restrict(study, trials=by_these_readers["trial"])
    readers = assess_readers(study, trial_quality(study))
    selected = readers.join(selection.trials, on="reader", how="semi", maintain_order="left")
    unfit = selected.filter(advice=DROP)
    if unfit.is_empty():
        return
    who = f"{count(unfit.height, 'reader')} whose gaze is unfit ({some(unfit['reader'])})"
    if not drop:
        selection.notes.append(f"The results include {who}. --drop-unfit leaves them out.")
        return
    if unfit.height == selected.height:
        reader, reasons = unfit["reader", "reasons"].row(0)
        raise GazelensError(
            f"No trial is left, because the gaze of every reader is unfit ({reader}: {reasons}). "
            "`gazelens gaze` gives the reasons for each. To use them anyway, pass --keep-unfit."
        )
    selection.keep(~pl.col("reader").is_in(unfit["reader"].implode()), "unfit by the gaze check")
    selection.notes.append(
        f"The results leave out {who}. `gazelens gaze` says why, and --keep-unfit includes them."
    )


def _matching_values(column: pl.Series, wanted: Sequence[str]) -> list[str]:
    """The wanted names as the column spells them. One that it lacks is an error."""

    def normalised(name: str) -> str:
        return name.casefold().replace("-", "_")

    values = column.drop_nulls().unique().sort().to_list()
    for name in wanted:
        if normalised(name) not in map(normalised, values):
            available = f"It has: {', '.join(values)}" if values else "It names none"
            raise GazelensError(f"This selection has no {column.name} '{name}'. {available}.")
    return [name for name in values if normalised(name) in map(normalised, wanted)]
