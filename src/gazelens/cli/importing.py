"""The command `gazelens import`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gazelens
from gazelens.cli.flags import with_flags
from gazelens.errors import count
from gazelens.importing.key import PseudonymKey


@with_flags(gazelens.import_recordings)
def command(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="FILE...",
            help="Files or folders from a tracker or a corpus, tables of gaze or of words, or an "
            "export of a study.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="STUDY", help="A new study, or one to add to.")
    ] = None,
    **options: Any,
) -> None:
    profile = options["save_profile"]
    if out is None and not (options["dry_run"] or profile):
        raise typer.BadParameter("Name the study with --out, or pass --dry-run.")
    study = gazelens.import_recordings(files, out, receipt=True, **options)
    typer.echo(str(study))
    if profile:
        typer.echo(f"The layout is saved in {profile}. Apply it to other files with --profile.")
    if out is None or options["dry_run"]:
        typer.echo(f"This was a dry run, and {'no study' if profile else 'nothing'} was written.")
    else:
        next_step = f" Check its gaze with `gazelens gaze {out}`." if study.trials.height else ""
        if study.marks.height and not next_step:
            next_step = f" See how far its annotators agree with `gazelens audit {out}`."
        typer.echo(f"Saved to {out}.{next_step}")
        if (key_file := PseudonymKey.path(out)).exists():
            typer.echo(f"{key_file.name}, beside it, maps ids to pseudonyms. Do not share it.")
    if study.receipt and study.receipt.failures:
        failed = count(len(study.receipt.failures), "recording")
        typer.echo(f"Not imported: {failed}; see above.", err=True)
        raise typer.Exit(1)
