"""Run the checks that need texts and boxes, on the trials that have just got theirs."""

from collections import defaultdict

import polars as pl

from gazelens.errors import GazelensError, some
from gazelens.formats.recordings.cleaning import name_trials
from gazelens.formats.recordings.frames import Frame
from gazelens.formats.values import shortened
from gazelens.importing.checks.fit import LinkedGaze, fit_of
from gazelens.importing.checks.onsets import check_onsets
from gazelens.importing.checks.positions import FileGaze
from gazelens.importing.checks.trial_numbers import check_trial_numbers
from gazelens.importing.internal import PAGE_TEXT
from gazelens.importing.linking import Link
from gazelens.importing.loaded import LoadedFile, Origins
from gazelens.importing.numbers import with_numbered_words
from gazelens.importing.receipt import Receipt
from gazelens.importing.request import ImportRequest, name_of
from gazelens.importing.screens import RECORDED_TRIAL
from gazelens.options import spell, spell_job
from gazelens.study.checks import Tables
from gazelens.study.schema import PAUSE


def check_linked(
    tables: Tables, links: list[Link], origins: Origins, request: ImportRequest, receipt: Receipt
) -> Tables:
    """Check the trials whose links changed, and make the repairs that their files allow.

    Args:
        tables: The study's tables, with those trials linked.
        links: The links of the trials that are new, or have a new text or new boxes.
        origins: The file that each came from.
        request: What the user asked for.
        receipt: The import's receipt, which gets each repair.

    Raises:
        GazelensError: If a check fails, and no single repair helps.
    """
    changed = [link.trial for link in links if link.task != PAUSE]
    trials = tables["trials"].filter(pl.col("trial").is_in(changed))
    skipped = request.options.stated.skip_checks
    by_file: dict[LoadedFile, list[str]] = defaultdict(list)
    for trial in trials["trial"]:
        by_file[origins.file_of(trial)].append(trial)
    _check_some_have_texts(trials, origins, request)

    linked = LinkedGaze(tables, trials)
    if "onsets" not in skipped:
        for file, ids in by_file.items():
            if fault := check_onsets(tables, linked, ids, file):
                raise file.refusal(fault)
    off_text: list[GazelensError] = []
    if "positions" not in skipped:
        tables, off_text = _in_right_frames(tables, linked, by_file, request, receipt)
    # Gaze also misses its text if that is the wrong one, which is the more useful thing to say.
    if by_number := [link.trial for link in links if link.presentation.by_number]:
        files = dict.fromkeys(map(origins.file_of, by_number))
        numbered = trials.filter(pl.col("trial").is_in(by_number))
        left_over = trials.filter(pl.col("stimulus").is_null(), pl.col("item").is_null())
        if fault := check_trial_numbers(tables, numbered, left_over.height):
            place = some(dict.fromkeys(file.name for file in files), 2)
            raise fault.refusal(place, is_stored=origins.stored in files)
        receipt.lines.append(
            "Trials whose number was taken as their text's id, after a check against their gaze: "
            f"{len(by_number):,}."
        )
    if off_text:
        raise off_text[0]
    _note_trials_off_text(LinkedGaze(tables, trials), trials, origins, receipt)
    return with_numbered_words(tables, by_file)


def _check_some_have_texts(trials: pl.DataFrame, origins: Origins, request: ImportRequest) -> None:
    """Texts that come with recordings are meant for them."""
    new = trials.filter(pl.col("trial").is_in(list(origins.files)))
    if new["item"].count():  # A file of practice trials may well name other stimuli.
        files = pl.Series([origins.file_of(trial).name for trial in new["trial"]])
        has_no_clue = pl.all_horizontal(pl.col("item", "stimulus").is_null()).all().over("file")
        new = new.with_columns(file=files).filter(has_no_clue)
    if not request.texts or new.is_empty():
        return
    file = origins.file_of(new["trial"][0])
    names = new["stimulus"].drop_nulls().unique(maintain_order=True)
    seen = (
        f"The trials name these stimuli: {some(map(shortened, names))}."
        if len(names)
        else "No column says which text each trial showed."
    )
    if page_text := new[PAGE_TEXT].drop_nulls().first():
        seen += (
            " The trials' pages do not have the wording of a text either. The first one shows "
            f"“{shortened(str(page_text), 100)}”."
        )
    raise GazelensError(
        f"{file.name}: no trial matches a text in {some(map(name_of, request.texts))}. {seen} If a "
        f"column contains the texts' ids, pass it with {spell('columns', {'stimulus': 'NAME'})}. "
        f"Unused columns: {some(file.receipt.ignored, 15) or 'none'}."
    )


def _in_right_frames(
    tables: Tables,
    linked: LinkedGaze,
    by_file: dict[LoadedFile, list[str]],
    request: ImportRequest,
    receipt: Receipt,
) -> tuple[Tables, list[GazelensError]]:
    """Move each file's gaze by its repair, and give the refusals of those that have none.

    If other files of the same format pass the check, the layout must be right. A file that has no
    repair is then just a poor recording, which `gazelens gaze` can judge.
    """
    corrects_drift = request.adding.correct_drift or "recorded_y" in tables["fixations"].columns
    faults, right_formats = [], set()
    for file, trials in by_file.items():
        if not (pairs := [(gaze, boxes) for _, gaze, boxes in linked.pairs(trials)]):
            continue
        file_gaze = FileGaze(file, pairs, corrects_drift)
        if (fault := file_gaze.check()) is None:
            right_formats.add(file.receipt.format)
        elif fault.repair is None:
            faults.append((file, fault))
        else:
            frame = file_gaze.change_to(fault.repair)
            tables = tables | _moved(tables, file.trials or trials, frame)
            file.profile |= fault.repair
            file.receipt.repaired.append(fault.receipt_line())
            file.receipt.used.update(["screen", "origin"])
    refusals = []
    for file, fault in faults:
        if fault.repairs or file.receipt.format not in right_formats:
            refusals.append(file.refusal(fault))
        else:
            receipt.notes.append(
                f"{file.name}: {fault.problem}. Other files of this format do not have that "
                "problem, so this may be a poor recording. Check it with "
                f"{spell_job('check_gaze')}."
            )
    return tables, refusals


def _moved(tables: Tables, trials: list[str], frame: Frame) -> Tables:
    is_moved = RECORDED_TRIAL.is_in(trials)
    moved = {}
    for name in ("samples", "fixations"):
        axes = frame.moved(tables[name].columns)
        moved[name] = tables[name].with_columns(
            pl.when(is_moved).then(axis).otherwise(axis.meta.output_name()) for axis in axes
        )
    return moved


def _note_trials_off_text(
    linked: LinkedGaze, trials: pl.DataFrame, origins: Origins, receipt: Receipt
) -> None:
    names_by_file: dict[str, list[str]] = defaultdict(list)
    for trial, gaze, boxes in linked.pairs(trials["trial"]):
        if not fit_of(gaze, boxes).near:
            names_by_file[origins.file_of(trial).name].append(trial)
    for file, names in names_by_file.items():
        receipt.notes.append(
            f"{file}: none of the gaze falls on or near the text in {name_trials(names)}."
        )
