"""Is an explanation true to the model? Comprehensiveness and sufficiency (DeYoung et al. 2020)."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from gazelens.explain.reruns import Reruns
from gazelens.explain.tasks import Task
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
    """For each source, the mean fall in the target's probability over `SHARES` of top words.

    Comprehensiveness hides the top words, and sufficiency all the others.

    Args:
        task: With the model.
        windows: Those that make the prediction, with their target. Only their words are ranked.
        words: Of the whole text.
        scores: Each source's score for each word.
        tie_break: Orders the words that a source scores alike.
    """
    word_of = [word_of_tokens(words, window.offsets) for window in windows]
    seen = np.unique(np.concatenate(word_of))

    hidden: dict[tuple[str, str], list[frozenset[int]]] = {}
    for source, values in scores.items():
        order = seen[np.lexsort((tie_break[seen], -values[seen]))].tolist()
        cuts = [math.ceil(share * len(order)) for share in SHARES]
        hidden[source, "comprehensiveness"] = [frozenset(order[:cut]) for cut in cuts]
        hidden[source, "sufficiency"] = [frozenset(order[cut:]) for cut in cuts]

    variants = list(dict.fromkeys([frozenset[int](), *(h for hs in hidden.values() for h in hs)]))
    with task.adapter.prepared():
        evidence = [
            Reruns(task.adapter, window)(
                np.array([np.isin(owners, list(variant)) for variant in variants]), task.evidence
            )
            for window, owners in zip(windows, word_of, strict=True)
        ]
    chances = task.probability(torch.stack(evidence).mean(dim=0), windows[0])
    fall = dict(zip(variants, (chances[0] - chances).tolist(), strict=True))

    found: dict[str, dict[str, float]] = {source: {} for source in scores}
    for (source, measure), sets in hidden.items():
        found[source][measure] = float(np.mean([fall[words] for words in sets]))
    return found
