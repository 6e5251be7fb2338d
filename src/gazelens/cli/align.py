"""The command `gazelens align`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gazelens
from gazelens.cli.flags import StudyName, with_flags
from gazelens.cli.printing import print_findings


@with_flags(gazelens.align)
def command(
    study: StudyName,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder to write the report to.")
    ] = Path("gazelens-alignment"),
    **options: Any,
) -> None:
    result = gazelens.align(study, out=out, **options)
    print_findings(result.verdict, result.notes, f"Report: {out / 'report.html'}")
