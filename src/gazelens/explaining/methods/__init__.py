"""The explanation methods. Every named `Method` in a file of this folder is one of them."""

import copy
import pkgutil
from collections.abc import Mapping
from importlib import import_module
from importlib.util import find_spec

from gazelens.errors import GazelensError
from gazelens.explaining.adapter import ModelAdapter
from gazelens.explaining.arguments import MethodLike, Methods
from gazelens.explaining.methods.base import FunctionMethod, Method
from gazelens.explaining.needs import NEEDS, RERUNS
from gazelens.files import listed
from gazelens.study.scores import METHODS, is_reserved, source_order

ALL = "all"
_RESERVED_COLUMNS = ("word", "start", "end", "string", "window", "token")


def registry() -> dict[str, type[Method]]:
    """The built-in methods by name, in the order in which reports list them."""
    classes = {}
    for file in pkgutil.iter_modules(__path__):
        for value in vars(import_module(f"{__name__}.{file.name}")).values():
            if isinstance(value, type) and issubclass(value, Method) and value.name:
                classes[value.name] = value
    return {name: classes[name] for name in sorted(classes, key=source_order)}


def is_built_in(method: Method) -> bool:
    """Only these are cached: a user's code may change from one run to the next."""
    return type(method).__module__.startswith(f"{__name__}.") and not vars(method)


def resolve(wanted: Methods) -> tuple[list[Method], list[str]]:
    """The methods that `methods=` names, and why any that `all` stands for cannot run."""
    built_in = registry()
    notes = []
    methods: dict[str, Method] = {}
    pairs = wanted.items() if isinstance(wanted, Mapping) else [(None, m) for m in listed(wanted)]
    for alias, entry in pairs:
        is_all = isinstance(entry, str) and entry.lower() == ALL
        instances = (
            [method_class() for method_class in built_in.values()]
            if is_all
            else [_instantiate(entry, built_in)]
        )
        for method in instances:
            if (package := getattr(method, "package", None)) and find_spec(package) is None:
                message = f"'{method.name}' needs {package}: pip install 'gazelens[{package}]'."
                if not is_all:
                    raise GazelensError(message)
                notes.append(message)
                continue
            if alias not in (None, method.name) or not method.name:
                method = copy.copy(method)
                method.name = str(alias or type(method).__name__)
            _check(method, built_in)
            namesake = methods.setdefault(method.name, method)
            if namesake is not method and not is_built_in(method):
                raise GazelensError(f"Two methods are named '{method.name}'. Name them in a dict.")
    return list(methods.values()), notes


def default_methods(adapter: ModelAdapter) -> list[Method]:
    """Five for an encoder. A model with a decoder gets all that need only the shared pass."""
    built_in = registry()
    if adapter.is_decoder or adapter.model.config.is_encoder_decoder:
        return [
            method_class()
            for method_class in built_in.values()
            if RERUNS not in (method_class.needs or NEEDS)
        ]
    return [built_in[name]() for name in METHODS]


def why_unsupported(method: Method, adapter: ModelAdapter) -> str | None:
    """Why the model cannot be explained by this method, if so."""
    return next((adapter.lacks[need] for need in method.needs or () if need in adapter.lacks), None)


def _instantiate(entry: MethodLike, built_in: dict[str, type[Method]]) -> Method:
    if isinstance(entry, str):
        if (name := entry.lower().replace("-", "_")) not in built_in:
            raise GazelensError(
                f"There is no method '{entry}'. Choose from {', '.join(built_in)}, or {ALL}."
            )
        return built_in[name]()
    if isinstance(entry, type):
        entry = entry()
    if isinstance(entry, Method):
        return entry
    if callable(entry):
        return FunctionMethod(entry)
    raise GazelensError(
        f"A method is a name, a function or a gazelens.Method, not a {type(entry).__name__}."
    )


def _check(method: Method, built_in: dict[str, type[Method]]) -> None:
    name = method.name
    is_taken = name in built_in and not (type(method) is built_in[name] and is_built_in(method))
    if is_taken or is_reserved(name) or name in (*_RESERVED_COLUMNS, ALL):
        raise GazelensError(f"The name '{name}' is taken. Name your method in a dict.")
    if isinstance(method.needs, str) or set(method.needs or ()) - set(NEEDS):
        raise GazelensError(f"The needs of '{name}' must be a list from {', '.join(NEEDS)}.")
    if method.pooling not in (None, "max", "sum"):
        raise GazelensError(f"The pooling of '{name}' must be max, sum or None.")
