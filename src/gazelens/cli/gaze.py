"""The commands `gazelens gaze` and `gazelens rationales`."""

from pathlib import Path
from typing import Annotated

import typer

from gazelens.analysis.estimates import Estimate
from gazelens.analysis.spans import MEASURES
from gazelens.auditing.check import check_gaze
from gazelens.auditing.rationales import LAYOUT, gaze_rationales
from gazelens.cli import options
from gazelens.cli.flags import with_flags
from gazelens.cli.printing import print_findings, print_table
from gazelens.datasets import load
from gazelens.errors import count
from gazelens.report import folders
from gazelens.report.wording import SIMULATED, format_estimate
from gazelens.saving import OutputFolder
from gazelens.study.scores import source_label

StudyName = Annotated[str, typer.Argument(metavar="STUDY", help=options.STUDY_HELP)]
Tasks = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME", help="By default information_seeking, if the study has it."),
]
Recipe = Annotated[str | None, typer.Option(metavar="NAME", help=options.RECIPE_HELP)]


@with_flags()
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
    result = check_gaze(
        study, language=language, task=task, drop_unfit=drop_unfit, recipe=recipe, seed=seed
    )
    page = result.save(out, pictures=pictures, overwrite=overwrite)
    print_findings(result.verdict, [], f"Report: {page}")


@with_flags()
def rationales(
    study: StudyName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For the rationales and their scores.")],
    spans: Annotated[int, typer.Option(metavar="N", help="Spans for each item.")] = 2,
    words: Annotated[int, typer.Option(metavar="N", help="Words in a span.")] = 5,
    language: options.Languages = None,
    task: Tasks = None,
    drop_unfit: options.DropUnfit = None,
    recipe: Recipe = None,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
) -> None:
    """Export the spans that drew most gaze as ERASER rationales, and score them on marked ones."""
    OutputFolder(out, LAYOUT, overwrite).check()
    loaded = load(study, language=language)
    result = gaze_rationales(
        loaded, spans=spans, words=words, task=task, drop_unfit=drop_unfit, recipe=recipe, seed=seed
    )
    result.save(out, overwrite=overwrite)
    if result.scores.height:
        rows = []
        for (source,), measures in result.scores.group_by("source", maintain_order=True):
            cells = [format_estimate(Estimate.from_row(row), 3) for row in measures.to_dicts()]
            rows.append([source_label(str(source)), *cells])
        marked = count(result.scores["items"][0], "marked item")
        print_table(["", *MEASURES], rows, f"Over words, on {marked}; 95% intervals")
    saved = f"Rationales for {count(result.spans['item'].n_unique(), 'item')}: {out}"
    print_findings([SIMULATED] if loaded.simulated else [], result.notes, saved)
