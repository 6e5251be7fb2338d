"""`gazelens import` and `gazelens export`: recordings to a study, and a study to CSV."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from gazelens.cli import options
from gazelens.datasets import load
from gazelens.errors import count
from gazelens.files import UTF8
from gazelens.formats.recordings.recording import RecordingOptions
from gazelens.importing.exporting import BY_WORD, export_folder, export_tables
from gazelens.importing.key import PseudonymKey
from gazelens.importing.request import ImportRequest
from gazelens.importing.run import ImportResult, run_import
from gazelens.study.schema import MEASURES


def _option(panel: str, text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel)


# The panels of the help.
_TEXTS, _GAZE = "Texts and boxes", "Recordings"


def command(
    files: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="FILE...",
            help="Files or folders from jsPsych, EyeLink, Tobii, Gazepoint or SMI, or tables of "
            "gaze or of words.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="STUDY", help="A new study, or one to add to.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the receipt, and write nothing.")
    ] = False,
    texts: Annotated[
        list[Path] | None,
        _option(_TEXTS, "A table, or SQuAD, ERASER or HateXplain. May repeat.", metavar="FILE"),
    ] = None,
    boxes: Annotated[
        list[Path] | None,
        _option(_TEXTS, "A table of word boxes, or an .ias file. May repeat.", metavar="FILE"),
    ] = None,
    language: Annotated[
        str | None, _option(_TEXTS, "Of the texts, such as en.", metavar="CODE")
    ] = None,
    picture_width: Annotated[
        float | None,
        _option(_TEXTS, "Of the pictures on which the boxes were measured.", metavar="PIXELS"),
    ] = None,
    boxes_on_screen: Annotated[
        bool,
        _option(_TEXTS, "Boxes are in the screen's pixels, not a picture's.", "--boxes-on-screen"),
    ] = False,
    time_unit: Annotated[
        str | None, _option(_GAZE, "s, ms or us, where the header does not say.", metavar="UNIT")
    ] = None,
    screen: Annotated[
        str | None, _option(_GAZE, "Its size, if positions run from 0 to 1.", metavar="1920x1080")
    ] = None,
    eye: Annotated[
        str | None, _option(_GAZE, "left or right. By default the better tracked.", metavar="SIDE")
    ] = None,
    cohort: Annotated[
        str | None, _option(_GAZE, "A name for these readers.", metavar="NAME")
    ] = None,
    correct_drift: Annotated[
        bool, _option(_GAZE, "Move lab fixations onto their lines.", "--correct-drift")
    ] = False,
    onset: Annotated[
        list[str] | None,
        _option(_GAZE, "The message at which a text appears. May repeat.", metavar="MESSAGE"),
    ] = None,
    offset: Annotated[
        list[str] | None,
        _option(_GAZE, "The message at which it goes. May repeat.", metavar="MESSAGE"),
    ] = None,
    condition: Annotated[
        list[str] | None,
        _option(_GAZE, "A column or variable to keep for each trial. May repeat.", metavar="NAME"),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=NAME", help="In any table, such as x=GazeX or left=start_x. May repeat."
        ),
    ] = None,
    encoding: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[FILE=]NAME", help="Such as cp1252 for all files, or texts.txt=utf-16 for one."
        ),
    ] = None,
) -> None:
    """Make a study from your own recordings, or add to one. Repeating it is safe."""
    if out is None and not dry_run:
        raise typer.BadParameter("Name the study with --out, or pass --dry-run.")
    default_encoding, file_encodings = _parse_encodings(encoding or [])
    recording_options = RecordingOptions(
        columns=_parse_columns(column or []),
        time_unit=time_unit,
        screen=_parse_screen(screen) if screen else None,
        eye=eye,
        encoding=default_encoding,
        file_encodings=file_encodings,
        onsets=onset or [],
        offsets=offset or [],
        conditions=condition or [],
    )
    request = ImportRequest(
        sources=files or [],
        options=recording_options,
        texts=texts or [],
        boxes=boxes or [],
        language=language,
        cohort=cohort,
        picture_width=picture_width,
        boxes_on_screen=boxes_on_screen,
        correct_drift=correct_drift,
    )
    result = run_import(request, out, dry_run=dry_run)
    _print_result(result, saved_to=None if dry_run else out)
    if result.receipt.failures:
        failed = count(len(result.receipt.failures), "recording")
        typer.echo(f"Not imported: {failed}; see above.", err=True)
        raise typer.Exit(1)


def _parse_encodings(values: list[str]) -> tuple[str, dict[str, str]]:
    """The encoding of all files, and those of single files."""
    encodings = {}
    for value in values:
        file, _, encoding = value.rpartition("=")
        encodings[file] = encoding
    default = encodings.pop("", UTF8)
    return default, encodings


def _parse_columns(values: list[str]) -> dict[str, str]:
    columns = {}
    for value in values:
        role, _, name = value.partition("=")
        if not name:
            raise typer.BadParameter("--column takes ROLE=NAME, such as x=GazeX.")
        columns[role.strip().lower()] = name
    return columns


def _parse_screen(value: str) -> tuple[float, float]:
    size = re.fullmatch(r"([1-9]\d*) ?[x×] ?([1-9]\d*)", value, re.IGNORECASE)
    if not size:
        raise typer.BadParameter("--screen takes WIDTHxHEIGHT, such as 1920x1080.")
    return float(size[1]), float(size[2])


def _print_result(result: ImportResult, saved_to: Path | None) -> None:
    receipt, study = result.receipt, result.study
    typer.echo(f"{receipt}\n".lstrip("\n"))
    for kind, messages in (("Note", receipt.all_notes()), ("Error", receipt.failures)):
        for message in messages:
            typer.echo(f"{kind}: {message}", err=True)
    typer.echo(str(study))
    if saved_to is None:
        typer.echo("This was a dry run, and nothing was written.")
        return
    next_step = f" Check its gaze with `gazelens gaze {saved_to}`." if study.trials.height else ""
    typer.echo(f"Saved to {saved_to}.{next_step}")
    key_file = PseudonymKey.path(saved_to)
    if key_file.exists():
        typer.echo(f"{key_file.name}, beside it, maps ids to pseudonyms. Do not share it.")


def export(
    study: Annotated[str, typer.Argument(help=options.STUDY_HELP)],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the tables.")],
    language: options.Languages = None,
    surprisal: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Add each word's surprisal under a model such as gpt2."),
    ] = None,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a study as CSV, for R and spreadsheets, with a table for mixed models."""
    folder = export_folder(out, overwrite)
    loaded = load(study, language=language)
    word_surprisal = None
    if surprisal:
        from gazelens.models.surprisal import surprisal_scores

        word_surprisal = surprisal_scores(loaded, surprisal, device)
    files = export_tables(loaded, folder, word_surprisal)
    typer.echo(f"Saved to {out}: {', '.join(files)}")
    name = next(iter(files), "")
    if not name.startswith(BY_WORD):
        typer.echo("No gaze lies on a word, so there is no table by word. Import texts and boxes.")
        return
    table = files[name]
    typer.echo(f"For a mixed model, take {name}: {count(table.height, 'row')}, by reader and word.")
    if unread := loaded.trials.height - table["trial"].n_unique():
        typer.echo(f"Left out of it, for lack of gaze on any word: {count(unread, 'trial')}.")
    if empty := [column for column in (*MEASURES, "frequency") if not table[column].count()]:
        typer.echo(f"Not known for this study, and so empty: {', '.join(empty)}.")
