"""The commands `gazelens train classifier` and `gazelens predict`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gazelens
from gazelens.analysis.estimates import Estimate
from gazelens.cli.flags import TEXTS_HELP, NewFolder, with_flags
from gazelens.errors import count
from gazelens.report.wording import format_estimate
from gazelens.scanpaths.options import LabelledColumns, LabelledTexts, Predicting
from gazelens.training.options import ClassifierDesign, ClassifierTraining


@with_flags(ClassifierDesign, LabelledTexts, ClassifierTraining)
def train(
    texts: Annotated[str, typer.Argument(metavar="FILE", help=TEXTS_HELP)],
    out: NewFolder,
    **options: Any,
) -> None:
    gazelens.train_classifier(texts, out, **options)


@with_flags(Predicting, LabelledColumns)
def predict(
    model: Annotated[
        str, typer.Argument(help="A folder or Hugging Face id from train classifier.")
    ],
    texts: Annotated[
        str, typer.Argument(metavar="FILE", help=f"{TEXTS_HELP} Or a .txt, one text per line.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A CSV, TSV, JSONL or Parquet file.")],
    **options: Any,
) -> None:
    predictions = gazelens.predict(model, texts, out, **options)
    typer.echo(f"Predictions for {count(predictions.table.height, 'text')}: {out}")
    if predictions.scores is not None:
        for row in predictions.scores.to_dicts():
            typer.echo(f"{row['measure']:10}{format_estimate(Estimate.from_row(row), 3)}")
