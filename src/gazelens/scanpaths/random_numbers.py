"""Counter-based random numbers, which depend only on what they are for.

Each is a hash of the seed, the text, the scanpath's number, the step and the move. So a scanpath
is the same whatever shares its batch, and a second pass can see the noise of the first.
"""

import hashlib
import json
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from gazelens.study.words import Words

NoiseKeys = NDArray[np.uint64]

SEED_LIMIT = 2**62
"""Seeds that are drawn at random lie below this."""
_MANTISSA_BITS = 52
# Of a step's uniform numbers, the first two make its normal noise, and the rest its Gumbel noise.
_NORMAL_COLUMNS = 2


def scanpath_keys(texts: Sequence[Words], n: int, seed: int) -> NoiseKeys:
    """One key for each of the `n` scanpaths of each text."""
    return derive_keys(text_keys(texts, seed), np.arange(n))


def text_keys(texts: Sequence[Words], seed: int) -> NoiseKeys:
    digests = [hashlib.sha256(json.dumps([seed, text]).encode()).digest()[:8] for text in texts]
    return np.frombuffer(b"".join(digests), dtype="<u8")


def derive_keys(keys: NoiseKeys, counters: ArrayLike) -> NoiseKeys:
    """For each key in turn, a new one for each of the counters."""
    return _splitmix64(keys[:, None], counters).ravel()


def uniform(keys: NoiseKeys, steps: ArrayLike, columns: ArrayLike) -> NDArray[np.float64]:
    """Strictly between 0 and 1; the named columns for each key and step, which broadcast."""
    return _uniform(_splitmix64(keys, steps)[..., None], columns)


def gumbel(keys: NoiseKeys, steps: ArrayLike, n_moves: int) -> NDArray[np.float64]:
    return _gumbel(_splitmix64(keys, steps)[..., None], np.arange(n_moves))


def flat_gumbel(
    keys: NoiseKeys, steps: np.ndarray, n_moves: np.ndarray, moves: np.ndarray
) -> NDArray[np.float64]:
    """(step, move): the same noise for `moves`, of which each key in turn has `n_moves`."""
    return _gumbel(_splitmix64(keys, steps[:, None]).repeat(n_moves, axis=1), moves)


def normal(keys: NoiseKeys, steps: ArrayLike) -> NDArray[np.float64]:
    """By the Box-Muller transform."""
    radius, angle = np.moveaxis(uniform(keys, steps, np.arange(_NORMAL_COLUMNS)), -1, 0)
    return np.asarray(np.sqrt(-2 * np.log(radius)) * np.cos(2 * np.pi * angle))


def _uniform(step_keys: NoiseKeys, columns: ArrayLike) -> NDArray[np.float64]:
    bits = _splitmix64(step_keys, columns)
    bits >>= np.uint64(64 - _MANTISSA_BITS)
    numbers: NDArray[np.float64] = np.add(bits.view(np.int64), 0.5, dtype=np.float64)
    numbers *= 2.0**-_MANTISSA_BITS
    return numbers


def _gumbel(step_keys: NoiseKeys, moves: np.ndarray) -> NDArray[np.float64]:
    noise = _uniform(step_keys, moves + _NORMAL_COLUMNS)
    # In place, and with torch's logarithm, which is faster than NumPy's.
    torch.from_numpy(noise).log_().neg_().log_().neg_()
    return noise


def _splitmix64(key: NoiseKeys, counter: ArrayLike) -> NoiseKeys:
    """The SplitMix64 generator (Steele, Lea and Flood 2014), at any place in its stream."""
    z = key + (np.atleast_1d(counter).astype(np.uint64) + 1) * np.uint64(0x9E3779B97F4A7C15)
    z ^= z >> np.uint64(30)
    z *= np.uint64(0xBF58476D1CE4E5B9)
    z ^= z >> np.uint64(27)
    z *= np.uint64(0x94D049BB133111EB)
    z ^= z >> np.uint64(31)
    return np.asarray(z)
