"""Recipes turn gaze into word scores."""

from collections.abc import Callable
from typing import TypeAlias

import polars as pl
from numpy.typing import ArrayLike

from gazelens.auditing.recipes.base import FixationRecipe, Recipe
from gazelens.errors import GazelensError
from gazelens.gaze.measures import TIMES
from gazelens.gaze.trackers import webcam_trials
from gazelens.options import spell
from gazelens.registry import RECIPES, name_of, plain_name
from gazelens.study import Study

RecipeLike: TypeAlias = str | Callable[[pl.DataFrame, int], ArrayLike]
"""A recipe's name, or a function as `FixationRecipe.score_trial` describes it."""


def find_recipe(recipe: RecipeLike | type[Recipe], measure: str = "total_time") -> type[Recipe]:
    """The recipe of that name or function. Raises unless it can score by the measure."""
    if isinstance(recipe, str):
        name, found = plain_name(recipe), RECIPES.get(recipe)
    else:
        name, found = name_of(recipe), recipe
        RECIPES.check_is_free(name)
    if isinstance(found, type) and issubclass(found, Recipe):
        recipe_class = type(name, (found,), {"name": name})
    elif callable(found):
        members = {"name": name, "score_trial": staticmethod(found)}
        recipe_class = type(name, (FixationRecipe,), members)
    else:
        raise GazelensError(
            f"A recipe must be a name or a function, but its type is {type(found).__name__}."
        )
    assert issubclass(recipe_class, Recipe)
    check_measure(measure)
    if measure not in recipe_class.measures:
        raise GazelensError(
            f"The recipe {name} cannot score words by {measure}. Leave out {spell('measure')}, or "
            f"pass {spell('recipe', 'reading_time')}."
        )
    return recipe_class


def check_measure(measure: str) -> None:
    if measure not in TIMES:
        raise GazelensError(f"There is no measure '{measure}'. Choose from {', '.join(TIMES)}.")


def default_recipe(study: Study, measure: str) -> str:
    """`robust` for the total time in a webcam's samples, and otherwise `reading_time`."""
    return "robust" if measure == "total_time" and _is_from_webcams(study) else "reading_time"


def _is_from_webcams(study: Study) -> bool:
    """Whether all gaze is samples, and nine trials in ten are a webcam's."""
    if study.fixations.height or study.measures.height or study.samples.is_empty():
        return False
    is_webcam = list(webcam_trials(study).values())
    return sum(is_webcam) > 0.9 * len(is_webcam)
