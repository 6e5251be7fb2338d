"""The command `gazelens explain`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.text import Text

from gazelens.auditing.models import gather_runs
from gazelens.cli import options
from gazelens.cli.flags import with_flags
from gazelens.cli.options import STUDY_HELP, Device, Languages
from gazelens.datasets import load
from gazelens.errors import count
from gazelens.explaining.options import RunOptions, label_names
from gazelens.formats.writing import table_file
from gazelens.study.heat import shaded_pieces
from gazelens.study.passages import passages
from gazelens.study.scores import source_label, write_scores

_TOP_WORDS = 5


@with_flags()
def command(
    model: Annotated[str, typer.Option(metavar="MODEL", help="A Hugging Face id or a folder.")],
    study: Annotated[str | None, typer.Argument(help=STUDY_HELP)] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The Parquet file for a study's scores.")
    ] = None,
    context: Annotated[
        str | None, typer.Option(metavar="TEXT", help="One text to explain, in place of a study.")
    ] = None,
    question: Annotated[str | None, typer.Option(metavar="TEXT", help="Its question.")] = None,
    answer: Annotated[
        str | None, typer.Option(metavar="TEXT", help="An answer or label of it to explain.")
    ] = None,
    method: options.Methods = None,
    target: options.Target = "predicted",
    prompt: options.Prompt = None,
    labels: options.Labels = None,
    pairs: options.Pairs = None,
    dtype: options.Dtype = None,
    ray: options.Ray = None,
    language: Languages = None,
    device: Device = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Show a model's explanations of one text, or save those of a whole study."""
    run_options = RunOptions(method, target, prompt, label_names(labels), pairs, device, dtype, ray)
    if context is not None and not (study or out):
        if run_options.gold and answer is None:
            raise typer.BadParameter("Give the right answer to this text with --answer.")
        if ray is not None:
            raise typer.BadParameter("--ray shares a study's items, and this is one text.")
        _print_explanation(
            model, context, None if pairs is False else question, answer, run_options
        )
    elif study and out and context is None and question is None and answer is None:
        if out.suffix.lower() != ".parquet":
            raise typer.BadParameter("--out takes a name that ends in .parquet.")
        file = table_file(out, "explain", overwrite)
        loaded = load(study, language=language)
        runs = gather_runs(loaded, model, None, run_options)
        with file.writing() as scratch:
            write_scores(passages(loaded), runs.scores, scratch, runs.predictions)
        for note in runs.notes:
            typer.echo(f"Note: {note}")
        typer.echo(f"Scores of {count(runs.predictions.height, 'item')}: {out}")
    else:
        raise typer.BadParameter("Give either STUDY and --out, or --context.")


def _print_explanation(
    model: str, context: str, question: str | None, answer: str | None, run_options: RunOptions
) -> None:
    from gazelens.explaining.explainer import Explainer

    explainer = Explainer(
        model, device=run_options.device, prompt=run_options.prompt, dtype=run_options.dtype
    )
    explanation = explainer.explain(
        context,
        question=question,
        methods=run_options.methods,
        answer=answer,
        labels=run_options.labels,
    )
    words = explanation.words
    console = Console(markup=False, highlight=False, emoji=False)
    console.print(f"Prediction: {explanation.prediction}")
    if answer is not None:
        console.print(f"Explained: {answer}")
    for name, value in explanation.checks.items():
        console.print(f"{name.replace('_', ' ').capitalize()}: {value:.2%}")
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
