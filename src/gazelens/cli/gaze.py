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
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the page and its tables.")] = Path(
        "gazelens-gaze"
    ),
    **options: Any,
) -> None:
    result = gazelens.check_gaze(study, out=out, **options)
    print_findings(result.verdict, [], f"Report: {out / 'gaze.html'}")


@with_flags(gazelens.gaze_rationales)
def rationales(
    study: StudyName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the rationales and their scores.")],
    **options: Any,
) -> None:
    result = gazelens.gaze_rationales(study, out=out, **options)
    if result.scores.height:
        header, *rows = result._cells()
        marked = count(result.scores["items"][0], "marked item")
        print_table(header, rows, f"Over words, on {marked}; 95% intervals")
    print_findings([], result.notes, f"{result}: {out}")
