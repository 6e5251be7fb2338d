"""Flags from declared options, and messages that name those flags."""

import inspect
import shlex
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, get_args

import typer
from typer.models import OptionInfo

from gazelens.cli.commands import COMMANDS
from gazelens.options import Option, Spelling, options_of, spelled_by

Command = Callable[..., None]

STUDY_HELP = (
    "A study's folder, or the name of a dataset, such as example. `gazelens data` lists the names."
)
TEXTS_HELP = (
    "A table of texts as a CSV, TSV, JSONL or Parquet file. You may also name a study's folder, a "
    "dataset such as etsa, or a task of the GLUE benchmark such as sst2."
)
TEXTS_OR_LINES_HELP = f"{TEXTS_HELP} You can also pass a .txt file with one text on each line."
TableFile = Annotated[
    Path,
    typer.Option(metavar="FILE", help="The CSV, TSV, JSONL or Parquet file to save the table in."),
]
StudyName = Annotated[str, typer.Argument(metavar="STUDY", help=STUDY_HELP)]
NewFolder = Annotated[
    Path, typer.Option(metavar="DIR", help="The folder to save it in, which must be new or empty.")
]


def with_flags(*sources: object) -> Callable[[Command], Command]:
    """Give a command a flag for each option of these functions or dataclasses, as `**options`.

    A function that needs torch is slow to import, so its command names its dataclasses. The
    command's own arguments may have a `Flag` too.
    """

    def decorate(command: Command) -> Command:
        options = [option for source in (command, *sources) for option in options_of(source)]
        flags = {option.parameter.name: _flag(option) for option in options}

        def run(**values: Any) -> None:
            with spelled_by(FlagSpelling(flags)):
                command(**values)

        own = inspect.signature(command).parameters.values()
        parameters = [p for p in own if p.kind is not p.VAR_KEYWORD and p.name not in flags]
        flags |= {p.name: f"--{p.name.replace('_', '-')}" for p in parameters if _is_flag(p)}
        parameters += map(_for_typer, options)
        vars(run)["flags"] = flags
        vars(run)["__signature__"] = inspect.Signature(
            [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
        )
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _is_flag(parameter: inspect.Parameter) -> bool:
    return any(isinstance(extra, OptionInfo) for extra in get_args(parameter.annotation))


def _flag(option: Option) -> str:
    name = option.parameter.name.replace("_", "-")
    has_two_sides = option.parameter.annotation == bool | None
    return option.flag.name or (f"--{name}/--no-{name}" if has_two_sides else f"--{name}")


def _for_typer(option: Option) -> inspect.Parameter:
    parameter, flag, explanation, panel = option
    kinds = set(get_args(parameter.annotation) or [parameter.annotation]) - {type(None)}
    kind: Any = next((plain for plain in (bool, int, float) if kinds == {plain}), str)
    sentences = [explanation.partition(" In Python,")[0].replace("`", "")]
    if flag.choices:
        sentences.append(f"Choose from {', '.join(flag.choices.names())}.")
    if flag.repeats:
        kind = list[str]
        sentences.append("You may repeat this flag.")
    if flag.escapes:
        sentences.append("Write a line break as \\n.")
    declaration = typer.Option(
        _flag(option),
        metavar="" if kind is bool else flag.metavar,
        help=" ".join(sentences),
        rich_help_panel=panel,
        callback=_with_line_breaks if flag.escapes else None,
    )
    return parameter.replace(annotation=Annotated[kind | None, declaration])


def _with_line_breaks(text: str | None) -> str | None:
    return None if text is None else text.replace("\\n", "\n")


class FlagSpelling(Spelling):
    """Names options by the flags of the running command, and jobs by their commands."""

    separator = " "

    def __init__(self, flags: Mapping[str, str]) -> None:
        self._flags = flags

    def option(self, name: str, value: object) -> str:
        if name not in self._flags:
            # Shared code gave advice that this command cannot take. Say which command can.
            for entry in COMMANDS.values():
                if name in (other := self.of_job(entry.function))._flags:
                    return f"{other.option(name, value)} (an option of {self.job(entry.function)})"
        hyphenated = name.replace("_", "-")
        flag, _, opposite = self._flags.get(name, f"--{hyphenated}").partition("/")
        if value is False:
            return opposite or f"--no-{hyphenated}"
        if value is ... or value is True:
            return flag
        return " ".join(f"{flag} {shlex.quote(word)}" for word in _words(value))

    def job(self, function: str) -> str:
        return f"`gazelens {_command_name(function)}`"

    def of_job(self, function: str) -> "FlagSpelling":
        module, name = COMMANDS[_command_name(function)].place.split(".")
        return FlagSpelling(getattr(import_module(f"{__package__}.{module}"), name).flags)


def _command_name(function: str) -> str:
    return next(name for name, entry in COMMANDS.items() if entry.function == function)


def _words(value: object) -> list[str]:
    """A value as the arguments of a flag that is repeated for each."""
    if isinstance(value, Mapping):
        return [f"{key}={word}" for key, values in value.items() for word in _words(values)]
    if isinstance(value, list):
        return [word for entry in value for word in _words(entry)]
    if isinstance(value, tuple):
        return ["x".join(_words(list(value)))]
    return [f"{value:g}" if isinstance(value, float) else str(value)]
