"""`gazelens collect`: serve a webcam reading experiment."""

from pathlib import Path
from typing import Annotated, Any

import typer

from gazelens.cli.flags import with_flags
from gazelens.collecting.collection import Collection
from gazelens.collecting.database import database_path
from gazelens.collecting.libraries import library_files
from gazelens.collecting.opening import open_collection
from gazelens.collecting.refusal import Refusal
from gazelens.collecting.wording import ENGLISH
from gazelens.errors import GazelensError


def _option(panel: str, text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel=panel, **settings)


def _print_wording(wanted: bool) -> None:
    if wanted:
        typer.echo(ENGLISH, nl=False)
        raise typer.Exit


# The panels of the help.
_VISIT, _READERS, _SERVER = "A visit", "Readers", "The server"


@with_flags()
def command(
    items: Annotated[
        str | None,
        typer.Argument(
            metavar="ITEMS",
            help="A design's TOML file; or SQuAD JSON, ERASER JSONL, a table or a study. A "
            "collection remembers these and all flags.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="STUDY", help="A new study, or one to go on with.")
    ] = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Walk through it with no camera, and store nothing.")
    ] = False,
    language: Annotated[str | None, typer.Option(metavar="CODE", help="Of the texts.")] = None,
    consent: Annotated[
        Path | None, _option(_VISIT, "Your consent form, as plain text.", metavar="FILE")
    ] = None,
    task: Annotated[
        str | None,
        _option(_VISIT, "information_seeking, normal_reading or classification.", metavar="NAME"),
    ] = None,
    choice: Annotated[
        list[str] | None,
        _option(_VISIT, "A class to offer. May repeat; by default the labels.", metavar="LABEL"),
    ] = None,
    mark: Annotated[bool | None, _option(_VISIT, "Have readers mark a rationale too.")] = None,
    recalibrate_every: Annotated[
        int | None, _option(_VISIT, "Texts between calibrations. By default 5.", metavar="N", min=1)
    ] = None,
    min_accuracy: Annotated[
        float | None,
        _option(
            _VISIT,
            "Below this, calibration is tried again. By default 40.",
            metavar="PERCENT",
            min=0,
            max=100,
        ),
    ] = None,
    wording: Annotated[
        Path | None, _option(_VISIT, "A translation of the interface.", metavar="FILE")
    ] = None,
    _: Annotated[
        bool,
        _option(
            _VISIT,
            "Print the file to translate.",
            "--print-wording",
            callback=_print_wording,
            is_eager=True,
        ),
    ] = False,
    per_reader: Annotated[
        int | None,
        _option(_READERS, "Texts for each reader. By default 10.", metavar="N", min=1, max=200),
    ] = None,
    max_readers: Annotated[
        int | None, _option(_READERS, "Later ones are turned away.", metavar="N", min=1)
    ] = None,
    id_parameter: Annotated[
        str | None, _option(_READERS, "Where the link holds a reader's id.", metavar="NAME")
    ] = None,
    completion_url: Annotated[
        str | None, _option(_READERS, "Shown once all of a visit is stored.", metavar="URL")
    ] = None,
    erase: Annotated[
        list[str] | None,
        _option(_READERS, "Erase a reader, by pseudonym or id, and exit.", metavar="READER"),
    ] = None,
    host: Annotated[
        str, _option(_SERVER, "The address to listen on.", metavar="ADDRESS")
    ] = "127.0.0.1",
    port: Annotated[
        int, _option(_SERVER, "0 takes a free one.", metavar="P", min=0, max=65535)
    ] = 8000,
    no_serve: Annotated[
        bool, _option(_SERVER, "Only write the study from what is stored.", "--no-serve")
    ] = False,
) -> None:
    """Serve a webcam reading experiment, and keep a study of what comes back."""
    if out is None and not preview:
        raise typer.BadParameter("Name the study with --out, or pass --preview.")
    if preview and (erase or no_serve):
        raise typer.BadParameter("A preview has no readers to erase, and no study to write.")
    if erase and out and not database_path(out).exists():
        raise GazelensError(f"There is no {database_path(out)}, so there is nobody to erase.")
    flags = {
        "language": language,
        "consent": consent,
        "task": task,
        "choices": choice or None,
        "mark": mark,
        "recalibrate_every": recalibrate_every,
        "min_accuracy": min_accuracy,
        "wording": wording,
        "per_reader": per_reader,
        "max_readers": max_readers,
        "id_parameter": id_parameter,
        "completion_url": completion_url,
    }
    settings = {name: value for name, value in flags.items() if value is not None}
    collection, notes = open_collection(items, out, settings, preview=preview)
    will_serve = not (erase or no_serve)
    if will_serve and "consent" not in collection.design.settings.wording:
        notes.append("Readers see a stock consent form. Give yours with --consent.")
    for note in notes:
        typer.echo(f"Note: {note}", err=True)
    try:
        for name in erase or ():
            typer.echo(f"Erased {collection.database.erase(name)}.")
        if will_serve:
            _serve(collection, host, port)
    except Refusal as refusal:
        collection.write_study()  # Those who were erased before this one must leave the study.
        raise GazelensError(str(refusal)) from refusal
    if preview:
        typer.echo("Nothing was stored.")
    else:
        study = collection.write_study()
        typer.echo(f"{study}\nSaved to {out}")


def _serve(collection: Collection, host: str, port: int) -> None:
    from gazelens.collecting.server import address_of, listening, serve

    with listening(host, port) as listener:
        out = collection.out
        address = address_of(listener)
        libraries = library_files() if out else {}
        collection.publish()
        storage_note = "This is a preview: it needs no camera, and stores nothing."
        if out:
            storage_note = (
                f"{out} is kept up to date. {database_path(out).name}, beside it, holds readers' "
                "ids: do not share it."
            )
        typer.echo(
            f"For readers:  {address}\n"
            f"For you only: {address}researcher#{collection.database.token}\n"
            f"{storage_note} Ctrl+C stops the server."
        )
        serve(collection, libraries, listener)
