"""Choose among a study's languages, readers and trials, and count what each step removes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import polars as pl

from gazelens.errors import GazelensError, count, some
from gazelens.files import listed
from gazelens.options import Flag, Names, spell
from gazelens.study.languages import language_code
from gazelens.study.schema import CUT_OFF, is_marked
from gazelens.study.trackers import POINTERS, Trackers, wanted_kinds

STEPS = pl.Schema(
    {"step": pl.String}
    | dict.fromkeys(["readers_removed", "trials_removed", "readers", "trials"], pl.Int64)
)


@dataclass(frozen=True)
class ReaderFilters:
    """Readers and trials.

    Attributes:
        cohort: Keep only the readers of this cohort (a group that was recruited or recorded in the
            same way), such as crowd. By default, all cohorts are kept.
        min_accuracy: Keep only the readers whose tracker accuracy is above this percentage. For a
            webcam, that is the share of validation samples that fell near their target. Readers
            whose accuracy is unknown are excluded, unless they read with a mouse or a keyboard.
        glasses: Keep only the readers who wore glasses, or only those who did not. Either choice
            excludes the readers for whom this is unknown. By default, all readers are kept.
        correct_only: Keep only the trials in which the reader is known to have answered correctly.
        undisturbed: In a study that gazelens collected, exclude the trials in which something went
            wrong: for example, the reader saw the text twice or switched tabs, the window was too
            small, or the camera lost their face.
    """

    cohort: Annotated[Names, Flag("NAME", repeats=True)] = None
    min_accuracy: Annotated[float | None, Flag("PERCENT")] = None
    glasses: bool | None = None
    correct_only: bool = False
    undisturbed: bool = False
    tracker: Trackers = None


class _Step(NamedTuple):
    """A row of `STEPS`: what a filter removed, and what was left."""

    step: str
    readers_removed: int
    trials_removed: int
    readers: int
    trials: int


class TrialSelection:
    """The trials that remain, and the filters that removed the others.

    Each trial is joined to its reader, and has its kind of `tracker`.
    """

    def __init__(
        self, trials: pl.DataFrame, readers: pl.DataFrame, kinds: Mapping[str, str]
    ) -> None:
        tracker = pl.Series("tracker", [kinds[trial] for trial in trials["trial"]], pl.String)
        marks = (is_marked(trials, name) for name in ("disturbed", CUT_OFF))
        self.trials = trials.select(
            "trial", "reader", "item", "layout", "task", "correct", *marks, tracker
        ).join(
            readers.select("reader", "person", "cohort", "exclusion", "accuracy", "glasses"),
            on="reader",
            maintain_order="left",
        )
        # A reader who switched to a mouse may still have an accuracy from their camera.
        has_camera = ~pl.col("tracker").is_in(POINTERS)
        self.trials = self.trials.with_columns(pl.when(has_camera).then("accuracy"))
        self._steps = [_Step("all recordings", 0, 0, *self._size())]
        self._all_trials = self.trials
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
            history = "; ".join(f"{row.trials_removed:,} ({row.step})" for row in filters)
            raise GazelensError(
                f"No trial is left after filtering. Of {count(start.trials, 'trial')}, these were "
                f"excluded: {history}."
            )

    def keep_named(self, column: str, wanted: Names) -> None:
        """Keep the trials with one of these values, if any are named."""
        if listed(wanted):
            names = matching_values(self._all_trials[column], listed(wanted))
            named = " or ".join(names) if len(names) <= 5 else f"the {len(names):,} named"
            self.keep(pl.col(column).is_in(names), f"{column} other than {named}")

    def keep_trackers(self, wanted: Names) -> None:
        """Keep the trials of these kinds, if any are named. Pooled kinds become one."""
        if labels := wanted_kinds(wanted, set(self._all_trials["tracker"])):
            named = " or ".join(labels)
            self.keep(pl.col("tracker").is_in(list(labels)), f"tracker other than {named}")
            self.trials = self.trials.with_columns(pl.col("tracker").replace(labels))

    def keep_known(self, filters: ReaderFilters) -> None:
        """Apply all filters except `cohort` and `tracker`. An unknown value fails a filter."""
        if filters.min_accuracy is not None:
            if 0 < filters.min_accuracy < 1:
                raise GazelensError(
                    f"{spell('min_accuracy')} is a percentage, so {filters.min_accuracy:g} would "
                    f"mean {filters.min_accuracy:g}%. For {filters.min_accuracy:.0%}, pass "
                    f"{100 * filters.min_accuracy:g}."
                )
            step = f"tracker accuracy of {filters.min_accuracy:g}% or less, or unknown"
            is_accurate = pl.col("accuracy") > filters.min_accuracy
            self.keep(is_accurate | pl.col("tracker").is_in(POINTERS), step, asked=True)
        if filters.glasses is not None:
            step = f"{'no glasses' if filters.glasses else 'glasses'}, or unknown"
            self.keep(pl.col("glasses") == filters.glasses, step, asked=True)
        if filters.correct_only:
            self.keep(pl.col("correct"), "answer wrong or not marked", asked=True)
        if filters.undisturbed:
            self.keep(~pl.col("disturbed"), "reread or disturbed", asked=True)

    def _size(self) -> tuple[int, int]:
        """The numbers of readers and of trials."""
        return self.trials["reader"].n_unique(), self.trials.height


def matching_values(column: pl.Series, wanted: Sequence[str]) -> list[str]:
    """The wanted names as the column spells them. One that it lacks is an error."""
    is_id = column.name in ("item", "reader")  # Two ids may differ only in their letter case.

    def normalised(name: str) -> str:
        return name.casefold().replace("-", "_")

    values = column.drop_nulls().unique().sort().to_list()
    exact, spellings = set(values), defaultdict(list)
    for value in values:
        spellings[normalised(value)].append(value)
    matching: set[str] = set()
    for name in map(str, wanted):
        matching.update([name] if name in exact and is_id else spellings[normalised(name)])
        if not spellings[normalised(name)]:
            available = (
                f"Choose from {some(values, 20)}"
                if values
                else f"Its column '{column.name}' is empty"
            )
            raise GazelensError(f"The selected data has no {column.name} '{name}'. {available}.")
    return sorted(matching)


def matching_languages(study: str, codes: list[str], wanted: Names) -> list[str]:
    """Exactly the code that is asked for, such as `pt-br`, or else any variant of its language."""
    kept = set()
    for name in listed(wanted):
        exact = [code for code in codes if code == name.strip().lower()]
        variants = [code for code in codes if language_code(code) == language_code(name)]
        if not variants:
            raise GazelensError(
                f"{study} has no texts in '{name}'. Its languages are: "
                f"{', '.join(codes) or 'none'}."
            )
        kept.update(exact or variants)
    return sorted(kept)
