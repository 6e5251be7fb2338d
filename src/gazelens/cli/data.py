"""The commands `gazelens data` and `gazelens export`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gazelens
from gazelens.cli.flags import STUDY_HELP, StudyName, with_flags
from gazelens.files import cache_folder
from gazelens.importing.exporting import export_place
from gazelens.options import Languages
from gazelens.study.trackers import Trackers


@with_flags()
def command(
    study: Annotated[str | None, typer.Argument(help=STUDY_HELP)] = None,
    language: Languages = None,
    tracker: Trackers = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Save the dataset as a study in this folder, which must be new or empty.",
        ),
    ] = None,
) -> None:
    if study is None:
        if out:
            raise typer.BadParameter("--out saves a dataset, so name one as STUDY.")
        datasets = gazelens.list_datasets().rows()
        width = max(len(name) for name, _ in datasets)
        for name, summary in datasets:
            typer.echo(f"{name:{width}}  {summary}")
        typer.echo(f"\nDownloads and explanations are cached in {cache_folder()}")
        return
    loaded = gazelens.load(study, language=language, tracker=tracker, out=out)
    licence = loaded.licence and f"Licence: {loaded.licence}"
    for line in filter(None, [str(loaded), loaded.citation, licence, *loaded.notes]):
        typer.echo(line)
    if out:
        typer.echo(f"Saved to {out}")


@with_flags(gazelens.Study.export)
def export(
    study: StudyName,
    out: Annotated[
        Path,
        typer.Option(
            metavar="DIR",
            help=(
                "The folder in which to write the tables. If you name a CSV file instead, only "
                "the table with a row for each reader and word is written."
            ),
        ),
    ],
    **options: Any,
) -> None:
    export_place(out, options["overwrite"])  # Before a download.
    files = gazelens.load(study, language=options["language"]).export(out, **options)
    typer.echo(f"Saved to {out}: {', '.join(files)}")
