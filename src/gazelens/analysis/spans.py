"""The best runs of words, and how well they match marked rationales."""

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from gazelens.analysis.estimates import UNIT
from gazelens.analysis.metrics import Floats
from gazelens.analysis.panel import ScorePanel, ScoreSource
from gazelens.study.scores import GAZE, RATIONALE

MEASURES = ("precision", "recall", "f1")
SCHEMA = pl.Schema(
    dict.fromkeys(["source", "measure"], pl.String)
    | dict.fromkeys(["estimate", "low", "high", "lead", "lead_low", "lead_high"], pl.Float64)
    | {"items": pl.Int64}
)


def top_spans(scores: Floats, spans: int, words: int) -> NDArray[np.intp]:
    """The first word of each span along the last axis, best first; -1 once no room is left.

    >>> top_spans(np.array([0.0, 5, 4, 0, 1, 2]), spans=3, words=2).tolist()
    [1, 4, -1]
    """
    sums = sliding_window_view(scores, words, axis=-1).sum(axis=-1)
    starts = []
    for _ in range(min(spans, scores.shape[-1])):
        best = sums.argmax(axis=-1, keepdims=True)
        starts.append(np.where(np.take_along_axis(sums, best, axis=-1) > -np.inf, best, -1))
        sums = np.where(np.abs(np.arange(sums.shape[-1]) - best) < words, -np.inf, sums)
    return np.concatenate(starts, axis=-1)


def span_scores(panel: ScorePanel, spans: int, words: int) -> pl.DataFrame:
    """Precision, recall and F1 over words, for gaze and each control; and the `lead` of gaze."""

    def matches(source: ScoreSource, item: int) -> Floats | None:
        marked, scores = panel.marked(item), panel.scores(source, item)
        if marked is None or scores is None:
            return None
        size = min(words, len(marked))
        starts = top_spans(scores, spans, size)
        hits = np.where(starts >= 0, sliding_window_view(marked, size).sum(axis=1)[starts], 0)
        hits = np.where(np.isnan(scores[..., 0]), np.nan, hits.sum(axis=-1))
        selected = np.maximum((starts >= 0).sum(axis=-1) * size, 1)
        return np.stack(
            [hits / selected, hits / marked.sum(), 2 * hits / (selected + marked.sum())]
        )

    rows = []
    gaze_measures = {}
    for source in panel.sources:
        if source.name == RATIONALE:
            continue
        by_item = [matches(source, item) for item in range(len(panel.items))]
        for index, name in enumerate(MEASURES):
            measure = panel.stack(source, [None if m is None else m[index] for m in by_item])
            mean = panel.resampling.mean(measure, UNIT)
            row = {"source": source.name, "measure": name} | mean.columns()
            if source.name == GAZE:
                gaze_measures[name] = measure
            else:
                lead = panel.resampling.mean(gaze_measures[name] - measure, UNIT.of_differences)
                row |= lead.columns("lead")
            if mean.items:
                rows.append(row)
    return pl.DataFrame(rows, SCHEMA)
