"""`gazelens collect`: serve a reading experiment."""

from pathlib import Path
from typing import Annotated, Any

import typer

import gazelens
from gazelens.cli.flags import with_flags
from gazelens.collecting.database import database_path

_ITEMS_HELP = (
    "The texts to show, with their questions or labels: a table, a SQuAD JSON or ERASER JSONL "
    "file, a study, or a design file, which names the items and the settings in TOML. Leave this "
    "out to resume a study, which remembers its items and settings."
)
_OUT_HELP = "The folder for a new study, or the folder of a study to resume."


def _print_wording(wanted: bool) -> None:
    if wanted:
        typer.echo(gazelens.Collection.english_wording(), nl=False)
        raise typer.Exit


@with_flags(gazelens.collect)
def command(
    items: Annotated[str | None, typer.Argument(metavar="ITEMS", help=_ITEMS_HELP)] = None,
    out: Annotated[Path | None, typer.Option(metavar="STUDY", help=_OUT_HELP)] = None,
    print_wording: Annotated[
        bool,
        typer.Option(
            "--print-wording",
            metavar="",
            help="Print the phrases that readers see, as a TOML file to translate, and exit.",
            callback=_print_wording,
            is_eager=True,
        ),
    ] = False,
    **options: Any,
) -> None:
    collection = gazelens.collect(items, out, **options)
    if collection.is_serving:
        storage_note = "This is a preview: it needs no camera, and stores nothing."
        if collection.out:
            storage_note = (
                f"The study in {out} is updated as readers take part. Do not share the database "
                f"{database_path(collection.out).name} beside it, which contains their ids."
            )
        typer.echo(
            f"For readers:  {collection.address}\nFor you only: {collection.researcher_address}\n"
            f"{storage_note} Press Ctrl+C to stop the server."
        )
        collection.wait()
    typer.echo(f"{collection.study}\nSaved to {out}" if collection.out else "Nothing was stored.")
