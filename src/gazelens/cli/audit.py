"""The command `gazelens audit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gazelens
from gazelens.cli.audit_output import print_answer
from gazelens.cli.flags import StudyName, with_flags
from gazelens.datasets import example


@with_flags(gazelens.audit)
def command(
    study: StudyName,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder to write the report to.")
    ] = Path("gazelens-report"),
    no_model: Annotated[
        bool,
        typer.Option(
            "--no-model",
            metavar="",
            help="Audit only the gaze of the dataset example. Without this flag, that dataset is "
            "audited with a default model.",
        ),
    ] = False,
    **options: Any,
) -> None:
    if study == "example" and not (options["model"] or options["explanations"] or no_model):
        options["model"] = example.MODEL
    result = gazelens.audit(study, out=out, **options)
    print_answer(result, out / "report.html")
