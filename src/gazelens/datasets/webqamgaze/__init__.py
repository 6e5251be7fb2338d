"""WebQAmGaze: webcam gaze of people who answer XQuAD's questions."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import polars as pl

from gazelens.datasets.corpus import Corpus
from gazelens.datasets.download import fetch_archive
from gazelens.datasets.webqamgaze.recordings import (
    SET_NAME,
    ReaderFile,
    language_of,
    read_recording,
)
from gazelens.datasets.webqamgaze.sets import StimulusSets
from gazelens.errors import GazelensError
from gazelens.progress import track
from gazelens.study import Study
from gazelens.study.schema import TABLES

COMMIT = "773679c32135c4847bd0f43d3c3dd669b670f864"
URL = f"https://github.com/tfnribeiro/WebQAmGaze/archive/{COMMIT}.zip"
CITATION = (
    "Ribeiro, Brandl, Søgaard and Hollenstein (2023). WebQAmGaze: a multilingual webcam "
    "eye-tracking-while-reading dataset."
)
_FEW_READERS = 5
_SUFFIX_OF_FOLDER = {
    "scripts/pre_processed_data": ".json",
    "scripts/target_dataframes": ".csv",
    "scripts/experiment_data/set_texts": ".csv",
    "scripts/map_to_xquad_ids": ".json",
}


def load(languages: Sequence[str]) -> Study:
    root = fetch_archive("webqamgaze", URL, COMMIT, _is_needed) / "scripts"
    sets = StimulusSets(root)
    recordings = [
        read_recording(path, sets)
        for path in track(_recording_files(root, languages), "Reading WebQAmGaze")
    ]
    recordings.sort(key=lambda recording: recording.reader["reader"])
    notes = [note for recording in recordings for note in recording.notes]

    def table(name: str, rows: list[dict[str, object]]) -> pl.DataFrame:
        return pl.DataFrame(rows, TABLES[name].columns)

    return Study(
        "WebQAmGaze",
        texts=table("texts", list(sets.texts.values())),
        items=table("items", sets.items).sort("item"),
        boxes=table("boxes", sets.boxes),
        readers=table("readers", [recording.reader for recording in recordings]),
        trials=table("trials", [trial for recording in recordings for trial in recording.trials]),
        samples=pl.concat([recording.samples for recording in recordings]),
        licence="Recordings: CC BY 4.0. Texts from XQuAD: CC BY-SA 4.0.",
        citation=CITATION,
        notes=notes + _notes_on_few_readers(recordings),
    )


def _notes_on_few_readers(recordings: list[ReaderFile]) -> list[str]:
    """The archive holds pilot recordings in Greek and Russian beside the four full languages."""
    notes = []
    for language in sorted({recording.language for recording in recordings}):
        readers = [recording.reader for recording in recordings if recording.language == language]
        usable = sum(reader["exclusion"] is None for reader in readers)
        if usable < _FEW_READERS:
            notes.append(
                f"The language '{language}' has too few readers for reliable results: {usable} "
                f"usable of {len(readers)}."
            )
    return notes


def _is_needed(member: str) -> bool:
    path = PurePosixPath(member)
    return _SUFFIX_OF_FOLDER.get(str(path.parent)) == path.suffix


def _recording_files(root: Path, languages: Sequence[str]) -> list[Path]:
    folder = root / "pre_processed_data"
    files_of: dict[str, list[Path]] = {}
    for path in sorted(folder.glob("*.json")):
        if match := SET_NAME.search(path.name):
            files_of.setdefault(language_of(match), []).append(path)
    if not files_of:
        raise GazelensError(
            f"{folder} contains no recordings. The folder must be laid out as in {URL}. If it is "
            f"in gazelens's cache, delete {root.parent} so that it is downloaded again."
        )
    for language in languages:
        if language not in files_of:
            raise GazelensError(
                f"{folder} has no recordings in '{language}'. It has recordings in "
                f"{', '.join(sorted(files_of))}."
            )
    return [path for language in languages or sorted(files_of) for path in files_of[language]]


CORPUS = Corpus(load, "Webcam gaze on XQuAD's texts and questions (a download of over 400 MB)")
