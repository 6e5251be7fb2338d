"""Fit a few biases, so that a generator's whole scanpaths have the right rates.

It learns each move from a person's own earlier moves. Left to itself, its small errors add up, and
on paragraphs it skips too much and stops early. Only training texts are used.
"""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from scipy.special import logit

from gazelens.compare.scanpaths import END
from gazelens.gaze.sequences import Scanpath
from gazelens.scanpaths.feature_network import FeatureNetwork
from gazelens.scanpaths.generator_model import GeneratorModel, Text
from gazelens.scanpaths.streaming import MOST_WORDS, predicted_times
from gazelens.training.generator_dataset import GeneratorExample

_ROUNDS, _MOST_TEXTS, _SCANPATHS = 6, 400, 6
_LARGEST_STEP = 0.4
# A rate at 0 or 1 would pull its bias without end.
_RATES = (0.03, 0.97)

T = TypeVar("T")


def match_readers(core: GeneratorModel, lessons: Sequence[GeneratorExample], seed: int) -> None:
    """Skip, regress, reach the end and fixate as often as the readers of these lessons."""
    lessons = _some(lessons, seed)
    texts = [(lesson.words, lesson.language) for lesson in lessons]
    readers = [len(lesson.paths) for lesson in lessons]
    wanted = _rates(texts, [lesson.paths for lesson in lessons], readers)
    for done in range(_ROUNDS):
        drawn = core.sample(texts, _SCANPATHS, seed + done, shown=False)
        _lean(core, wanted - _rates(texts, drawn, readers), done)


def match_own_times(core: GeneratorModel, texts: Sequence[Text], seed: int) -> None:
    """Without scanpaths to go by: skip as often, and take as long, as the predicted times say."""
    assert isinstance(core.network, FeatureNetwork)
    texts = _some([(words[:MOST_WORDS], language) for words, language in texts], seed)
    skips, if_fixated = predicted_times(core, texts).to_numpy().T[:2]
    for done in range(_ROUNDS + 1):
        drawn = core.sample(texts, _SCANPATHS, seed + done, shown=False)
        gap = logit(np.clip(skips.mean(), *_RATES)) - _rates(texts, drawn, [1] * len(texts))[0]
        if done < _ROUNDS:
            _lean(core, np.array([gap, 0, 0, 0]), done)
    total = sum(path.durations.sum() for own in drawn for path in own if path.durations is not None)
    core.network.slow_down(_SCANPATHS * ((1 - skips) * if_fixated).sum() / total)


def _some(things: Sequence[T], seed: int) -> list[T]:
    return [things[n] for n in np.random.default_rng(seed).permutation(len(things))[:_MOST_TEXTS]]


def _lean(core: GeneratorModel, gaps: np.ndarray, done: int) -> None:
    """Later rounds move less, so that their noise averages out."""
    assert isinstance(core.network, FeatureNetwork)
    skips, regressions, ends, fixations = gaps / (1 + done / 3)
    steps = np.array([2.5 * skips, regressions, -0.7 * ends - 2 * fixations])
    leaps, back, stop = steps.clip(-_LARGEST_STEP, _LARGEST_STEP).tolist()
    core.network.lean(rereading=leaps / 2, leaps=leaps / 2, regressions=back, stopping=stop)


def _rates(
    texts: Sequence[Text], paths: Sequence[Sequence[Scanpath]], weights: Sequence[int]
) -> np.ndarray:
    """The logits of skips, regressions and reaching the end; and the log of the fixations."""
    events, chances = np.zeros(4), np.full(4, 1e-9)
    for (text, _), own, weight in zip(texts, paths, weights, strict=True):
        size, share = len(text), weight / len(own)
        for words in (path.words for path in own):
            skipped, back = size - len(np.unique(words)), (np.diff(words) < 0).sum()
            events += share * np.array([skipped, back, words.max() + 1 >= END * size, len(words)])
            chances += share * np.array([size, len(words) - 1, 1, size])
    rates = events / chances
    return np.append(logit(rates[:3].clip(*_RATES)), np.log(rates[3]))
