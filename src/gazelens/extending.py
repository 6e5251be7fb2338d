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
    """Make your own method, recording format, corpus or recipe known by name, in this process.

    Registering a name again replaces what it stood for, so a notebook's cell can run twice. For
    the command line, declare an entry point in your package instead.

    Args:
        addition: A `Method` or its class, a `Format`, a `Corpus`, or a function. A function's
            required arguments say what it is: a corpus has none and returns a `Study`, a method
            has a `Probe`, and a recipe has a trial's fixations and its number of words.
        name: By default its attribute `name`, or the name of the function or class.

    Returns:
        The addition itself, so that `register` also works as a decorator.

    Raises:
        GazelensError: If it is none of those kinds, or gazelens has its own of that name.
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
        f"{name_of(addition)} cannot be registered. Pass a Method, a Format, a Corpus, or a "
        "function that takes nothing (a corpus), a probe (a method), or fixations and a number of "
        "words (a recipe)."
    )
