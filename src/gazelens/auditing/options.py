"""The options of an audit that concern gaze and its analysis."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from gazelens.auditing.recipes import RecipeLike, check_measure, find_recipe
from gazelens.auditing.recipes.base import Recipe
from gazelens.errors import GazelensError
from gazelens.files import PathLike
from gazelens.formats.header import column_name
from gazelens.options import Flag, Seed, spell
from gazelens.registry import RECIPES

RecipeName = Annotated[
    RecipeLike | None,
    Flag("NAME", choices=RECIPES),
    "How gaze becomes word scores. By default robust for webcams, and otherwise reading_time. In "
    "Python, a function from a trial's fixations to its word scores will do too.",
]


@dataclass(frozen=True)
class GazeScoring:
    """From gaze to words.

    Attributes:
        measure: The reading time that stands for gaze: total_time, gaze_duration or first_fixation.
        count_skips: Count a reader who skipped a word as 0 in its mean. This is the default, except
            under the recipe published.
    """

    recipe: RecipeName = None
    measure: Annotated[str, Flag("NAME")] = "total_time"
    count_skips: bool | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "measure", column_name(self.measure))
        check_measure(self.measure)
        _ = self.chosen  # A misspelt name should not wait for the study to load.

    @cached_property
    def chosen(self) -> type[Recipe] | None:
        """The recipe that the user named. Otherwise the study's tracker decides."""
        return None if self.recipe is None else find_recipe(self.recipe, self.measure)

    @property
    def counts_skips(self) -> bool:
        by_default = (self.chosen or Recipe).counts_skips
        return by_default if self.count_skips is None else self.count_skips

    def drops_unfit(self, asked: bool | None) -> bool:
        return (self.chosen or Recipe).drops_unfit if asked is None else asked


@dataclass(frozen=True)
class Analysis:
    """Analysis.

    Attributes:
        surprisal: The id or folder of a language model, whose surprisal becomes a control.
        min_f1: Compare an explanation only if its prediction reaches this F1, from 0 to 1.
        faithfulness: Also measure comprehensiveness and sufficiency, at about ten forward passes
            for each item and source.
        resamples: Bootstrap draws behind the intervals of ranks and medians: 100 to 10,000.
        limit: Audit a random sample of this many items.
    """

    surprisal: Annotated[PathLike | None, Flag("MODEL")] = None
    min_f1: Annotated[float, Flag("F1")] = 0.5
    faithfulness: bool = False
    resamples: Annotated[int, Flag("N")] = 1000
    limit: Annotated[int | None, Flag("N")] = None
    seed: Seed = 0

    def __post_init__(self) -> None:
        if not 100 <= self.resamples <= 10_000:
            raise GazelensError(
                f"{spell('resamples')} runs from 100 to 10,000, not {self.resamples}."
            )
        if not 0 <= self.min_f1 <= 1:
            raise GazelensError(f"The minimum F1 runs from 0 to 1, not {self.min_f1}.")
        if self.seed < 0:
            raise GazelensError(f"The seed must be 0 or more, not {self.seed}.")
        if self.limit is not None and self.limit < 1:
            raise GazelensError(f"The limit must be at least 1 item, not {self.limit}.")
