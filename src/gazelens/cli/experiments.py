"""The commands `gazelens reproduce` and `gazelens compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gazelens
from gazelens.cli.flags import TEXTS_HELP, with_flags
from gazelens.cli.printing import print_findings, print_table
from gazelens.errors import GazelensError, count
from gazelens.experiments.options import ComparisonDesign, Reproduction, Running
from gazelens.experiments.result import ExperimentResult
from gazelens.progress import duration
from gazelens.report.outcomes import OUTCOME_COLUMNS, WITH_RESERVATIONS
from gazelens.scanpaths.options import LabelledTexts

Out = Annotated[
    Path, typer.Option(metavar="DIR", help="The folder for the finished runs and the report.")
]


@with_flags(Reproduction, Running)
def reproduce(
    experiments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[EXPERIMENT]...",
            help="The name of an experiment, the start of several names (such as deng), or all.",
        ),
    ] = None,
    out: Out = Path("gazelens-runs"),
    **options: Any,
) -> None:
    if experiments:
        _print(gazelens.reproduce(experiments, out, **options), out)
        return
    for name, summary in gazelens.list_experiments().rows():
        typer.echo(f"{name:20}{summary}")


@with_flags(ComparisonDesign, LabelledTexts, Running)
def compare(
    texts: Annotated[str, typer.Argument(metavar="TEXTS", help=TEXTS_HELP)],
    out: Out = Path("gazelens-runs"),
    **options: Any,
) -> None:
    _print(gazelens.compare(texts, out, **options), out)
    if options["dry_run"] and not any(options[name] for name in ("screen", "ray", "report_only")):
        typer.echo("For a first answer within minutes, add --screen, which freezes the encoder.")


def _print(result: ExperimentResult, out: Path) -> None:
    if result.remaining is not None:
        for name, seconds, after_search in result.remaining.rows():
            time = duration(seconds) if seconds else ""
            typer.echo(
                f"{time:>8}  {name}{' (after a hyperparameter search)' if after_search else ''}"
            )
    notes = []
    # One experiment's table can be read on a terminal. Of several, the findings are enough.
    if len(sections := result._sections) == 1 and (cells := sections[0].table.cells()):
        print_table(cells[0], cells[1:], sections[0].title)
        notes = sections[0].table.notes
    if outcomes := result._outcomes:
        print_table(OUTCOME_COLUMNS[:3], [outcome.cells()[:3] for outcome in outcomes])
        reserved = [outcome for outcome in outcomes if outcome.label == WITH_RESERVATIONS]
        notes = [*notes, *(f"Against “{each.finding}” {each.against}" for each in reserved)]
    *sentences, last = result._summary()
    print_findings([*notes, *sentences], [], last)
    if result.failures:
        listed = "".join(f"\n  {name}: {why}" for name, why in result.failures.items())
        raise GazelensError(
            f"{count(len(result.failures), 'run')} failed, and will be tried again next time. "
            f"Details are in {out / 'failures'}.{listed}"
        )
