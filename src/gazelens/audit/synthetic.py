"""A generator's gaze, as one more source in an audit."""

from typing import Any

from gazelens.errors import count
from gazelens.formats.examples import Columns
from gazelens.gaze.measures import measures_of
from gazelens.gaze.reading import average_readers, trial_scores
from gazelens.models.loading import choose_device
from gazelens.scanpaths.generator import core_of
from gazelens.scanpaths.provenance import text_mark
from gazelens.scanpaths.streaming import TextStream
from gazelens.study import Study
from gazelens.study.passages import passages
from gazelens.study.scores import SYNTHETIC_GAZE, WordScores

READERS = 20


def synthetic_gaze(
    study: Study, generator: Any, *, measure: str, count_skips: bool, seed: int, device: str | None
) -> tuple[WordScores, list[str]]:
    """Word scores from synthetic readers, averaged as real ones are, and notes on them."""
    core = core_of(generator, choose_device(device))
    read = TextStream(core, study, Columns(), None).sample(READERS, seed)
    times = measures_of(read.fixations).select("trial", "word", time=measure).drop_nulls()
    scores = trial_scores(read, times)
    notes = [f"Synthetic gaze is the mean of {READERS} scanpaths from the generator '{core.name}'."]
    seen = set(core.config.provenance.texts)
    if known := sum(text_mark(passage.strings) in seen for passage in passages(study).values()):
        notes.append(
            f"That generator learnt from recordings of {count(known, 'item')} here, so its "
            "agreement with gaze is no fair test of it."
        )
    return average_readers(read, scores, SYNTHETIC_GAZE, count_skips=count_skips), notes
