"""Save a generator's output chunk by chunk, to need little memory and to allow resuming."""

import hashlib
import os
import shutil
import tempfile
from pathlib import Path

import polars as pl

from gazelens.models.placement import weights_digest
from gazelens.progress import track
from gazelens.saving import writing
from gazelens.scanpaths.streaming import TextStream
from gazelens.study import Study, storage
from gazelens.study.study import parts_of


def save_sample(stream: TextStream, n: int, seed: int, out: Path) -> tuple[Study, int]:
    """Returns the study without its fixations, and their number.

    Finished chunks are kept in a folder beside `out`, so that a repeated call can resume.
    """
    folder = _chunks_folder(stream, n, seed, out)
    chunks = stream.sampling_chunks(n)
    trial_files = [folder / f"trials-{index}.parquet" for index in range(len(chunks))]
    fixation_files = [folder / f"fixations-{index}.parquet" for index in range(len(chunks))]
    for index, items in enumerate(track(chunks, "Sampling scanpaths")):
        # Fixations are written last, so their file marks a finished chunk.
        if not fixation_files[index].exists():
            trials, fixations = stream.gaze(items, n, seed)
            _write_parquet(trials, trial_files[index])
            _write_parquet(fixations, fixation_files[index])

    study = stream.study_with(pl.read_parquet(trial_files, glob=False), None, seed)
    all_fixations = pl.scan_parquet(fixation_files, glob=False)
    n_fixations = all_fixations.select(pl.len()).collect().item()
    description, tables = parts_of(study)
    storage.write_folder(out, description, {**tables, "fixations": all_fixations})
    shutil.rmtree(folder)
    return study, n_fixations


def _write_parquet(table: pl.DataFrame, path: Path) -> None:
    with writing(path) as scratch:
        table.write_parquet(scratch)


def _chunks_folder(stream: TextStream, n: int, seed: int, out: Path) -> Path:
    """Its name changes with anything that changes the scanpaths."""
    study = stream.study
    digest = hashlib.sha256(repr((n, seed, weights_digest(stream.generator.network))).encode())
    for table in (study.texts, study.items["item", "text"], study.words):
        digest.update(table.hash_rows().to_numpy().tobytes())
    out = out.resolve()
    parent = next(ancestor for ancestor in out.parents if ancestor.exists())
    if not os.access(parent, os.W_OK):
        parent = Path(tempfile.gettempdir())
    return parent / f".{out.name}.parts-{digest.hexdigest()[:12]}"
