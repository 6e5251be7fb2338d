"""Fit a few biases, so that a generator's whole scanpaths have the right rates.

It is trained by teacher forcing, on people's earlier fixations. When it samples, its small errors
add up (exposure bias), and on paragraphs it skips too much and stops early. Only training texts
are used.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.special import logit

from gazelens.analysis.scanpaths import END
from gazelens.gaze.sequences import Scanpath
from gazelens.scanpaths.feature_network import FeatureNetwork
from gazelens.scanpaths.generator_model import GeneratorModel, Text
from gazelens.scanpaths.pace import PaceSettings
from gazelens.scanpaths.streaming import MAX_WORDS, predicted_times
from gazelens.training.generator_dataset import GeneratorExample

_ROUNDS, _PACE_ROUNDS = 6, 2
_MAX_TEXTS = 400
_SCANPATHS_PER_TEXT = 6
# How far a bias moves for each unit of a gap in the `_Rates`, and at most in one round.
_SKIP_GAIN, _END_GAIN, _FIXATION_GAIN = 2.5, 0.7, 2
_MAX_SHIFT = 0.4
# After this many rounds, biases move half as far. So the noise of sampling averages out.
_ROUNDS_TO_HALVE = 3
# A rate at 0 or 1 would pull its bias without end.
_RATE_LIMITS = (0.03, 0.97)

T = TypeVar("T")


class _Rates(NamedTuple):
    """The logits of three rates and the log of the fixations per word, or gaps between two such."""

    skips: float
    regressions: float = 0.0
    reaches_end: float = 0.0
    fixations: float = 0.0


def calibrate_to_readers(
    generator: GeneratorModel, examples: Sequence[GeneratorExample], seed: int
) -> None:
    """Skip, regress, reach the end and fixate as often as the readers of these examples."""
    assert isinstance(generator.network, FeatureNetwork)
    examples = _subsample(examples, seed)
    texts = [(example.words, example.language) for example in examples]
    n_readers = [len(example.paths) for example in examples]
    human_rates = _rates(texts, [example.paths for example in examples], n_readers)
    for round_ in range(_ROUNDS):
        sampled = _sample(generator, texts, seed + round_)
        gaps = _Rates(*np.subtract(human_rates, _rates(texts, sampled, n_readers)))
        _shift_biases(generator.network, gaps, round_)
    _fit_pace(generator, texts, [example.paths for example in examples], seed)


def _fit_pace(
    generator: GeneratorModel, texts: Sequence[Text], human: Sequence[Sequence[Scanpath]], seed: int
) -> None:
    """Fit the pace to these people: how much their reading times vary, and their mean fixation."""
    variances = [np.log(_times(paths)).var(ddof=1) for paths in human if len(paths) > 1]
    pace = PaceSettings(float(np.sqrt(np.mean(variances)))) if variances else PaceSettings()
    generator.config.pace = pace
    for round_ in range(_PACE_ROUNDS):
        sampled = generator.sample(texts, _SCANPATHS_PER_TEXT, seed + round_, show_progress=False)
        # With more time kept back, there are fewer fixations, and each is longer.
        gap = np.clip(_log_duration(human) - _log_duration(sampled), -_MAX_SHIFT, _MAX_SHIFT)
        generator.config.pace = pace = replace(pace, look_back=pace.look_back + float(gap))


def _times(paths: Sequence[Scanpath]) -> list[float]:
    return [max(float(path.durations.sum()), 1) for path in paths if path.durations is not None]


def _log_duration(scanpaths: Sequence[Sequence[Scanpath]]) -> float:
    """The log of the mean fixation duration."""
    paths = [path for of_text in scanpaths for path in of_text]
    return float(np.log(sum(_times(paths)) / sum(len(path.words) for path in paths)))


def calibrate_to_predicted_times(
    generator: GeneratorModel, texts: Sequence[Text], seed: int
) -> None:
    """Without scanpaths to go by: skip as often, and take as long, as the predicted times say."""
    assert isinstance(generator.network, FeatureNetwork)
    texts = _subsample([(words[:MAX_WORDS], language) for words, language in texts], seed)
    skip_probability, time_if_fixated = predicted_times(generator, texts).to_numpy().T[:2]
    predicted_skips = logit(np.clip(skip_probability.mean(), *_RATE_LIMITS))
    for round_ in range(_ROUNDS):
        sampled = _sample(generator, texts, seed + round_)
        sampled_skips = _rates(texts, sampled, [1] * len(texts)).skips
        _shift_biases(generator.network, _Rates(skips=predicted_skips - sampled_skips), round_)

    sampled = _sample(generator, texts, seed + _ROUNDS)
    sampled_time = sum(
        path.durations.sum() for paths in sampled for path in paths if path.durations is not None
    )
    predicted_time = _SCANPATHS_PER_TEXT * ((1 - skip_probability) * time_if_fixated).sum()
    generator.network.scale_durations(predicted_time / sampled_time)


def _sample(generator: GeneratorModel, texts: Sequence[Text], seed: int) -> list[list[Scanpath]]:
    """Sample without the pace, which would hide the errors that calibration has to correct."""
    return generator.sample(texts, _SCANPATHS_PER_TEXT, seed, show_progress=False, paced=False)


def _subsample(values: Sequence[T], seed: int) -> list[T]:
    order = np.random.default_rng(seed).permutation(len(values))
    return [values[index] for index in order[:_MAX_TEXTS]]


def _shift_biases(network: FeatureNetwork, gaps: _Rates, round_: int) -> None:
    """`gaps` are the wanted rates less the sampled ones."""
    gaps = _Rates(*np.divide(gaps, 1 + round_ / _ROUNDS_TO_HALVE))
    shifts = [
        _SKIP_GAIN * gaps.skips,
        gaps.regressions,
        -_END_GAIN * gaps.reaches_end - _FIXATION_GAIN * gaps.fixations,
    ]
    skipping, regressions, stopping = np.clip(shifts, -_MAX_SHIFT, _MAX_SHIFT).tolist()
    # Long saccades leave more words unread, and so does spending fixations on words read before.
    network.shift_logits(
        rereading=skipping / 2,
        long_saccades=skipping / 2,
        regressions=regressions,
        stopping=stopping,
    )


def _rates(
    texts: Sequence[Text], scanpaths: Sequence[Sequence[Scanpath]], weights: Sequence[int]
) -> _Rates:
    """Each text's weight is shared among its scanpaths."""
    events = np.zeros(len(_Rates._fields))
    opportunities = np.full(len(_Rates._fields), 1e-9)
    for (words, _), paths, text_weight in zip(texts, scanpaths, weights, strict=True):
        n_words = len(words)
        weight = text_weight / len(paths)
        for path in paths:
            n_fixations = len(path.words)
            n_skips = n_words - len(np.unique(path.words))
            n_regressions = (np.diff(path.words) < 0).sum()
            reaches_end = path.words.max() + 1 >= END * n_words
            events += weight * np.array([n_skips, n_regressions, reaches_end, n_fixations])
            opportunities += weight * np.array([n_words, n_fixations - 1, 1, n_words])
    rates = events / opportunities
    skips, regressions, reaches_end = logit(rates[:-1].clip(*_RATE_LIMITS))
    return _Rates(skips, regressions, reaches_end, fixations=np.log(rates[-1]))
