"""The names under which a user's models appear in results."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gazelens.errors import GazelensError
from gazelens.files import listed
from gazelens.options import spell


def named_models(models: Any) -> dict[str, Any]:
    """Models by name, from one model, a list of them or a dict. A string may be `NAME=MODEL`."""
    if isinstance(models, Mapping):
        return {str(name): model for name, model in models.items()}
    named = {}
    for entry in listed(models):
        name, model = split_name(entry) or (_default_name(entry), entry)
        if name in named:
            raise GazelensError(
                f"Two models are named '{name}'. Give each model a name of its own, as in "
                f"{spell('model', {'NAME': 'MODEL'})}."
            )
        named[name] = model
    return named


def without_path(name: str) -> str:
    """Shorten a path to its last part, for publication. A Hugging Face id stays whole.

    >>> without_path("/home/ada/models/bert/"), without_path("google-bert/bert-base-cased")
    ('bert', 'google-bert/bert-base-cased')
    """
    if name.count("/") < 2 and not re.search(r"^[/.~]|^\w:|\\|/$", name):
        return name
    return re.split(r"[/\\]", name.rstrip("/\\"))[-1]


def public_names(models: Mapping[str, Any]) -> dict[str, str]:
    """For each of the `named_models`: its Hugging Face id, or else the name of its folder."""
    names = {name: _default_name(model) for name, model in models.items()}
    return {
        name: Path(model).resolve().name if os.path.exists(model) else without_path(model)  # noqa: PTH110
        for name, model in names.items()
    }


def split_name(value: object) -> tuple[str, str] | None:
    """The two parts of a string `NAME=PATH`. None for all else, and for a path that exists."""
    if not isinstance(value, str) or "=" not in value or Path(value).exists():
        return None
    name, _, path = value.partition("=")
    return name, path


def _default_name(model: Any) -> str:
    if isinstance(model, tuple) and model:
        return _default_name(model[0])
    if isinstance(model, str | os.PathLike):
        return os.fspath(model)
    name = getattr(model, "name", None) or getattr(model, "name_or_path", None)
    return name or type(model).__name__
