"""Controls that follow from the text alone."""

import functools

import numpy as np
import regex

from gazelens.controls.frequency import frequency_list, zipf_frequency
from gazelens.study import Study
from gazelens.study.passages import Passage, passages
from gazelens.study.scores import ScoreKey, WordScores

_OUTER_PUNCTUATION = regex.compile(r"^[^\p{L}\p{N}]+|[^\p{L}\p{N}\p{M}]+$")
_HIGHEST_ZIPF = 9.0


def text_controls(study: Study) -> WordScores:
    """Longer, rarer and earlier words score higher."""
    scores: WordScores = {}
    for item, passage in passages(study).items():
        size = len(passage.words)
        scores[ScoreKey(item, "control_length")] = np.diff(passage.words)[:, 0].astype(np.float64)
        scores[ScoreKey(item, "control_position")] = 1 - np.arange(size) / size
        if (zipf := zipf_frequencies(passage)) is not None:
            scores[ScoreKey(item, "control_frequency")] = _HIGHEST_ZIPF - zipf
    return scores


def zipf_frequencies(passage: Passage) -> np.ndarray | None:
    """About 8 for "the" and 0 for an unknown word; None for a language that `wordfreq` lacks."""
    if (language := frequency_list(passage.language)) is None:
        return None
    return np.array([zipf_frequency(word, language) for word in passage.strings])


@functools.lru_cache(maxsize=100_000)
def plain_form(word: str) -> str:
    """Without case, or punctuation at either end."""
    return str(_OUTER_PUNCTUATION.sub("", word).casefold())
