"""`gazelens data`: list the datasets, or fetch one."""

from pathlib import Path
from typing import Annotated

import typer

from gazelens.cli.flags import with_flags
from gazelens.cli.options import STUDY_HELP, Languages
from gazelens.datasets import DATASETS, load
from gazelens.files import cache_folder
from gazelens.saving import check_new


@with_flags()
def command(
    study: Annotated[str | None, typer.Argument(help=STUDY_HELP)] = None,
    language: Languages = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save it as a study folder here.")
    ] = None,
) -> None:
    """List the datasets; or fetch one, say what it holds, and save it as a study."""
    if study is None:
        width = max(map(len, DATASETS))
        for name, dataset in DATASETS.items():
            typer.echo(f"{name:{width}}  {dataset.summary}")
        typer.echo(f"\nDownloads and explanations are cached in {cache_folder()}")
        return
    if out:
        check_new(out)
    loaded = load(study, language=language)
    for line in filter(None, [str(loaded), loaded.citation, loaded.licence, *loaded.notes]):
        typer.echo(line)
    if out:
        loaded.save(out)
        typer.echo(f"Saved to {out}")
