"""How each head's attention correlates with reading time, summed up as the texts go by."""

import numpy as np

from gazelens.aligning.texts import ReadTexts, pooled
from gazelens.analysis import metrics
from gazelens.analysis.metrics import Floats
from gazelens.analysis.resampling import Mask, Statistic

FEWEST_WORDS = 7
"""In a shorter text, four controls and a mean leave too little for a partial correlation."""
LEAST_UNEXPLAINED = 0.01
"""If the words' form leaves a smaller share of the variance of time, that rest is only misfit."""
_NOTHING_LEFT = 1e-6


class Ranker:
    """Ranks over one text's words, whose dot products are correlations. A constant gives 0."""

    def __init__(self, controls: Floats) -> None:
        """`controls` has the axes (control, word)."""
        axes, sizes, _ = np.linalg.svd(self.raw(controls).T, full_matrices=False)
        self._axes = axes[:, sizes > _NOTHING_LEFT]

    @staticmethod
    def raw(scores: Floats) -> Floats:
        return np.nan_to_num(metrics.unit_ranks(scores))

    def partial(self, ranks: Floats) -> Floats:
        """What a regression on the controls' ranks leaves of `raw` ranks."""
        rest = ranks - ranks @ self._axes @ self._axes.T
        size = np.linalg.norm(rest, axis=-1, keepdims=True)
        return np.asarray(rest / np.where(size > _NOTHING_LEFT, size, np.inf))


def usable_words(times: Floats) -> Mask | None:
    """A text's measured words, or None if they are too few or all took equally long."""
    measured = ~np.isnan(times)
    return measured if measured.sum() >= FEWEST_WORDS and np.ptp(times[measured]) else None


class Correlations:
    """The correlations of some word scores, such as a model's heads, with one reading measure.

    `raw` and `partial` are means over texts of a correlation within the text. `flexible` has too
    many controls for one text, so it is one partial correlation over the words of all texts.

    Attributes:
        texts: For each group of texts, how many were counted.
    """

    def __init__(self, texts: ReadTexts, measure: str, sources: int, features: Floats) -> None:
        """`features` are the controls of `flexible`, with the axes (feature, word)."""
        self._texts, self._times, self._features = texts, texts.times[measure], features
        self._controls = texts.form.controls()
        self.texts = np.zeros(texts.groups)
        self._words = np.zeros(texts.groups)
        self._raw, self._partial, self._with_excess = np.zeros((3, sources, texts.groups))
        self._with_features = np.zeros((sources, len(features)))
        self._squares = np.zeros(sources)
        self._fit_times()

    def _fit_times(self) -> None:
        """Regress time on the features, within texts. Its root is taken, since it is skewed."""
        size = len(self._features)
        products = np.zeros((self._texts.groups, size + 1, size + 1))
        for words, group in zip(self._texts.words, self._texts.group, strict=True):
            if (measured := usable_words(self._times[words])) is not None:
                rows = np.vstack([self._features[:, words], np.sqrt(self._times[words])])
                centred = rows[:, measured] - rows[:, measured].mean(axis=1, keepdims=True)
                products[group] += centred @ centred.T
        total = products.sum(axis=0)
        self._inverse = np.linalg.pinv(total[:-1, :-1], rcond=1e-10, hermitian=True)
        slopes = self._inverse @ total[:-1, -1]
        self._excess = np.sqrt(self._times) - slopes @ self._features
        self._features_with_excess = products[:, :-1, -1] - products[:, :-1, :-1] @ slopes
        left = total[-1, -1] - slopes @ total[:-1, -1]
        self._excess_squares = left if left > LEAST_UNEXPLAINED * total[-1, -1] else np.inf

    def add(self, text: int, ranks: "TextRanks") -> None:
        """Count a text, by its number."""
        words, group = self._texts.words[text], self._texts.group[text]
        if (measured := usable_words(self._times[words])) is None:
            return
        ranker, raw, partial = ranks.among(measured, self._controls[:, words])
        time = ranker.raw(self._times[words][measured])
        self._raw[:, group] += raw @ time
        self._partial[:, group] += partial @ ranker.partial(time)
        self.texts[group] += 1

        # Scaled so that each word has the same weight.
        scaled = raw * np.sqrt(len(time))
        self._with_excess[:, group] += scaled @ self._excess[words][measured]
        self._with_features += scaled @ self._features[:, words][:, measured].T
        self._squares += (scaled**2).sum(axis=1)
        self._words[group] += len(time)

    def raw(self, source: int, among: Mask | bool = True) -> Statistic:
        """`among` says which groups of texts count."""
        return pooled(self._raw[source], self.texts * among)

    def partial(self, source: int | list[int], among: Mask | bool = True) -> Statistic:
        """For a list of sources, their mean."""
        return pooled(np.atleast_2d(self._partial[source]).mean(axis=0), self.texts * among)

    def flexible(self, source: int, among: Mask | bool = True) -> Statistic:
        slopes = self._inverse @ self._with_features[source]
        left = self._squares[source] - slopes @ self._with_features[source]
        products = self._with_excess[source] - self._features_with_excess @ slopes
        scale = np.sqrt(left * self._excess_squares) if left > _NOTHING_LEFT else np.inf
        return pooled(products * self._words.sum() / scale, self._words * among)

    def best(self, sources: list[int], among: Mask) -> int:
        """The one with the highest partial correlation on some groups of texts."""
        return sources[int(self._partial[sources][:, among].sum(axis=1).argmax())]


class TextRanks:
    """Some sources' ranks of one text's words. Reading measures with the same words share them."""

    def __init__(self, scores: Floats) -> None:
        """`scores` has the axes (source, word)."""
        self._scores = scores
        self._made: dict[bytes, tuple[Ranker, Floats, Floats]] = {}

    def among(self, measured: Mask, controls: Floats) -> tuple[Ranker, Floats, Floats]:
        """The ranker of those words, and the sources' raw and partial ranks."""
        if (key := measured.tobytes()) not in self._made:
            ranker = Ranker(controls[:, measured])
            raw = ranker.raw(self._scores[:, measured])
            self._made[key] = ranker, raw, ranker.partial(raw)
        return self._made[key]
