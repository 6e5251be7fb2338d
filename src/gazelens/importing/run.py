"""One import from start to end."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.errors import GazelensError, count
from gazelens.files import locked
from gazelens.formats.boxes import read_boxes
from gazelens.formats.items import no_column, read_items
from gazelens.formats.receipt import FileReceipt
from gazelens.formats.recordings.profile import Profile, as_toml
from gazelens.formats.user_table import UserTable
from gazelens.formats.values import id_matcher
from gazelens.gaze.lines import correct_drift
from gazelens.importing import privacy
from gazelens.importing.box_files import with_boxes
from gazelens.importing.checks.linked import check_linked
from gazelens.importing.folders import ImportFiles, find_files
from gazelens.importing.from_export import read_export
from gazelens.importing.internal import IS_INFERRED, appended, for_storing, with_internal_columns
from gazelens.importing.key import PseudonymKey
from gazelens.importing.loaded import LoadedFile, Origins
from gazelens.importing.loading import load_recordings
from gazelens.importing.marks import with_marks, with_pseudonyms
from gazelens.importing.merging import with_export
from gazelens.importing.receipt import Receipt
from gazelens.importing.relinking import relink
from gazelens.importing.request import ImportRequest, name_of
from gazelens.importing.review import review_study
from gazelens.importing.saved_profile import profile_of_files
from gazelens.importing.sessions import Sessions
from gazelens.importing.texts import item_finder, with_items
from gazelens.options import spell
from gazelens.saving import check_new, check_writable, write_text
from gazelens.study import Study, storage
from gazelens.study.languages import UNKNOWN, language_code
from gazelens.study.study import UNNAMED, open_study, parts_of, restrict


@dataclass
class ImportResult:
    study: Study
    receipt: Receipt
    profile: Profile | None = None
    """The settings with which the files were read, if the user asked to save them."""


def run_import(request: ImportRequest, out: Path | None, *, dry_run: bool = False) -> ImportResult:
    """Add to the study in `out`, or to a new one, and save it with its key to pseudonyms."""
    if request.save_profile:
        request.save_profile.check()
    if out is None:
        result = _Import(Study(UNNAMED), PseudonymKey.new(), request, None).run()
    else:
        result = _import_into(out, request, dry_run)
    if request.save_profile and result.profile is not None:
        with request.save_profile.writing() as scratch:
            write_text(scratch, as_toml(result.profile))
    return result


def _import_into(out: Path, request: ImportRequest, dry_run: bool) -> ImportResult:
    if not dry_run:
        check_writable(out)
        if request.sources or request.marks:
            PseudonymKey.check_can_save(out)
    with locked(out):
        exists = (out / storage.MANIFEST).exists()
        if not exists:
            check_new(out)
        study = open_study(out) if exists else Study(out.resolve().name)
        key = PseudonymKey.load(out)
        result = _Import(study, key, request, out).run()
        if not dry_run:
            with key.saving(out):
                if not exists:
                    storage.write_folder(out, *parts_of(result.study))
                elif result.study is not study:
                    storage.update_folder(out, *parts_of(result.study))
                storage.finish_update(out)
    if key.people and out.is_mount() and not dry_run:
        result.receipt.notes.append(
            f"{out} is a mount point, so the key file {PseudonymKey.path(out)}, which maps ids to "
            "pseudonyms, is outside the mounted volume. Make sure that you keep that file too, or "
            "import into a folder inside the volume."
        )
    return result


class _Import:
    """The steps of adding to a study. Nothing is written here."""

    def __init__(
        self, study: Study, key: PseudonymKey, request: ImportRequest, out: Path | None
    ) -> None:
        self._study, self._key, self._request, self._out = study, key, request, out
        self._receipt = Receipt()
        self._description, self._stored = parts_of(study)
        self._tables = with_internal_columns(self._stored)
        self._public = set(privacy.stimuli_in(self._tables)) - key.stimuli.keys()
        """The stimulus names that cannot be people's names, or that the study already has."""
        self._language = language_code(request.language)
        if not request.language and len(study.languages) == 1:
            self._language = study.languages[0]

    def run(self) -> ImportResult:
        """Run all steps. If nothing was added, the result has the same `Study` object."""
        request, receipt = self._request, self._receipt
        files = find_files(request, receipt)
        before = privacy.revealed(self._tables, self._key)
        self._add_exports(files)
        self._tables = privacy.revealed(self._tables, self._key) if files.exports else before
        self._add_texts(files.texts, files.marks)
        boxes = [self._read_boxes(path) for path in files.boxes]
        origins = self._add_recordings(files.recordings, boxes)
        replaces_boxes = self._add_boxes(boxes, has_new_trials=bool(origins.files))
        changed = self._link(origins, replaces_boxes)

        study = self._study
        if any(not _is_same(table, before[name]) for name, table in self._tables.items()):
            study = self._as_study()
        study = self._with_drift_corrected(study, changed)
        review_study(study, self._study, receipt)
        receipt.note_unused(request)
        if not request.save_profile:
            return ImportResult(study, receipt)
        return ImportResult(study, receipt, profile_of_files(request.options.stated, receipt.files))

    def _add_exports(self, files: ImportFiles) -> None:
        key, receipt, replace = self._key, self._receipt, self._request.adding.replace
        for folder, named in files.exports.items():
            description, export = parts_of(read_export(folder, named))
            if all(table.is_empty() for table in self._tables.values()):
                self._description, self._stored = description, export
            self._description["simulated"] |= description["simulated"]
            self._tables = with_export(self._tables, export, folder, key, receipt, replace=replace)
            self._public |= set(privacy.stimuli_in(self._tables)) - key.stimuli.keys()
            receipt.used.add("language")

    def _entry_for(self, table: Path | UserTable) -> tuple[str, FileReceipt]:
        """A file's encoding, and its new part of the receipt."""
        options = self._request.options.for_file(name_of(table), is_file=isinstance(table, Path))
        self._receipt.entries.append(options.receipt)
        return options.encoding, options.receipt

    def _add_texts(self, files: list[Path | UserTable], of_marks: list[Path | UserTable]) -> None:
        """An item keeps its text once it has trials or marks, or this import has named it."""
        fixed = {
            *self._tables["trials"].filter(~IS_INFERRED)["item"],
            *self._tables["marks"]["item"],
        }
        columns, replace = self._request.options.stated.named_columns, self._request.adding.replace
        for number, path in enumerate([*files, *of_marks]):
            encoding, entry = self._entry_for(path)
            known = item_finder(self._tables)
            texts, items = read_items(path, self._language, encoding, columns, entry, known=known)
            if number >= len(files) and not entry.found["annotations"]:
                role = "annotator" if "rationale" in entry.took else "rationale"
                raise GazelensError(no_column(entry.file, role, entry.columns()))
            added, marks = with_items(self._tables, texts, items, entry, fixed, replace=replace)
            self._tables = self._tables | added
            if marks:
                marks = with_pseudonyms(marks, self._tables, self._key, entry)
                self._tables |= with_marks(self._tables, marks, entry.file, replace=replace)
            fixed.update(item["item"] for item in items)

    def _read_boxes(self, path: Path | UserTable) -> tuple[pl.DataFrame, FileReceipt]:
        encoding, entry = self._entry_for(path)
        boxes = read_boxes(path, self._request.options.stated.named_columns, encoding, entry)
        if not entry.names_are_private:
            self._public.update(boxes["stimulus"].unique())
        return boxes, entry

    def _add_recordings(
        self, sources: list[Any], boxes: list[tuple[pl.DataFrame, FileReceipt]]
    ) -> Origins:
        request, receipt, options = self._request, self._receipt, self._request.options
        items = self._tables["items"].filter(~IS_INFERRED)
        match = id_matcher(items["item"].to_list())
        with_boxes = [
            *privacy.box_stimuli(self._tables),
            *(name for table, _ in boxes for name in table["stimulus"].unique(maintain_order=True)),
        ]
        names = [*items["item"], *items["source_id"].drop_nulls(), *with_boxes]
        options.stimuli = list({match(name): name for name in reversed(names)}.values())

        recordings = load_recordings(sources, options, self._key, self._out, receipt)
        if receipt.failures and not recordings:
            raise GazelensError("\n".join(receipt.failures))
        receipt.check_columns(request)
        if recordings:
            receipt.used.add("cohort")
        sessions = Sessions(self._tables, self._key, request, receipt)
        self._tables = sessions.add_all(recordings)
        frameless = Profile(screen=options.stated.screen)
        stored = LoadedFile(
            "The study's earlier recordings",
            FileReceipt(),
            options.stated,
            frameless,
            is_stored=True,
        )
        return Origins(stored, sessions.files)

    def _add_boxes(
        self, files: list[tuple[pl.DataFrame, FileReceipt]], *, has_new_trials: bool
    ) -> bool:
        """Add the boxes. Returns whether stored trials should get them too, or only new trials."""
        request = self._request
        match = id_matcher(self._tables["items"].filter(~IS_INFERRED)["item"].to_list())
        for boxes, entry in files:
            table, differing = with_boxes(
                self._tables, boxes, entry, self._key, request.options.stated, match
            )
            if differing and not (request.adding.replace or has_new_trials):
                raise GazelensError(
                    f"{entry.file}: the study already has different word boxes for "
                    f"'{differing[0]}'. Nothing was imported. To use the new boxes for the study's "
                    f"trials, pass {spell('replace', True)}."
                )
            if differing and not request.adding.replace:
                entry.notes.append(
                    f"{entry.file}: the study already had different word boxes for "
                    f"'{differing[0]}'. Its earlier trials keep their boxes, and only the new "
                    "trials get the new ones. To use the new boxes for all trials, pass "
                    f"{spell('replace', True)}."
                )
            self._tables = self._tables | {"boxes": table}
        # The boxes need not differ: an earlier import may have given them only to its new trials.
        return bool(files) and request.adding.replace

    def _link(self, origins: Origins, replaces_boxes: bool) -> list[str]:
        """Link and check. Returns the trials that are new, or have another text or other boxes."""
        request, receipt = self._request, self._receipt
        tables, links = relink(
            self._tables,
            origins.files,
            self._language,
            receipt,
            trust_numbers=request.options.stated.columns.get("stimulus") == "trial",
            replace_boxes=replaces_boxes,
        )
        self._tables = check_linked(tables, links, origins, request, receipt)
        earlier = origins.stored
        receipt.lines += [f"{earlier.name}: {line}" for line in earlier.receipt.repaired]
        receipt.used |= earlier.receipt.used
        items = self._tables["items"]
        if items.is_empty() or items.filter(IS_INFERRED).height or UNKNOWN in self._study.languages:
            receipt.used.add("language")
        return [link.trial for link in links]

    def _as_study(self) -> Study:
        asked = self._request.flags.columns.get("stimulus") not in (None, "trial")
        tables, hidden = privacy.concealed(self._tables, self._key, self._public, asked)
        if hidden:
            self._receipt.lines.append(
                f"For privacy, the study has a placeholder, such as {privacy.STAND_IN}1, for "
                f"{count(hidden, 'stimulus name')} that might identify a person. The key file has "
                "the real names. This does not affect how trials are matched to texts."
            )
        parts: dict[str, Any] = self._description | for_storing(tables, self._stored)
        return Study(**parts)

    def _with_drift_corrected(self, study: Study, changed: list[str]) -> Study:
        """Once the correction was asked for, later trials get it too. No trial gets it twice."""
        fixations = study.fixations
        was_corrected = "recorded_y" in fixations.columns
        if not (self._request.adding.correct_drift or was_corrected):
            return study
        trials = study.trials.filter(pl.col("trial").is_in(changed) | (not was_corrected))["trial"]
        corrected = correct_drift(restrict(study, trials=trials)).fixations
        if corrected.height or (was_corrected and fixations.height):
            self._receipt.used.add("correct_drift")
        if corrected.is_empty():
            return study
        kept = fixations.filter(~pl.col("trial").is_in(trials.implode()))
        description, tables = parts_of(study)
        tables["fixations"] = appended("fixations", kept, corrected)
        parts: dict[str, Any] = description | tables
        return Study(**parts)


def _is_same(table: pl.DataFrame, other: pl.DataFrame) -> bool:
    return table is other or table.equals(other)
