"""The commands `gazelens gaze` and `gazelens rationales`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gazelens
from gazelens.cli.flags import StudyName, with_flags
from gazelens.cli.printing import print_findings, print_table
from gazelens.errors import count


@with_flags(gazelens.check_gaze)
def check(
    study: StudyName,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder to write the report and its tables to.")
    ] = Path("gazelens-gaze"),
    **options: Any,
) -> None:
    result = gazelens.check_gaze(study, out=out, **options)
    print_findings(result.verdict, [], f"Report: {out / 'gaze.html'}")


@with_flags(gazelens.gaze_rationales)
def rationales(
    study: StudyName,
    out: Annotated[
        Path,
        typer.Option(metavar="DIR", help="The folder to write the rationales and their scores to."),
    ],
    **options: Any,
) -> None:
    result = gazelens.gaze_rationales(study, out=out, **options)
    if result.scores.height:
        header, *rows = result._cells()
        items = count(result.scores["items"][0], "item")
        title = f"Word-level agreement with the marked rationales of {items}, with 95% intervals"
        print_table(header, rows, title)
    print_findings([], result.notes, f"{result}: {out}")
