"""One import from start to end."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.errors import GazelensError, count
from gazelens.files import UTF8, PathLike, listed, locked, suffix_of
from gazelens.formats.boxes import read_boxes
from gazelens.formats.items import read_items
from gazelens.formats.recordings.cleaning import name_trials
from gazelens.formats.recordings.recording import RecordingOptions
from gazelens.gaze.lines import correct_drift as corrected
from gazelens.gaze.quality import share_on_text
from gazelens.gaze.screens import outside
from gazelens.importing.areas import fixations_by_area
from gazelens.importing.catalogue import with_items
from gazelens.importing.folders import TABLES, files_in
from gazelens.importing.key import PseudonymKey
from gazelens.importing.layouts import given_layout
from gazelens.importing.linking import SHOWN, Linker
from gazelens.importing.reading import read_all
from gazelens.importing.receipt import Receipt
from gazelens.importing.request import ImportRequest, is_path
from gazelens.importing.screens import rejoined
from gazelens.importing.sittings import Sittings
from gazelens.saving import check_new, check_writable
from gazelens.study import Study, storage
from gazelens.study.checks import Tables
from gazelens.study.languages import UNKNOWN, is_known, language_code
from gazelens.study.study import open_study, parts_of


def import_recordings(
    sources: Any,
    out: PathLike | None = None,
    *,
    texts: PathLike | Sequence[PathLike] | None = None,
    boxes: PathLike | Sequence[PathLike] | None = None,
    language: str | None = None,
    cohort: str | None = None,
    columns: Mapping[str, str] | None = None,
    time_unit: str | None = None,
    screen: tuple[float, float] | None = None,
    eye: str | None = None,
    picture_width: float | None = None,
    boxes_on_screen: bool = False,
    correct_drift: bool = False,
    encoding: str | Mapping[str, str] = "utf-8",
    onset: str | Sequence[str] | None = None,
    offset: str | Sequence[str] | None = None,
    conditions: str | Sequence[str] | None = None,
    receipt: bool = False,
) -> Study:
    """Make a study from trackers' exports, or add them to the study in `out`.

    What needs attention is raised as warnings. If a recording cannot be read, the others are
    still imported; if none can, that is an error. `docs/importing.md` describes the formats.

    Args:
        sources: A file, a folder, a data frame or a pymovements `Gaze`; or a list of them, or None.
        out: A study folder, new or existing. Without it nothing is written.
        texts: Files of texts, with any questions, labels and rationales.
        boxes: Tables of word boxes, or interest-area files.
        language: The ISO code or the name of the language of texts that name none.
        cohort: A name for these readers.
        columns: For a role such as `x`, `reader` or `stimulus`, the name of its column.
        time_unit: `s`, `ms` or `us`, where a header does not say. By default `ms`.
        screen: Its width and height in pixels, for positions that are shares of it.
        eye: `left` or `right`: whose fixations count. By default the eye that was lost less.
        picture_width: The width in pixels of the pictures on which `boxes` were measured.
        boxes_on_screen: Take `boxes` as screen pixels, even where an export places a picture.
        correct_drift: Move the fixations of lab recordings onto their lines.
        encoding: Of all text files; or, for some files' names, their own.
        onset: How the messages begin that say that a text appears, in place of the usual ones.
        offset: The same for those that say that it goes.
        conditions: Columns or trial variables to keep, as `condition_NAME` in the trials.
        receipt: Print what was taken from each file, and what was guessed, ignored or dropped.

    Returns:
        The whole study, with what it held before.
    """
    encodings = (encoding, {}) if isinstance(encoding, str) else (UTF8, encoding)
    lists = listed(onset), listed(offset), listed(conditions)
    request = ImportRequest(
        listed(sources),
        RecordingOptions(dict(columns or {}), time_unit, screen, eye, *encodings, *lists),
        [Path(path) for path in listed(texts)],
        [Path(path) for path in listed(boxes)],
        language,
        cohort,
        picture_width,
        boxes_on_screen,
        correct_drift,
    )
    outcome = run_import(request, None if out is None else Path(out))
    if receipt:
        print(outcome.receipt)
    for message in outcome.receipt.failures + outcome.receipt.all_notes():
        warnings.warn(message, stacklevel=2)
    return outcome.study


@dataclass
class ImportResult:
    study: Study
    receipt: Receipt


def run_import(request: ImportRequest, out: Path | None, *, dry_run: bool = False) -> ImportResult:
    if out is None:
        return _added(Study("recordings"), PseudonymKey(), request)
    if not dry_run:
        check_writable(out)
        if request.sources:
            PseudonymKey.check_place(out)
    with locked(out):
        if exists := (out / storage.MANIFEST).exists():
            study = open_study(out)
        else:
            check_new(out)
            study = Study(out.resolve().name)
        key = PseudonymKey.load(out)
        outcome = _added(study, key, request)
        if dry_run:
            return outcome
        if key != PseudonymKey.load(out):
            key.save(out)
        if key.people and out.is_mount():
            outcome.receipt.notes.append(
                f"{out} is a mount point, so its key, {PseudonymKey.path(out)}, lies outside that volume. "
                "Keep it too, or import into a folder within the volume."
            )
        (storage.update_folder if exists else storage.write_folder)(out, *parts_of(outcome.study))
    return outcome


def _added(study: Study, key: PseudonymKey, request: ImportRequest) -> ImportResult:
    description, tables = parts_of(study)
    receipt, options = Receipt(), request.options
    sources, texts, boxes = _files(request, receipt)
    language = language_code(request.language)
    if not request.language and len(study.languages) == 1:
        language = study.languages[0]
    tables = rejoined(tables)
    tables |= _with_texts(tables, texts, language, options, receipt)
    layouts = []
    for path in boxes:
        own = options.for_file(str(path))
        receipt.entries.append(own.entry)
        layouts.append(read_boxes(path, options.columns, own.encoding, own.entry))

    sittings = Sittings(tables, key)
    found = read_all(sources, options, receipt)
    receipt.check_columns(request)
    if receipt.failures and not found:
        raise GazelensError("\n".join(receipt.failures))
    while found:
        first = found.pop(0)
        receipt.notes += sittings.add(first.recording, first.file, first.source, request.cohort)
        receipt.used.add("cohort")
    if sittings.repeated:
        repeated = count(sittings.repeated, "recording")
        receipt.lines.append(f"In the study already, and not added twice: {repeated}.")
    tables = sittings.tables()
    for layout in layouts:
        tables["boxes"] = _with_boxes(tables, layout, key, request)

    parts: dict[str, Any] = description | _linked(tables, language, bool(layouts), receipt)
    study = Study(**parts)
    if request.correct_drift or "recorded_y" in study.fixations.columns:
        study = corrected(study)
    _review(study, sittings.places, receipt)
    receipt.note_unused(request)
    return ImportResult(study, receipt)


def _files(request: ImportRequest, receipt: Receipt) -> tuple[list[Any], list[Path], list[Path]]:
    """The recordings, the texts and the boxes, with folders opened."""
    texts = files_in(request.texts, TABLES, (), receipt.lines)
    taken = {path.resolve() for path in texts}
    boxes = files_in(request.boxes, (*TABLES, ".ias"), taken, receipt.lines)
    taken |= {path.resolve() for path in boxes}
    sources = files_in(request.sources, (*TABLES, ".asc", ".edf", ".ias"), taken, receipt.lines)
    are_areas = [is_path(source) and suffix_of(Path(source)) == ".ias" for source in sources]
    boxes += [Path(source) for source, areas in zip(sources, are_areas, strict=True) if areas]
    return [s for s, areas in zip(sources, are_areas, strict=True) if not areas], texts, boxes


def _with_texts(
    tables: Tables, files: list[Path], language: str, options: RecordingOptions, receipt: Receipt
) -> Tables:
    """An item keeps its text once a trial has shown it, or another file of this import named it."""
    fixed = {item for item in tables["trials"]["item"].drop_nulls() if not item.startswith(SHOWN)}
    for path in files:
        own = options.for_file(str(path))
        receipt.entries.append(own.entry)
        texts, items = read_items(path, language, own.encoding, options.columns, own.entry)
        tables = tables | with_items(tables, texts, items, own.entry, fixed)
        fixed.update(item["item"] for item in items)
    return tables


def _with_boxes(
    tables: Tables, boxes: pl.DataFrame, key: PseudonymKey, request: ImportRequest
) -> pl.DataFrame:
    people = tables["readers"]["person"].to_list()
    owners = boxes["stimulus", "reader"].unique(maintain_order=True)
    layouts = [
        given_layout(name, reader and key.pseudonym(reader, people))
        for name, reader in owners.rows()
    ]
    owners = owners.with_columns(layout=pl.Series(layouts))
    new = boxes.join(owners, on=["stimulus", "reader"], nulls_equal=True, maintain_order="left")
    new = new.drop("stimulus", "reader").with_columns(
        on_screen=request.boxes_on_screen,
        unscaled_width=pl.lit(request.picture_width, pl.Float64),
    )
    kept = tables["boxes"].join(new, on="layout", how="anti", maintain_order="left")
    return pl.concat([kept, new], how="diagonal_relaxed")


def _linked(tables: Tables, language: str, new_boxes: bool, receipt: Receipt) -> Tables:
    linker = Linker(tables, language)
    linked, unlinked = linker.link()
    linked["fixations"], misfits = fixations_by_area(linked)
    receipt.notes += unlinked + misfits
    receipt.lines += [
        f"Trials that {how}: {number:,}." for how, number in linker.finder.counts.items()
    ]
    if new_boxes and (linker.finder.layouts.pictures or linked["trials"].is_empty()):
        receipt.used.update(["picture_width", "boxes_on_screen"])
    if linked["texts"].is_empty() or linked["items"]["item"].str.starts_with(SHOWN).any():
        receipt.used.add("language")
    return linked


def _review(study: Study, places: dict[str, tuple[str, str]], receipt: Receipt) -> None:
    """Say what in the finished study needs attention."""
    if "recorded_y" in study.fixations.columns and study.fixations.height:
        receipt.used.add("correct_drift")
    if study.screens.height:
        _note_outside(study, receipt)
    readers = dict(study.trials["trial", "reader"].rows())
    off: dict[str, list[str]] = {}
    for trial in share_on_text(study).filter(on_text=0)["trial"]:
        place, name = places.get(trial, (f"Reader {readers[trial]}", trial))
        off.setdefault(place, []).append(name)
    receipt.notes += [
        f"{place}: gaze is wholly off the text in {name_trials(names)}. Are gaze and boxes in the "
        "same pixels?"
        for place, names in off.items()
    ]
    if UNKNOWN in study.languages:
        receipt.notes.append(
            "The texts' language is unknown, so an audit has no word-frequency control. Name it "
            "with --language."
        )
    receipt.notes += [
        f"'{code}' is no language that gazelens knows, so it has no word-frequency control."
        for code in study.languages
        if not is_known(code)
    ]


def _note_outside(study: Study, receipt: Receipt) -> None:
    samples, fixations, time = outside(study)
    all_samples, all_time = study.samples.height, float(study.fixations["duration"].sum())
    parts = [f"{samples:,} of {count(all_samples, 'sample')}"] if all_samples else []
    if all_time:
        parts.append(f"{fixations:,} of {count(study.fixations.height, 'fixation')}")
        parts.append(f"{time:,.0f} of {all_time:,.0f} ms of fixation")
    line = f"Gaze while no text showed, which is kept and counts for no word: {', '.join(parts)}."
    if 2 * samples > all_samples or 2 * time > all_time:
        receipt.notes.append(f"{line} If that is too much, name your own --onset and --offset.")
    else:
        receipt.lines.append(line)
