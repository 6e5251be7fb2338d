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
    "The recipe that turns gaze into a score for each word. For a webcam the default is robust, "
    "which corrects for the camera's error. Otherwise it is reading_time, which gives each word "
    "its share of the reading time. The recipe named published follows Brandl et al. (2024). In "
    "Python, you can also pass a function that takes a trial's fixations and its number of words, "
    "and returns the word scores.",
]


@dataclass(frozen=True)
class GazeScoring:
    """Turning gaze into word scores.

    Attributes:
        measure: The reading measure to use as gaze: total_time, gaze_duration or first_fixation.
        count_skips: When a word's gaze is averaged over readers, count a reader who skipped the
            word as 0, instead of leaving that reader out. Skips count by default, except with the
            recipe named published.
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
        surprisal: A language model, as a Hugging Face id or a folder. Its surprisal is added to the
            controls, which are the word scores that gaze is compared with, such as word length.
        min_f1: Use a model's explanation of an item only if its prediction for that item has at
            least this F1 score, from 0 (wrong) to 1 (exactly right).
        faithfulness: Also test whether the model's prediction depends on the words that each method
            ranks highest (comprehensiveness and sufficiency). This costs about ten forward passes
            per item for each method, and as many for gaze and for the rationale.
        resamples: The number of random draws for the confidence intervals of ranks and medians,
            from 100 to 10,000.
        limit: Audit only a random sample of this many items. By default all items are audited.
    """

    surprisal: Annotated[PathLike | None, Flag("MODEL")] = None
    min_f1: Annotated[float, Flag("SCORE")] = 0.5
    faithfulness: bool = False
    resamples: Annotated[int, Flag("N")] = 1000
    limit: Annotated[int | None, Flag("N")] = None
    seed: Seed = 0

    def __post_init__(self) -> None:
        if not 100 <= self.resamples <= 10_000:
            raise GazelensError(
                f"{spell('resamples')} must be from 100 to 10,000, not {self.resamples}."
            )
        if not 0 <= self.min_f1 <= 1:
            raise GazelensError(f"{spell('min_f1')} must be from 0 to 1, not {self.min_f1}.")
        if self.seed < 0:
            raise GazelensError(f"{spell('seed')} must be 0 or more, not {self.seed}.")
        if self.limit is not None and self.limit < 1:
            raise GazelensError(f"{spell('limit')} must be at least 1 item, not {self.limit}.")
