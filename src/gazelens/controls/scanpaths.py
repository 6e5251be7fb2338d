"""Scanpaths that know nothing of the words: what a generator has to beat."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from gazelens.gaze.sequences import Scanpath, most_fixations

LONGEST = 100
"""Longer saccades are counted as being this long."""


def count_saccades(readings: Iterable[tuple[int, Scanpath]]) -> list[int]:
    """From pairs of a text's size and a scanpath, the counts of lengths from -`LONGEST` on.

    A scanpath comes from just before the first word, and leaves to just after the last.
    """
    lengths = [np.diff(path.words, prepend=-1, append=size) for size, path in readings]
    places = np.concatenate(lengths).clip(-LONGEST, LONGEST) + LONGEST
    counts: list[int] = np.bincount(places, minlength=2 * LONGEST + 1).tolist()
    return counts


class ScanpathBaseline:
    """Moves by chances that depend only on the current word's place.

    With `saccades` it draws from those counts, and stops when it jumps past the end. Without, every
    word and stopping are equally likely.
    """

    def __init__(self, saccades: Sequence[int] | None = None) -> None:
        self._counts = None if saccades is None else np.array(saccades) + 0.5

    def chances(self, size: int) -> NDArray[np.float64]:
        """From the start and each word (rows) to each word and the stop (columns)."""
        weights = np.ones((size + 1, size + 1))
        if self._counts is not None:
            length = np.arange(size + 1) - np.arange(-1, size)[:, None]
            place = length.clip(-LONGEST, LONGEST) + LONGEST
            weights = self._counts[place]
            weights[:, -1] = self._counts[::-1].cumsum()[::-1][place[:, -1]]
        weights[0, -1] = 0
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def bits(self, size: int, paths: Sequence[Scanpath]) -> NDArray[np.float64]:
        chances = self.chances(size)
        moves = [chances[np.append(0, p.words + 1), np.append(p.words, size)] for p in paths]
        return np.array([-np.log2(own).sum() for own in moves])

    def sample(self, size: int, n: int, rng: np.random.Generator) -> list[Scanpath]:
        bounds, paths = self.chances(size).cumsum(axis=1)[:, :-1], []
        for lots in rng.random((n, most_fixations(size))):
            words = [-1]
            for lot in lots:
                if (word := int(bounds[words[-1] + 1].searchsorted(lot))) == size:
                    break
                words.append(word)
            paths.append(Scanpath(np.array(words[1:])))
        return paths
