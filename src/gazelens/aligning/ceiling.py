"""The readers' ceiling: the correlation to expect of a source that knew their true pattern."""

import numpy as np
import polars as pl

from gazelens.aligning.correlations import Ranker, usable_words
from gazelens.aligning.texts import ReadTexts
from gazelens.analysis import metrics
from gazelens.analysis.ceiling import SpearmanBrown, noise_ceiling, random_halves
from gazelens.analysis.estimates import SIGNED, UNIT, Estimate
from gazelens.analysis.metrics import Floats
from gazelens.analysis.panel import ScorePanel, ScoreSource
from gazelens.study.scores import GAZE

MOST_TEXTS = 200
"""If there are more texts than this, a random sample of them is used."""


def ceilings(
    texts: ReadTexts, measure: str, *, count_skips: bool, seed: int
) -> tuple[Estimate, Estimate]:
    """The ceilings of the raw and the partial correlation. Both need a text with two readers."""
    rng = np.random.default_rng(seed)
    rows = texts.readings.drop_nulls(measure)
    if rows["person"].n_unique() < 2:
        return Estimate(), Estimate()
    usable = [
        n
        for n, words in enumerate(texts.words)
        if usable_words(texts.times[measure][words]) is not None
    ]
    rows = rows.filter(pl.col("text").is_in(rng.permutation(usable)[:MOST_TEXTS].tolist()))
    # Halves are compared on the words that were measured in all trials.
    trials_of_text = pl.n_unique("trial").over("text")
    rows = rows.filter(pl.len().over("text", "word") == trials_of_text).sort("text", "word")
    trials = rows.group_by("trial", "person", "text", maintain_order=True).agg(measure, "word")
    trials = trials.with_columns(item=pl.col("text").cast(pl.String))
    items = trials.unique("text", keep="first", maintain_order=True)
    if items.is_empty():
        return Estimate(), Estimate()

    groups = pl.Series(texts.group[items["text"].to_numpy()]).cast(pl.String)
    panel = ScorePanel(
        items.select("item", paragraph=groups),
        trials["trial", "item", "person"],
        {},
        {GAZE: {trial: np.array(times) for trial, times in trials["trial", measure].rows()}},
        seed=seed,
        count_skips=count_skips,
    )
    controls = texts.form.controls()
    rankers = [
        Ranker(controls[:, texts.words[text]][:, words])
        for text, words in items["text", "word"].rows()
    ]
    return noise_ceiling(panel).get("ceiling", Estimate()), _partial_ceiling(panel, rankers, rng)


def _partial_ceiling(
    panel: ScorePanel, rankers: list[Ranker], rng: np.random.Generator
) -> Estimate:
    """The partial correlation between halves of the people, stepped up by Spearman and Brown."""
    halves: Floats = np.full(len(rankers), np.nan)
    sizes = np.zeros(len(rankers), dtype=np.intp)
    for item, ranker in enumerate(rankers):
        people, times = panel.readings(ScoreSource(GAZE), item)
        sizes[item] = len(np.unique(people))
        if (in_first := random_halves(people, rng)) is not None:
            first, second = (
                ranker.partial(ranker.raw(panel.average(half.astype(np.float64), times)))
                for half in (in_first, ~in_first)
            )
            halves[item] = metrics.known_mean((first * second).sum(axis=1))
    if not (sizes > 1).any():
        return Estimate()
    formula = SpearmanBrown(sizes, sizes[sizes > 1])
    return panel.resampling.mean(halves[None, None], SIGNED).mapped(formula.ceiling).clipped(UNIT)
