"""What can be said about a word without a model or a reader. Gaze lift takes these out."""

import functools
from collections import Counter

import numpy as np
import regex
from numpy.typing import NDArray

from gazelens.controls.text import plain_form, zipf_frequencies
from gazelens.study.passages import Passage
from gazelens.study.scores import NAMES_AND_NUMBERS, QUESTION_WORDS
from gazelens.study.words import split_words

Floats = NDArray[np.float64]

BLUR_WORDS = 1.5
"""The standard deviation by which scores are blurred along the text, about as a webcam does."""
_COMMON_ZIPF = 6
_LENGTHS = np.arange(2, 13)
_ZIPFS = np.arange(1, 8)
_WAVES = np.arange(1, 7)
_SHAPES = {
    "trailing_punctuation": regex.compile(r"[^\p{L}\p{N}\p{M}]$"),
    "ends_sentence": regex.compile(r"\p{Sentence_Terminal}\P{L}*$"),
    "capitalised": regex.compile(r"^\P{L}*\p{Lu}"),
    "digit": regex.compile(r"\p{N}"),
    "all_capitals": regex.compile(r"\p{Lu}{2}"),
    "leading_punctuation": regex.compile(r"^[^\p{L}\p{N}]"),
    "inner_punctuation": regex.compile(r"[\p{L}\p{N}]\p{P}+[\p{L}\p{N}]"),
    "comma": regex.compile(r"[,،，、]$"),
    "no_letter": regex.compile(r"^[^\p{L}\p{N}]+$"),
}


class SurfaceFeatures:
    """One passage's features. Each has a value for each word."""

    def __init__(self, passage: Passage) -> None:
        strings = passage.strings
        self.forms = [plain_form(string) for string in strings]
        self._length = np.diff(passage.words)[:, 0].astype(np.float64)
        zipf = zipf_frequencies(passage)
        self._zipf = np.zeros(len(strings)) if zipf is None else zipf
        self._place = (np.arange(len(strings)) + 0.5) / len(strings)
        self._shapes = dict(zip(_SHAPES, np.array(list(map(_shapes, strings))).T, strict=True))

        question = passage.question or ""
        asked = {plain_form(question[start:end]) for start, end in split_words(question)} - {""}
        self._echoes = np.array([form in asked for form in self.forms], dtype=np.float64)
        self._asked = self._echoes * (self._zipf < _COMMON_ZIPF)

    def controls(self) -> Floats:
        """The features that every lift is cleared of, one a row."""
        from_middle = np.abs(np.arange(len(self._place)) * 2 + 1 - len(self._place))
        return np.array(
            [
                self._length,
                self._zipf,
                self._place,
                from_middle,
                _shifted(self._length, 1),
                self._shapes["trailing_punctuation"],
                blurred(self._zipf),
            ]
        )

    def further_controls(self) -> Floats:
        """Many more, by which to tell whether a lead depends on the choice of controls."""
        words, shapes = np.arange(len(self._place)), self._shapes
        sentence = np.cumsum(_shifted(shapes["ends_sentence"], 1, 0))
        counts = Counter(self.forms)
        first: dict[str, int] = {}
        for word, form in enumerate(self.forms):
            first.setdefault(form, word)
        neighbours = [self._length, self._zipf, shapes["trailing_punctuation"]]
        return np.array(
            [
                *(self._length >= _LENGTHS[:, None]),
                *(self._zipf >= _ZIPFS[:, None]),
                *np.cos(np.pi * _WAVES[:, None] * self._place),
                *(words == edge for edge in (0, 1, len(words) - 2, len(words) - 1)),
                *(_shifted(feature, by) for feature in neighbours for by in (-2, -1, 1, 2)),
                blurred(self._length),
                *shapes.values(),
                words - sentence.searchsorted(sentence),
                sentence.searchsorted(sentence, "right") - words,
                [counts[form] for form in self.forms],
                [first[form] < word for word, form in enumerate(self.forms)],
                self._asked,
                blurred(self._asked),
                blurred(self._echoes, 2 * BLUR_WORDS),
            ],
            dtype=np.float64,
        )

    def baselines(self) -> dict[str, Floats]:
        """Explanations that need no model. They are blurred, since gaze is."""
        opens_sentence = _shifted(self._shapes["ends_sentence"], 1, 1)
        names = np.maximum(
            self._shapes["capitalised"] * (1 - opens_sentence), self._shapes["digit"]
        )
        return {QUESTION_WORDS: blurred(self._asked), NAMES_AND_NUMBERS: blurred(names)}


def blurred(scores: Floats, words: float = BLUR_WORDS) -> Floats:
    """Smoothed along the last axis by a Gaussian. Rounded, so that equal values stay tied."""
    from scipy.ndimage import gaussian_filter1d

    return np.asarray(gaussian_filter1d(scores, words, axis=-1, mode="reflect").round(12))


@functools.lru_cache(maxsize=100_000)
def _shapes(word: str) -> tuple[float, ...]:
    return tuple(float(pattern.search(word) is not None) for pattern in _SHAPES.values())


def _shifted(values: Floats, by: int, outside: float | None = None) -> Floats:
    """The values of the words `by` places earlier. Beyond the text, by default the mean."""
    source = np.arange(len(values)) - by
    inside = (source >= 0) & (source < len(values))
    beyond = values.mean() if outside is None else outside
    return np.where(inside, values[source.clip(0, len(values) - 1)], beyond)
