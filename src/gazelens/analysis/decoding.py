"""Can the rationale be read off a source? And for which readers and texts?"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from gazelens.analysis import metrics
from gazelens.analysis.estimates import POSITIVE, UNIT
from gazelens.analysis.metrics import Floats
from gazelens.analysis.panel import ScorePanel, ScoreSource
from gazelens.analysis.readers import mean_accuracy
from gazelens.analysis.resampling import Mask
from gazelens.analysis.tables import Row
from gazelens.study.scores import GAZE, is_control

ACCURACY_THRESHOLD = 20
"""The tracker accuracy, in percent, at which the paper splits its readers."""


def decoding(panel: ScorePanel, source: ScoreSource, among: Mask | None = None) -> Floats:
    """The ROC-AUC of a source's scores against the rationale's words, for each item."""

    def auc(scores: Floats, item: int) -> Floats | None:
        marked = panel.marked(item)
        return None if marked is None else metrics.roc_auc(scores, marked)

    return panel.measure(source, auc, among)


def entropy(panel: ScorePanel, among: Mask | None = None) -> Floats:
    return panel.measure(ScoreSource(GAZE), lambda scores, _: metrics.entropy(scores), among)


def by_readers(panel: ScorePanel) -> Iterator[Row]:
    """Gaze decoding, gaze entropy and tracker accuracy within groups of readers."""
    for factor, level, among in _reader_groups(panel):
        if not among.any():
            continue
        readers = panel.trials.filter(among)["reader"].n_unique()
        estimates = {
            "decoding": panel.resampling.mean(decoding(panel, ScoreSource(GAZE), among), UNIT),
            "entropy": panel.resampling.mean(entropy(panel, among), POSITIVE),
            "tracker_accuracy": mean_accuracy(panel, among),
        }
        for measure, estimate in estimates.items():
            group = {"factor": factor, "level": level, "measure": measure, "readers": readers}
            yield group | ScoreSource(GAZE).columns() | estimate.columns()


def _reader_groups(panel: ScorePanel) -> Iterator[tuple[str, str, Mask]]:
    accurate = pl.col("accuracy") > ACCURACY_THRESHOLD
    limit = f"{ACCURACY_THRESHOLD}%"
    for level, condition in (
        ("all", pl.col("trial").is_not_null()),
        (f"{limit} or less", ~accurate),
        (f"above {limit}", accurate),
        (f"above {limit}, correct answers", accurate & pl.col("correct")),
    ):
        yield "accuracy", level, panel.where(condition)

    glasses = pl.col("glasses").replace_strict({True: "with", False: "without"}, default=None)
    for factor, group in (("cohort", pl.col("cohort")), ("glasses", glasses)):
        levels = panel.trials.select(group.drop_nulls().unique().sort()).to_series()
        if len(levels) < 2:
            continue
        # Groups are compared on the items that all of them read, if there are any.
        shared = group.drop_nulls().n_unique().over("item") == len(levels)
        comparable = shared if panel.where(shared).any() else pl.lit(True)
        for level in levels:
            yield factor, level, panel.where((group == level) & comparable)


def by_items(panel: ScorePanel, decoded: dict[ScoreSource, Floats]) -> Iterator[Row]:
    """Decoding from gaze and each method, by the answer's position and length and text length."""
    features = np.full((3, len(panel.items)), np.nan)
    for item in range(len(panel.items)):
        if (marked := panel.marked(item)) is not None:
            features[:, item] = 100 * marked.argmax() / len(marked), len(marked), marked.sum()

    for factor, values, bins, unit in zip(
        ("answer position", "text length", "answer length"),
        features,
        (4, 2, 2),
        ("% into the text", " words", " words"),
        strict=True,
    ):
        for members in _equal_bins(values, bins):
            low, high = (f"{value:.0f}" for value in np.quantile(values[members], [0, 1]))
            span = low if low == high else f"{low}–{high}"
            level = span + (unit.removesuffix("s") if span == "1" else unit)
            for source, measure in decoded.items():
                if not is_control(source.name):
                    group = {"factor": factor, "level": level, "measure": "decoding"}
                    estimate = panel.resampling.mean(np.where(members, measure, np.nan), UNIT)
                    yield group | source.columns() | estimate.columns()


def _equal_bins(values: Floats, bins: int) -> list[Mask]:
    """Groups of about equal size. Equal values stay together, so there may be fewer."""
    has_value = ~np.isnan(values)
    if not has_value.any():
        return []
    index = np.searchsorted(np.quantile(values[has_value], np.arange(1, bins) / bins), values)
    return [has_value & (index == number) for number in np.unique(index[has_value])]
