"""The explanation methods. Every named `Method` in a file of this folder is one of them."""

import copy
import pkgutil
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from gazelens.errors import GazelensError
from gazelens.explain.adapter import ModelAdapter
from gazelens.explain.methods.base import FunctionMethod, Method
from gazelens.explain.needs import NEEDS, RERUNS
from gazelens.files import listed
from gazelens.study.scores import METHODS, is_reserved, source_order

ALL = "all"
_COLUMNS = ("word", "start", "end", "string", "window", "token")


def registry() -> dict[str, type[Method]]:
    modules = [import_module(f"{__name__}.{file.name}") for file in pkgutil.iter_modules(__path__)]
    classes = [value for m in modules for value in vars(m).values() if isinstance(value, type)]
    found = {kind.name: kind for kind in classes if issubclass(kind, Method) and kind.name}
    return {name: found[name] for name in sorted(found, key=source_order)}


def is_built_in(method: Method) -> bool:
    """Only these are cached: a user's code may change from one run to the next."""
    return type(method).__module__.startswith(f"{__name__}.") and not vars(method)


def resolve(wanted: Any) -> tuple[list[Method], list[str]]:
    """The methods that `methods=` names, and why any that `all` stands for cannot run."""
    known, notes = registry(), []
    methods: dict[str, Method] = {}
    pairs = wanted.items() if isinstance(wanted, Mapping) else [(None, m) for m in listed(wanted)]
    for alias, given in pairs:
        is_all = isinstance(given, str) and given.lower() == ALL
        for method in [kind() for kind in known.values()] if is_all else [_method(given, known)]:
            if (package := getattr(method, "package", None)) and find_spec(package) is None:
                why = f"'{method.name}' needs {package}: pip install 'gazelens[{package}]'."
                if not is_all:
                    raise GazelensError(why)
                notes.append(why)
                continue
            if alias not in (None, method.name) or not method.name:
                method = copy.copy(method)
                method.name = str(alias or type(method).__name__)
            _check(method, known)
            other = methods.setdefault(method.name, method)
            if other is not method and not is_built_in(method):
                raise GazelensError(f"Two methods are named '{method.name}'. Name them in a dict.")
    return list(methods.values()), notes


def usual_methods(adapter: ModelAdapter) -> list[Method]:
    """Five for an encoder. A model with a decoder gets all that need only the shared pass."""
    known = registry()
    if adapter.is_decoder or adapter.model.config.is_encoder_decoder:
        return [kind() for kind in known.values() if RERUNS not in (kind.needs or NEEDS)]
    return [known[name]() for name in METHODS]


def refusal(method: Method, adapter: ModelAdapter) -> str | None:
    """Why the model cannot be explained by this method, if so."""
    return next((adapter.lacks[need] for need in method.needs or () if need in adapter.lacks), None)


def _method(given: Any, known: dict[str, type[Method]]) -> Method:
    if isinstance(given, str):
        if (name := given.lower().replace("-", "_")) not in known:
            raise GazelensError(
                f"There is no method '{given}'. Choose from {', '.join(known)}, or {ALL}."
            )
        return known[name]()
    given = given() if isinstance(given, type) else given
    if isinstance(given, Method):
        return given
    if callable(given):
        return FunctionMethod(given)
    raise GazelensError(
        f"A method is a name, a function or a gazelens.Method, not a {type(given).__name__}."
    )


def _check(method: Method, known: dict[str, type[Method]]) -> None:
    name = method.name
    is_taken = name in known and not (type(method) is known[name] and is_built_in(method))
    if is_taken or is_reserved(name) or name in (*_COLUMNS, ALL):
        raise GazelensError(f"The name '{name}' is taken. Name your method in a dict.")
    if isinstance(method.needs, str) or set(method.needs or ()) - set(NEEDS):
        raise GazelensError(f"The needs of '{name}' must be a list from {', '.join(NEEDS)}.")
    if method.pooling not in (None, "max", "sum"):
        raise GazelensError(f"The pooling of '{name}' must be max, sum or None.")
