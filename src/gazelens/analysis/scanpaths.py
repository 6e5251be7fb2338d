"""Do scanpaths look like people's? Each measure is a ratio of sums over trials."""

from collections.abc import Sequence

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from gazelens.analysis.metrics import Floats, ratio
from gazelens.gaze.sequences import Scanpath

SHORT, LONG = 3, 7
"""Words of at most, and of at least, this many characters."""
END = 0.9
"""A scanpath reaches the end if it gets this far through the text."""
_PREDICTORS = 3

Sums = dict[str, Floats]
"""For each measure, one row for each trial. `estimate` turns weighted totals into its value."""


def behaviour(paths: Sequence[Scanpath], lengths: Floats, zipf: Floats | None) -> Sums:
    """How scanpaths move over one text, whose words have these lengths and frequencies."""
    size = len(lengths)
    rows = []
    for path in paths:
        words = path.words
        saccades = np.diff(path.words)
        totals = {"fixations": np.bincount(words, minlength=size)}
        skipped = totals["fixations"] == 0
        row: dict[str, Sequence[float] | Floats] = {
            "fixations": (len(words), 1),
            "skips": (skipped.sum(), size),
            "first_pass_skips": (size - len(set(np.maximum.accumulate(words))), size),
            "regressions": ((saccades < 0).sum(), len(saccades)),
            "refixations": ((saccades == 0).sum(), len(saccades)),
            "reaches_end": (words.max() + 1 >= END * size, 1),
            "skips_short": (skipped[lengths <= SHORT].sum(), (lengths <= SHORT).sum()),
            "skips_long": (skipped[lengths >= LONG].sum(), (lengths >= LONG).sum()),
        }
        if path.durations is not None:
            row["duration"] = (path.durations.sum(), len(words))
            totals["ms"] = np.bincount(words, path.durations, size)
        for name, total in totals.items():
            sums = _regression_sums(total, lengths, zipf)
            row[f"{name}_per_letter"] = row[f"{name}_per_zipf"] = sums
        rows.append(row)
    return {name: np.array([row[name] for row in rows], dtype=np.float64) for name in rows[0]}


def _regression_sums(observed: np.ndarray, lengths: Floats, zipf: Floats | None) -> Floats:
    """`X'X` beside `X'y`, flattened, for an intercept, word length and Zipf frequency.

    A text without frequencies adds nothing to the regression.
    """
    if zipf is None:
        return np.zeros(_PREDICTORS * (_PREDICTORS + 1))
    predictors = np.stack([np.ones(len(lengths)), lengths, zipf])
    return np.asarray(predictors @ np.vstack([predictors, observed]).T).ravel()


def distances(paths: Sequence[Scanpath], others: Sequence[Scanpath], allowed: np.ndarray) -> Floats:
    """For each scanpath, its mean normalised Levenshtein distance from the `allowed` others."""
    matrix = cdist(
        [path.words.tolist() for path in paths],
        [path.words.tolist() for path in others],
        scorer=Levenshtein.normalized_distance,
        dtype=np.float64,
    )
    counts = allowed.sum(axis=1)
    return np.stack([(matrix * allowed).sum(axis=1) / np.maximum(counts, 1), counts > 0], axis=1)


def estimate(name: str, totals: Floats) -> Floats:
    """A measure in each resample, from its totals: a ratio, or a slope of least squares."""
    if "_per_" not in name:
        return ratio(totals[:, 0], totals[:, 1])
    sums = totals.reshape(-1, _PREDICTORS, _PREDICTORS + 1)
    gram, moments = sums[..., :-1], sums[..., -1:]
    _, per_letter, per_zipf = (np.linalg.pinv(gram) @ moments)[..., 0].T
    solvable = np.linalg.matrix_rank(gram) == _PREDICTORS
    return np.where(solvable, per_letter if name.endswith("letter") else per_zipf, np.nan)
