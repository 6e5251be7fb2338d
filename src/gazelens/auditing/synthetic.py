"""A generator's gaze, as one more source in an audit."""

from contextlib import suppress

from gazelens.auditing.options import GazeScoring
from gazelens.auditing.people import HumanGaze
from gazelens.auditing.recipes.reading_time import ReadingTime
from gazelens.errors import GazelensError, count
from gazelens.files import PathLike
from gazelens.formats.examples import Columns
from gazelens.gaze.reading import average_readers
from gazelens.models.loading import choose_device
from gazelens.scanpaths.generator import ScanpathGenerator, load_or_copy_generator
from gazelens.scanpaths.provenance import text_digest
from gazelens.scanpaths.streaming import TextStream
from gazelens.study.passages import passages
from gazelens.study.scores import SYNTHETIC_GAZE, WordScores

READERS = 20


def synthetic_gaze(
    gaze: HumanGaze,
    generator: ScanpathGenerator | PathLike,
    scoring: GazeScoring,
    seed: int,
    device: str | None,
) -> tuple[WordScores, list[str]]:
    """Word scores from synthetic readers, scored and averaged as real ones are, and notes."""
    study = gaze.study
    model = load_or_copy_generator(generator, choose_device(device))
    synthetic = TextStream(model, study, Columns(), None).sample(READERS, seed)
    notes = [
        f"Synthetic gaze is the mean of {READERS} scanpaths from the generator '{model.name}'."
    ]
    scores = {}
    with suppress(GazelensError):
        scores = gaze.recipe(synthetic, synthetic, scoring.measure).scores
    if not scores:
        scores = ReadingTime(synthetic, synthetic, scoring.measure).scores
        notes[0] += (
            f" The recipe {gaze.recipe.name} cannot score scanpaths that have no positions on a "
            "screen, so reading_time scores them."
        )
    training_texts = set(model.config.provenance.texts)
    seen_items = sum(
        text_digest(passage.strings) in training_texts for passage in passages(study).values()
    )
    if seen_items:
        notes.append(
            f"That generator learnt from recordings of {count(seen_items, 'item')} here, so its "
            "agreement with gaze is no fair test of it."
        )
    return average_readers(
        synthetic, scores, SYNTHETIC_GAZE, count_skips=scoring.counts_skips
    ), notes
