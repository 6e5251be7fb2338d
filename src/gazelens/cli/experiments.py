"""The commands `gazelens reproduce` and `gazelens compare`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gazelens.cli import options
from gazelens.cli.flags import with_flags
from gazelens.cli.printing import print_findings, print_table
from gazelens.errors import GazelensError, count
from gazelens.experiments.batch import EXPERIMENTS, ExperimentBatch, find_experiments
from gazelens.experiments.comparison import Comparison
from gazelens.experiments.findings import outcomes
from gazelens.experiments.runner import Machine
from gazelens.experiments.scales import SCALES
from gazelens.experiments.screen import ScreeningComparison
from gazelens.formats.examples import Columns
from gazelens.progress import duration
from gazelens.report import folders
from gazelens.report.tables import Section, write_tables
from gazelens.saving import OutputFolder


def _running_option(text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Running", **settings)


Out = Annotated[Path, typer.Option(metavar="DIR", help="For finished runs and the report.")]
DryRun = Annotated[
    bool, _running_option("List the runs that are left, and estimate their time.", "--dry-run")
]
ReportOnly = Annotated[
    bool, _running_option("Run nothing, and report on what is done.", "--report-only")
]
Ray = Annotated[
    str | None, _running_option("A Ray cluster, or local to start one.", metavar="ADDRESS")
]
Threads = Annotated[
    int | None, _running_option("For each run. By default all, and on Ray 1.", metavar="N", min=1)
]


@with_flags()
def reproduce(
    experiments: Annotated[
        list[str] | None,
        typer.Argument(metavar="[EXPERIMENT]...", help="A name, its start (such as deng), or all."),
    ] = None,
    scale: Annotated[str, typer.Option(metavar="NAME", help="laptop or paper.")] = "laptop",
    encoder: Annotated[
        str | None, typer.Option(metavar="MODEL", help="In place of the scale's.")
    ] = None,
    out: Out = Path("gazelens-runs"),
    only: Annotated[
        list[str] | None,
        _running_option("Runs named with this, such as fold=1. May repeat.", metavar="WORD"),
    ] = None,
    dry_run: DryRun = False,
    report_only: ReportOnly = False,
    ray: Ray = None,
    threads: Threads = None,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Regenerate the two papers' tables, with controls. Alone, it lists the experiments."""
    if not experiments:
        for name, experiment in EXPERIMENTS.items():
            typer.echo(f"{name:20}{experiment.summary}")
        return
    if scale not in SCALES:
        raise GazelensError(f"There is no scale '{scale}'. Choose {' or '.join(SCALES)}.")
    scale_settings = SCALES[scale].with_encoder(encoder)
    batch = ExperimentBatch(
        find_experiments(experiments), scale_settings, out, Machine(device, threads), only or ()
    )
    report = OutputFolder(out, folders.REPRODUCE, overwrite)
    if not dry_run:
        report.check()
    _run_and_report(
        batch, report, f"The papers' experiments at {scale} scale", dry_run, report_only, ray
    )


@with_flags()
def compare(
    texts: Annotated[str, typer.Argument(metavar="FILE", help=options.TEXTS_HELP)],
    out: Out = Path("gazelens-runs"),
    encoder: Annotated[str, typer.Option(metavar="MODEL")] = SCALES["laptop"].encoder,
    arm: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Such as joint. May repeat; by default all."),
    ] = None,
    screen: Annotated[
        bool, typer.Option("--screen", help="Freeze the encoder, and answer in minutes.")
    ] = False,
    folds: Annotated[int, typer.Option(metavar="N", help="Of the cross-validation.")] = 5,
    repeats: Annotated[int, typer.Option(metavar="N", help="Of the screen's folds.")] = 5,
    language: options.TextLanguage = None,
    generator: options.Generator = None,
    n: options.Scanpaths = 3,
    regression: Annotated[
        bool | None,
        typer.Option(
            "--regression/--classes", help="By default regression if labels have decimals."
        ),
    ] = None,
    truncate: options.Truncate = False,
    seed: options.Seed = 0,
    text_column: options.TextColumn = None,
    pair_column: options.PairColumn = None,
    label_column: options.LabelColumn = None,
    epochs: options.Epochs = SCALES["laptop"].epochs,
    learning_rate: options.LearningRate = SCALES["laptop"].etsa_rate,
    dry_run: DryRun = False,
    report_only: ReportOnly = False,
    ray: Ray = None,
    threads: Threads = None,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Find out whether gaze helps on your own labelled texts, against its controls."""
    report = OutputFolder(out, folders.COMPARE, overwrite, [texts])
    if not dry_run:
        report.check()
    training: dict[str, object] = {"encoder": encoder, "n": n, "truncate": truncate, "seed": seed}
    training |= {"epochs": epochs, "learning_rate": learning_rate}
    if language:
        training["language"] = language
    columns = Columns(text_column, pair_column, label_column)
    if screen:
        if report_only or ray:
            raise typer.BadParameter(
                "The screen keeps no runs, so --report-only and --ray are not for it."
            )
        if (epochs, learning_rate) != (SCALES["laptop"].epochs, SCALES["laptop"].etsa_rate):
            typer.echo("Note: the screen has its own epochs and learning rate.", err=True)
        screening = ScreeningComparison(
            texts,
            columns,
            encoder,
            arm or (),
            folds,
            repeats,
            generator,
            n,
            regression,
            truncate,
            language,
            seed,
        )
        _screen(screening, report, Machine(device, threads), dry_run)
        return
    comparison = Comparison(texts, columns, arm or (), folds, generator, regression, training)
    batch = ExperimentBatch(
        {"compare": comparison.experiment}, SCALES["laptop"], out, Machine(device, threads)
    )
    _run_and_report(batch, report, "Scanpaths against their controls", dry_run, report_only, ray)


def _screen(
    screen: ScreeningComparison, report: OutputFolder, machine: Machine, dry_run: bool
) -> None:
    if dry_run:
        typer.echo(
            f"The screen would train {screen.runs} small classifiers: {', '.join(screen.arms)}."
        )
        return
    import torch

    torch.set_num_threads(machine.threads or torch.get_num_threads())
    table = screen.run(machine.device)
    header, *rows = table.cells()
    print_table(header, rows, screen.title)
    section = Section("screen", screen.title, table, screen.runs, screen.runs)
    page = write_tables("Scanpaths against their controls: a screen", [section], report)
    print_findings([*table.notes, f"Report: {page}"], [], table.verdict)


def _print_remaining(batch: ExperimentBatch) -> None:
    remaining = batch.remaining()
    for run, seconds in remaining:
        waiting = " (after a search)" if run.waits_for else ""
        typer.echo(f"{duration(seconds):>8}  {run.name}{waiting}")
    if not remaining:
        typer.echo("0 runs left.")
        return
    total = duration(sum(seconds for _, seconds in remaining))
    typer.echo(f"{count(len(remaining), 'run')} left, roughly {total} one after another.")
    if "compare" in batch.experiments:
        typer.echo("With --screen, a first answer takes minutes.")


def _run_and_report(
    batch: ExperimentBatch,
    report: OutputFolder,
    title: str,
    dry_run: bool,
    report_only: bool,
    ray: str | None,
) -> None:
    if dry_run:
        _print_remaining(batch)
        return
    failures = {} if report_only else batch.run(ray)
    sections = batch.sections()
    all_outcomes = outcomes(sections)
    # One experiment's table can be read on a terminal. Of several, the findings are enough.
    if len(sections) == 1 and (cells := sections[0].table.cells()):
        print_table(cells[0], cells[1:], sections[0].name)
    if tested := [outcome for outcome in all_outcomes if outcome.experiment in batch.experiments]:
        print_table(["Published finding", "Outcome"], [[o.finding, o.outcome] for o in tested])
    verdicts = [section.table.verdict for section in sections if section.table.verdict]
    for section in sections:
        if section.status:
            typer.echo(f"{section.name}: {section.status}")
    print_findings(verdicts, [], f"Report: {write_tables(title, sections, report, all_outcomes)}")
    if failures:
        listed = "".join(f"\n  {name}: {why}" for name, why in failures.items())
        raise GazelensError(
            f"{count(len(failures), 'run')} failed, and will be tried again next time. Details are "
            f"in {batch.folder / 'failures'}.{listed}"
        )
