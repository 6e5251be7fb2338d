"""Load the recordings in each source of an import."""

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
from gazelens.formats.receipt import FileReceipt
from gazelens.formats.recordings import recording_loaders
from gazelens.formats.recordings.recording import Recording, RecordingOptions
from gazelens.formats.values import plain_name
from gazelens.importing.receipt import Receipt
from gazelens.importing.request import is_path
from gazelens.progress import track


@dataclass
class LoadedRecording:
    recording: Recording
    fallback_id: str
    """Identifies the reader if the recording does not. It is usually the file's name."""
    source_digest: str
    """A digest of the source, and the recording's number in it."""


def load_recordings(
    sources: list[Any], options: RecordingOptions, receipt: Receipt
) -> list[LoadedRecording]:
    """A source or a recording that fails is listed in the receipt, and the others are read."""
    files_per_stem = Counter(_stem(source) for source in sources if is_path(source))
    loaded = []
    for number, source in enumerate(track(sources, "Reading"), start=1):
        source_name = os.fspath(source) if is_path(source) else f"source {number}"
        file_options = options.for_file(source_name)
        receipt.entries.append(file_options.receipt)
        digest = ""
        for recording, part, parts in _recordings(source, file_options, receipt.failures):
            if is_path(source):
                digest = digest or digest_of(Path(source))
                fallback_id = _stem(source)
                if files_per_stem[fallback_id] > 1:
                    fallback_id = f"{Path(source).parent.name}/{fallback_id}"
            else:
                fallback_id = digest = _digest_of_gaze(recording)
            if parts > 1:
                fallback_id += f" #{part}"
            _add_to_receipt(recording, file_options.receipt)
            loaded.append(LoadedRecording(recording, fallback_id, f"{digest}/{part}"))
    return _with_word_tables_joined(loaded, receipt)


def _add_to_receipt(recording: Recording, entry: FileReceipt) -> None:
    entry.notes += recording.notes
    entry.found.update(
        readers=1,
        trials=len(recording.trials),
        samples=recording.samples.height,
        fixations=recording.fixations.height,
        words=recording.measures.height,
    )


def _digest_of_gaze(recording: Recording) -> str:
    tables = [recording.samples, recording.fixations]
    if recording.measures.height:
        tables.append(recording.measures)
    sums = [table.sum().rows() for table in tables]
    return hashlib.sha256(repr(sums).encode()).hexdigest()[:16]


def _stem(source: Any) -> str:
    return unzipped(Path(source)).stem


def _recordings(
    source: Any, options: RecordingOptions, failures: list[str]
) -> Iterator[tuple[Recording, int, int]]:
    """Each recording that can be read, with its number and how many there are."""
    try:
        loaders = list(recording_loaders(source, options.receipt.file, options))
    except GazelensError as error:
        failures.append(str(error))
        return
    for part, load in enumerate(loaders, start=1):
        try:
            recording = load()
        except GazelensError as error:
            failures.append(str(error))
        else:
            yield recording, part, len(loaders)


def _with_word_tables_joined(
    recordings: list[LoadedRecording], receipt: Receipt
) -> list[LoadedRecording]:
    """One person's table of words and table of gaze, on the same trials, are one sitting."""
    word_tables = {
        plain_name(loaded.recording.person): loaded.recording
        for loaded in recordings
        if loaded.recording.person and loaded.recording.measures.height
    }
    kept = []
    for loaded in recordings:
        words = word_tables.get(plain_name(loaded.recording.person or ""))
        if words and _belong_together(words, loaded.recording):
            _move_gaze_into(words, loaded.recording)
        else:
            kept.append(loaded)
    if joined := len(recordings) - len(kept):
        receipt.lines.append(f"Readers whose words and gaze are joined by trial: {joined:,}.")
    return kept


def _belong_together(words: Recording, gaze: Recording) -> bool:
    if words.samples.height or words.fixations.height or gaze.measures.height:
        return False
    word_trials = {trial.name for trial in words.trials}
    gaze_trials = {trial.name for trial in gaze.trials}
    are_unique = len(word_trials) == len(words.trials) and len(gaze_trials) == len(gaze.trials)
    return are_unique and len(word_trials & gaze_trials) > len(gaze_trials) / 2


def _move_gaze_into(words: Recording, gaze: Recording) -> None:
    index_of = {trial.name: index for index, trial in enumerate(words.trials)}
    for trial in gaze.trials:
        if trial.name in index_of:
            word_trial = words.trials[index_of[trial.name]]
            word_trial.estimated_times, word_trial.shown = trial.estimated_times, trial.shown
            word_trial.extra_columns = trial.extra_columns | word_trial.extra_columns
        else:
            index_of[trial.name] = len(words.trials)
            words.trials.append(trial)
    new_index = pl.Series([index_of[trial.name] for trial in gaze.trials], dtype=pl.UInt32)
    words.samples = gaze.samples.with_columns(trial=new_index.gather(gaze.samples["trial"]))
    words.fixations = gaze.fixations.with_columns(trial=new_index.gather(gaze.fixations["trial"]))
