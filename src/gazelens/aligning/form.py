"""The form of words: what predicts reading time without any language model."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from gazelens.analysis.metrics import Floats
from gazelens.controls.surface import TRAILING_PUNCTUATION
from gazelens.controls.text import plain_form, zipf_frequencies
from gazelens.study.passages import Passage

SPILLOVER = 2
"""How many of the words before a word affect its reading time."""
_LENGTH_STEPS = np.array([2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14])
_ZIPF_BENDS = np.array([2, 3, 4, 5, 6, 6.5, 7])
_LONGEST = 20
_BILLION = 1e9


class WordForm:
    """Features of all words of some texts, one text after the other.

    Each set of features has the axes (feature, word).

    Attributes:
        has_frequencies: Whether the language has a list of word frequencies. Otherwise they are
            counted in these texts.
    """

    def __init__(self, passages: Sequence[Passage]) -> None:
        strings = [string for passage in passages for string in passage.strings]
        sizes = [len(passage.words) for passage in passages]
        forms = [plain_form(string) for string in strings]
        self.index = np.concatenate([np.arange(size) for size in sizes])
        self._text_size = np.repeat(sizes, sizes)
        self.length = np.array([len(string) for string in strings], dtype=np.float64)
        self._letters = np.array([len(form) for form in forms], dtype=np.float64)
        self._punctuation = np.array([bool(TRAILING_PUNCTUATION.search(s)) for s in strings])
        listed = [zipf for p in passages if (zipf := zipf_frequencies(p)) is not None]
        self.has_frequencies = bool(listed)
        self.zipf: Floats = np.concatenate(listed) if listed else _counted_zipf(forms)

    def controls(self) -> Floats:
        """What a partial correlation takes out: length, frequency, place and punctuation."""
        return np.array([self.length, self.zipf, self.index, self._punctuation], dtype=np.float64)

    def usual(self) -> Floats:
        """The baseline of most papers on surprisal."""
        with_spillover = [self.with_spillover(feature) for feature in (self.length, self.zipf)]
        return np.vstack([*with_spillover, self.index, self._punctuation])

    def strict(self, tokens: Floats) -> Floats:
        """The usual baseline, plus each word's number of `tokens`, and two squared terms."""
        return np.vstack([self.usual(), self.with_spillover(tokens), self.length**2, self.zipf**2])

    def flexible(self, tokens: Floats) -> Floats:
        """The strict baseline, plus nearly any curve in length, frequency or the two together.

        Under fewer features, a model that knows only those two gets credit for the curve's shape.
        """
        length, zipf = np.log(self.length.clip(max=_LONGEST)), self.zipf
        place = self.index / self._text_size
        curved = [length, zipf**2, length * zipf]
        return np.vstack(
            [
                self.strict(tokens),
                self.length >= _LENGTH_STEPS[:, None],
                (zipf - _ZIPF_BENDS[:, None]).clip(min=0),
                [zipf == 0, length * zipf, length**2 * zipf, length * zipf**2, tokens > 1],
                [self._letters, np.log1p(self._letters), self._punctuation * zipf],
                [self._shifted(feature, 1) for feature in curved],
                [self._shifted(feature, -1) for feature in (self.length, zipf)],
                [place, place**2, self.index == 0, self.index == self._text_size - 1],
            ]
        )

    def with_spillover(self, values: Floats) -> Floats:
        """The values of each word, and of the words before it."""
        return np.array([self._shifted(values, by) for by in range(SPILLOVER + 1)])

    def _shifted(self, values: Floats, by: int) -> Floats:
        """The values of the words `by` places earlier. Beyond a text's ends, the mean."""
        inside = (self.index >= by) & (self.index - by < self._text_size)
        return np.where(inside, np.roll(values, by), values.mean())


def _counted_zipf(forms: list[str]) -> Floats:
    counts = Counter(forms)
    return np.asarray(np.log10([_BILLION * counts[form] / len(forms) for form in forms]))


def standardised(features: Floats) -> Floats:
    """Each row with a mean of 0 and, unless it is constant, a standard deviation of 1."""
    centred = features - features.mean(axis=1, keepdims=True)
    spread = centred.std(axis=1, keepdims=True)
    return np.asarray(centred / np.where(spread > 1e-9, spread, np.inf))
