"""The command `gazelens train qa`."""

from typing import Annotated, Any

import typer

import gazelens
from gazelens.analysis.estimates import Estimate
from gazelens.cli.flags import NewFolder, with_flags
from gazelens.cli.printing import print_table
from gazelens.report.terms import BRACKETS_MEAN
from gazelens.report.wording import format_estimate
from gazelens.training.answering_options import AnsweringSchedule, AnsweringSetup

_QUESTIONS_HELP = (
    "The questions to train on: a JSON file in SQuAD's format, a table with the columns text, "
    "question and answer, a study, or a dataset such as xquad."
)


@with_flags(AnsweringSetup, AnsweringSchedule)
def train(
    questions: Annotated[str, typer.Argument(metavar="QUESTIONS", help=_QUESTIONS_HELP)],
    out: NewFolder,
    **options: Any,
) -> None:
    scores = gazelens.train_qa(questions, out, **options)
    rows = []
    for (split, code), measures in scores.group_by("split", "language", maintain_order=True):
        cells = [format_estimate(Estimate.from_row(row), 3) for row in measures.to_dicts()]
        rows.append([f"{split}, {code}", f"{measures['questions'][0]:,}", *cells])
    print_table(["Split, language", "Questions", "F1", "Exact match"], rows)
    typer.echo(BRACKETS_MEAN)
