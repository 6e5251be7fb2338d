"""Load and check the recordings in each source of an import."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import msgspec

from gazelens.errors import GazelensError
from gazelens.files import digest_of
from gazelens.formats.recordings.columns import unit_role
from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.recordings.profile import Profile
from gazelens.formats.recordings.recording import GAZE_TABLES, ORDER, ROW, Recording
from gazelens.importing.checks.attempt import Attempt
from gazelens.importing.checks.onsets import usual_messages
from gazelens.importing.checks.stage import read_checked
from gazelens.importing.file_names import person_in_path
from gazelens.importing.fingerprints import digests_of_trials
from gazelens.importing.key import PseudonymKey
from gazelens.importing.loaded import LoadedFile, LoadedRecording
from gazelens.importing.receipt import Receipt
from gazelens.importing.request import is_path
from gazelens.progress import track
from gazelens.study.schema import CONDITION


def load_recordings(
    sources: list[Any],
    options: RecordingOptions,
    key: PseudonymKey,
    out: Path | None,
    receipt: Receipt,
) -> list[LoadedRecording]:
    """A source or a recording that fails is listed in the receipt, and the others are read."""
    loaded = []
    options.earlier_columns = key.columns
    for number, source in enumerate(track(sources, "Reading"), start=1):
        name = os.fspath(source) if is_path(source) else f"source {number}"
        try:
            attempt = read_checked(source, name, options.for_file(name, is_file=is_path(source)))
        except GazelensError as error:
            receipt.failures.append(str(error))
            continue
        receipt.failures += dict.fromkeys(attempt.failures)
        receipt.entries.append(attempt.options.receipt)
        file = _loaded_file(attempt, name)
        receipt.files.append(file)
        for role in sorted({"reader", "stimulus"} & attempt.roles.keys()):
            key.columns[role] = sorted({*key.columns.get(role, []), attempt.roles[role]})
        digest = digest_of(Path(source)) if is_path(source) and key.sources else ""
        for part, recording in enumerate(attempt.recordings, start=1):
            _finish(recording, attempt.options)
            stem, folder = _name_in_place_of_id(source, recording, options.stimuli, out)
            if len(attempt.recordings) > 1 and not recording.sitting:
                stem += f" #{part}"
            loaded.append(LoadedRecording(recording, file, stem, folder, digest))
    return loaded


def _loaded_file(attempt: Attempt, name: str) -> LoadedFile:
    options = attempt.options
    return LoadedFile(
        name,
        options.receipt,
        options.stated,
        _as_decided(attempt),
        trackers={recording.reader.get("tracker") for recording in attempt.recordings},
        messages=usual_messages([trial.messages for trial in attempt.trials]),
    )


def _as_decided(attempt: Attempt) -> Profile:
    """The profile with which a later file is read in just the same way."""
    profile, receipt, source = attempt.options.profile, attempt.options.receipt, attempt.source
    if not attempt.is_table:
        return profile
    roles = [
        role for role in attempt.roles if role in receipt.took and not role.startswith(CONDITION)
    ]
    columns: dict[str, str | list[str]] = {
        role: "" for role, name in profile.columns.items() if not name
    }
    columns |= {role: attempt.written(attempt.roles[role]) for role in roles}
    units = {
        unit_role(role): unit.removesuffix(", assumed")
        for role, unit in receipt.units.items()
        if role in roles and re.fullmatch(r"[\d.]*[mun]?s(, assumed)?", unit)
    }
    rows = {"measures": "words"}.get(attempt.kind, attempt.kind)
    return msgspec.structs.replace(
        profile,
        rows=rows,
        columns=columns,
        time_unit=None,
        time_units=units,
        keep_rows={name: kept for name, kept in profile.keep_rows.items() if source.has(name)},
        event_columns=[name for name in profile.event_columns if source.has(name)],
    )


def _finish(recording: Recording, options: RecordingOptions) -> None:
    """Apply what the user said of all recordings, drop what only the checks need, and count."""
    receipt = options.receipt
    if options.reader and not recording.person:
        recording.person = options.reader
        receipt.used.add("reader")
    if options.sitting:
        recording.sitting = "/".join(filter(None, [options.sitting, recording.sitting]))
    if options.stated.columns.get("stimulus") == "trial" and "column stimulus" not in receipt.used:
        receipt.lacked.pop("stimulus", None)
        receipt.used.add("column stimulus")
        receipt.took["stimulus"] = "each trial's own id"
        for trial in recording.trials:
            trial.stimulus = trial.name if trial.is_named else None
    for name in GAZE_TABLES:
        setattr(recording, name, getattr(recording, name).drop(ROW, ORDER, strict=False))
    if recording.person is None:
        receipt.guess("no column identifies the reader, so a file is taken to contain one person")
    receipt.notes += recording.notes
    receipt.found.update(
        trials=len(recording.trials),
        samples=recording.samples.height,
        fixations=recording.fixations.height,
        words=recording.measures.height,
    )


def _name_in_place_of_id(
    source: Any, recording: Recording, stimuli: Collection[str], out: Path | None
) -> tuple[str, str]:
    if not is_path(source):
        return ("" if recording.person else repr(digests_of_trials(recording))[:200]), ""
    stem, folder = person_in_path(Path(source).resolve(), recording, stimuli)
    start = out.resolve() if out else Path.cwd()
    is_near = folder.drive == start.drive
    return stem, Path(os.path.relpath(folder, start) if is_near else folder).as_posix()
