"""Give tokenised texts a time for each word: people's, a generator's, or a control's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from gazelens.analysis.metrics import Floats
from gazelens.controls.frequency import zipf_frequency
from gazelens.datasets.texts import Texts
from gazelens.errors import GazelensError, count
from gazelens.options import spell
from gazelens.scanpaths.arms import GENERATED, INPUT, SHUFFLED, SURFACE, TimesArm, permutations
from gazelens.scanpaths.feature_network import FeatureNetwork
from gazelens.scanpaths.features import choose_frequency_list
from gazelens.scanpaths.generator_model import GeneratorModel
from gazelens.scanpaths.random_numbers import text_keys
from gazelens.scanpaths.recorded_times import NEEDS, item_times
from gazelens.scanpaths.streaming import SCANPATHS_FOR_TIMES
from gazelens.scanpaths.tokens import Tokenised, spans_in_passage
from gazelens.study.passages import passages
from gazelens.study.words import token_words

_TEXTS_AT_ONCE = 128
_LEAST_RELATIVE_TIME = 0.01
_RIDGE = 1e-6


@dataclass
class WordTimes:
    """Turns the times that texts have, or lack, into those that an arm takes."""

    arm: TimesArm
    generator: GeneratorModel | None = None
    """For texts that have no times. It is never trained."""

    def fit(self, texts: Sequence[Tokenised]) -> None:
        """For the control `surface`, regress the training texts' times on length and frequency."""
        if self.arm.control != SURFACE:
            return
        features, relative_times = [], []
        for text in texts:
            if text.times is not None:
                is_measured = ~np.isnan(text.times)
                own, times = _surface_features(text)[is_measured], text.times[is_measured]
                features.append(own - own.mean(axis=0))
                relative_times.append(times / times.mean())
        if features:
            stacked, targets = np.concatenate(features), np.concatenate(relative_times)
            weights = np.linalg.lstsq(stacked, targets, rcond=_RIDGE)[0]
            self.arm = replace(self.arm, surface_weights=weights.tolist())

    def __call__(self, texts: Sequence[Tokenised], seed: int) -> list[Tokenised]:
        """A text's times depend on the seed and on that text, and not on the other texts."""
        if self.arm.control == SURFACE and self.arm.use == INPUT:
            return [replace(text, times=self._from_surface(text)) for text in texts]
        texts = with_generated_times(texts, self.generator)
        return [self._controlled(text, seed) for text in texts]

    def _controlled(self, text: Tokenised, seed: int) -> Tokenised:
        """A control has times for the same words as its arm."""
        if text.times is None:
            return replace(text, times=np.full(len(text.words), np.nan))
        if self.arm.control is None:
            return text
        measured, times = np.flatnonzero(~np.isnan(text.times)), text.times.copy()
        if self.arm.control == SHUFFLED:
            ((order,),) = permutations(text_keys([text.words], seed), 1, [len(measured)])
            times[measured] = times[measured[order]]
        else:
            times[measured] = self._from_surface(text)[measured]
        return replace(text, times=times)

    def _from_surface(self, text: Tokenised) -> Floats:
        features = _surface_features(text)
        weights = self.arm.surface_weights or np.zeros(features.shape[1])
        relative_times = 1 + (features - features.mean(axis=0)) @ weights
        return np.asarray(relative_times.clip(min=_LEAST_RELATIVE_TIME))


def _surface_features(text: Tokenised) -> Floats:
    """(word, feature): length and frequency, with their curvature and their interaction."""
    listed = choose_frequency_list(text.words, text.language)
    zipf = np.array([zipf_frequency(word, listed) if listed else 0.0 for word in text.words])
    length = np.array([len(word) for word in text.words])
    return np.column_stack([length, np.log(length), zipf, zipf**2, np.log(length) * zipf])


def with_study_times(tokenised: Sequence[Tokenised], texts: Texts, source: str) -> list[Tokenised]:
    """Add a study's recorded times or its marks. A question's words count as not measured."""
    if texts.study is None or source == GENERATED:
        return list(tokenised)
    times_of, passage_of = item_times(texts.study, source), passages(texts.study)
    with_times = list(tokenised)
    for index, (example, text) in enumerate(zip(texts.examples, tokenised, strict=True)):
        if example.item not in times_of:
            continue
        passage = passage_of[example.item]
        if not len(spans := spans_in_passage(text, passage)):
            continue
        # The study may cut its words otherwise, and the text may be truncated.
        is_known = ~np.isnan(times_of[example.item]) & (passage.words[:, 0] < spans[-1, 1])
        touches = token_words(spans, passage.words[is_known])
        sums = (times_of[example.item][is_known] / touches.sum(axis=1)) @ touches
        if sums.any():
            times = np.full(len(text.words), np.nan)
            times[-len(spans) :] = np.where(touches.any(axis=0), sums, np.nan)
            with_times[index] = replace(text, times=times)
    return with_times


def check_times(tokenised: Sequence[Tokenised], texts: Texts, arm: TimesArm) -> list[str]:
    """Texts may lack times, unless times are an input. Returns a note on those that do."""
    pairs = zip(texts.examples, tokenised, strict=True)
    lacking = [example for example, text in pairs if text.times is None]
    if arm.source == GENERATED or not lacking:
        return []
    if len(lacking) == len(tokenised):
        raise GazelensError(f"{NEEDS[arm.source]} {texts.name} has none.")
    problem = (
        f"There are no {arm.signal} for {count(len(lacking), 'text')} (first at "
        f"{lacking[0].place})."
    )
    if arm.use == INPUT:
        raise GazelensError(
            f"{problem} When times are an input, every text needs them. Leave out the texts that "
            f"have none, or pass {spell('times', GENERATED)}."
        )
    return [f"{problem} For such texts, the classifier learns from the label alone."]


def with_generated_times(
    texts: Sequence[Tokenised], generator: GeneratorModel | None
) -> list[Tokenised]:
    """Give the generator's total reading times to each text that has no times."""
    if generator is None:
        return list(texts)
    lacking = [text for text in texts if text.times is None]
    generated = (
        times
        for first in range(0, len(lacking), _TEXTS_AT_ONCE)
        for times in _total_times(generator, lacking[first : first + _TEXTS_AT_ONCE])
    )
    return [replace(text, times=next(generated)) if text.times is None else text for text in texts]


@torch.no_grad()
def _total_times(generator: GeneratorModel, texts: Sequence[Tokenised]) -> list[Floats]:
    """No data frame is made here, since a collator may run in a forked worker."""
    words, languages = [text.words for text in texts], [text.language for text in texts]
    if isinstance(generator.network, FeatureNetwork):
        padded = generator.network.total_times(generator.vectors(words, languages)).cpu().double()
        return [row[: len(own)] for row, own in zip(padded.numpy(), words, strict=True)]
    read = list(zip(words, languages, strict=True))
    sampled = generator.sample(read, SCANPATHS_FOR_TIMES, 0, show_progress=False)
    return [
        np.mean([np.bincount(path.words, path.durations, len(own)) for path in paths], axis=0)
        for paths, own in zip(sampled, words, strict=True)
    ]
