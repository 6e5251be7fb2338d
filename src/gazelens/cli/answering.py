"""The command `gazelens train qa`."""

from typing import Annotated

import typer

from gazelens.analysis.estimates import Estimate
from gazelens.cli import options
from gazelens.cli.flags import with_flags
from gazelens.cli.printing import print_table
from gazelens.report.wording import format_estimate


@with_flags()
def train(
    questions: Annotated[
        str, typer.Argument(metavar="FILE", help="SQuAD JSON, a study, or a dataset such as xquad.")
    ],
    out: options.NewFolder,
    encoder: Annotated[
        str | None, typer.Option(metavar="MODEL", help="By default multilingual DistilBERT.")
    ] = None,
    language: Annotated[
        str | None,
        typer.Option(metavar="CODE", help="Of the file, or the one to take of a dataset."),
    ] = None,
    exclude: Annotated[
        str | None, typer.Option(metavar="STUDY", help="Leave out its texts, and test on them.")
    ] = None,
    seed: options.Seed = 0,
    device: options.Device = None,
    epochs: options.Epochs = 7,
    batch_size: options.BatchSize = 16,
    learning_rate: options.LearningRate = 2e-5,
    patience: options.Patience = 7,
) -> None:
    """Fine-tune an encoder to find answers. The same command resumes an interrupted run."""
    from gazelens.training.answering import ENCODER, train_qa

    scores = train_qa(
        questions,
        out,
        encoder=encoder or ENCODER,
        language=language,
        exclude=exclude,
        epochs=epochs,
        batch_size=batch_size,
        learning_rate=learning_rate,
        patience=patience,
        seed=seed,
        device=device,
    )
    rows = []
    for (split, code), measures in scores.group_by("split", "language", maintain_order=True):
        cells = [format_estimate(Estimate.from_row(row), 3) for row in measures.to_dicts()]
        rows.append([f"{split}, {code}", f"{measures['questions'][0]:,}", *cells])
    print_table(["", "Questions", "F1", "Exact match"], rows)
