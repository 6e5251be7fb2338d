"""Scanpaths that know nothing of the words: the baselines that a generator has to beat."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from gazelens.gaze.sequences import Scanpath, max_fixations

LONGEST_SACCADE = 100
"""In words. Longer saccades are counted as being this long."""
_PSEUDO_COUNT = 0.5
"""Added to each count, so that no saccade is impossible."""


def count_saccades(readings: Iterable[tuple[int, Scanpath]]) -> list[int]:
    """A histogram of saccade lengths, from -`LONGEST_SACCADE` words on.

    Each reading is the number of words in a text, and a scanpath on it.
    A scanpath comes from just before the first word, and leaves to just after the last.
    """
    lengths = [np.diff(path.words, prepend=-1, append=size) for size, path in readings]
    bins = np.concatenate(lengths).clip(-LONGEST_SACCADE, LONGEST_SACCADE) + LONGEST_SACCADE
    counts: list[int] = np.bincount(bins, minlength=2 * LONGEST_SACCADE + 1).tolist()
    return counts


class ScanpathBaseline:
    """A Markov chain over words, whose transitions depend only on the current word's position.

    With `saccades` it draws from those counts, and stops when it jumps past the end. Without, every
    word and stopping are equally likely.
    """

    def __init__(self, saccades: Sequence[int] | None = None) -> None:
        self._counts = None if saccades is None else np.array(saccades) + _PSEUDO_COUNT

    def _transitions(self, size: int) -> NDArray[np.float64]:
        """Probabilities from the start and each word (rows) to each word and the stop (columns)."""
        weights = np.ones((size + 1, size + 1))
        if self._counts is not None:
            lengths = np.arange(size + 1) - np.arange(-1, size)[:, None]
            bins = lengths.clip(-LONGEST_SACCADE, LONGEST_SACCADE) + LONGEST_SACCADE
            weights = self._counts[bins]
            # Every saccade that reaches past the last word is a stop.
            at_least_as_long = self._counts[::-1].cumsum()[::-1]
            weights[:, -1] = at_least_as_long[bins[:, -1]]
        weights[0, -1] = 0  # A scanpath is never empty.
        return np.asarray(weights / weights.sum(axis=1, keepdims=True))

    def bits(self, size: int, paths: Sequence[Scanpath]) -> NDArray[np.float64]:
        """The negative log-likelihood of each scanpath on a text of `size` words, in bits."""
        transitions = self._transitions(size)
        bits = []
        for path in paths:
            origins, targets = np.append(0, path.words + 1), np.append(path.words, size)
            bits.append(-np.log2(transitions[origins, targets]).sum())
        return np.array(bits)

    def sample(self, size: int, n: int, rng: np.random.Generator) -> list[Scanpath]:
        """Draw `n` scanpaths on a text of `size` words."""
        cumulative = self._transitions(size).cumsum(axis=1)[:, :-1]
        paths = []
        for uniforms in rng.random((n, max_fixations(size))):
            words = [-1]
            for uniform in uniforms:
                word = int(cumulative[words[-1] + 1].searchsorted(uniform))
                if word == size:
                    break
                words.append(word)
            paths.append(Scanpath(np.array(words[1:])))
        return paths
