"""Options are declared once, as fields of small dataclasses whose docstrings explain them.

A public function takes such a dataclass, and `with_options` turns its fields into keyword
arguments. The command line turns the same fields into flags. A message names an option through
`spell`, so that a Python user reads `overwrite=True` where a shell user reads `--overwrite`.

An option's explanation serves both the function's docstring and `--help`, so it names no other
option. `--help` leaves out what follows the words "In Python,". An option that many jobs have is
a type alias, with its explanation in the annotation.
"""

import dataclasses
import difflib
import functools
import inspect
import json
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Any, ForwardRef, NamedTuple, TypeVar

from gazelens.registry import Registry

R = TypeVar("R")


@dataclasses.dataclass(frozen=True)
class Flag:
    """How an option looks on the command line. Put it in the option's `Annotated` type.

    Attributes:
        metavar: What `--help` calls the value.
        name: The flag, unless that is the option's name with hyphens. Python takes this name too.
        repeats: Whether the flag may be given several times, which makes a list of strings.
        escapes: Whether the flag takes a backslash and `n` for a line break.
        choices: The registry whose names `--help` lists.
    """

    metavar: str | None = None
    _: dataclasses.KW_ONLY
    name: str | None = None
    repeats: bool = False
    escapes: bool = False
    choices: Registry | None = None


Names = str | Sequence[str] | None
Languages = Annotated[
    Names,
    Flag("CODE", repeats=True),
    "Keep only the texts in this language, given by its ISO code, such as en. By default, all "
    "languages are kept.",
]
TextLanguage = Annotated[
    str | None,
    Flag("CODE"),
    "The language to assume for texts that do not state their own, as an ISO code such as en.",
]
Device = Annotated[
    str | None,
    Flag("NAME"),
    "The device on which models run, such as cpu or cuda:1. The default is a CUDA GPU if "
    "there is one, and otherwise the CPU.",
]
Seed = Annotated[int, Flag("N"), "The seed for all random choices."]
Overwrite = Annotated[
    bool,
    Flag(),
    "Overwrite output files even if gazelens did not write them, or if they were changed "
    "since it did.",
]


class Option(NamedTuple):
    parameter: inspect.Parameter
    """With the plain type as its annotation."""
    flag: Flag
    explanation: str
    panel: str | None
    """Its heading in `--help`: the first line of its dataclass's docstring."""


def options_of(source: Any) -> list[Option]:
    """The fields of a dataclass, or those arguments of a function that have a `Flag`."""
    if hasattr(source, "declared_options"):
        return list(source.declared_options)
    is_group = isinstance(source, type)
    docstrings = [
        inspect.getdoc(owner) or "" for owner in (source.__mro__ if is_group else [source])
    ]
    # A dataclass without a docstring is given its signature as one.
    summary = (source.__doc__ or "").partition("\n")[0]
    panel = summary.removesuffix(".") if is_group and summary.endswith(".") else None
    options = []
    for name, parameter in inspect.signature(source).parameters.items():
        extras = {type(extra): extra for extra in getattr(parameter.annotation, "__metadata__", ())}
        if is_group or Flag in extras:
            kind = parameter.annotation.__origin__ if extras else parameter.annotation
            plain = parameter.replace(
                annotation=kind.__forward_arg__ if isinstance(kind, ForwardRef) else kind,
                kind=parameter.KEYWORD_ONLY if is_group else parameter.kind,
            )
            explanation = _entry(name, "\n\n".join(docstrings)) or extras.get(str, "")
            options.append(Option(plain, extras.get(Flag, Flag()), explanation, panel))
    return options


def _entry(name: str, docstring: str) -> str | None:
    """What a docstring's `Args` or `Attributes` say about a name."""
    match = re.search(rf"^    {name}: (.*(?:\n        .*)*)", docstring, re.MULTILINE)
    return " ".join(match[1].split()) if match else None


def with_options(function: Callable[..., R]) -> Callable[..., R]:
    """Let callers pass, as keywords, the fields of each keyword argument that is a dataclass.

    The signature lists those fields, and the docstring's `Args` gain their explanations.
    """
    signature = inspect.signature(function)
    own = {option.parameter.name: option for option in options_of(function)}
    groups: dict[str, type] = {}
    options = list(own.values())
    parameters = []
    for name, parameter in signature.parameters.items():
        kind = parameter.annotation
        is_dataclass = isinstance(kind, type) and dataclasses.is_dataclass(kind)
        if is_dataclass and parameter.kind is parameter.KEYWORD_ONLY:
            groups[name] = kind
            options += options_of(kind)
            parameters += [option.parameter for option in options_of(kind)]
        else:
            parameters.append(own[name].parameter if name in own else parameter)
    names = {parameter.name: parameter.name for parameter in parameters}
    for parameter, flag, _, _ in options:
        if flag.name:
            names.setdefault(flag.name.split("/")[0].lstrip("-").replace("-", "_"), parameter.name)

    @functools.wraps(function)
    def call(*args: Any, **given: Any) -> R:
        keywords = _by_own_names(given, names, function.__name__)
        made = {}
        for name, group in groups.items():
            fields = [field.name for field in dataclasses.fields(group) if field.name in keywords]
            made[name] = group(**{field: keywords.pop(field) for field in fields})
        return function(*args, **keywords, **made)

    vars(call).update(
        declared_options=options, __signature__=signature.replace(parameters=parameters)
    )
    call.__annotations__ = {p.name: p.annotation for p in parameters if p.annotation is not p.empty}
    call.__annotations__["return"] = signature.return_annotation
    call.__doc__ = _with_explanations(inspect.getdoc(function) or "", options)
    return call


def _by_own_names(given: dict[str, Any], names: dict[str, str], function: str) -> dict[str, Any]:
    keywords = {}
    for name, value in given.items():
        if name not in names:
            similar = difflib.get_close_matches(name, names, n=1)
            hint = f" Did you mean '{similar[0]}'?" if similar else ""
            raise TypeError(f"{function}() has no argument '{name}'.{hint}")
        if names[name] in keywords:
            raise TypeError(
                f"{function}() got '{names[name]}' twice, under two different names. Pass only one "
                "of them."
            )
        keywords[names[name]] = value
    return keywords


def _with_explanations(docstring: str, options: list[Option]) -> str:
    before, heading, after = docstring.partition("Args:\n")
    arguments, gap, rest = after.partition("\n\n")
    for parameter, _, explanation, _ in options:
        if not _entry(parameter.name, arguments):
            entry = textwrap.fill(f"{parameter.name}: {explanation}", 92, subsequent_indent="    ")
            arguments += f"\n{textwrap.indent(entry, '    ')}"
    return before + heading + arguments + gap + rest


class Spelling:
    """How messages name options and jobs to a Python user. The command line has a subclass."""

    separator = ", "

    def option(self, name: str, value: object) -> str:
        return f"`{name}`" if value is ... else f"`{name}={_literal(value)}`"

    def job(self, function: str) -> str:
        return f"`gazelens.{function}`"

    def of_job(self, function: str) -> "Spelling":
        """How to name the options of a job that may not be the running one."""
        return self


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


def spell(name: str, value: object = ..., *, job: str | None = None) -> str:
    """An option as the user would type it. Call this when the message is made, not on import.

    Every job that can give the message must have the option, or else the message names the `job`
    that has it. The tests fail on a message that does neither.

    >>> print(spell("texts"), spell("replace", True), spell("columns", {"x": "NAME"}))
    `texts` `replace=True` `columns={"x": "NAME"}`
    >>> print(spell("drop_unfit", True, job="audit"))
    `gazelens.audit` with `drop_unfit=True`
    """
    if job is None:
        return _spellings[-1].option(name, value)
    return f"{spell_job(job)} with {_spellings[-1].of_job(job).option(name, value)}"


def spell_all(values: Mapping[str, object]) -> str:
    """Several options with their values, to be passed together."""
    return _spellings[-1].separator.join(spell(name, value) for name, value in values.items())


def spell_job(function: str) -> str:
    """A public function by its name, such as `check_gaze`, or the command that calls it."""
    return _spellings[-1].job(function)
