"""Turn the sums into the rows of the tables, and give each effect its outcome.

An effect is `clear` only if it passes three tests. Its interval leaves out zero, allowing for the
number of layers or measures. The interval also lies above the untrained model's figure. And the
effect remains under the flexible controls, which allow any curve in length and frequency.
"""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np

from gazelens.aligning.ceiling import ceilings
from gazelens.aligning.correlations import Correlations, TextRanks
from gazelens.aligning.measuring import Measured
from gazelens.aligning.texts import ReadTexts
from gazelens.analysis.estimates import ANY, LEVEL, SIGNED, Bounds, Estimate
from gazelens.analysis.resampling import Mask, Statistic
from gazelens.analysis.tables import Row, TableRow
from gazelens.report.align import results

FEWEST_GROUPS = 4
"""Two to choose a head on, and two to score it on."""
# A model counts as trained if its words' mean surprisal is below this share of the surprisal
# under random guessing.
_TRAINED_SHARE = 0.9


class Twins(NamedTuple):
    """A model, and the same architecture untrained."""

    trained: Measured
    untrained: Measured
    kind: str | None
    guessing_bits: float
    """A word's mean surprisal if all tokens were equally likely."""


def _main_figure(name: str, estimate: Estimate) -> Row:
    """A row's main figure has a column of its own name, and its interval is `low` and `high`."""
    return estimate.columns() | {name: estimate.value}


def _evidence(
    effect: Statistic, untrained: Statistic, flexible: Statistic, bounds: Bounds, tests: int
) -> Row:
    """`tests` is the number of such effects that are tested, for Bonferroni's correction."""
    corrected = 1 - (1 - LEVEL) / tests
    interval, remaining = effect.estimate(bounds).interval, flexible.estimate(bounds)
    if interval is None or remaining.interval is None:
        outcome = results.TOO_FEW
    elif effect.estimate(bounds, corrected).direction <= 0:
        outcome = results.NOISE
    elif interval.low <= untrained.value:
        outcome = results.UNTRAINED
    elif flexible.estimate(bounds, corrected).direction <= 0:
        outcome = results.FORM
    else:
        outcome = results.CLEAR
    lead = (effect - untrained).estimate(bounds).columns("lead")
    return lead | remaining.columns("flexible") | {"outcome": outcome}


def _correlations(of: Correlations, source: int, among: Mask | bool = True) -> Row:
    raw, partial = of.raw(source, among), of.partial(source, among)
    cells = raw.estimate(SIGNED).columns("raw") | _main_figure("partial", partial.estimate(SIGNED))
    return cells | {"texts": int((of.texts * among).sum())}


def model_rows(name: str, language: str, twins: Twins) -> Iterator[TableRow]:
    """For the tables `attention`, `best_head` and `surprisal`."""
    key = {"model": name, "language": language}
    measures = list(twins.trained.attention or twins.trained.gains)
    for measure in measures:
        # The first measure was chosen beforehand. The others are further chances of a finding.
        tests = 1 if measure == measures[0] else len(measures)
        rows: list[TableRow] = []
        if twins.trained.attention:
            # Attention has two chances: in a layer, and in its best head.
            rows += [
                *_attention(twins, measure, 2 * tests),
                *_best_heads(twins, measure, 2 * tests),
            ]
        if twins.trained.gains:
            rows += _surprisal(twins, measure, tests)
        for table, row in rows:
            yield table, key | {"measure": measure} | row


def _attention(twins: Twins, measure: str, tests: int) -> Iterator[TableRow]:
    """A single head gets no outcome here, since the best of many looks good by chance."""
    trained, untrained = twins.trained.attention[measure], twins.untrained.attention[measure]
    heads = twins.trained.heads
    layers = len(_layers(twins.trained))
    if not trained.texts.any():
        return
    for source, head in enumerate(heads):
        row = {"trained": True} | head._asdict() | _correlations(trained, source)
        if head.head is None:
            effects = trained.partial(source), untrained.partial(source), trained.flexible(source)
            row |= _evidence(*effects, SIGNED, layers * tests)
        yield "attention", row
    for source, head in enumerate(heads):
        yield "attention", {"trained": False} | head._asdict() | _correlations(untrained, source)


def _layers(measured: Measured) -> list[int]:
    return [source for source, head in enumerate(measured.heads) if head.head is None]


def _best_head(measured: Measured, measure: str) -> tuple[int, Mask] | None:
    """The best head on a random half of the groups of texts, and the other half.

    Holding out each group in turn would be biased: the head that leads by luck is chosen each time.
    """
    correlations = measured.attention[measure]
    place = np.cumsum(correlations.texts > 0)
    if place[-1] < FEWEST_GROUPS:
        return None
    held_out = place > place[-1] // 2
    heads = [source for source, head in enumerate(measured.heads) if head.head is not None]
    return correlations.best(heads, ~held_out), held_out


def _best_heads(twins: Twins, measure: str, tests: int) -> Iterator[TableRow]:
    rows, effects = [], []
    for measured in (twins.trained, twins.untrained):
        if (best := _best_head(measured, measure)) is None:
            return
        correlations = measured.attention[measure]
        row = measured.heads[best[0]]._asdict() | _correlations(correlations, *best)
        rows.append(row | {"chosen_on": int(correlations.texts.sum()) - row["texts"]})
        effects.append((correlations.partial(*best), correlations.flexible(*best)))
    (partial, flexible), (untrained, _) = effects
    evidence = _evidence(partial, untrained, flexible, SIGNED, tests)
    yield "best_head", {"trained": True} | rows[0] | evidence
    yield "best_head", {"trained": False} | rows[1]


def _surprisal(twins: Twins, measure: str, tests: int) -> Iterator[TableRow]:
    trained, untrained = twins.trained, twins.untrained
    gain, flexible = trained.gains[measure]
    floor = untrained.gains[measure][0].nats
    evidence = _evidence(gain.nats, floor, flexible.nats, ANY, tests)
    predicts_text = (trained.bits or 0) < _TRAINED_SHARE * twins.guessing_bits
    if not predicts_text and evidence["outcome"] != results.TOO_FEW:
        evidence["outcome"] = results.NO_PREDICTOR
    elif evidence["outcome"] == results.CLEAR:
        slope = (gain.ms_per_bit or 0) + (gain.spillover_ms_per_bit or 0)
        evidence["outcome"] = results.CLEAR if slope > 0 else results.BACKWARDS
    for measured in (trained, untrained):
        gain = measured.gains[measure][0]
        row = {"trained": measured is trained, "kind": twins.kind, "bits": measured.bits}
        row |= _main_figure("gain", gain.nats.estimate()) | vars(gain)
        yield "surprisal", row | (evidence if measured is trained else {})


def difference_rows(language: str, models: Mapping[str, Twins]) -> Iterator[TableRow]:
    """Each pair of models, on the same texts. Layers are paired if the models have the same."""
    quantities = {name: _quantities(twins.trained) for name, twins in models.items()}
    for (name, ours), (other_name, theirs) in combinations(quantities.items(), 2):
        same_layers = {key[2] for key in ours} == {key[2] for key in theirs}
        for key, statistic in ours.items():
            measure, quantity, layer = key
            if key in theirs and (same_layers or layer is None):
                gap = (statistic - theirs[key]).estimate(ANY if quantity == "gain" else SIGNED)
                row = {"model": name, "other_model": other_name, "language": language}
                cells = {"measure": measure, "quantity": quantity, "layer": layer}
                yield "differences", row | cells | gap.columns()


def _quantities(measured: Measured) -> dict[tuple[str, str, int | None], Statistic]:
    """By reading measure, name and layer."""
    found: dict[tuple[str, str, int | None], Statistic] = {}
    layers = _layers(measured)
    for measure, correlations in measured.attention.items():
        found[measure, "all_layers", None] = correlations.partial(layers)
        if best := _best_head(measured, measure):
            found[measure, "best_head", None] = correlations.partial(*best)
        for source in layers:
            found[measure, "layer", measured.heads[source].layer] = correlations.partial(source)
    for measure, (gain, _) in measured.gains.items():
        found[measure, "gain", None] = gain.nats
    return found


def reference_rows(texts: ReadTexts, *, count_skips: bool, seed: int) -> Iterator[TableRow]:
    """The floor, which is the words' length and rarity, and the readers' ceiling."""
    floors = {"control_length": texts.form.length, "control_frequency": -texts.form.zipf}
    scores = np.array(list(floors.values()))
    for measure in texts.times:
        key = {"language": texts.language, "measure": measure}
        correlations = Correlations(texts, measure, len(floors), scores)
        for text, words in enumerate(texts.words):
            correlations.add(text, TextRanks(scores[:, words]))
        size = int(correlations.texts.sum())
        for source, name in enumerate(floors):
            raw = correlations.raw(source).estimate(SIGNED)
            yield "references", key | {"source": name, "texts": size} | raw.columns("raw")
        raw, partial = ceilings(texts, measure, count_skips=count_skips, seed=seed)
        if raw.value is not None:
            cells = raw.columns("raw") | _main_figure("partial", partial)
            yield "references", key | {"source": results.CEILING, "texts": size} | cells
