"""`gazelens explain`"""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.text import Text

from gazelens.audit.models import gather_runs
from gazelens.cli.options import STUDY_HELP, Device, Languages
from gazelens.datasets import load
from gazelens.errors import count
from gazelens.files import check_writable
from gazelens.study.heat import shaded_pieces
from gazelens.study.passages import passages
from gazelens.study.scores import METHODS, source_label, write_scores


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
    method: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help=f"{', '.join(METHODS)}. May repeat; by default all."),
    ] = None,
    language: Languages = None,
    device: Device = None,
) -> None:
    """Show a model's explanations of one text, or save those of a whole study."""
    if context is not None and not (study or out):
        _show(model, context, question, method, device)
    elif study and out and context is None and question is None:
        if out.suffix.lower() != ".parquet":
            raise typer.BadParameter("--out takes a name that ends in .parquet.")
        check_writable(out.parent)
        loaded = load(study, language=language)
        runs = gather_runs(loaded, model, methods=method, device=device)
        write_scores(passages(loaded), runs.scores, out, runs.predictions)
        for note in runs.notes:
            typer.echo(f"Note: {note}")
        typer.echo(f"Scores of {count(runs.predictions.height, 'item')}: {out}")
    else:
        raise typer.BadParameter("Give either STUDY and --out, or --context.")


def _show(
    model: str, context: str, question: str | None, methods: list[str] | None, device: str | None
) -> None:
    from gazelens.explain import Explainer

    explanation = Explainer(model, device=device).explain(
        context, question=question, methods=methods
    )
    words, console = explanation.words, Console(markup=False, highlight=False, emoji=False)
    console.print(f"Prediction: {explanation.prediction}")
    for method in (name for name in words.columns if name in METHODS):
        top = words.sort(method, descending=True, nulls_last=True).head(5)
        listed = ", ".join(
            f"{w} {score or 0:.2f}" for w, score in top["string", method].iter_rows()
        )
        console.print(Text.assemble("\n", (source_label(method), "bold"), f": {listed}"))
        if console.color_system:
            pieces = shaded_pieces(context, words["start", "end"].rows(), words[method].to_numpy())
            styled = [(p, f"black on rgb{c}".replace(", ", ",") if c else "") for p, c in pieces]
            console.print(Text.assemble(*styled))
