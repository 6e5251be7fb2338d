"""ERASER's measures of agreement with marked rationales (DeYoung et al. 2020), over words."""

import numpy as np

from gazelens.analysis import metrics
from gazelens.analysis.metrics import Floats
from gazelens.analysis.panel import ScorePanel, ScoreSource
from gazelens.analysis.resampling import Mask
from gazelens.study.scores import OTHER_TEXT, RATIONALE

MEASURES = ("token_f1", "iou_f1", "auprc")
_LEAST_OVERLAP = 0.5


def eraser_measures(panel: ScorePanel) -> dict[str, dict[ScoreSource, Floats]]:
    """Each of the `MEASURES` for each source.

    As in ERASER, a source's hard rationale is its top k words, where k is the mean length of the
    marked ones. Ties are broken at random, in the same way for all sources.
    """
    rationales = [panel.marked(item) for item in range(len(panel.items))]
    sizes = [int(words.sum()) for words in rationales if words is not None and not words.all()]
    if not sizes:
        return {}
    top = round(float(np.mean(sizes)))
    rng = panel.random()
    sources = [source for source in panel.sources if source.name not in (RATIONALE, OTHER_TEXT)]

    item_scores: dict[ScoreSource, list[Floats | None]] = {
        source: [None] * len(rationales) for source in sources
    }
    for item, marked in enumerate(rationales):
        by_source = {s: scores for s in sources if (scores := panel.scores(s, item)) is not None}
        if marked is None or marked.all() or not by_source:
            continue
        rows = [scores.reshape(-1, len(marked)) for scores in by_source.values()]
        values = _item_scores(np.concatenate(rows), marked, top, rng.random(len(marked)))
        parts = np.split(values, np.cumsum([len(part) for part in rows])[:-1])
        for (source, scores), part in zip(by_source.items(), parts, strict=True):
            item_scores[source][item] = part.reshape(*scores.shape[:2], -1)

    measures: dict[str, dict[ScoreSource, Floats]] = {name: {} for name in MEASURES}
    for source, by_item in item_scores.items():
        token_f1, precision, recall, auprc = (
            panel.stack(source, [None if value is None else value[..., n] for value in by_item])
            for n in range(4)
        )
        if not np.isnan(auprc).all():
            for name, measure in zip(
                MEASURES, (token_f1, _f1(precision, recall), auprc), strict=True
            ):
                measures[name][source] = measure
    return measures


def _item_scores(scores: Floats, marked: Mask, top: int, tie_break: Floats) -> Floats:
    """For each row of scores: token F1, the precision and recall of spans, and AUPRC."""
    order = np.lexsort((np.broadcast_to(tie_break, scores.shape), -scores))
    in_top_k = np.zeros(scores.shape, dtype=bool)
    np.put_along_axis(in_top_k, order[:, :top], True, axis=1)
    token_f1 = 2 * (in_top_k & marked).sum(axis=1) / (in_top_k.sum(axis=1) + marked.sum())

    row, start, stop = _spans(in_top_k)
    _, marked_start, marked_stop = _spans(marked[None])
    shared = np.minimum(stop[:, None], marked_stop) - np.maximum(start[:, None], marked_start)
    union = (stop - start)[:, None] + (marked_stop - marked_start) - shared
    hits = np.bincount(row, (shared >= _LEAST_OVERLAP * union).any(axis=1))

    sorted_scores = np.take_along_axis(scores, order, axis=1)
    values = [token_f1, hits / np.bincount(row), hits / len(marked_start)]
    values.append(_auprc(sorted_scores, marked[order]))
    return np.where(np.isnan(scores[:, :1]), np.nan, np.column_stack(values))


def _spans(words: Mask) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each run of selected words: its row, its first word, and one past its last."""
    edges = np.diff(words.astype(np.int8), prepend=0, append=0)
    row, start = np.nonzero(edges > 0)
    return row, start, np.nonzero(edges < 0)[1]


def _auprc(sorted_scores: Floats, marked: Mask) -> Floats:
    """The area under precision against recall, by trapezoids. Tied words enter together.

    It equals scikit-learn's `auc` of `precision_recall_curve`. It is written out because it
    runs for every item, vectorised over sources and resamples.
    """
    rows, size = sorted_scores.shape
    ends_tie = np.column_stack(
        [sorted_scores[:, 1:] != sorted_scores[:, :-1], np.ones(rows, dtype=bool)]
    )
    last_tied = np.minimum.accumulate(np.where(ends_tie, np.arange(size), size)[:, ::-1], axis=1)
    last_tied = last_tied[:, ::-1]
    hits = np.take_along_axis(marked.cumsum(axis=1), last_tied, axis=1)
    precision = np.column_stack([np.ones(rows), hits / (last_tied + 1)])
    recall = np.column_stack([np.zeros(rows), hits / hits[:, -1:]])
    return np.asarray(np.trapezoid(precision, recall))


def _f1(precision: Floats, recall: Floats) -> Floats:
    """ERASER's IOU F1 is the F1 of the mean precision and the mean recall.

    That is a weighted sum of the two means, so each item's values get the same weights.
    """
    mean_precision, mean_recall = metrics.known_mean(precision[0]), metrics.known_mean(recall[0])
    total = max(float(mean_precision + mean_recall), 1e-12)
    return np.asarray(2 * (mean_recall**2 * precision + mean_precision**2 * recall) / total**2)
