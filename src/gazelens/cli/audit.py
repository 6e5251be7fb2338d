"""The command `gazelens audit`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gazelens.auditing.models import explanation_files
from gazelens.auditing.run import audit
from gazelens.cli import options
from gazelens.cli.audit_output import print_answer
from gazelens.cli.flags import with_flags
from gazelens.cli.options import RECIPE_HELP, STUDY_HELP, Device, Languages
from gazelens.datasets import example
from gazelens.report import folders
from gazelens.saving import OutputFolder


def _filter(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Readers and trials", **settings)


def _analysis(*names: str, **settings: Any) -> Any:
    return typer.Option(*names, rich_help_panel="Analysis", **settings)


@with_flags()
def command(
    study: Annotated[str, typer.Argument(help=STUDY_HELP)],
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]MODEL",
            help="A Hugging Face id or a folder. May repeat; names such as bert#1 and bert#2 mark "
            "seeds of one model. Without it, only gaze and its controls are compared.",
        ),
    ] = None,
    explanations: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[MODEL=]FILE",
            help="Scores made elsewhere. May repeat. With a model's name, they join its ranking.",
        ),
    ] = None,
    generator: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Add synthetic gaze: default, a folder or an id."),
    ] = None,
    language: Languages = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where the report goes.")] = Path(
        "gazelens-report"
    ),
    overwrite: options.Overwrite = False,
    no_model: Annotated[
        bool, typer.Option("--no-model", help="Audit the example without its own model.")
    ] = False,
    device: Device = None,
    method: options.Methods = None,
    target: options.Target = "predicted",
    prompt: options.Prompt = None,
    labels: options.Labels = None,
    pairs: options.Pairs = None,
    dtype: options.Dtype = None,
    ray: options.Ray = None,
    surprisal: Annotated[
        str | None,
        _analysis(metavar="MODEL", help="Add a language model's surprisal as a control."),
    ] = None,
    task: Annotated[
        list[str] | None,
        _filter(metavar="NAME", help="By default information_seeking, if the study has it."),
    ] = None,
    cohort: Annotated[
        list[str] | None, _filter(metavar="NAME", help="Such as crowd. May repeat; by default all.")
    ] = None,
    min_accuracy: Annotated[
        float | None, _filter(metavar="PERCENT", help="Keep readers tracked better than this.")
    ] = None,
    glasses: Annotated[
        bool | None, _filter(help="Keep readers known to wear glasses, or known not to.")
    ] = None,
    correct_only: Annotated[
        bool, _filter("--correct-only", help="Keep trials with a correct answer.")
    ] = False,
    undisturbed: Annotated[
        bool, _filter("--undisturbed", help="Leave out collected trials that were disturbed.")
    ] = False,
    drop_unfit: options.DropUnfit = None,
    recipe: Annotated[str | None, _analysis(metavar="NAME", help=RECIPE_HELP)] = None,
    measure: Annotated[
        str, _analysis(metavar="NAME", help="total_time, gaze_duration or first_fixation.")
    ] = "total_time",
    count_skips: Annotated[
        bool | None,
        _analysis(
            help="Count a skipped word as 0 in the mean over readers. This is the default, except "
            "with --recipe published."
        ),
    ] = None,
    min_f1: Annotated[
        float, _analysis(metavar="F1", help="Compare explanations of predictions this good.")
    ] = 0.5,
    faithfulness: Annotated[
        bool, _analysis("--faithfulness", help="Add comprehensiveness and sufficiency (slow).")
    ] = False,
    resamples: Annotated[int, _analysis(metavar="N", help="Draws for intervals of ranks.")] = 1000,
    limit: Annotated[
        int | None, _analysis(metavar="N", help="Audit a seeded sample of this many items.")
    ] = None,
    seed: Annotated[int, _analysis(metavar="N", help="For everything that is random.")] = 0,
) -> None:
    """Find out which explanation method points where people looked, and write a report."""
    if no_model and model:
        raise typer.BadParameter("Give either --model or --no-model.")
    if study == "example" and not (model or explanations or no_model):
        model = [example.MODEL]
    OutputFolder(out, folders.AUDIT, overwrite, explanation_files(explanations)).check()
    result = audit(
        study,
        model,
        explanations=explanations,
        generator=generator,
        language=language,
        task=task,
        cohort=cohort,
        min_accuracy=min_accuracy,
        glasses=glasses,
        correct_only=correct_only,
        undisturbed=undisturbed,
        drop_unfit=drop_unfit,
        recipe=recipe,
        count_skips=count_skips,
        min_f1=min_f1,
        faithfulness=faithfulness,
        resamples=resamples,
        seed=seed,
        device=device,
        limit=limit,
        methods=method,
        target=target,
        prompt=prompt,
        labels=labels,
        pairs=pairs,
        surprisal=surprisal,
        dtype=dtype,
        ray=ray,
        measure=measure,
    )
    page = result.save(out, overwrite=overwrite)
    print_answer(result._results, page)
