"""Read each source of an import, and add its recordings to the sittings."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.errors import GazelensError
from gazelens.files import digest_of, unzipped
from gazelens.formats.recordings import readings
from gazelens.formats.recordings.recording import Recording, RecordingOptions
from gazelens.formats.values import plain_name
from gazelens.importing.receipt import Receipt
from gazelens.importing.request import is_path
from gazelens.progress import track


@dataclass
class LoadedRecording:
    recording: Recording
    file: str
    """What stands in for a missing id."""
    source: str
    """A digest of where the recording lay."""


def read_all(
    sources: list[Any], options: RecordingOptions, receipt: Receipt
) -> list[LoadedRecording]:
    """A source or a recording that fails is listed in the receipt, and the others are read."""
    stems = Counter(_stem(source) for source in sources if is_path(source))
    found = []
    for number, source in enumerate(track(sources, "Reading"), start=1):
        own = options.for_file(os.fspath(source) if is_path(source) else f"source {number}")
        receipt.entries.append(own.entry)
        digest = ""
        for recording, part, parts in _recordings(source, own, receipt.failures):
            if is_path(source):
                file, digest = _stem(source), digest or digest_of(Path(source))
                file = file if stems[file] == 1 else f"{Path(source).parent.name}/{file}"
            else:
                file = digest = _digest_of_gaze(recording)
            own.entry.notes += recording.notes
            own.entry.found.update(
                readers=1,
                trials=len(recording.trials),
                samples=recording.samples.height,
                fixations=recording.fixations.height,
                words=recording.measures.height,
            )
            found.append(
                LoadedRecording(recording, file + f" #{part}" * (parts > 1), f"{digest}/{part}")
            )
    return _with_words_joined(found, receipt)


def _digest_of_gaze(recording: Recording) -> str:
    tables = [recording.samples, recording.fixations]
    tables += [recording.measures] if recording.measures.height else []
    sums = [table.sum().rows() for table in tables]
    return hashlib.sha256(repr(sums).encode()).hexdigest()[:16]


def _stem(source: Any) -> str:
    return unzipped(Path(source)).stem


def _recordings(
    source: Any, options: RecordingOptions, failures: list[str]
) -> Iterator[tuple[Recording, int, int]]:
    """Each that can be read, with its number and how many there are."""
    try:
        found = list(readings(source, options.entry.file, options))
    except GazelensError as error:
        failures.append(str(error))
        return
    for part, reading in enumerate(found, start=1):
        try:
            recording = reading()
        except GazelensError as error:
            failures.append(str(error))
        else:
            yield recording, part, len(found)


def _with_words_joined(found: list[LoadedRecording], receipt: Receipt) -> list[LoadedRecording]:
    """One person's table of words and table of gaze, on the same trials, are one sitting."""
    tables = {
        plain_name(own.recording.person): own.recording
        for own in found
        if own.recording.person and own.recording.measures.height
    }
    kept = []
    for own in found:
        words = tables.get(plain_name(own.recording.person or ""))
        if words and _belong_together(words, own.recording):
            _join(words, own.recording)
        else:
            kept.append(own)
    if joined := len(found) - len(kept):
        receipt.lines.append(f"Readers whose words and gaze are joined by trial: {joined:,}.")
    return kept


def _belong_together(words: Recording, gaze: Recording) -> bool:
    if words.samples.height or words.fixations.height or gaze.measures.height:
        return False
    ours, theirs = ({trial.name for trial in own.trials} for own in (words, gaze))
    are_ids = len(ours) == len(words.trials) and len(theirs) == len(gaze.trials)
    return are_ids and 2 * len(ours & theirs) > len(theirs)


def _join(words: Recording, gaze: Recording) -> None:
    places = {trial.name: place for place, trial in enumerate(words.trials)}
    for trial in gaze.trials:
        if trial.name in places:
            same = words.trials[places[trial.name]]
            same.estimated_times, same.shown = trial.estimated_times, trial.shown
            same.about = trial.about | same.about
        else:
            places[trial.name] = len(words.trials)
            words.trials.append(trial)
    moved = pl.Series([places[trial.name] for trial in gaze.trials], dtype=pl.UInt32)
    words.samples = gaze.samples.with_columns(trial=moved.gather(gaze.samples["trial"]))
    words.fixations = gaze.fixations.with_columns(trial=moved.gather(gaze.fixations["trial"]))
