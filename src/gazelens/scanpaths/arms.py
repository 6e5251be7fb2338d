"""Where a classifier's scanpaths come from. Nothing here needs torch."""

from collections.abc import Sequence

import numpy as np

from gazelens.errors import GazelensError
from gazelens.scanpaths.random_numbers import NoiseKeys, derive_keys, uniform

ARMS = {
    "joint": "scanpaths from a generator that was trained along with it",
    "frozen": "scanpaths from a frozen generator",
    "untrained": "scanpaths from a generator that started untrained",
    "real": "recorded scanpaths",
    "left-to-right": "every word once, from first to last",
    "shuffled": "every word once, in a random order",
    "none": "the text alone",
}
"""The experimental conditions."""
GENERATOR_ARMS = ("joint", "frozen", "untrained")

Paths = Sequence[Sequence[np.ndarray]]
"""For each text, some scanpaths. Each holds the indices of the words that it fixates."""


def arm_named(scanpaths: str, generator: object) -> str:
    """The key in `ARMS`. Only the arms that use a generator may be given one."""
    arm = scanpaths.lower().replace("_", "-")
    if arm not in ARMS:
        raise GazelensError(f"There are no scanpaths '{scanpaths}'. Choose from {', '.join(ARMS)}.")
    if generator is not None and arm not in GENERATOR_ARMS:
        raise GazelensError(f"The scanpaths '{arm}' use no generator. Leave that out.")
    return arm


def choose_scanpaths(
    arm: str, n: int, n_words: Sequence[int], known: Paths | None, keys: NoiseKeys
) -> Paths:
    """Up to `n` scanpaths for each text: a control's, or some of the `known` ones.

    A text's scanpaths depend on its key, and not on the other texts.
    """
    if arm == "left-to-right":
        return [[np.arange(size)] for size in n_words]
    if arm == "shuffled":
        return _permutations(keys, n, n_words)
    if not known or not all(known):
        raise GazelensError("Every text needs its `scanpaths`, or `word_vectors` for a generator.")
    if arm != "real":
        return known
    orders = _permutations(keys, 1, [len(paths) for paths in known])
    return [[paths[i] for i in order[:n]] for paths, (order,) in zip(known, orders, strict=True)]


def _permutations(keys: NoiseKeys, n: int, sizes: Sequence[int]) -> Paths:
    """For each key, `n` random permutations of `range(size)`."""
    draws = uniform(derive_keys(keys, np.arange(n)), 0, np.arange(max(sizes)))
    by_key = zip(draws.reshape(len(keys), n, -1), sizes, strict=True)
    return [list(rows[:, :size].argsort()) for rows, size in by_key]
