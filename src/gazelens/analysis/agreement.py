"""How well does a source order words as gaze does?"""

import numpy as np

from gazelens.analysis import metrics
from gazelens.analysis.metrics import Floats
from gazelens.analysis.panel import ScorePanel, ScoreSource
from gazelens.study.scores import GAZE


def agreement(panel: ScorePanel) -> dict[ScoreSource, Floats]:
    """Each source's Spearman correlation with gaze over an item's words."""
    correlations: dict[ScoreSource, list[Floats | None]] = {
        s: [] for s in panel.sources if s.name != GAZE
    }
    for item in range(len(panel.items)):
        gaze = panel.scores(ScoreSource(GAZE), item)
        ranks = None if gaze is None else metrics.unit_ranks(gaze)
        for source, by_item in correlations.items():
            scores = panel.scores(source, item)
            if ranks is None or scores is None:
                by_item.append(None)
            else:
                by_item.append(np.einsum("...w,...w->...", ranks, metrics.unit_ranks(scores)))
    return {source: panel.stack(source, by_item) for source, by_item in correlations.items()}
