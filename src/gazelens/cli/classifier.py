"""The commands `gazelens train classifier` and `gazelens predict`."""

from typing import Annotated, Any

import typer

import gazelens
from gazelens.analysis.estimates import Estimate
from gazelens.cli.flags import TEXTS_HELP, TEXTS_OR_LINES_HELP, NewFolder, TableFile, with_flags
from gazelens.errors import count
from gazelens.report.wording import format_estimate
from gazelens.scanpaths.options import LabelledTexts, Predicting, PredictionColumns
from gazelens.training.options import ClassifierDesign, ClassifierTraining


@with_flags(ClassifierDesign, LabelledTexts, ClassifierTraining)
def train(
    texts: Annotated[str, typer.Argument(metavar="TEXTS", help=TEXTS_HELP)],
    out: NewFolder,
    **options: Any,
) -> None:
    gazelens.train_classifier(texts, out, **options)


@with_flags(Predicting, PredictionColumns)
def predict(
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL",
            help="The folder or Hugging Face id of a classifier that gazelens saved.",
        ),
    ],
    texts: Annotated[str, typer.Argument(metavar="TEXTS", help=TEXTS_OR_LINES_HELP)],
    out: TableFile,
    **options: Any,
) -> None:
    predictions = gazelens.predict(model, texts, out, **options)
    typer.echo(f"Saved the predictions for {count(predictions.table.height, 'text')} to {out}")
    if predictions.scores is not None:
        scored = count(predictions.scores["texts"][0], "labelled text")
        typer.echo(f"Scores on {scored}, with 95% confidence intervals in brackets:")
        for row in predictions.scores.to_dicts():
            typer.echo(f"{row['measure']:10}{format_estimate(Estimate.from_row(row), 3)}")
