"""Rank each model's methods by gaze lift, or without gaze by the rationales, and choose."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import combinations

import numpy as np

from gazelens.compare import impostors, metrics
from gazelens.compare.differences import difference_row
from gazelens.compare.estimates import SIGNED, Estimate, direction, prefixed
from gazelens.compare.lift import LIFT, Lifts
from gazelens.compare.metrics import Floats
from gazelens.compare.panel import ScorePanel, ScoreSource
from gazelens.compare.ranking import places, rank_correlation
from gazelens.compare.recommendation import (
    CANNOT_TELL,
    LEAST_LIFT,
    Evidence,
    Recommendation,
    recommend,
)
from gazelens.compare.resampling import Statistic, joint_draws
from gazelens.compare.tables import TableRow
from gazelens.controls.surface import SurfaceFeatures, blurred
from gazelens.study.passages import Passage
from gazelens.study.scores import (
    GAZE,
    NAMES_AND_NUMBERS,
    QUESTION_WORDS,
    RATIONALE,
    SURPRISAL,
    SYNTHETIC_GAZE,
)

BASELINES = (ScoreSource(QUESTION_WORDS), ScoreSource(NAMES_AND_NUMBERS))
_FOR_SCALE = (ScoreSource(RATIONALE), ScoreSource(SYNTHETIC_GAZE))
_TEXTS_FOR_IMPOSTORS = 500


def choose_by_rationales(
    panel: ScorePanel, decoded: dict[ScoreSource, Floats]
) -> Iterator[TableRow]:
    """For a language without gaze. `decoded` holds each source's ROC-AUC for the rationale."""
    for model in panel.runs:
        found, items = Recommendation(CANNOT_TELL, "no_items"), 0
        if scores := _above_chance(panel, model, decoded):
            found = recommend(Evidence(scores, strict=scores, blurred=scores))
            items = next(iter(scores.values())).items
        yield "recommendation", {"model": model, "by": RATIONALE, "items": items} | asdict(found)


def _above_chance(
    panel: ScorePanel, model: str, decoded: dict[ScoreSource, Floats]
) -> dict[str, Statistic]:
    """Each method's ROC-AUC less 0.5, on the items that all of them have, if any."""
    measures = {method.name: decoded.get(method) for method in panel.methods(model)}
    known = {name: measure for name, measure in measures.items() if measure is not None}
    lacking = np.any([np.isnan(measure) for measure in known.values()], axis=0)
    if len(known) < len(measures) or not known or lacking.all():
        return {}
    return {
        name: panel.resampling.statistic(np.where(lacking, np.nan, measure - 0.5), model)
        for name, measure in known.items()
    }


class LiftRanking:
    """The lifts of one language's methods and baselines, and what follows from them."""

    def __init__(self, panel: ScorePanel, passages: Sequence[Passage]) -> None:
        """`passages` has one for each of the panel's items."""
        self._panel = panel
        self._surface = functools.lru_cache(maxsize=2000)(
            lambda item: SurfaceFeatures(passages[item])
        )
        self._methods = [source for source in panel.sources if source.is_method]
        self._lifts = Lifts(panel, self._controls, self._both_orders)
        self._strict = Lifts(panel, self._all_controls, self._orders)

        # A model's methods are ranked on the same items, so that none gains by leaving some out.
        self._weights: dict[str, Floats] = {}
        for model, runs in panel.runs.items():
            self._weights[model] = np.ones((len(runs), len(panel.items)))
            for method in panel.methods(model):
                self._weights[model] *= self._lifts.has((method, "sharp"))

    def _controls(self, item: int) -> Floats:
        surprisal = self._panel.scores(ScoreSource(SURPRISAL), item)
        controls = self._surface(item).controls()
        return controls if surprisal is None else np.vstack([controls, surprisal[0]])

    def _all_controls(self, item: int) -> Floats:
        return np.vstack([self._controls(item), self._surface(item).further_controls()])

    def _orders(self, item: int) -> dict[ScoreSource, Floats]:
        scores = {s: self._panel.scores(s, item) for s in (*_FOR_SCALE, *self._methods)}
        baselines = self._surface(item).baselines()
        orders = {source: values[0] for source, values in scores.items() if values is not None}
        return orders | {ScoreSource(name): values[None] for name, values in baselines.items()}

    def _both_orders(self, item: int) -> dict[tuple[ScoreSource, str], Floats]:
        """Ranks are blurred, and not scores, so that a method's scale still does not matter."""
        orders = {}
        for source, scores in self._orders(item).items():
            orders[source, "sharp"] = scores
            orders[source, "blurred"] = blurred(metrics.percentiles(scores))
        return orders

    def rows(self, decoded: dict[ScoreSource, Floats]) -> Iterator[TableRow]:
        """For the tables `lift`, `differences` and `recommendation`."""
        baselines = []
        for source in (*BASELINES, *_FOR_SCALE):
            weights = np.ones((1, len(self._panel.items))) * self._lifts.has((source, "sharp"))
            # A baseline that tells no words apart, as where there are no questions, is left out.
            lift = self._lift(source, weights)
            if lift.items and (lift.value or lift.error):
                baselines += [source] if source in BASELINES else []
                yield "lift", source.columns() | lift.figure(LIFT)
        for model in self._panel.runs:
            yield from self._model_rows(model, baselines, decoded)
        for difference in self._between_models():
            yield "differences", {"measure": "lift"} | difference

    def _lift(self, source: ScoreSource, weights: Floats) -> Statistic:
        return self._lifts.lift((source, "sharp"), weights, source.model or "")

    def _model_rows(
        self, model: str, baselines: list[ScoreSource], decoded: dict[ScoreSource, Floats]
    ) -> Iterator[TableRow]:
        methods, weights = self._panel.methods(model), self._weights[model]
        about = {"model": model, "by": GAZE, "items": 0}
        if not self._lift(methods[0], weights).items:
            reason = "no_excess" if weights.any() else "no_items"
            yield "recommendation", about | asdict(Recommendation(CANNOT_TELL, reason))
            return

        evidence = self._evidence(model)
        lifts = evidence.scores
        draws = joint_draws(list(lifts.values()), self._panel.resamples, self._panel.random())
        for method, place in zip(methods, places(draws), strict=True):
            row = method.columns() | lifts[method.name].figure(LIFT) | place
            row |= prefixed(evidence.strict[method.name].figure(LIFT), "strict")
            yield "lift", row | prefixed(evidence.blurred[method.name].figure(LIFT), "blurred")

        compared = {method: lifts[method.name] for method in methods}
        compared |= {b: self._lifts.lift((b, "sharp"), weights, model) for b in baselines}
        for first, second in combinations(compared, 2):
            if first.is_method:
                row = difference_row(first, second, compared[first] - compared[second], LIFT)
                yield "differences", {"measure": "lift"} | row

        used = np.flatnonzero(weights.any(axis=0)).tolist()
        readers = np.mean([len(set(self._panel.readings(ScoreSource(GAZE), i)[0])) for i in used])
        found = recommend(evidence, float(readers))
        about |= {"items": len(used), "readers": float(readers)} | asdict(found)
        yield "recommendation", about | self._second_opinion(model, found, lifts, decoded)

    def _evidence(self, model: str) -> Evidence:
        panel, weights = self._panel, self._weights[model]
        methods = panel.methods(model)

        # One item of each paragraph: a method that ignores the question would repeat itself.
        used = np.flatnonzero(weights.any(axis=0))
        first = np.unique(panel.resampling.paragraph_of[used], return_index=True)[1]
        sample = panel.random().permutation(used[first])[:_TEXTS_FOR_IMPOSTORS].tolist()
        forms = [self._surface(item).forms for item in sample]

        def scores_of(name: str) -> list[Floats]:
            found = [(panel.scores(ScoreSource(name, model), item), item) for item in sample]
            return [s[0, weights[:, item].argmax()] for s, item in found if s is not None]

        return Evidence(
            scores={m.name: self._lift(m, weights) for m in methods},
            strict={m.name: self._strict.lift(m, weights, model) for m in methods},
            blurred={m.name: self._lifts.lift((m, "blurred"), weights, model) for m in methods},
            least=LEAST_LIFT,
            follows_surface=lambda name: impostors.follows_surface(scores_of(name), forms),
            is_blurred_copy=lambda a, b: impostors.is_blurred_copy(scores_of(a), scores_of(b)),
        )

    def _second_opinion(
        self,
        model: str,
        found: Recommendation,
        lifts: dict[str, Statistic],
        decoded: dict[ScoreSource, Floats],
    ) -> Estimate:
        """What the rationales pick, and how their ranking agrees with that by lift."""
        marks = _above_chance(self._panel, model, decoded)
        if len(marks) < 2:
            return {}
        pick = max(marks, key=lambda name: marks[name].value)
        row: Estimate = {"rationale_pick": pick}
        if ours := found.methods or list(filter(None, [found.leader])):
            gaps = [(marks[pick] - marks[name]).figure(SIGNED) for name in ours]
            is_close = any(direction(gap) <= 0 for gap in gaps)
            row["rationales"] = "same" if pick in ours else "close" if is_close else "other"
        if len(marks) > 2:
            together = [*lifts.values(), *marks.values()]
            draws = joint_draws(together, self._panel.resamples, self._panel.random())
            row |= prefixed(rank_correlation(*np.hsplit(draws, 2)), "spearman")
        return row

    def _between_models(self) -> Iterator[Estimate]:
        """Method by method: models on the items that both have, and each model's seeds."""
        for first, second in combinations(self._methods, 2):
            if first.name == second.name:
                ours, theirs = (self._weights[str(source.model)] for source in (first, second))
                both = ours.any(axis=0) & theirs.any(axis=0)
                lifts = [
                    self._lift(source, both * weights / np.maximum(weights.sum(axis=0), 1))
                    for source, weights in ((first, ours), (second, theirs))
                ]
                yield difference_row(first, second, lifts[0] - lifts[1], LIFT)
        for method in self._methods:
            runs, weights = self._panel.runs[str(method.model)], self._weights[str(method.model)]
            for pair in combinations(range(len(runs)), 2):
                both = weights[pair[0]] * weights[pair[1]]
                lifts = [self._lift(method, np.eye(len(runs))[run, :, None] * both) for run in pair]
                one, other = (method._replace(model=runs[run]) for run in pair)
                yield difference_row(one, other, lifts[0] - lifts[1], LIFT)
