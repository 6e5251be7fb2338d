"""Options are declared once, as fields of small dataclasses.

A public function takes such a dataclass, and `with_options` turns its fields into keyword
arguments. The command line turns the same fields into flags. A message names an option through
`spell`, so that a Python user reads `overwrite=True` where a shell user reads `--overwrite`.
"""

import dataclasses
import difflib
import functools
import inspect
import json
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, ForwardRef, TypeVar

from gazelens.registry import Registry

R = TypeVar("R")


@dataclasses.dataclass(frozen=True)
class Option:
    """What an argument means. It stands in the annotation: `Annotated[int, Option(...)]`.

    Attributes:
        help: For both the docstring and `--help`, so it names no other option.
        metavar: What `--help` calls the value.
        flag: The flag, unless that is the argument's name with hyphens. Python takes its name too.
        repeats: Whether the flag may be given several times, which makes a list of strings.
        escapes: Whether the flag takes a backslash and `n` for a line break.
        python: Further sentences for the docstring, about values that only Python can pass.
        choices: The registry whose names `--help` lists.
    """

    help: str
    metavar: str | None = None
    _: dataclasses.KW_ONLY
    flag: str | None = None
    repeats: bool = False
    escapes: bool = False
    python: str = ""
    choices: Registry | None = None


Names = str | Sequence[str] | None
Languages = Annotated[
    Names,
    Option("The languages to keep, by ISO code, such as en. By default all.", "CODE", repeats=True),
]
TextLanguage = Annotated[
    str | None, Option("The language of texts that name none, such as en.", "CODE")
]
Device = Annotated[
    str | None,
    Option("Where models run, such as cpu or cuda:1. By default CUDA if there is one.", "NAME"),
]
Seed = Annotated[int, Option("The seed for everything that is random.", "N")]
Overwrite = Annotated[
    bool, Option("Also replace files that gazelens did not write, or that were changed since.")
]


def option_of(parameter: inspect.Parameter) -> Option | None:
    metadata = getattr(parameter.annotation, "__metadata__", ())
    return next((entry for entry in metadata if isinstance(entry, Option)), None)


def _fields(group: type) -> list[inspect.Parameter]:
    """The fields of a dataclass of options, as keyword arguments."""
    parameters = inspect.signature(group).parameters.values()
    return [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]


def declared_by(source: Any) -> list[tuple[inspect.Parameter, str | None]]:
    """The options of a dataclass or of a function `with_options`, each with its panel."""
    if isinstance(source, type):
        return [(parameter, getattr(source, "panel", None)) for parameter in _fields(source)]
    return list(source.declared)


def with_options(function: Callable[..., R]) -> Callable[..., R]:
    """Let callers pass, as keywords, the fields of each keyword argument that is a dataclass.

    The signature lists those fields, and the docstring's `Args` gain every `Option`'s help.
    """
    signature = inspect.signature(function)
    groups: dict[str, tuple[type, list[str]]] = {}
    parameters = []
    panels: dict[str, str | None] = {}
    for name, parameter in signature.parameters.items():
        group = parameter.annotation
        is_dataclass = isinstance(group, type) and dataclasses.is_dataclass(group)
        if is_dataclass and parameter.kind is parameter.KEYWORD_ONLY:
            fields = _fields(group)
            groups[name] = group, [field.name for field in fields]
            parameters += fields
            panels |= dict.fromkeys(groups[name][1], getattr(group, "panel", None))
        else:
            parameters.append(parameter)
    options = {p.name: option for p in parameters if (option := option_of(p))}
    names = {parameter.name: parameter.name for parameter in parameters}
    for name, option in options.items():
        if option.flag:
            names.setdefault(option.flag.split("/")[0].lstrip("-").replace("-", "_"), name)

    @functools.wraps(function)
    def call(*args: Any, **given: Any) -> R:
        keywords = _by_own_names(given, names, function.__name__)
        made = {
            name: group(**{field: keywords.pop(field) for field in fields if field in keywords})
            for name, (group, fields) in groups.items()
        }
        return function(*args, **keywords, **made)

    plain = [p.replace(annotation=_type_of(p)) if p.name in options else p for p in parameters]
    vars(call)["declared"] = [(p, panels.get(p.name)) for p in parameters if p.name in options]
    vars(call)["__signature__"] = signature.replace(parameters=plain)
    call.__annotations__ = {p.name: p.annotation for p in plain if p.annotation is not p.empty}
    call.__annotations__["return"] = signature.return_annotation
    call.__doc__ = _with_help(inspect.getdoc(function) or "", options)
    return call


def _type_of(parameter: inspect.Parameter) -> object:
    declared = parameter.annotation.__origin__
    return declared.__forward_arg__ if isinstance(declared, ForwardRef) else declared


def _by_own_names(given: dict[str, Any], names: dict[str, str], function: str) -> dict[str, Any]:
    keywords = {}
    for name, value in given.items():
        if name not in names:
            similar = difflib.get_close_matches(name, names, n=1)
            hint = f" Did you mean '{similar[0]}'?" if similar else ""
            raise TypeError(f"{function}() has no argument '{name}'.{hint}")
        if names[name] in keywords:
            raise TypeError(f"{function}() got '{names[name]}' twice, under two of its names.")
        keywords[names[name]] = value
    return keywords


def _with_help(docstring: str, options: dict[str, Option]) -> str:
    before, heading, after = docstring.partition("Args:\n")
    arguments, gap, rest = after.partition("\n\n")
    entries = [
        textwrap.fill(f"{name}: {option.help} {option.python}", 92, subsequent_indent="    ")
        for name, option in options.items()
    ]
    added = "".join(f"\n{textwrap.indent(entry, '    ')}" for entry in entries)
    return before + heading + arguments + added + gap + rest


class Spelling:
    """How messages name options and jobs to a Python user. The command line has a subclass."""

    separator = ", "

    def option(self, name: str, value: object) -> str:
        return f"`{name}`" if value is ... else f"`{name}={_literal(value)}`"

    def job(self, function: str) -> str:
        return f"`gazelens.{function}`"


def _literal(value: object) -> str:
    is_text = isinstance(value, str | list | dict)
    return json.dumps(value, ensure_ascii=False) if is_text else repr(value)


# Not a context variable, because a job's own threads write messages too.
_spellings = [Spelling()]


@contextmanager
def spelled_by(spelling: Spelling) -> Iterator[None]:
    _spellings.append(spelling)
    try:
        yield
    finally:
        _spellings.pop()


def spell(name: str, value: object = ...) -> str:
    """An option as the user would type it. Call this when the message is made, not on import.

    >>> print(spell("texts"), spell("replace", True), spell("columns", {"x": "NAME"}))
    `texts` `replace=True` `columns={"x": "NAME"}`
    """
    return _spellings[-1].option(name, value)


def spell_all(values: Mapping[str, object]) -> str:
    """Several options with their values, to be passed together."""
    return _spellings[-1].separator.join(spell(name, value) for name, value in values.items())


def spell_job(function: str) -> str:
    """A public function by its name, such as `check_gaze`, or the command that calls it."""
    return _spellings[-1].job(function)
