"""The command `gazelens explain`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import polars as pl
import typer
from rich.text import Text

import gazelens
from gazelens.cli.flags import STUDY_HELP, with_flags
from gazelens.cli.printing import plain_console
from gazelens.errors import count
from gazelens.study.heat import shaded_pieces
from gazelens.study.scores import source_label

if TYPE_CHECKING:
    from gazelens.explaining.explanation import Explanation

_TOP_WORDS = 5


@with_flags(gazelens.explain)
def command(
    model: Annotated[
        str,
        typer.Option(
            metavar="MODEL", help="The model to explain, as a Hugging Face id or a folder."
        ),
    ],
    study: Annotated[str | None, typer.Argument(help=STUDY_HELP)] = None,
    **options: Any,
) -> None:
    if study and not options["out"]:
        raise typer.BadParameter(
            "To explain a study, add --out with a Parquet file for the scores. To explain one "
            "text, use --context in place of STUDY."
        )
    explained = gazelens.explain(study, model, **options)
    if isinstance(explained, pl.DataFrame):
        typer.echo(
            f"Saved the word scores of {count(explained['item'].n_unique(), 'item')} to "
            f"{options['out']}"
        )
    else:
        _print_explanation(explained)


def _print_explanation(explanation: "Explanation") -> None:
    words, context, answer = explanation.words, explanation.context, explanation.answer
    console = plain_console()
    if explanation.thought:
        console.print(f"Thought: {explanation.thought}")
    console.print(f"Prediction: {explanation.prediction}")
    if answer is not None:
        console.print(f"Explained answer: {answer}")
    for name, value in explanation.checks.items():
        console.print(f"{name.replace('_', ' ').capitalize()}: {value:.2%}")
    console.print("\nThe words that each method scores highest:")
    for method in explanation.methods:
        top = words.sort(method, descending=True, nulls_last=True).head(_TOP_WORDS)
        top_words = ", ".join(
            f"{word} {score or 0:.2f}" for word, score in top["string", method].iter_rows()
        )
        console.print(Text.assemble("\n", (source_label(method), "bold"), f": {top_words}"))
        if console.color_system:
            pieces = shaded_pieces(context, words["start", "end"].rows(), words[method].to_numpy())
            console.print(Text.assemble(*((piece, _style(colour)) for piece, colour in pieces)))


def _style(colour: Sequence[int] | None) -> str:
    """Rich's style for text on an RGB colour."""
    return f"black on rgb({','.join(map(str, colour))})" if colour else ""
