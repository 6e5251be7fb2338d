"""What surprisal adds to a linear model of reading time, on texts that the fit has not seen."""

from dataclasses import dataclass

import numpy as np

from gazelens.aligning.correlations import LEAST_UNEXPLAINED
from gazelens.aligning.form import SPILLOVER, standardised
from gazelens.aligning.texts import ReadTexts, pooled
from gazelens.analysis.metrics import Floats
from gazelens.analysis.resampling import Statistic

FEWEST_GROUPS = 3
# A fit needs this many words for each of its slopes.
_WORDS_A_SLOPE = 2
# Features may repeat one another, or not vary at all. This only makes the equations solvable.
_RIDGE = 1e-9


@dataclass(frozen=True)
class Gain:
    """What surprisal adds to a baseline model of reading time.

    Attributes:
        nats: The difference in held-out log-likelihood, for each word.
        words: How many words were predicted.
        ms_per_bit: The slope of a word's own surprisal. For log time, it is that at the mean time.
        spillover_ms_per_bit: The sum of the slopes of the words before it.
    """

    nats: Statistic
    words: int
    ms_per_bit: float | None = None
    spillover_ms_per_bit: float | None = None


def surprisal_gain(
    texts: ReadTexts, measure: str, baseline: Floats, surprisal: Floats, *, log: bool
) -> Gain:
    """Each group of texts is held out in turn.

    The first words of a text are left out, since no words precede them. So are those that nobody
    fixated, which have no log time.

    Args:
        texts: With the reading times.
        measure: Which of them to predict.
        baseline: With the axes (feature, word).
        surprisal: Of each word.
        log: Whether to predict the logarithm of time.
    """
    times = texts.times[measure]
    used = (times > 0) & (texts.form.index >= SPILLOVER)
    group = texts.of_words(texts.group)[used]
    words = np.bincount(group, minlength=texts.groups).astype(np.float64)
    added = texts.form.with_spillover(surprisal)[:, used]
    slopes = 1 + len(baseline) + len(added)
    is_small = words.sum() - words.max() < _WORDS_A_SLOPE * slopes
    if np.count_nonzero(words) < FEWEST_GROUPS or is_small or not np.ptp(times[used]):
        return Gain(Statistic.undefined(), int(words.sum()))

    target = np.log(times[used]) if log else times[used]
    rows = standardised(np.vstack([target, baseline[:, used], added]))
    rows = np.insert(rows, 1, 1, axis=0)
    products = np.array([(part := rows[:, group == n]) @ part.T for n in range(texts.groups)])
    without = slice(None, -len(added))
    gains = _held_out(products) - _held_out(products[:, without, without])

    per_bit = _slopes(products.sum(axis=0))[-len(added) :] * target.std()
    per_bit *= (times[used].mean() if log else 1) / added.std(axis=1).clip(min=_RIDGE)
    return Gain(pooled(gains, words), int(words.sum()), float(per_bit[0]), float(per_bit[1:].sum()))


def _slopes(products: Floats) -> Floats:
    """From the sums of products of the target, a constant and the features, in that order."""
    ridge = _RIDGE * products[..., 1:2, 1:2] * np.eye(products.shape[-1] - 1)
    return np.asarray(np.linalg.solve(products[..., 1:, 1:] + ridge, products[..., 1:, :1])[..., 0])


def _held_out(products: Floats) -> Floats:
    """Each group's normal log-likelihood, less a constant, under the fit to all other groups."""
    others = products.sum(axis=0) - products
    error = np.insert(-_slopes(others), 0, 1, axis=1)
    fitted, held_out = (
        np.einsum("gi,gij,gj->g", error, sums, error) for sums in (others, products)
    )
    variance = (fitted / others[:, 1, 1]).clip(min=LEAST_UNEXPLAINED)
    return np.asarray(-(products[:, 1, 1] * np.log(variance) + held_out / variance) / 2)
