"""Is an explanation true to the model? Comprehensiveness and sufficiency (DeYoung et al. 2020)."""

import math
from collections.abc import Mapping, Sequence
from itertools import chain

import numpy as np
import torch
from numpy.typing import NDArray

from gazelens.explaining.reruns import Reruns
from gazelens.explaining.tasks import Task
from gazelens.models.windows import Window
from gazelens.study.words import Spans, word_of_tokens

SHARES = (0.01, 0.05, 0.1, 0.2, 0.5)


def faithfulness(
    task: Task,
    windows: Sequence[Window],
    words: Spans,
    scores: Mapping[str, NDArray[np.float64]],
    tie_break: NDArray[np.float64],
) -> dict[str, dict[str, float]]:
    """For each source, the mean drop in the target's probability over `SHARES` of top words.

    Comprehensiveness hides the top words, and sufficiency all the others.

    Args:
        task: The task, which has the model.
        windows: The windows that make the prediction, with targets. Only their words are ranked.
        words: The character spans of the whole text's words.
        scores: Each source's score for each word.
        tie_break: A number for each word, which orders the words that have equal scores.
    """
    word_of = [word_of_tokens(words, window.offsets) for window in windows]
    rankable = np.unique(np.concatenate(word_of))

    hidden: dict[tuple[str, str], list[frozenset[int]]] = {}
    for source, values in scores.items():
        order = rankable[np.lexsort((tie_break[rankable], -values[rankable]))].tolist()
        cuts = [math.ceil(share * len(order)) for share in SHARES]
        hidden[source, "comprehensiveness"] = [frozenset(order[:cut]) for cut in cuts]
        hidden[source, "sufficiency"] = [frozenset(order[cut:]) for cut in cuts]

    # Each distinct set of words is hidden once. The empty set comes first, as the baseline.
    variants = list(dict.fromkeys(chain([frozenset[int]()], *hidden.values())))
    evidence = []
    with task.adapter.prepared():
        for window, token_words in zip(windows, word_of, strict=True):
            hidden_tokens = np.array([np.isin(token_words, list(variant)) for variant in variants])
            evidence.append(Reruns(task.adapter, window)(hidden_tokens, task.evidence))
    probabilities = task.probability(torch.stack(evidence).mean(dim=0), windows[0])
    drop = dict(zip(variants, (probabilities[0] - probabilities).tolist(), strict=True))

    results: dict[str, dict[str, float]] = {source: {} for source in scores}
    for (source, measure), sets in hidden.items():
        results[source][measure] = float(np.mean([drop[words] for words in sets]))
    return results
