"""EyeLink's ASC files: their samples, fixations, validations, trials and interest areas."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from gazelens.errors import GazelensError, some
from gazelens.files import blocks_of
from gazelens.formats.recordings.cleaning import cleaned
from gazelens.formats.recordings.columns import EYES, spread
from gazelens.formats.recordings.eyelink_scan import Scan
from gazelens.formats.recordings.eyelink_trials import parts_of, trial_of
from gazelens.formats.recordings.recording import (
    FIXATIONS,
    Recording,
    RecordingLoader,
    RecordingOptions,
)
from gazelens.formats.recordings.source import (
    LARGEST_BYTES,
    DetectionOrder,
    RecordingFormat,
    RecordingSource,
)

_OPENING = re.compile(r"^(\*\* |MSG\s+\d|START\s+\d|EFIX\s+[LR]\s)", re.MULTILINE)


def recognises(source: RecordingSource) -> bool:
    return bool(source.opening) and (
        source.suffix == ".asc" or bool(_OPENING.search(source.opening))
    )


def read(source: RecordingSource) -> Iterator[RecordingLoader]:
    blocks = blocks_of(source.path, source.options.encoding, LARGEST_BYTES)
    yield partial(read_asc, source.path, blocks, source.options)


def read_asc(path: Path, blocks: Iterable[str], options: RecordingOptions) -> Recording:
    """`blocks` are the file's text, in pieces of whole lines."""
    scan = Scan(path, blocks)
    if scan.samples.is_empty() and scan.fixations.is_empty():
        raise GazelensError(f"{path} holds neither samples nor fixations.")
    options.entry.took |= {"gaze": "samples and EFIX lines"}
    options.entry.units |= {"gaze": "px, ms"}
    parts = parts_of(scan, options)
    later = pl.Series([part.line for part in parts[1:]], dtype=pl.UInt32)

    def with_trials(gaze: pl.DataFrame) -> pl.DataFrame:
        edges = np.concatenate([[0], gaze["line"].search_sorted(later), [gaze.height]])
        trials = spread(pl.int_range(len(parts), eager=True), pl.Series(np.diff(edges).astype(int)))
        return gaze.drop("line").with_columns(trial=trials)

    eye = options.eye or _better_eye(scan.samples, scan.fixations)
    reader = {"tracker": "EyeLink", "eye": eye, "error_degrees": scan.errors.get(eye.upper())}
    recording = Recording(
        str(path), None, reader, [], with_trials(scan.samples), notes=scan.notes()
    )
    recording.fixations = _of_one_eye(with_trials(scan.fixations), eye, recording, options)
    missing: list[str] = []
    recording.trials = [
        trial_of(path, n, part, options, missing) for n, part in enumerate(parts, 1)
    ]
    if missing:
        recording.notes.append(
            f"{path}: its interest-area files were not found in or below its folder "
            f"({some(dict.fromkeys(missing))})."
        )
    _reach_constant_height(recording, options)
    return cleaned(recording, options, units_known=True)


def _better_eye(samples: pl.DataFrame, fixations: pl.DataFrame) -> str:
    lefts = int((fixations["eye"] == "L").sum())
    if fixations["eye"].n_unique() == 1 or EYES[0] not in samples.columns:
        return "left" if 2 * lefts > fixations.height else "right"
    return "left" if samples["left_x"].count() > samples["right_x"].count() else "right"


def _of_one_eye(
    fixations: pl.DataFrame, eye: str, recording: Recording, options: RecordingOptions
) -> pl.DataFrame:
    """A trial that was recorded with the other eye alone keeps that eye's, unless one was named."""
    chosen = pl.col("eye") == eye[0].upper()
    kept = fixations.filter(chosen if options.eye else chosen | ~chosen.any().over("trial"))
    if fixations.height and not kept.height:
        raise GazelensError(f"{recording.place} has no fixations of the {eye} eye.")
    options.entry.used.add("eye")
    options.entry.drop(fixations.height - kept.height, "fixations of the other eye")
    if kept.height < fixations.height and not options.eye:
        recording.notes.append(
            f"{recording.place}: fixations are the {eye} eye's. --eye chooses the other."
        )
    if others := kept.filter(~chosen)["trial"].n_unique():
        options.entry.found["trials that have only the other eye's fixations"] += others
    return kept.select(FIXATIONS.names())


def _reach_constant_height(recording: Recording, options: RecordingOptions) -> None:
    """A calibration along one line gives no height. So a one-line text's boxes reach up to gaze."""
    heights = recording.fixations["y"].drop_nulls()
    if len(heights) < 3 or heights.n_unique() > 1:
        return
    y, bottom = pl.col("y"), pl.col("y") + pl.col("height")
    top, end = pl.min_horizontal(y, heights[0]), pl.max_horizontal(bottom, heights[0] + 1)
    for trial in recording.trials:
        if trial.boxes is None or trial.boxes["y"].n_unique() > 1:
            continue
        if trial.boxes.filter((heights[0] < y) | (heights[0] >= bottom)).height:
            trial.boxes = trial.boxes.with_columns(y=top, height=end - top)
            options.entry.guess("y never changes, so on a text of one line only x counts")


FORMAT = RecordingFormat("EyeLink ASC", recognises, read, order=DetectionOrder.BY_CONTENT)
