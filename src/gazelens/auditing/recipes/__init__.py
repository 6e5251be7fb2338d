"""Recipes turn gaze into word scores. Every named `Recipe` in a file of this folder is one."""

import pkgutil
from importlib import import_module

from gazelens.auditing.recipes.base import FixationRecipe, Recipe
from gazelens.errors import GazelensError
from gazelens.gaze.measures import TIMES
from gazelens.gaze.trackers import webcam_trials
from gazelens.study import Study

__all__ = ["FixationRecipe", "Recipe", "check_recipe", "default_recipe", "recipe_class", "registry"]


def registry() -> dict[str, type[Recipe]]:
    """The recipes by name, in alphabetical order."""
    recipes: dict[str, type[Recipe]] = {}
    for file in pkgutil.iter_modules(__path__):
        for value in vars(import_module(f"{__name__}.{file.name}")).values():
            if not (isinstance(value, type) and issubclass(value, Recipe) and value.name):
                continue
            namesake = recipes.setdefault(value.name, value)
            if namesake is not value:
                raise GazelensError(
                    f"Two recipes are named '{value.name}': {namesake.__name__} and "
                    f"{value.__name__}. Give each a different `name`."
                )
    return dict(sorted(recipes.items()))


def check_recipe(name: str | None, measure: str = "total_time") -> None:
    """Raise unless the recipe and the measure exist, and go together. None is the default."""
    recipes = registry()
    if name is not None and name not in recipes:
        raise GazelensError(f"There is no recipe '{name}'. Choose from {', '.join(recipes)}.")
    if measure not in TIMES:
        raise GazelensError(f"There is no measure '{measure}'. Choose from {', '.join(TIMES)}.")
    if name is not None and measure not in recipes[name].measures:
        suitable = [other for other, recipe in recipes.items() if measure in recipe.measures]
        raise GazelensError(
            f"The recipe {name} cannot score by {measure}. Leave out the measure, or choose the "
            f"recipe {' or '.join(suitable)}."
        )


def recipe_class(name: str | None) -> type[Recipe]:
    """The recipe of that name. For None it is the base class, whose defaults all defaults share."""
    return registry()[name] if name else Recipe


def default_recipe(study: Study, measure: str) -> str:
    """`robust` for the total time in a webcam's samples, and otherwise `reading_time`."""
    return "robust" if measure == "total_time" and _is_from_webcams(study) else "reading_time"


def _is_from_webcams(study: Study) -> bool:
    """Whether all gaze is samples, and nine trials in ten are a webcam's."""
    if study.fixations.height or study.measures.height or study.samples.is_empty():
        return False
    is_webcam = list(webcam_trials(study).values())
    return sum(is_webcam) > 0.9 * len(is_webcam)
