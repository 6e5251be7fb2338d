"""Choose readers and trials, and count what each step removes."""

from collections.abc import Sequence

import polars as pl

from gazelens.errors import GazelensError
from gazelens.gaze.advice import DROP, judge_readers
from gazelens.gaze.quality import trial_quality
from gazelens.study import Study
from gazelens.study.schema import INFORMATION_SEEKING

STEPS = pl.Schema(
    {"step": pl.String}
    | dict.fromkeys(["readers_removed", "trials_removed", "readers", "trials"], pl.Int64)
)


class TrialSelection:
    """The trials that are still in, each joined to its reader, and the steps that led there."""

    def __init__(self, study: Study) -> None:
        self.trials = study.trials.select(
            "trial", "reader", "item", "layout", "task", "correct"
        ).join(
            study.readers.select("reader", "person", "cohort", "exclusion", "accuracy", "glasses"),
            on="reader",
            maintain_order="left",
        )
        self._steps = [("all recordings", 0, 0, *self._size())]

    @property
    def steps(self) -> pl.DataFrame:
        return pl.DataFrame(self._steps, STEPS, orient="row")

    def keep(self, condition: pl.Expr, removed: str, *, asked: bool = False) -> None:
        """Keep the trials that meet `condition`. `removed` describes the others.

        A step that removes nothing is listed only if the user `asked` for it.
        """
        before = self._size()
        self.trials = self.trials.filter(condition)
        after = self._size()
        if asked or after != before:
            self._steps.append((removed, before[0] - after[0], before[1] - after[1], *after))
        if before[1] and not after[1]:
            history = "; ".join(f"{step[0]}: {step[2]:,}" for step in self._steps[1:])
            raise GazelensError(
                f"No trial is left of {self._steps[0][4]:,}. Removed were: {history}."
            )

    def _size(self) -> tuple[int, int]:
        return self.trials["reader"].n_unique(), self.trials.height


def usual_tasks(study: Study) -> list[str]:
    """The tasks that count unless others are named. None stands for all."""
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
    drop_unfit: bool = False,
    keep_excluded: bool = False,
) -> TrialSelection:
    """Apply the filters in turn. A reader whose value is unknown does not pass a filter on it."""
    selection = TrialSelection(study)
    keep, everything = selection.keep, selection.trials
    tasks = tasks or usual_tasks(study)

    keep(pl.col("item").is_not_null(), "no item")
    for column, wanted in (("task", tasks), ("cohort", cohorts)):
        if wanted:
            names = _known(everything[column], wanted)
            keep(pl.col(column).is_in(names), f"{column} other than {' or '.join(names)}")
    for reason in [] if keep_excluded else everything["exclusion"].drop_nulls().unique().sort():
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
        marked = study.trials.get_column(
            "disturbed", default=pl.repeat(None, study.trials.height, eager=True)
        )
        disturbed = study.trials["trial"].filter(marked.is_not_null())
        keep(~pl.col("trial").is_in(disturbed.implode()), "reread or disturbed", asked=True)
    if drop_unfit:
        unfit = judge_readers(study, trial_quality(study)).filter(advice=DROP)["reader"]
        keep(~pl.col("reader").is_in(unfit.implode()), "unfit by the gaze check", asked=True)
    return selection


def _known(column: pl.Series, wanted: Sequence[str]) -> list[str]:
    def plain(name: str) -> str:
        return name.casefold().replace("-", "_")

    known = column.drop_nulls().unique().sort().to_list()
    for name in wanted:
        if plain(name) not in map(plain, known):
            has = f"It has: {', '.join(known)}" if known else "It names none"
            raise GazelensError(f"This selection has no {column.name} '{name}'. {has}.")
    return [name for name in known if plain(name) in map(plain, wanted)]
