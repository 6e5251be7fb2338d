"""A generator's gaze, as one more source in an audit."""

from gazelens.errors import count
from gazelens.files import PathLike
from gazelens.formats.examples import Columns
from gazelens.gaze.measures import measures_of
from gazelens.gaze.reading import average_readers, trial_scores
from gazelens.models.loading import choose_device
from gazelens.scanpaths.generator import ScanpathGenerator, load_or_copy_generator
from gazelens.scanpaths.provenance import text_digest
from gazelens.scanpaths.streaming import TextStream
from gazelens.study import Study
from gazelens.study.passages import passages
from gazelens.study.scores import SYNTHETIC_GAZE, WordScores

READERS = 20


def synthetic_gaze(
    study: Study,
    generator: ScanpathGenerator | PathLike,
    *,
    measure: str,
    count_skips: bool,
    seed: int,
    device: str | None,
) -> tuple[WordScores, list[str]]:
    """Word scores from synthetic readers, averaged as real ones are, and notes on them."""
    model = load_or_copy_generator(generator, choose_device(device))
    synthetic = TextStream(model, study, Columns(), None).sample(READERS, seed)
    times = measures_of(synthetic.fixations).select("trial", "word", time=measure).drop_nulls()
    scores = trial_scores(synthetic, times)
    notes = [
        f"Synthetic gaze is the mean of {READERS} scanpaths from the generator '{model.name}'."
    ]
    training_texts = set(model.config.provenance.texts)
    seen_items = sum(
        text_digest(passage.strings) in training_texts for passage in passages(study).values()
    )
    if seen_items:
        notes.append(
            f"That generator learnt from recordings of {count(seen_items, 'item')} here, so its "
            "agreement with gaze is no fair test of it."
        )
    return average_readers(synthetic, scores, SYNTHETIC_GAZE, count_skips=count_skips), notes
