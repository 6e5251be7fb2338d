"""The command `gazelens scanpaths`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from gazelens.cli import options
from gazelens.cli.flags import with_flags
from gazelens.cli.printing import print_table
from gazelens.datasets import load
from gazelens.errors import count
from gazelens.formats.examples import Columns
from gazelens.formats.writing import table_file, write_parts, write_table
from gazelens.report.arcs import draw_scanpaths
from gazelens.report.scanpaths import split_tables
from gazelens.saving import OutputFile, check_new, write_text

if TYPE_CHECKING:
    from gazelens.scanpaths.streaming import TextStream

Texts = Annotated[
    str, typer.Argument(help=f"{options.TEXTS_HELP} Or a .txt file with one text per line.")
]
Studies = Annotated[list[str], typer.Argument(metavar="STUDY...", help=options.STUDY_HELP)]


@with_flags()
def sample(
    texts: Texts,
    out: options.NewFolder,
    generator: options.Generator = None,
    n: options.Scanpaths = 7,
    seed: options.Seed = 0,
    language: options.TextLanguage = None,
    device: options.Device = None,
    text_column: options.TextColumn = None,
    pair_column: options.PairColumn = None,
) -> None:
    """Generate scanpaths for texts, and save them as a study."""
    check_new(out)
    from gazelens.scanpaths.generator import check_scanpaths
    from gazelens.scanpaths.saving import save_sample

    check_scanpaths(n)
    stream = _text_stream(texts, generator, language, device, Columns(text_column, pair_column))
    study, n_fixations = save_sample(stream, n, seed, out)
    _print_notes(stream.notes(for_times=False))
    typer.echo(f"{study}\nSaved to {out}, with {count(n_fixations, 'fixation')}.")


@with_flags()
def times(
    texts: Texts,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A CSV, TSV, JSONL or Parquet file.")],
    generator: options.Generator = None,
    language: options.TextLanguage = None,
    device: options.Device = None,
    text_column: options.TextColumn = None,
    pair_column: options.PairColumn = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Predict how often each word is skipped, and how long it is read."""
    file = table_file(out, "scanpaths times", overwrite, [texts])
    stream = _text_stream(texts, generator, language, device, Columns(text_column, pair_column))
    with file.writing() as scratch:
        n_words = write_parts(stream.times(), scratch)
    _print_notes(stream.notes(for_times=True))
    typer.echo(
        f"Saved to {out}: times in ms for {count(n_words, 'word')} of "
        f"{count(stream.study.items.height, 'text')}. They are predicted, and not recorded."
    )


def _text_stream(
    texts: str, generator: str | None, language: str | None, device: str | None, columns: Columns
) -> "TextStream":
    from gazelens.models.loading import choose_device
    from gazelens.scanpaths.generator_model import GeneratorModel
    from gazelens.scanpaths.streaming import TextStream

    model = GeneratorModel.load(generator, choose_device(device))
    return TextStream(model, texts, columns, language)


def _print_notes(notes: list[str]) -> None:
    for note in notes:
        typer.echo(f"Note: {note}", err=True)


@with_flags()
def plot(
    studies: Studies,
    out: Annotated[Path, typer.Option(metavar="FILE", help="An SVG file.")],
    item: Annotated[str | None, typer.Option(metavar="ID", help="By default the first.")] = None,
    n: Annotated[int, typer.Option("--n", metavar="N", help="Scanpaths from each study.")] = 3,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw real or synthetic scanpaths as arcs over their text."""
    if out.suffix.lower() != ".svg":
        raise typer.BadParameter("--out takes a name that ends in .svg.")
    file = OutputFile(out, "scanpaths plot", overwrite)
    file.check()
    with file.writing() as scratch:
        write_text(scratch, draw_scanpaths(*map(load, studies), item=item, n=n))
    typer.echo(f"Saved to {out}")


@with_flags()
def train(
    studies: Studies,
    out: options.NewFolder,
    encoder: Annotated[
        str | None,
        typer.Option(
            metavar="MODEL", help="Train Eyettention on this frozen encoder. By default none."
        ),
    ] = None,
    hold_out: Annotated[
        float,
        typer.Option(metavar="SHARE", help="The share of texts and of readers kept for evaluate."),
    ] = 0.2,
    seed: options.Seed = 0,
    device: options.Device = None,
    epochs: options.Epochs = 12,
    batch_size: options.BatchSize = 8,
    learning_rate: Annotated[
        float | None,
        typer.Option(
            metavar="RATE",
            help="By default 0.006, or 0.001 with an encoder.",
            rich_help_panel="Training",
        ),
    ] = None,
    patience: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Stop after so many epochs without improvement.",
            rich_help_panel="Training",
        ),
    ] = None,
) -> None:
    """Train a generator on scanpaths or word times. The same command resumes an interrupted run."""
    from gazelens.training.generator import train_generator

    train_generator(
        studies,
        out,
        encoder=encoder,
        hold_out=hold_out,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        patience=patience,
        seed=seed,
        device=device,
    )


@with_flags()
def evaluate(
    study: Annotated[str, typer.Argument(help=options.STUDY_HELP)],
    generator: options.Generator = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save every estimate as CSV or Parquet.")
    ] = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Compare a generator with baselines and people, on texts and readers that are new to it."""
    file = table_file(out, "scanpaths evaluate", overwrite) if out else None
    from gazelens.scanpaths.generator import ScanpathGenerator

    evaluation = ScanpathGenerator(generator, device=device).evaluate(study, seed=seed)
    if file:
        with file.writing() as scratch:
            write_table(evaluation, scratch)
    for title, (header, *rows), sentence in split_tables(evaluation):
        two_line_header = [name.replace(" ", "\n", 1) for name in header]
        print_table(two_line_header, rows, title)
        typer.echo(f"{sentence}\n")
    typer.echo("Brackets hold 95% intervals from resampling readers and texts.")
