"""`gazelens scanpaths`"""

from pathlib import Path
from typing import Annotated

import typer

from gazelens.cli import options
from gazelens.cli.printing import print_table
from gazelens.datasets import load
from gazelens.formats.writing import check_table_path, write_table
from gazelens.report.arcs import draw_scanpaths
from gazelens.report.scanpaths import split_tables
from gazelens.saving import check_file_out, check_new, write_text

app = typer.Typer(no_args_is_help=True, help="Train a scanpath generator, sample and evaluate it.")
Studies = Annotated[list[str], typer.Argument(metavar="STUDY...", help=options.STUDY_HELP)]


@app.command(no_args_is_help=True)
def sample(
    texts: Annotated[str, typer.Argument(help=f"{options.TEXTS_HELP} Or a .txt, a text a line.")],
    out: options.NewFolder,
    generator: options.Generator = None,
    n: options.Scanpaths = 7,
    seed: options.Seed = 0,
    language: Annotated[
        str | None, typer.Option(metavar="CODE", help="The texts' language, such as en.")
    ] = None,
    device: options.Device = None,
    text_column: options.TextColumn = None,
    pair_column: options.PairColumn = None,
) -> None:
    """Invent scanpaths for texts, and save them as a study."""
    check_new(out)
    from gazelens.scanpaths.generator import ScanpathGenerator

    study = ScanpathGenerator(generator, device=device).sample(
        texts, n=n, seed=seed, language=language, text_column=text_column, pair_column=pair_column
    )
    study.save(out)
    typer.echo(f"{study}\nSaved to {out}")


@app.command(no_args_is_help=True)
def plot(
    studies: Studies,
    out: Annotated[Path, typer.Option(metavar="FILE", help="An SVG file.")],
    item: Annotated[str | None, typer.Option(metavar="ID", help="By default the first.")] = None,
    n: Annotated[int, typer.Option("--n", metavar="N", help="Scanpaths from each study.")] = 3,
) -> None:
    """Draw real or synthetic scanpaths as arcs over their text."""
    if out.suffix.lower() != ".svg":
        raise typer.BadParameter("--out takes a name that ends in .svg.")
    check_file_out(out)
    write_text(out, draw_scanpaths(*map(load, studies), item=item, n=n))
    typer.echo(f"Saved to {out}")


@app.command(no_args_is_help=True)
def train(
    studies: Studies,
    out: options.NewFolder,
    encoder: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="It stays frozen. By default a multilingual MiniLM."),
    ] = None,
    hold_out: Annotated[
        float, typer.Option(metavar="SHARE", help="Of texts and of readers, kept for evaluate.")
    ] = 0.2,
    seed: options.Seed = 0,
    device: options.Device = None,
    epochs: options.Epochs = 12,
    batch_size: options.BatchSize = 8,
    learning_rate: options.LearningRate = 1e-3,
    patience: options.Patience = 3,
) -> None:
    """Train a generator on recordings. After a kill, the same command goes on."""
    from gazelens.training.generator import ENCODER, train_generator

    train_generator(
        studies,
        out,
        encoder=encoder or ENCODER,
        hold_out=hold_out,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        patience=patience,
        seed=seed,
        device=device,
    )


@app.command(no_args_is_help=True)
def evaluate(
    study: Annotated[str, typer.Argument(help=options.STUDY_HELP)],
    generator: options.Generator = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save every figure as CSV or Parquet.")
    ] = None,
    seed: options.Seed = 0,
    device: options.Device = None,
) -> None:
    """Compare a generator with baselines and people, on texts and readers that are new to it."""
    if out:
        check_table_path(out)
    from gazelens.scanpaths.generator import ScanpathGenerator

    evaluation = ScanpathGenerator(generator, device=device).evaluate(study, seed=seed)
    if out:
        write_table(evaluation, out)
    for title, (header, *rows), sentence in split_tables(evaluation):
        print_table([name.replace(" ", "\n", 1) for name in header], rows, title)
        typer.echo(f"{sentence}\n")
    typer.echo("Brackets hold 95% intervals from resampling readers and texts.")
