"""The commands `gazelens train classifier` and `gazelens predict`."""

from pathlib import Path
from typing import Annotated

import typer

from gazelens.analysis.estimates import Estimate
from gazelens.cli import options
from gazelens.cli.flags import with_flags
from gazelens.errors import GazelensError, count
from gazelens.formats.examples import Columns
from gazelens.formats.writing import table_file, write_table
from gazelens.report.wording import format_estimate


@with_flags()
def train(
    texts: Annotated[str, typer.Argument(metavar="FILE", help=options.TEXTS_HELP)],
    out: options.NewFolder,
    encoder: Annotated[
        str | None, typer.Option(metavar="MODEL", help="By default google-bert/bert-base-cased.")
    ] = None,
    scanpaths: Annotated[
        str,
        typer.Option(
            metavar="SOURCE",
            help="From a generator: joint, frozen or untrained. From the study: real. Controls: "
            "left-to-right, shuffled or none.",
        ),
    ] = "joint",
    generator: options.Generator = None,
    n: options.Scanpaths = 7,
    supervision_only: Annotated[
        bool,
        typer.Option(
            "--supervision-only",
            help="Use scanpaths for a second loss, and save a plain transformers model.",
        ),
    ] = False,
    validation: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Texts that decide when to stop. By default a tenth."),
    ] = None,
    examples: Annotated[
        int | None, typer.Option(metavar="N", help="Train on only this many, chosen at random.")
    ] = None,
    regression: Annotated[
        bool | None,
        typer.Option(
            "--regression/--classes", help="By default regression if labels have decimals."
        ),
    ] = None,
    truncate: options.Truncate = False,
    language: options.TextLanguage = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    text_column: options.TextColumn = None,
    pair_column: options.PairColumn = None,
    label_column: options.LabelColumn = None,
    epochs: options.Epochs = 20,
    batch_size: options.BatchSize = 32,
    learning_rate: options.LearningRate = 2e-5,
    patience: options.Patience = 3,
) -> None:
    """Train a scanpath-augmented classifier. The same command resumes an interrupted run."""
    from gazelens.training.classifier import ENCODER, train_classifier

    train_classifier(
        texts,
        out,
        encoder=encoder or ENCODER,
        scanpaths=scanpaths,
        generator=generator,
        n=n,
        supervision_only=supervision_only,
        validation=validation,
        examples=examples,
        regression=regression,
        truncate=truncate,
        language=language,
        text_column=text_column,
        pair_column=pair_column,
        label_column=label_column,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        patience=patience,
        seed=seed,
        device=device,
    )


@with_flags()
def predict(
    model: Annotated[
        str, typer.Argument(help="A folder or Hugging Face id from train classifier.")
    ],
    texts: Annotated[
        str,
        typer.Argument(metavar="FILE", help=f"{options.TEXTS_HELP} Or a .txt, one text per line."),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A CSV, TSV, JSONL or Parquet file.")],
    truncate: options.Truncate = False,
    seed: options.Seed = 0,
    device: options.Device = None,
    text_column: options.TextColumn = None,
    pair_column: options.PairColumn = None,
    label_column: options.LabelColumn = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Add a classifier's predictions to a table. If that has labels, score them too."""
    file = table_file(out, "predict", overwrite, [texts])
    from gazelens.scanpaths.classifier import Classifier, Prediction

    columns = Columns(text_column, pair_column, label_column)
    prediction = Prediction(Classifier(model, device=device), texts, columns, seed, truncate)
    with file.writing() as scratch:
        write_table(prediction.table(), scratch)
    typer.echo(f"Predictions for {count(len(prediction.texts.examples), 'text')}: {out}")
    if any(example.label for example in prediction.texts.examples):
        try:
            for row in prediction.scores().to_dicts():
                typer.echo(f"{row['measure']:10}{format_estimate(Estimate.from_row(row), 3)}")
        except GazelensError as error:
            typer.echo(f"Note: The predictions are not scored. {error}", err=True)
