"""The command: flags to calls, and errors to messages."""

import io
import sys
import warnings
from importlib.metadata import version
from typing import Annotated

import typer

from gazelens.cli import (
    answering,
    audit,
    classifier,
    collect,
    data,
    experiments,
    explain,
    gaze,
    importing,
    scanpaths,
)
from gazelens.errors import GazelensError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command("collect", no_args_is_help=True)(collect.command)
app.command("import", no_args_is_help=True)(importing.command)
app.command("gaze", no_args_is_help=True)(gaze.check)
app.command("audit", no_args_is_help=True)(audit.command)
app.command("explain", no_args_is_help=True)(explain.command)
app.command("rationales", no_args_is_help=True)(gaze.rationales)
app.add_typer(scanpaths.app, name="scanpaths")
train = typer.Typer(no_args_is_help=True, help="Train a model.")
train.command("classifier", no_args_is_help=True)(classifier.train)
train.command("qa", no_args_is_help=True)(answering.train)
app.add_typer(train, name="train")
app.command("predict", no_args_is_help=True)(classifier.predict)
app.command("compare", no_args_is_help=True)(experiments.compare)
app.command("reproduce")(experiments.reproduce)
app.command("data")(data.command)
app.command("export", no_args_is_help=True)(importing.export)


def _print_version(requested: bool) -> None:
    if requested:
        typer.echo(f"gazelens {version('gazelens')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Put human reading to work on language models."""


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A narrow locale must not lose a finished audit.
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: typer.echo(f"Note: {message}", err=True)
            app(prog_name="gazelens")
    except GazelensError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
