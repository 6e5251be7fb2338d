"""Run the checks that need texts and boxes, on the trials that have just got theirs."""

from collections import defaultdict

import polars as pl

from gazelens.errors import GazelensError, some
from gazelens.formats.recordings.cleaning import name_trials
from gazelens.formats.recordings.frames import Frame
from gazelens.importing.checks.fault import Fault
from gazelens.importing.checks.fit import LinkedGaze, fit_of
from gazelens.importing.checks.onsets import check_onsets
from gazelens.importing.checks.positions import FileGaze
from gazelens.importing.checks.trial_numbers import check_trial_numbers
from gazelens.importing.loaded import LoadedFile, Origins
from gazelens.importing.numbers import with_numbered_words
from gazelens.importing.receipt import Receipt
from gazelens.importing.request import ImportRequest, name_of
from gazelens.options import spell
from gazelens.study.checks import Tables
from gazelens.study.schema import PAUSE


def check_linked(
    tables: Tables,
    changed: list[str],
    by_number: list[str],
    origins: Origins,
    request: ImportRequest,
    receipt: Receipt,
) -> Tables:
    """Check the trials whose links `changed`, and make the repairs that their files allow.

    Args:
        tables: The study's, with those trials linked.
        changed: The trials that are new, or have a new text or new boxes.
        by_number: Those of them that found their text by their own number alone.
        origins: The file that each came from.
        request: What the user asked for.
        receipt: It gets each repair.

    Raises:
        GazelensError: If a check fails, and no single repair helps.
    """
    trials = tables["trials"].filter(
        pl.col("trial").is_in(changed), pl.col("task").ne_missing(PAUSE)
    )
    skipped = request.options.stated.skip_checks
    by_file: dict[LoadedFile, list[str]] = defaultdict(list)
    for trial in trials["trial"]:
        by_file[origins.file_of(trial)].append(trial)
    _check_some_have_texts(trials, origins, request)

    linked = LinkedGaze(tables, trials)
    if "onsets" not in skipped:
        for file, ids in by_file.items():
            if fault := check_onsets(tables, linked, ids, file):
                raise fault.refusal()
    off_text: list[Fault] = []
    if "positions" not in skipped:
        tables, off_text = _in_right_frames(tables, linked, by_file, request, receipt)
    # Gaze also misses its text if that is the wrong one, which is the more useful thing to say.
    if by_number:
        place = some(dict.fromkeys(origins.file_of(trial).name for trial in by_number), 2)
        numbered = trials.filter(pl.col("trial").is_in(by_number))
        left_over = trials.filter(pl.col("stimulus").is_null(), pl.col("item").is_null())
        if fault := check_trial_numbers(tables, numbered, left_over.height, place):
            raise fault.refusal()
        receipt.lines.append(
            f"Trials whose number is their text's id, as their gaze bears out: {len(by_number):,}."
        )
    if off_text:
        raise off_text[0].refusal()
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
    seen = f"their stimuli are {some(names)}" if len(names) else "no column names their stimulus"
    raise GazelensError(
        f"{file.name}: no trial finds its text in {some(map(name_of, request.texts))}; {seen}. If "
        f"a column holds the texts' ids, name it with {spell('columns', {'stimulus': 'NAME'})}. "
        f"Not used are: {some(file.receipt.ignored, 15) or 'none'}."
    )


def _in_right_frames(
    tables: Tables,
    linked: LinkedGaze,
    by_file: dict[LoadedFile, list[str]],
    request: ImportRequest,
    receipt: Receipt,
) -> tuple[Tables, list[Fault]]:
    """Move each file's gaze by its repair, and give the faults that have none.

    Where other files of the same format are right, the layout is. Then a file that has no repair
    is just a poor recording, and for `gazelens gaze` to judge.
    """
    corrects_drift = request.adding.correct_drift or "recorded_y" in tables["fixations"].columns
    faults, right_formats = [], set()
    for file, trials in by_file.items():
        pairs = [
            (linked.gaze(trial), linked.boxes[trial]) for trial in trials if trial in linked.boxes
        ]
        if not (with_gaze := [(gaze, boxes) for gaze, boxes in pairs if gaze is not None]):
            continue
        file_gaze = FileGaze(file, with_gaze, corrects_drift)
        fault = file_gaze.check()
        if fault is not None and fault.repair is None:
            faults.append((file, fault))
            continue
        if fault is None:
            right_formats.add(file.receipt.format)
        elif fault.repair is not None:
            tables = tables | _moved(
                tables, file.trials or trials, file_gaze.change_to(fault.repair)
            )
            file.profile |= fault.repair
            file.receipt.repaired.append(fault.receipt_line())
            file.receipt.used.update(["screen", "origin"])
    refusals = []
    for file, fault in faults:
        if fault.repairs or file.receipt.format not in right_formats:
            refusals.append(fault)
        else:
            receipt.notes.append(f"{fault.place}: {fault.problem}, unlike in the other files.")
    return tables, refusals


def _moved(tables: Tables, trials: list[str], frame: Frame) -> Tables:
    is_moved = pl.col("trial").str.replace(r"#\d+$", "").is_in(trials)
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
    for trial in trials["trial"]:
        gaze = linked.gaze(trial) if trial in linked.boxes else None
        if gaze is not None and not fit_of(gaze, linked.boxes[trial]).near:
            names_by_file[origins.file_of(trial).name].append(trial)
    for file, names in names_by_file.items():
        receipt.notes.append(f"{file}: gaze is wholly off the text in {name_trials(names)}.")
