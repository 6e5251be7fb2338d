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
            help="The recordings to import: files from an eye tracker or a corpus, tables of "
            "samples, fixations or reading times, or folders of such files. A folder that "
            "`gazelens export` wrote also works.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="STUDY",
            help="The folder in which to save the study. If a study is already there, the "
            "import adds to it.",
        ),
    ] = None,
    **options: Any,
) -> None:
    profile = options["save_profile"]
    if out is None and not (options["dry_run"] or profile):
        raise typer.BadParameter(
            "Pass --out with a folder for the study, or pass --dry-run to check the files without "
            "saving them."
        )
    study = gazelens.import_recordings(files, out, receipt=True, **options)
    typer.echo(str(study))
    if profile:
        typer.echo(
            f"The settings for reading these files were saved in {profile}. Pass it with --profile "
            "to read other files in the same way."
        )
    if out is None or options["dry_run"]:
        typer.echo(f"This was a dry run, and {'no study' if profile else 'nothing'} was written.")
    else:
        next_step = f" Check its gaze with `gazelens gaze {out}`." if study.trials.height else ""
        if study.marks.height and not next_step:
            next_step = f" See how far its annotators agree with `gazelens audit {out}`."
        typer.echo(f"Saved to {out}.{next_step}")
        if (key_file := PseudonymKey.path(out)).exists():
            typer.echo(
                f"The file {key_file.name}, beside the study, maps participants' ids to their "
                "pseudonyms. Keep it, and do not share it."
            )
    if study.receipt and study.receipt.failures:
        failed = count(len(study.receipt.failures), "recording")
        typer.echo(f"{failed} could not be imported. The errors above say why.", err=True)
        raise typer.Exit(1)
