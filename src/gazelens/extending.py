"""`gazelens.register`: a user's own method, format, corpus or recipe."""

import inspect
from typing import TypeVar

from gazelens.auditing.recipes.base import Recipe
from gazelens.datasets.corpus import Corpus
from gazelens.errors import GazelensError
from gazelens.formats.recordings.source import Format, RecordingFormat
from gazelens.options import spell
from gazelens.registry import CORPORA, FORMATS, METHODS, RECIPES, Registry, name_of

T = TypeVar("T")

_BY_NUMBER_OF_ARGUMENTS = {0: CORPORA, 1: METHODS, 2: RECIPES}


def register(addition: T, name: str | None = None) -> T:
    """Add your own explanation method, recording format, corpus or recipe to gazelens.

    You can then refer to it by name, for as long as this Python process runs. If you register a
    name again, the new addition replaces the old one, so you can safely rerun a notebook's cell. To
    use an addition on the command line, declare it as an entry point of your package instead.

    Args:
        addition: A `Method` or its class, a `Format`, a `Corpus`, or a function. gazelens
            recognises a function's kind by how many of its arguments have no default. A corpus has
            none, and returns a `Study`. An explanation method has one, a `Probe`. A recipe, which
            turns gaze into a score for each word, has two: a trial's fixations and the number of
            words in its text.
        name: The name to register it under. The default is its attribute `name`, or else the name
            of the function or class. A `Corpus` has no default, and needs a name.

    Returns:
        The addition itself, so that `register` also works as a decorator.

    Raises:
        GazelensError: If the addition is none of those kinds, or if one of the same kind that comes
            with gazelens already has that name.
    """
    if isinstance(addition, Corpus) and not name:
        raise GazelensError(f"Give the corpus a name, as in {spell('name', 'owls')}.")
    _registry_for(addition).add(name or name_of(addition), addition)
    return addition


def _registry_for(addition: object) -> Registry:
    kind = addition if isinstance(addition, type) else type(addition)
    if isinstance(addition, Format | RecordingFormat):
        return FORMATS
    if isinstance(addition, Corpus):
        return CORPORA
    if issubclass(kind, Recipe):
        return RECIPES
    if hasattr(kind, "explain"):  # Asking whether it is a `Method` would load torch.
        return METHODS
    if callable(addition) and not isinstance(addition, type):
        required = [
            parameter
            for parameter in inspect.signature(addition).parameters.values()
            if parameter.default is parameter.empty
            and parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        ]
        if len(required) in _BY_NUMBER_OF_ARGUMENTS:
            return _BY_NUMBER_OF_ARGUMENTS[len(required)]
    raise GazelensError(
        f"{name_of(addition)} cannot be registered. Pass a Method, a Format, a Corpus or a "
        "function. The function must take no arguments (for a corpus), a probe (for an "
        "explanation method), or a trial's fixations and its number of words (for a recipe)."
    )
