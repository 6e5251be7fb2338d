"""Make a generator skip, regress and finish as often as the readers that it learnt from.

It learns each move from a person's own earlier moves. Left to itself, its small errors add up, and
on paragraphs it stops early. Three biases, fitted on the training texts, make up for that.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from gazelens.compare.scanpaths import END
from gazelens.gaze.sequences import Scanpath
from gazelens.scanpaths.core import Core
from gazelens.scanpaths.feature_network import FeatureNetwork
from gazelens.training.course import Lesson

_ROUNDS, _MOST_LESSONS, _SCANPATHS = 6, 600, 6
_LARGEST_STEP = 0.4


def calibrate(core: Core, lessons: Sequence[Lesson], seed: int) -> None:
    assert isinstance(core.network, FeatureNetwork)
    chosen = np.random.default_rng(seed).permutation(len(lessons))[:_MOST_LESSONS]
    lessons = [lessons[place] for place in chosen]
    texts = [(lesson.words, lesson.language) for lesson in lessons]
    wanted = _logits_of_rates(lessons, [lesson.paths for lesson in lessons])
    for done in range(_ROUNDS):
        drawn = core.sample(texts, _SCANPATHS, seed + done, shown=False)
        gaps = wanted - _logits_of_rates(lessons, drawn)
        # Skips answer least to their bias. Later rounds move less, so that noise averages out.
        steps = gaps * [2.5, 1.0, 1.0] / (1 + done / 3)
        skips, regressions, ends = steps.clip(-_LARGEST_STEP, _LARGEST_STEP).tolist()
        core.network.lean(
            rereading=skips / 2, leaps=skips / 2, regressions=regressions, stopping=-ends
        )


def _logits_of_rates(lessons: Sequence[Lesson], paths: Sequence[Sequence[Scanpath]]) -> np.ndarray:
    """Of skips, regressions and reaching the end. A lesson weighs as much as its readers."""
    events, chances = np.full(3, 0.5), np.ones(3)
    for lesson, own in zip(lessons, paths, strict=True):
        size, weight = len(lesson.words), len(lesson.paths) / len(own)
        for words in (path.words for path in own):
            skipped, back = size - len(np.unique(words)), (np.diff(words) < 0).sum()
            events += weight * np.array([skipped, back, words.max() + 1 >= END * size])
            chances += weight * np.array([size, len(words) - 1, 1])
    return np.asarray(logit(events / chances))
