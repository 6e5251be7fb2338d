"""The explanation methods, from what a user passes as `methods`."""

import copy
from collections.abc import Mapping
from importlib.util import find_spec

from gazelens.errors import GazelensError
from gazelens.explaining.adapter import ModelAdapter
from gazelens.explaining.cache import code_digest
from gazelens.explaining.methods.base import FunctionMethod, Method, MethodLike, Methods, needs_of
from gazelens.explaining.needs import NEEDS, RERUNS
from gazelens.files import listed
from gazelens.registry import METHODS, name_of, plain_name
from gazelens.study import scores

ALL = "all"
_RESERVED_COLUMNS = ("word", "start", "end", "string", "window", "token")


def resolve(wanted: Methods) -> tuple[list[Method], list[str]]:
    """The methods that `methods=` names, and a note on each that `all` has to leave out."""
    notes = []
    methods: dict[str, Method] = {}
    origins: dict[str, object] = {}
    pairs = wanted.items() if isinstance(wanted, Mapping) else [(None, m) for m in listed(wanted)]
    for alias, named in pairs:
        is_all = isinstance(named, str) and named.lower() == ALL
        for entry in METHODS.names() if is_all else [named]:
            method = _instantiate(entry, None if is_all else alias)
            if (package := getattr(method, "package", None)) and find_spec(package) is None:
                message = (
                    f"The method '{method.name}' needs {package}. Install it with: pip install "
                    f"'gazelens[{package}]'."
                )
                if not is_all:
                    raise GazelensError(message)
                notes.append(message)
                continue
            origin = METHODS.get(entry) if isinstance(entry, str) else entry
            _check(method, origin)
            methods.setdefault(method.name, method)
            if origins.setdefault(method.name, origin) is not origin:
                raise GazelensError(
                    f"Two methods are named '{method.name}'. Pass the methods as a dict, with a "
                    "different name for each."
                )
    return list(methods.values()), notes


def default_methods(adapter: ModelAdapter) -> list[Method]:
    """The five usual methods or, for a decoder, all built-in ones that do not rerun the model."""
    if adapter.is_decoder or adapter.model.config.is_encoder_decoder:
        ours = map(_instantiate, METHODS.built_in)
        return [method for method in ours if RERUNS not in needs_of(method)]
    return list(map(_instantiate, scores.METHODS))


def why_unsupported(method: Method, adapter: ModelAdapter) -> str | None:
    """Why the model cannot be explained by this method, if so."""
    return next((adapter.lacks[need] for need in method.needs or () if need in adapter.lacks), None)


def _instantiate(entry: MethodLike, alias: str | None = None) -> Method:
    found = METHODS.get(entry) if isinstance(entry, str) else entry
    found = found() if isinstance(found, type) else found
    if not (isinstance(found, Method) or callable(found)):
        raise GazelensError(
            "A method must be a name, a function or a gazelens.Method, not a value of type "
            f"{type(found).__name__}."
        )
    method = found if isinstance(found, Method) else FunctionMethod(found)
    own_name = plain_name(entry) if isinstance(entry, str) else name_of(method)
    name = own_name if alias is None else str(alias)
    package = METHODS.package_of(entry) if isinstance(entry, str) else None
    if package or name != method.name:
        method = copy.copy(method)
        method.name = name
        method._code = package and f"{own_name} {code_digest(package)}"
    return method


def _check(method: Method, origin: object) -> None:
    name = method.name
    is_taken = name in METHODS.built_in and origin is not METHODS.get(name)
    if is_taken or scores.is_reserved(name) or name in (*_RESERVED_COLUMNS, ALL):
        raise GazelensError(
            f"The name '{name}' is taken by gazelens. Pass your method in a dict, under another "
            "name."
        )
    if isinstance(method.needs, str) or set(method.needs or ()) - set(NEEDS):
        raise GazelensError(
            f"The `needs` of the method '{name}' must be a list with any of {', '.join(NEEDS)}."
        )
    if method.pooling not in (None, "max", "sum"):
        raise GazelensError(f"The `pooling` of the method '{name}' must be 'max', 'sum' or None.")
