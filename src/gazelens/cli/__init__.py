"""The command: flags to calls, and errors, warnings and log records to messages."""

import io
import logging
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Annotated, Any

import typer

import gazelens
from gazelens.cli.commands import COMMANDS, GROUPS
from gazelens.errors import FailureWarning, GazelensError

# Without arguments, these commands print a list and not their help.
_RUN_ALONE = ("data", "reproduce")


def make_app(arguments: Sequence[str] | None = None) -> typer.Typer:
    """The application. Given the command line, it imports only the command that is named there."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_options)
    groups = {"": app}
    for name, summary in GROUPS.items():
        groups[name] = typer.Typer(no_args_is_help=True, help=summary)
        app.add_typer(groups[name], name=name)
    for name, entry in COMMANDS.items():
        module, function = entry.place.split(".")
        group, _, word = name.rpartition(" ")
        add = groups[group].command(
            word, help=entry.summary, no_args_is_help=name not in _RUN_ALONE
        )
        if arguments is None or set(name.split()) <= set(arguments[:3]):
            add(getattr(import_module(f"{__name__}.{module}"), function))
        else:
            add(lambda: None)
    return app


def _print_version(requested: bool) -> None:
    if requested:
        typer.echo(f"gazelens {gazelens.__version__}")
        raise typer.Exit


def _options(
    _: Annotated[
        bool,
        typer.Option("--version", metavar="", callback=_print_version, help="Print the version."),
    ] = False,
) -> None:
    """Compare language models with where people look when they read, and train them with gaze.

    To try it on a small simulated study, run `gazelens audit example`.
    """


def _print_warning(message: Warning | str, category: type[Warning], *_: Any, **__: Any) -> None:
    typer.echo(f"{'Error' if category is FailureWarning else 'Note'}: {message}", err=True)


@contextmanager
def _reporting() -> Iterator[None]:
    """Print the library's warnings and log records on standard error."""
    logger, handler = logging.getLogger("gazelens"), logging.StreamHandler()
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _print_warning
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A narrow locale must not lose a finished audit.
    try:
        with _reporting():
            make_app(sys.argv[1:])(prog_name="gazelens")
    except GazelensError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
