"""Run one model over one language's texts, and keep only sums."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from gazelens.aligning.correlations import Correlations, TextRanks
from gazelens.aligning.form import standardised
from gazelens.aligning.gain import Gain, surprisal_gain
from gazelens.aligning.texts import ReadTexts
from gazelens.analysis.metrics import Floats

if TYPE_CHECKING:
    from gazelens.models.language_model import Head, LanguageModel

WordValues = tuple[Floats, Floats | None]
"""For one text: attention with the axes (head, word), and surprisal if the model has any."""
_WORDS_AT_ONCE = 1000


@dataclass
class Measured:
    """A trained or an untrained model against one language's reading times.

    Attributes:
        heads: The sources of `attention`, in order.
        attention: By reading measure.
        gains: By reading measure: over the chosen baseline, and over the flexible one.
        bits: The mean surprisal of a word.
    """

    heads: "list[Head]"
    attention: dict[str, Correlations] = field(default_factory=dict)
    gains: dict[str, tuple[Gain, Gain]] = field(default_factory=dict)
    bits: float | None = None


def measure(
    texts: ReadTexts,
    heads: "list[Head]",
    tokens: Floats,
    values: Iterator[WordValues],
    baseline: str,
) -> Measured:
    """`tokens` is each word's number of tokens, and `values` has an entry for each text."""
    flexible = standardised(texts.form.flexible(tokens))
    measured = Measured(heads)
    if heads:
        measured.attention = {
            name: Correlations(texts, name, len(heads), flexible) for name in texts.times
        }
    by_text = []
    for text, (attention, bits) in enumerate(values):
        ranks = TextRanks(attention)
        for correlations in measured.attention.values():
            correlations.add(text, ranks)
        if bits is not None:
            by_text.append(bits)
    if by_text:
        surprisal = np.concatenate(by_text)
        measured.bits = float(surprisal.mean())
        is_strict = baseline == "strict"
        features = texts.form.strict(tokens) if is_strict else texts.form.usual()
        measured.gains = {
            name: (
                surprisal_gain(texts, name, features, surprisal, log=is_strict),
                surprisal_gain(texts, name, flexible, surprisal, log=True),
            )
            for name in texts.times
        }
    return measured


def count_tokens(model: "LanguageModel", texts: ReadTexts) -> tuple[Floats, float]:
    """Each word's number of tokens, and the share of all tokens that are the unknown one."""
    counts, unknown = [], 0
    for passage in texts.passages:
        text = model.tokenize(passage)
        counts.append(text.by_word(np.ones(len(text.ids))))
        unknown += text.ids.count(model.tokenizer.unk_token_id)
    tokens = np.concatenate(counts)
    return tokens, unknown / max(tokens.sum(), 1)


def word_values(
    model: "LanguageModel", texts: ReadTexts, *, surprisal: bool, visible_only: bool = False
) -> Iterator[WordValues]:
    """A few texts are run at a time, so that short ones share batches."""
    from gazelens.models.surprisal import causal_surprisal, pseudo_surprisal

    kind = model.kind if surprisal else None
    pairs = zip(texts.words, texts.passages, strict=True)
    for _, members in groupby(pairs, key=lambda pair: pair[0].start // _WORDS_AT_ONCE):
        part = [model.tokenize(passage) for _, passage in members]
        read = model.read(part, predict=kind == "causal", visible_only=visible_only)
        for text, values in zip(part, read, strict=True):
            bits = None
            if kind == "causal":
                bits = causal_surprisal(model, text, values)
            elif kind == "masked":
                bits = pseudo_surprisal(model, text)
            yield text.by_word(values.attention), bits
