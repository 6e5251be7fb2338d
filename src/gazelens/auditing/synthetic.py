"""A generator's gaze, or scanpaths that were made elsewhere, as one more source in an audit."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from gazelens.auditing.options import GazeScoring
from gazelens.auditing.people import HumanGaze
from gazelens.auditing.recipes.reading_time import ReadingTime
from gazelens.errors import GazelensError, count
from gazelens.formats.examples import Columns
from gazelens.formats.tables import Table
from gazelens.gaze import sequences
from gazelens.gaze.reading import average_readers
from gazelens.gaze.sequences import Scanpath
from gazelens.models.loading import choose_device
from gazelens.scanpaths.generator import ScanpathGenerator, load_or_copy_generator
from gazelens.scanpaths.given import given_scanpaths
from gazelens.scanpaths.provenance import text_digest
from gazelens.scanpaths.streaming import TextStream
from gazelens.study import Study, storage
from gazelens.study.passages import passages
from gazelens.study.scores import SYNTHETIC_GAZE, WordScores

READERS = 20
_EQUAL_MS = 200.0


def synthetic_gaze(
    gaze: HumanGaze,
    generator: ScanpathGenerator | Study | Table,
    scoring: GazeScoring,
    seed: int,
    device: str | None,
) -> tuple[WordScores, list[str]]:
    """Word scores from synthetic readers, scored and averaged as real ones are, and notes."""
    if _holds_scanpaths(generator):
        synthetic, notes = _given(generator, gaze.study)
    else:
        synthetic, notes = _generated(generator, gaze.study, seed, device)
    scores = {}
    with suppress(GazelensError):
        scores = gaze.recipe(synthetic, synthetic, scoring.measure).scores
    if not scores:
        scores = ReadingTime(synthetic, synthetic, scoring.measure).scores
        notes[0] += (
            f" The recipe {gaze.recipe.name} cannot score scanpaths that have no positions on a "
            "screen, so they were scored with the recipe reading_time."
        )
    return average_readers(
        synthetic, scores, SYNTHETIC_GAZE, count_skips=scoring.counts_skips
    ), notes


def _holds_scanpaths(source: object) -> bool:
    if not isinstance(source, str | os.PathLike):
        return not isinstance(source, ScanpathGenerator)
    return Path(source).is_file() or (Path(source) / storage.MANIFEST).is_file()


def _generated(
    generator: Any, study: Study, seed: int, device: str | None
) -> tuple[Study, list[str]]:
    model = load_or_copy_generator(generator, choose_device(device))
    notes = [
        f"Synthetic gaze is the mean of {READERS} scanpaths from the generator '{model.name}'."
    ]
    training_texts = set(model.config.provenance.texts)
    seen_items = sum(
        text_digest(passage.strings) in training_texts for passage in passages(study).values()
    )
    if seen_items:
        notes.append(
            f"That generator was trained on recordings of {count(seen_items, 'item')} in this "
            "study, so its agreement with the recorded gaze is not a fair test of it."
        )
    return TextStream(model, study, Columns(), None).sample(READERS, seed), notes


def _given(source: Any, study: Study) -> tuple[Study, list[str]]:
    given = given_scanpaths(source, study, is_part=True)
    paths = list(given.by_item.values())
    note = (
        f"Synthetic gaze is the mean of the scanpaths in '{given.name}', which cover "
        f"{len(paths):,} of {count(study.items.height, 'item')}."
    )
    if paths[0][0].durations is None:
        note += " They have no durations, so every fixation counts the same."
        paths = [
            [Scanpath(path.words, np.full(len(path.words), _EQUAL_MS)) for path in of_item]
            for of_item in paths
        ]
    trials, fixations = sequences.synthetic_gaze(list(given.by_item), paths)
    return sequences.with_synthetic_gaze(study, trials, fixations, note), [note]
