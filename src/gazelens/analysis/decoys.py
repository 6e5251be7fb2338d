"""Detect decoys: methods that earn a lift without explaining anything. Both tests use ranks."""

from collections.abc import Iterator, Sequence

import numpy as np

from gazelens.analysis import metrics
from gazelens.analysis.metrics import Floats
from gazelens.controls.surface import SurfaceFeatures, blurred

SURFACE_SHARE = 0.8
"""A method follows the surface if one feature fixes this much of the variance of its ranks."""
_FEWEST_TEXTS = 10

_BLURS = (1, 1.5, 2.5, 4)
# Copies blurred by 1 to 8 words reach 0.5 to 1. A model's different methods stay below 0.2.
_COPY_CORRELATION = 0.45


def follows_surface(scores: Sequence[Floats], texts: Sequence[SurfaceFeatures]) -> bool:
    """Whether a word's rank follows from its spelling, from a neighbour's, or from its place.

    No list of controls holds every such feature, but all give the same word the same score
    whatever the text says.

    Args:
        scores: The method's, for texts that all differ.
        texts: Those texts.
    """
    ranks = np.concatenate([metrics.percentiles(values) for values in scores])
    text_of = np.repeat(np.arange(len(scores)), [len(values) for values in scores])
    return any(
        _variance_explained(ranks, keys, text_of) >= SURFACE_SHARE for keys in _groupings(texts)
    )


def _groupings(texts: Sequence[SurfaceFeatures]) -> Iterator[list[str]]:
    """Spelling counts both as it is written, and without case and punctuation."""
    yield [string for text in texts for string in text.strings]
    forms = [text.forms for text in texts]
    yield [form for text in forms for form in text]
    yield [form for text in forms for form in ["", *text[:-1]]]
    yield [form for text in forms for form in [*text[1:], ""]]
    yield [f"{place} of {len(text)}" for text in forms for place in range(len(text))]


def _variance_explained(ranks: Floats, keys: list[str], text_of: np.ndarray) -> float:
    """One minus the variance within groups over all variance, among the keys that recur."""
    group_of_key: dict[str, int] = {}
    group = np.array([group_of_key.setdefault(key, len(group_of_key)) for key in keys])
    sizes = np.bincount(group)
    recurs = sizes[group] > 1
    if len(np.unique(text_of[recurs])) < _FEWEST_TEXTS or not ranks[recurs].var():
        return 0.0
    within = ranks - (np.bincount(group, ranks) / sizes)[group]
    return float(1 - (within @ within) / (sizes - 1).sum() / ranks[recurs].var())


def is_blurred_copy(scores: Sequence[Floats], originals: Sequence[Floats]) -> bool:
    """Whether scores rise and fall from word to word as the originals do once they are blurred.

    Gaze is blurred, so such a copy gains lift. It can keep its lead even when both are blurred
    again, since it spreads the sizes of the original's peaks, which ranks do not show.
    """
    steps = _steps(scores)
    if not steps.any():
        return False

    def cosine(others: Sequence[Floats]) -> float:
        other_steps = _steps(others)
        lengths = np.linalg.norm(steps) * np.linalg.norm(other_steps)
        return float(steps @ other_steps / lengths) if lengths else 0.0

    ranks = [metrics.percentiles(values) for values in originals]
    # The original's sizes are unknown: they may be as even as ranks, or have peaks at both ends.
    peaked = [1 / (0.5 - rank) - 1 / (0.5 + rank) for rank in ranks]
    best = max(
        cosine([blurred(values, words) for values in sizes])
        for sizes in (ranks, peaked)
        for words in _BLURS
    )
    return best >= _COPY_CORRELATION and best > cosine(ranks)


def _steps(scores: Sequence[Floats]) -> Floats:
    """1 where a score rises to the next word's, and -1 where it falls."""
    return np.concatenate([np.sign(np.diff(values)) for values in scores])
