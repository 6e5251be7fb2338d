"""Save a generator's output as it comes, so that memory holds one part and a kill loses little."""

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


def save_sample(reading: TextStream, n: int, seed: int, out: Path) -> tuple[Study, int]:
    """Returns the study without its fixations, and their number.

    Finished parts wait beside `out`, where the same command finds them again.
    """
    folder = _parts_folder(reading, n, seed, out)
    parts = reading.parts_to_sample(n)
    files = [
        [folder / f"{name}-{part}.parquet" for part in range(len(parts))]
        for name in ("trials", "fixations")
    ]
    for items, trials, fixations in track(zip(parts, *files, strict=True), "Reading", len(parts)):
        if not fixations.exists():
            for table, file in zip(reading.gaze(items, n, seed), (trials, fixations), strict=True):
                with writing(file) as scratch:
                    table.write_parquet(scratch)
    study = reading.described(pl.read_parquet(files[0], glob=False), None, seed)
    gaze = pl.scan_parquet(files[1], glob=False)
    size = gaze.select(pl.len()).collect().item()
    description, tables = parts_of(study)
    storage.write_folder(out, description, {**tables, "fixations": gaze})
    shutil.rmtree(folder)
    return study, size


def _parts_folder(reading: TextStream, n: int, seed: int, out: Path) -> Path:
    """Its name changes with anything that changes the scanpaths."""
    study = reading.study
    digest = hashlib.sha256(repr((n, seed, weights_digest(reading.core.network))).encode())
    for table in (study.texts, study.items["item", "text"], study.words):
        digest.update(table.hash_rows().to_numpy().tobytes())
    out = out.resolve()
    name = f".{out.name}.parts-{digest.hexdigest()[:12]}"
    nearest = next(parent for parent in out.parents if parent.exists())
    return (nearest if os.access(nearest, os.W_OK) else Path(tempfile.gettempdir())) / name
