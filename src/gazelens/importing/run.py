"""One import from start to end."""

import hashlib
import os
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.errors import GazelensError
from gazelens.files import PathLike, listed, locked
from gazelens.formats.boxes import read_boxes
from gazelens.formats.items import read_items
from gazelens.formats.recordings import readings
from gazelens.formats.recordings.cleaning import name_trials
from gazelens.formats.recordings.recording import Options
from gazelens.gaze.lines import correct_drift as corrected
from gazelens.gaze.quality import share_on_text
from gazelens.importing.areas import fixations_by_area
from gazelens.importing.key import Key
from gazelens.importing.linking import Linker, given_layout
from gazelens.importing.sittings import Sittings
from gazelens.progress import track
from gazelens.saving import check_new, check_writable
from gazelens.study import Study, storage
from gazelens.study.checks import Tables
from gazelens.study.schema import conform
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
    encoding: str = "utf-8",
) -> Study:
    """Make a study from trackers' exports, or add them to the study in `out`.

    What needs attention is raised as warnings. If a recording cannot be read, the others are
    still imported; if none can, that is an error. `docs/importing.md` describes the formats.

    Args:
        sources: A file, a data frame or a pymovements `Gaze`; or a list of them, or None.
        out: A study folder, new or existing. Without it nothing is written.
        texts: Files of texts, with any questions, labels and rationales.
        boxes: Tables of word boxes, or interest-area files.
        language: The ISO code of texts that name none.
        cohort: A name for these readers.
        columns: For a role such as `x`, `reader` or `stimulus`, the name of its column.
        time_unit: `s`, `ms` or `us`, where a header does not say. By default `ms`.
        screen: Its width and height in pixels, for positions that are shares of it.
        eye: `left` or `right`: whose fixations count. By default the eye that was lost less.
        picture_width: The width in pixels of the pictures on which `boxes` were measured.
        boxes_on_screen: Take `boxes` as screen pixels, even where an export places a picture.
        correct_drift: Move the fixations of lab recordings onto their lines.
        encoding: Of all text files.
    """
    request = Request(
        listed(sources),
        Options(dict(columns or {}), time_unit, screen, eye, encoding),
        [Path(path) for path in listed(texts)],
        [Path(path) for path in listed(boxes)],
        language,
        cohort,
        picture_width,
        boxes_on_screen,
        correct_drift,
    )
    outcome = run_import(request, None if out is None else Path(out))
    for message in outcome.failures + outcome.notes:
        warnings.warn(message, stacklevel=2)
    return outcome.study


@dataclass
class Request:
    sources: list[Any]
    options: Options
    texts: list[Path]
    boxes: list[Path]
    language: str | None
    cohort: str | None
    picture_width: float | None
    boxes_on_screen: bool
    correct_drift: bool


@dataclass
class Outcome:
    """Messages name files, whose names may be people's. So they are not stored in the study."""

    study: Study
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    repeated: int = 0


def run_import(request: Request, out: Path | None) -> Outcome:
    if not (request.sources or request.texts or request.boxes or request.correct_drift):
        raise GazelensError("There is nothing to import. Name a recording, texts or boxes.")
    if out is None:
        return _added(Study("recordings"), Key(), request)
    check_writable(out)
    with locked(out):
        if exists := (out / storage.MANIFEST).exists():
            study = open_study(out)
        else:
            check_new(out)
            study = Study(out.resolve().name)
        key = Key.load(out)
        outcome = _added(study, key, request)
        if key.people:
            key.save(out)
        (storage.update_folder if exists else storage.write_folder)(out, *parts_of(outcome.study))
    return outcome


def _added(study: Study, key: Key, request: Request) -> Outcome:
    description, tables = parts_of(study)
    language = request.language or (study.languages[0] if len(study.languages) == 1 else "und")
    areas = [s for s in request.sources if _is_path(s) and Path(s).suffix.lower() == ".ias"]
    sources = [s for s in request.sources if not (_is_path(s) and s in areas)]
    for path in request.texts:
        tables |= _with_items(tables, *read_items(path, language, request.options.encoding))
    files = [*request.boxes, *map(Path, areas)]
    boxes = [read_boxes(path, request.options.columns, request.options.encoding) for path in files]

    outcome, sittings = Outcome(study), Sittings(tables, key)
    _read_all(sources, request, sittings, outcome)
    if outcome.failures and not (sittings.places or sittings.repeated):
        raise GazelensError("\n".join(outcome.failures))
    tables = sittings.tables()
    for own in boxes:
        tables["boxes"] = _with_boxes(tables, own, key, request)
    tables, unlinked = Linker(tables, language).link()
    tables["fixations"], misfits = fixations_by_area(tables)

    parts: dict[str, Any] = description | tables
    study = Study(**parts)
    if request.correct_drift or "recorded_y" in study.fixations.columns:
        study = corrected(study)
    outcome.notes += unlinked + misfits + _off_the_text(study, sittings.places)
    if "und" in study.languages:
        outcome.notes.append(
            "The texts' language is unknown, so an audit has no word-frequency control. Name it "
            "with --language."
        )
    outcome.notes = list(dict.fromkeys(outcome.notes))
    outcome.study, outcome.repeated = study, sittings.repeated
    return outcome


def _read_all(sources: list[Any], request: Request, sittings: Sittings, outcome: Outcome) -> None:
    stems = Counter(Path(source).stem for source in sources if _is_path(source))
    for number, source in enumerate(track(sources, "Reading"), start=1):
        name = os.fspath(source) if _is_path(source) else f"source {number}"
        try:
            found = list(readings(source, name, request.options, outcome.notes))
        except GazelensError as error:
            outcome.failures.append(str(error))
            continue
        digest = _digest(Path(source)) if _is_path(source) else ""
        for part, reading in enumerate(found, start=1):
            try:
                recording = reading()
            except GazelensError as error:
                outcome.failures.append(str(error))
                continue
            if _is_path(source):
                path = Path(source)
                file = path.stem if stems[path.stem] == 1 else f"{path.parent.name}/{path.stem}"
            else:
                sums = [own.sum().rows() for own in (recording.samples, recording.fixations)]
                file = digest = hashlib.sha256(repr(sums).encode()).hexdigest()[:16]
            file += f" #{part}" * (len(found) > 1)
            outcome.notes += recording.notes
            outcome.notes += sittings.add(recording, file, f"{digest}/{part}", request.cohort)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def _with_items(tables: Tables, texts: list[Any], items: list[Any]) -> Tables:
    """Items and texts replace any of the same id."""
    found = {}
    for name, key, rows in (("texts", "text", texts), ("items", "item", items)):
        new = conform(name, pl.DataFrame(rows, infer_schema_length=None))
        kept = tables[name].join(new, on=key, how="anti", maintain_order="left")
        found[name] = pl.concat([kept, new], how="diagonal_relaxed")
    found["texts"] = found["texts"].join(
        found["items"], on="text", how="semi", maintain_order="left"
    )
    same = found["texts"].join(tables["texts"], on=["text", "string"], how="semi")
    return found | {
        "words": tables["words"].join(same, on="text", how="semi", maintain_order="left")
    }


def _with_boxes(tables: Tables, boxes: pl.DataFrame, key: Key, request: Request) -> pl.DataFrame:
    people = tables["readers"]["person"].to_list()
    layouts = [
        given_layout(stimulus, reader and key.pseudonym(reader, people))
        for stimulus, reader in boxes["stimulus", "reader"].rows()
    ]
    new = boxes.drop("stimulus", "reader").with_columns(
        layout=pl.Series(layouts),
        on_screen=request.boxes_on_screen,
        unscaled_width=pl.lit(request.picture_width, pl.Float64),
    )
    kept = tables["boxes"].join(new, on="layout", how="anti", maintain_order="left")
    return pl.concat([kept, new], how="diagonal_relaxed")


def _off_the_text(study: Study, places: dict[str, tuple[str, str]]) -> list[str]:
    readers = dict(study.trials["trial", "reader"].rows())
    off: dict[str, list[str]] = {}
    for trial in share_on_text(study).filter(on_text=0)["trial"]:
        place, name = places.get(trial, (f"Reader {readers[trial]}", trial))
        off.setdefault(place, []).append(name)
    return [
        f"{place}: gaze is wholly off the text in {name_trials(names)}. Are gaze and boxes in the "
        "same pixels?"
        for place, names in off.items()
    ]
