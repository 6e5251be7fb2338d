"""The command `gazelens scanpaths`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gazelens
from gazelens.cli.flags import (
    STUDY_HELP,
    TEXTS_OR_LINES_HELP,
    NewFolder,
    StudyName,
    TableFile,
    with_flags,
)
from gazelens.cli.printing import print_table
from gazelens.options import Overwrite, Seed
from gazelens.report.arcs import Selection
from gazelens.report.scanpaths import split_tables
from gazelens.report.terms import BRACKETS_MEAN
from gazelens.scanpaths.generator_options import GeneratorChoice, Language, OtherScanpaths, Sampling
from gazelens.scanpaths.options import TextColumns
from gazelens.study.trackers import Trackers
from gazelens.training.generator_options import GeneratorSchedule, GeneratorSetup

Texts = Annotated[str, typer.Argument(help=TEXTS_OR_LINES_HELP)]
Studies = Annotated[list[str], typer.Argument(metavar="STUDY...", help=STUDY_HELP)]


@with_flags(GeneratorChoice, Sampling, TextColumns)
def sample(texts: Texts, out: NewFolder, language: Language = None, **options: Any) -> None:
    gazelens.sample_scanpaths(texts, out, language=language, **options)


@with_flags(GeneratorChoice, TextColumns)
def times(
    texts: Texts,
    out: TableFile,
    language: Language = None,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    gazelens.predict_times(texts, out, language=language, overwrite=overwrite, **options)


@with_flags(Selection)
def plot(
    studies: Studies,
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The PDF, SVG or PNG file to save the drawing in.")
    ],
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    gazelens.draw_scanpaths(*studies, out=out, overwrite=overwrite, **options)
    typer.echo(f"Saved the drawing to {out}")


@with_flags(GeneratorSetup, GeneratorSchedule)
def train(study: Studies, out: NewFolder, **options: Any) -> None:
    gazelens.train_generator(study, out, **options)


@with_flags(GeneratorChoice)
def evaluate(
    study: StudyName,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Also save every estimate in this CSV, TSV, JSONL or Parquet file."
        ),
    ] = None,
    scanpaths: OtherScanpaths = None,
    tracker: Trackers = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
    **options: Any,
) -> None:
    evaluation = gazelens.evaluate_generator(
        study, out, scanpaths=scanpaths, tracker=tracker, seed=seed, overwrite=overwrite, **options
    )
    for title, (header, *rows), sentence in split_tables(evaluation):
        two_line_header = [name.replace(" ", "\n", 1) for name in header]
        print_table(two_line_header, rows, title)
        typer.echo(f"{sentence}\n")
    typer.echo(f"{BRACKETS_MEAN} They come from resampling readers and texts.")
