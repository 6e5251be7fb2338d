"""Surface features of words, which need no model and no reader. Gaze lift controls for them."""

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
"""Words of this Zipf frequency or more, such as "the", are no content words."""
_LENGTH_THRESHOLDS = np.arange(2, 13)
_ZIPF_THRESHOLDS = np.arange(1, 8)
_COSINE_ORDERS = np.arange(1, 7)
TRAILING_PUNCTUATION = regex.compile(r"[^\p{L}\p{N}\p{M}]$")
_SHAPES = {
    "trailing_punctuation": TRAILING_PUNCTUATION,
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
        strings = self.strings = passage.strings
        self.forms = [plain_form(string) for string in strings]
        self._length = np.diff(passage.words)[:, 0].astype(np.float64)
        zipf = zipf_frequencies(passage)
        self._zipf = np.zeros(len(strings)) if zipf is None else zipf
        self._position = (np.arange(len(strings)) + 0.5) / len(strings)
        shapes_by_word = np.array([_shapes(string) for string in strings])
        self._shapes = dict(zip(_SHAPES, shapes_by_word.T, strict=True))

        question = passage.question or ""
        question_forms = {
            plain_form(question[start:end]) for start, end in split_words(question)
        } - {""}
        self._in_question = np.array(
            [form in question_forms for form in self.forms], dtype=np.float64
        )
        self._content_in_question = self._in_question * (self._zipf < _COMMON_ZIPF)

    def controls(self) -> Floats:
        """The features that every lift controls for, as (feature, word)."""
        from_middle = np.abs(np.arange(len(self._position)) * 2 + 1 - len(self._position))
        return np.array(
            [
                self._length,
                self._zipf,
                self._position,
                from_middle,
                _shifted(self._length, 1),
                self._shapes["trailing_punctuation"],
                blurred(self._zipf),
            ]
        )

    def further_controls(self) -> Floats:
        """Many more features, to tell whether a method's lead depends on the choice of controls."""
        words = np.arange(len(self._position))
        shapes = self._shapes
        sentence = np.cumsum(_shifted(shapes["ends_sentence"], 1, 0))
        from_sentence_start = words - sentence.searchsorted(sentence)
        to_sentence_end = sentence.searchsorted(sentence, "right") - words
        counts = Counter(self.forms)
        first_occurrence: dict[str, int] = {}
        for word, form in enumerate(self.forms):
            first_occurrence.setdefault(form, word)
        is_repeat = [first_occurrence[form] < word for word, form in enumerate(self.forms)]
        neighbours = [self._length, self._zipf, shapes["trailing_punctuation"]]
        return np.array(
            [
                *(self._length >= _LENGTH_THRESHOLDS[:, None]),
                *(self._zipf >= _ZIPF_THRESHOLDS[:, None]),
                *np.cos(np.pi * _COSINE_ORDERS[:, None] * self._position),
                *(words == edge for edge in (0, 1, len(words) - 2, len(words) - 1)),
                *(_shifted(feature, by) for feature in neighbours for by in (-2, -1, 1, 2)),
                blurred(self._length),
                *shapes.values(),
                from_sentence_start,
                to_sentence_end,
                [counts[form] for form in self.forms],
                is_repeat,
                self._content_in_question,
                blurred(self._content_in_question),
                blurred(self._in_question, 2 * BLUR_WORDS),
            ],
            dtype=np.float64,
        )

    def baselines(self) -> dict[str, Floats]:
        """Explanations that need no model. They are blurred, since gaze is."""
        opens_sentence = _shifted(self._shapes["ends_sentence"], 1, 1)
        is_name = self._shapes["capitalised"] * (1 - opens_sentence)
        names_and_numbers = np.maximum(is_name, self._shapes["digit"])
        return {
            QUESTION_WORDS: blurred(self._content_in_question),
            NAMES_AND_NUMBERS: blurred(names_and_numbers),
        }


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
