"""One import from start to end."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.errors import GazelensError, count
from gazelens.files import UTF8, PathLike, listed, locked
from gazelens.formats.boxes import read_boxes
from gazelens.formats.items import read_items
from gazelens.formats.recordings.recording import RecordingOptions
from gazelens.gaze.lines import correct_drift
from gazelens.importing.areas import fixations_by_area
from gazelens.importing.folders import find_files
from gazelens.importing.key import PseudonymKey
from gazelens.importing.layouts import box_file_layout
from gazelens.importing.linking import INFERRED_ITEM, Linker
from gazelens.importing.loading import load_recordings
from gazelens.importing.receipt import Receipt
from gazelens.importing.request import ImportRequest
from gazelens.importing.review import review_study
from gazelens.importing.screens import rejoin_trials
from gazelens.importing.sittings import Sittings
from gazelens.importing.texts import with_items
from gazelens.saving import check_new, check_writable
from gazelens.study import Study, storage
from gazelens.study.checks import Tables
from gazelens.study.languages import language_code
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

    The format of each file is told from its content. Readers get pseudonyms, whose key is written
    beside `out`, and a recording that the study holds already is not added twice. Whatever needs
    attention is reported as a warning, as is a recording that cannot be read.

    Args:
        sources: The recordings: a file, a folder, a data frame or a pymovements `Gaze`, or a list
            of them. None adds only texts or boxes.
        out: A study folder, new or existing. Without it nothing is written.
        texts: Files of texts, with any questions, labels and rationales.
        boxes: Tables of word boxes, or interest-area files.
        language: The ISO code or the name of the language of texts that name none.
        cohort: A name for this group of readers, which goes in their column `cohort`.
        columns: For a role such as `x`, `reader` or `stimulus`, the name of its column.
        time_unit: `s`, `ms` or `us`, where a header does not say. By default `ms`.
        screen: The screen's width and height in pixels, for positions that run from 0 to 1.
        eye: `left` or `right`: whose fixations count. By default the eye with less data loss.
        picture_width: The width in pixels of the pictures on which `boxes` were measured.
        boxes_on_screen: Take `boxes` as screen pixels, even where an export places a picture.
        correct_drift: Move the fixations of lab recordings onto their lines.
        encoding: The encoding of all text files. Or a mapping from a file's name, or a pattern
            such as `*.txt`, to its encoding; other files are then UTF-8.
        onset: The start of the tracker's message that marks when a text appears, or several.
            They replace the usual ones, such as `SYNCTIME`.
        offset: The same for the message that marks when the text disappears.
        conditions: Columns or trial variables to keep, as `condition_NAME` in the trials.
        receipt: Print what was taken from each file, and what was guessed, ignored or dropped.

    Returns:
        The whole study, with what it held before.

    Raises:
        GazelensError: If no recording can be read, if a file of texts or boxes cannot, or if a name
            in `columns` or `conditions` is in no file. Nothing is written then.
    """
    options = RecordingOptions(
        columns=dict(columns or {}),
        time_unit=time_unit,
        screen=screen,
        eye=eye,
        encoding=encoding if isinstance(encoding, str) else UTF8,
        file_encodings={} if isinstance(encoding, str) else encoding,
        onsets=listed(onset),
        offsets=listed(offset),
        conditions=listed(conditions),
    )
    request = ImportRequest(
        sources=listed(sources),
        options=options,
        texts=[Path(path) for path in listed(texts)],
        boxes=[Path(path) for path in listed(boxes)],
        language=language,
        cohort=cohort,
        picture_width=picture_width,
        boxes_on_screen=boxes_on_screen,
        correct_drift=correct_drift,
    )
    result = run_import(request, None if out is None else Path(out))
    if receipt:
        print(result.receipt)
    for message in result.receipt.failures + result.receipt.all_notes():
        warnings.warn(message, stacklevel=2)
    return result.study


@dataclass
class ImportResult:
    study: Study
    receipt: Receipt


def run_import(request: ImportRequest, out: Path | None, *, dry_run: bool = False) -> ImportResult:
    """Add to the study in `out`, or to a new one, and save it with its key to pseudonyms."""
    if out is None:
        return _add_to_study(Study("recordings"), PseudonymKey(), request)
    if not dry_run:
        check_writable(out)
        if request.sources:
            PseudonymKey.check_can_save(out)
    with locked(out):
        exists = (out / storage.MANIFEST).exists()
        if exists:
            study = open_study(out)
        else:
            check_new(out)
            study = Study(out.resolve().name)
        key = PseudonymKey.load(out)
        result = _add_to_study(study, key, request)
        if dry_run:
            return result
        if key != PseudonymKey.load(out):
            key.save(out)
        if key.people and out.is_mount():
            result.receipt.notes.append(
                f"{out} is a mount point, so its key, {PseudonymKey.path(out)}, lies outside that "
                "volume. Keep it too, or import into a folder within the volume."
            )
        save = storage.update_folder if exists else storage.write_folder
        save(out, *parts_of(result.study))
    return result


def _add_to_study(study: Study, key: PseudonymKey, request: ImportRequest) -> ImportResult:
    description, tables = parts_of(study)
    receipt = Receipt()
    files = find_files(request, receipt)
    language = language_code(request.language)
    if not request.language and len(study.languages) == 1:
        language = study.languages[0]

    tables = _with_texts(rejoin_trials(tables), files.texts, language, request.options, receipt)
    box_tables = [_read_box_file(path, request.options, receipt) for path in files.boxes]
    sittings = Sittings(tables, key)
    _add_recordings(sittings, files.recordings, request, receipt)
    tables = sittings.tables()
    for boxes in box_tables:
        tables["boxes"] = _with_boxes(tables, boxes, key, request)
    tables = _link_trials(tables, language, receipt, has_new_boxes=bool(box_tables))

    parts: dict[str, Any] = description | tables
    study = Study(**parts)
    was_corrected = "recorded_y" in study.fixations.columns
    if request.correct_drift or was_corrected:
        study = correct_drift(study)
    if "recorded_y" in study.fixations.columns and study.fixations.height:
        receipt.used.add("correct_drift")
    review_study(study, sittings.origins, receipt)
    receipt.note_unused(request)
    return ImportResult(study, receipt)


def _read_box_file(path: Path, options: RecordingOptions, receipt: Receipt) -> pl.DataFrame:
    options = options.for_file(str(path))
    receipt.entries.append(options.receipt)
    return read_boxes(path, options.columns, options.encoding, options.receipt)


def _add_recordings(
    sittings: Sittings, sources: list[Any], request: ImportRequest, receipt: Receipt
) -> None:
    recordings = load_recordings(sources, request.options, receipt)
    receipt.check_columns(request)
    if receipt.failures and not recordings:
        raise GazelensError("\n".join(receipt.failures))
    if recordings:
        receipt.used.add("cohort")
    while recordings:  # Each is let go once it is added, to save memory.
        receipt.notes += sittings.add(recordings.pop(0), request.cohort)
    if sittings.repeated:
        repeated = count(sittings.repeated, "recording")
        receipt.lines.append(f"In the study already, and not added twice: {repeated}.")


def _with_texts(
    tables: Tables, files: list[Path], language: str, options: RecordingOptions, receipt: Receipt
) -> Tables:
    """An item keeps its text once a trial has shown it, or another file of this import named it."""
    fixed = {
        item for item in tables["trials"]["item"].drop_nulls() if not item.startswith(INFERRED_ITEM)
    }
    for path in files:
        file_options = options.for_file(str(path))
        receipt.entries.append(file_options.receipt)
        texts, items = read_items(
            path, language, file_options.encoding, options.columns, file_options.receipt
        )
        tables = tables | with_items(tables, texts, items, file_options.receipt, fixed)
        fixed.update(item["item"] for item in items)
    return tables


def _with_boxes(
    tables: Tables, boxes: pl.DataFrame, key: PseudonymKey, request: ImportRequest
) -> pl.DataFrame:
    """The table of boxes, in which a file's boxes replace those for the same stimuli."""
    people = tables["readers"]["person"].to_list()
    owners = boxes["stimulus", "reader"].unique(maintain_order=True)
    layouts = []
    for stimulus, reader in owners.rows():
        person = key.pseudonym(reader, people) if reader else None
        layouts.append(box_file_layout(stimulus, person))
    owners = owners.with_columns(layout=pl.Series(layouts))
    new = boxes.join(owners, on=["stimulus", "reader"], nulls_equal=True, maintain_order="left")
    new = new.drop("stimulus", "reader").with_columns(
        on_screen=request.boxes_on_screen,
        unscaled_width=pl.lit(request.picture_width, pl.Float64),
    )
    kept = tables["boxes"].join(new, on="layout", how="anti", maintain_order="left")
    return pl.concat([kept, new], how="diagonal_relaxed")


def _link_trials(tables: Tables, language: str, receipt: Receipt, *, has_new_boxes: bool) -> Tables:
    linker = Linker(tables, language)
    linked, link_notes = linker.link()
    linked["fixations"], area_notes = fixations_by_area(linked)
    receipt.notes += link_notes + area_notes
    receipt.lines += [
        f"Trials that {how}: {number:,}." for how, number in linker.finder.counts.items()
    ]
    if has_new_boxes and (linker.finder.layouts.saw_picture or linked["trials"].is_empty()):
        receipt.used.update(["picture_width", "boxes_on_screen"])
    if linked["texts"].is_empty() or linked["items"]["item"].str.starts_with(INFERRED_ITEM).any():
        receipt.used.add("language")
    return linked
