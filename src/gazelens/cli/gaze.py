"""`gazelens gaze` and `gazelens rationales`"""

from pathlib import Path
from typing import Annotated

import typer

from gazelens.audit.check import check_gaze
from gazelens.audit.rationales import LAYOUT, gaze_rationales
from gazelens.cli import options
from gazelens.cli.printing import print_findings, print_table
from gazelens.compare.spans import MEASURES
from gazelens.datasets import load
from gazelens.errors import count
from gazelens.report import folders
from gazelens.report.wording import SIMULATED, figure
from gazelens.saving import OutputFolder
from gazelens.study.scores import source_label

StudyName = Annotated[str, typer.Argument(metavar="STUDY", help=options.STUDY_HELP)]
Tasks = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="By default information_seeking, if the study has it."),
]
DropUnfit = Annotated[bool, typer.Option("--drop-unfit", help=options.DROP_UNFIT_HELP)]
Recipe = Annotated[str | None, typer.Option(metavar="NAME", help=options.RECIPE_HELP)]


def check(
    study: StudyName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the page and its tables.")] = Path(
        "gazelens-gaze"
    ),
    pictures: Annotated[
        int, typer.Option(metavar="N", min=0, help="Trials and texts to draw.")
    ] = 12,
    language: options.Languages = None,
    task: Tasks = None,
    drop_unfit: Annotated[bool, typer.Option("--drop-unfit", hidden=True)] = False,
    recipe: Recipe = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Check each reader's recording, draw it, and say how many more readers to recruit."""
    OutputFolder(out, folders.CHECK, overwrite).check()
    found = check_gaze(
        study, language=language, task=task, drop_unfit=drop_unfit, recipe=recipe, seed=seed
    )
    page = found.save(out, pictures=pictures, overwrite=overwrite)
    print_findings(found.verdict, [], f"Report: {page}")


def rationales(
    study: StudyName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the rationales and their scores.")],
    spans: Annotated[int, typer.Option(metavar="N", help="Spans for each item.")] = 2,
    words: Annotated[int, typer.Option(metavar="N", help="Words in a span.")] = 5,
    language: options.Languages = None,
    task: Tasks = None,
    drop_unfit: DropUnfit = False,
    recipe: Recipe = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Export the spans that drew most gaze as ERASER rationales, and score them on marked ones."""
    OutputFolder(out, LAYOUT, overwrite).check()
    whole = load(study, language=language)
    found = gaze_rationales(
        whole, spans=spans, words=words, task=task, drop_unfit=drop_unfit, recipe=recipe, seed=seed
    )
    found.save(out, overwrite=overwrite)
    if found.scores.height:
        rows = [
            [source_label(str(source)), *(figure(row, 3) for row in own.to_dicts())]
            for (source,), own in found.scores.group_by("source", maintain_order=True)
        ]
        marked = count(found.scores["items"][0], "marked item")
        print_table(["", *MEASURES], rows, f"Over words, on {marked}; 95% intervals")
    saved = f"Rationales for {count(found.spans['item'].n_unique(), 'item')}: {out}"
    print_findings([SIMULATED] * whole.simulated, found.notes, saved)
