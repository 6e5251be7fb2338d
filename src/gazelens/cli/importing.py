"""`gazelens import` and `gazelens export`: recordings to a study, and a study to CSV."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

from gazelens.cli import options
from gazelens.cli.flags import with_flags
from gazelens.datasets import load
from gazelens.errors import count
from gazelens.formats.recordings.profile import profile_of
from gazelens.importing.api import options_of
from gazelens.importing.exporting import BY_WORD, export_folder, export_tables
from gazelens.importing.key import PseudonymKey
from gazelens.importing.request import ImportRequest
from gazelens.importing.run import ImportResult, run_import
from gazelens.saving import OutputFile
from gazelens.study.schema import MEASURES


def _option(panel: str, text: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel)


# The panels of the help.
_TEXTS, _LAYOUT, _ADDING = "Texts and boxes", "The layout of the recordings", "Adding to a study"


@with_flags()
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
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the receipt, and write no study.")
    ] = False,
    cohort: Annotated[
        str | None, typer.Option(metavar="NAME", help="A name for this group of readers.")
    ] = None,
    condition: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="A column or variable to keep for each trial. May repeat."
        ),
    ] = None,
    correct_drift: Annotated[
        bool, typer.Option("--correct-drift", help="Move lab fixations onto their lines.")
    ] = False,
    encoding: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[FILE=]NAME", help="Such as cp1250 for all files, or texts.txt=cp1251 for one."
        ),
    ] = None,
    overwrite: options.Overwrite = False,
    texts: Annotated[
        list[Path] | None,
        _option(_TEXTS, "A table, or SQuAD, ERASER or HateXplain. May repeat.", metavar="FILE"),
    ] = None,
    boxes: Annotated[
        list[Path] | None,
        _option(_TEXTS, "A table of word boxes, or an .ias file. May repeat.", metavar="FILE"),
    ] = None,
    language: Annotated[
        str | None, _option(_TEXTS, "The language of the texts, such as en.", metavar="CODE")
    ] = None,
    picture_width: Annotated[
        float | None,
        _option(_TEXTS, "The width of the pictures that the boxes fit.", metavar="PIXELS"),
    ] = None,
    boxes_on_screen: Annotated[
        bool,
        _option(_TEXTS, "Boxes are in the screen's pixels, not a picture's.", "--boxes-on-screen"),
    ] = False,
    profile: Annotated[
        str | None,
        _option(_LAYOUT, "Read the files as this profile says. Flags win.", metavar="FILE"),
    ] = None,
    save_profile: Annotated[
        Path | None,
        _option(_LAYOUT, "Write what was decided about the layout to a TOML file.", metavar="FILE"),
    ] = None,
    column: Annotated[
        list[str] | None,
        _option(
            _LAYOUT,
            "Such as x=GazeX, or trial=block+trial for two columns. May repeat.",
            metavar="ROLE=NAME",
        ),
    ] = None,
    keep_rows: Annotated[
        list[str] | None,
        _option(_LAYOUT, "Read only the rows with this value. May repeat.", metavar="COLUMN=VALUE"),
    ] = None,
    time_unit: Annotated[
        list[str] | None,
        _option(
            _LAYOUT,
            "s, ms, us or ns for all times, or such as duration=ms for one role.",
            metavar="[ROLE=]UNIT",
        ),
    ] = None,
    screen: Annotated[
        str | None,
        _option(
            _LAYOUT,
            "The screen's size, if positions run from 0 to 1 or have an --origin.",
            metavar="1920x1080",
        ),
    ] = None,
    origin: Annotated[
        str | None,
        _option(
            _LAYOUT,
            "Where positions are 0: top-left, bottom-left, center-up or center-down.",
            metavar="WHERE",
        ),
    ] = None,
    scale: Annotated[
        str | None,
        _option(
            _LAYOUT,
            "Multiply positions by this, such as 0.5, or 2x1.5 for each axis.",
            metavar="FACTOR",
        ),
    ] = None,
    first_word: Annotated[
        int | None, _option(_LAYOUT, "The number of a text's first word.", metavar="0|1")
    ] = None,
    eye: Annotated[
        str | None,
        _option(_LAYOUT, "left or right. By default the better tracked.", metavar="SIDE"),
    ] = None,
    onset: Annotated[
        list[str] | None,
        _option(
            _LAYOUT,
            "The tracker's message that marks when a text appears. May repeat.",
            metavar="MESSAGE",
        ),
    ] = None,
    offset: Annotated[
        list[str] | None,
        _option(
            _LAYOUT,
            "The message that marks when the text disappears. May repeat.",
            metavar="MESSAGE",
        ),
    ] = None,
    skip_check: Annotated[
        list[str] | None,
        _option(_LAYOUT, "Leave out a check that a refusal names. May repeat.", metavar="NAME"),
    ] = None,
    replace: Annotated[
        bool,
        _option(
            _ADDING, "Replace the study's trials, items and boxes where these differ.", "--replace"
        ),
    ] = False,
    reader: Annotated[
        str | None, _option(_ADDING, "Whose recordings these are, if no column says.", metavar="ID")
    ] = None,
    sitting: Annotated[
        str | None,
        _option(
            _ADDING, "A name for this session, if its readers took part before.", metavar="NAME"
        ),
    ] = None,
    new_readers: Annotated[
        bool,
        _option(_ADDING, "The study's key is lost, and all these people are new.", "--new-readers"),
    ] = False,
) -> None:
    """Make a study from your own recordings, or add to one. Repeating it changes nothing."""
    if out is None and not (dry_run or save_profile):
        raise typer.BadParameter("Name the study with --out, or pass --dry-run.")
    units = _with_optional_names(time_unit)
    kept_rows: dict[str, list[str]] = {}
    for name, value in _pairs(keep_rows, "--keep-rows takes COLUMN=VALUE, such as event=fixation."):
        kept_rows.setdefault(name, []).append(value)
    columns = _pairs(column, "--column takes ROLE=NAME, such as x=GazeX.")
    flags = profile_of(
        {
            "columns": {role.lower(): name for role, name in columns},
            "keep_rows": kept_rows,
            "time_unit": units.pop("", None),
            "time_units": units,
            "screen": _two_numbers(screen, "--screen takes WIDTHxHEIGHT, such as 1920x1080.", 2),
            "origin": origin,
            "scale": _two_numbers(
                scale, "--scale takes a factor such as 0.5, or two as in 2x1.5.", 1
            ),
            "first_word": first_word,
            "eye": eye,
            "picture_width": picture_width,
            "boxes_on_screen": boxes_on_screen,
            "onset": onset,
            "offset": offset,
            "conditions": condition,
            "skip_checks": skip_check,
        }
    )
    inputs = [*(files or []), *(texts or []), *(boxes or [])]
    profile_file = OutputFile(save_profile, "import", overwrite, inputs) if save_profile else None
    request = ImportRequest(
        sources=files or [],
        options=options_of(flags, profile, _with_optional_names(encoding), reader, sitting),
        flags=flags,
        texts=texts or [],
        boxes=boxes or [],
        language=language,
        cohort=cohort,
        correct_drift=correct_drift,
        replace=replace,
        new_readers=new_readers,
        save_profile=profile_file,
    )
    result = run_import(request, out, dry_run=dry_run)
    _print_result(result, saved_to=None if dry_run else out, profile=save_profile)
    if result.receipt.failures:
        failed = count(len(result.receipt.failures), "recording")
        typer.echo(f"Not imported: {failed}; see above.", err=True)
        raise typer.Exit(1)


def _with_optional_names(values: list[str] | None) -> dict[str, str]:
    """From `NAME=VALUE`, and from a bare value, which stands under the empty name."""
    return {name: value for name, _, value in (text.rpartition("=") for text in values or [])}


def _pairs(values: list[str] | None, usage: str) -> list[tuple[str, str]]:
    if not all("=" in value for value in values or []):
        raise typer.BadParameter(usage)
    return [(name.strip(), value) for name, _, value in (v.partition("=") for v in values or [])]


def _two_numbers(value: str | None, usage: str, fewest: int) -> tuple[float, float] | None:
    """From `AxB`, or from one number for both if the `fewest` is 1."""
    if value is None:
        return None
    numbers = re.split(" ?[xX×] ?", value)
    if not fewest <= len(numbers) <= 2 or not all(re.fullmatch(r"\d*\.?\d+", n) for n in numbers):
        raise typer.BadParameter(usage)
    return float(numbers[0]), float(numbers[-1])


def _print_result(result: ImportResult, saved_to: Path | None, profile: Path | None) -> None:
    receipt, study = result.receipt, result.study
    typer.echo(f"{receipt}\n".lstrip("\n"))
    for kind, messages in (("Note", receipt.all_notes()), ("Error", receipt.failures)):
        for message in messages:
            typer.echo(f"{kind}: {message}", err=True)
    typer.echo(str(study))
    if profile:
        typer.echo(f"The layout is saved in {profile}. Apply it to other files with --profile.")
    if saved_to is None:
        typer.echo(f"This was a dry run, and {'no study' if profile else 'nothing'} was written.")
        return
    next_step = f" Check its gaze with `gazelens gaze {saved_to}`." if study.trials.height else ""
    typer.echo(f"Saved to {saved_to}.{next_step}")
    key_file = PseudonymKey.path(saved_to)
    if key_file.exists():
        typer.echo(f"{key_file.name}, beside it, maps ids to pseudonyms. Do not share it.")


@with_flags()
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
        why = "cut off, or without gaze on any word"
        typer.echo(f"Left out of it: {count(unread, 'trial')} ({why}).")
    if empty := [column for column in (*MEASURES, "frequency") if not table[column].count()]:
        typer.echo(f"Not known for this study, and so empty: {', '.join(empty)}.")
