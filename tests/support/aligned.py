"""Simulated reading times for `align`, on the values of a model that is run only once."""

from dataclasses import replace

import numpy as np
from scipy.stats import zscore

from gazelens.aligning.findings import Twins, model_rows
from gazelens.aligning.measuring import count_tokens, measure, word_values
from gazelens.models.plain_models import load_language_model, untrained_twin

# Reading times in ms that depend only on the words' length and Zipf frequency.
CURVES = {
    "linear": lambda length, zipf: 330 + 18 * length - 25 * zipf,
    "exponential": lambda length, zipf: 300 * np.exp(0.07 * length - 0.12 * zipf),
    "bent": lambda length, zipf: 120 * np.sqrt(length) + 9 * (8 - zipf) ** 2 * (length > 3),
    "with spillover": lambda length, zipf: 420 + 18 * length - 20 * zipf - 12 * np.roll(zipf, 1),
}


class Stored:
    """What a model and its untrained twin compute on some texts."""

    def __init__(self, source, texts, surprisal=True):
        model = load_language_model("model", source, None)
        self.texts, self.heads, self.kind = texts, model.heads, model.kind
        self.tokens, _ = count_tokens(model, texts)
        self.guessing = self.tokens.mean() * np.log2(model.vocabulary_size)
        self.trained = list(word_values(model, texts, surprisal=surprisal))
        self.untrained = list(word_values(untrained_twin(model, 0), texts, surprisal=surprisal))

    def times(self, rng, curve="linear", noise=0.2):
        mean = CURVES[curve](self.texts.form.length, self.texts.form.zipf)
        return mean * np.exp(noise * rng.normal(size=len(mean)))

    def attention(self, source):
        """One head's attention as ranks within each text, with a standard deviation of 1."""
        return np.concatenate(
            [zscore(heads[source].argsort().argsort()) for heads, _ in self.trained]
        )

    def rows(self, rng, times):
        """The trained model's rows, by table, for a new split of the texts."""
        group = rng.permutation(self.texts.groups)[self.texts.group]
        texts = replace(self.texts, times={"total_time": times}, group=group)
        sides = (
            measure(texts, self.heads, self.tokens, iter(values), "strict")
            for values in (self.trained, self.untrained)
        )
        found = {"attention": [], "best_head": [], "surprisal": []}
        for table, row in model_rows("model", "en", Twins(*sides, self.kind, self.guessing)):
            found[table] += [row] * row["trained"]
        return found


def claims(rows):
    """The tables in which any effect is called clear."""
    return [name for name, table in rows.items() if any(r.get("outcome") == "clear" for r in table)]
