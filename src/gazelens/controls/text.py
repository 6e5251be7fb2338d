"""Controls that follow from the text alone."""

import functools
import math

import numpy as np
import regex

from gazelens.study import Study
from gazelens.study.passages import Passage, passages
from gazelens.study.scores import ScoreKey, WordScores

_EDGES = regex.compile(r"^[^\p{L}\p{N}]+|[^\p{L}\p{N}\p{M}]+$")
# wordfreq splits these languages with optional packages. Our words need no splitting.
_LOOKED_UP = {"zh", "ja", "ko"}
_ZIPF_TOP = 9.0


def text_controls(study: Study) -> WordScores:
    """Longer, rarer and earlier words score higher."""
    scores: WordScores = {}
    for item, passage in passages(study).items():
        size = len(passage.words)
        scores[ScoreKey(item, "control_length")] = np.diff(passage.words)[:, 0].astype(np.float64)
        scores[ScoreKey(item, "control_position")] = 1 - np.arange(size) / size
        if (zipf := zipf_frequencies(passage)) is not None:
            scores[ScoreKey(item, "control_frequency")] = _ZIPF_TOP - zipf
    return scores


def zipf_frequencies(passage: Passage) -> np.ndarray | None:
    """About 8 for "the" and 0 for an unknown word; None for a language that `wordfreq` lacks."""
    import wordfreq

    language = passage.language.partition("-")[0]
    if language not in _languages():
        return None
    if language in _LOOKED_UP:
        known = wordfreq.get_frequency_dict(language)
        shares = [known.get(plain_form(word)) for word in passage.strings]
        return np.array([math.log10(share) + 9 if share else 0.0 for share in shares])
    return np.array([wordfreq.zipf_frequency(word, language) for word in passage.strings])


@functools.lru_cache(maxsize=100_000)
def plain_form(word: str) -> str:
    """Without case, or punctuation at either end."""
    return str(_EDGES.sub("", word).casefold())


@functools.cache
def _languages() -> frozenset[str]:
    import wordfreq

    return frozenset(wordfreq.available_languages())
