"""Rank each model's methods by gaze lift, or without gaze by the rationales, and choose."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import chain, combinations

import numpy as np

from gazelens.analysis import decoys, metrics
from gazelens.analysis.differences import difference_row
from gazelens.analysis.estimates import SIGNED, Bounds
from gazelens.analysis.forecast import advise
from gazelens.analysis.lift import LIFT, Lifts
from gazelens.analysis.metrics import Floats
from gazelens.analysis.panel import ScorePanel, ScoreSource
from gazelens.analysis.ranking import places, rank_correlation
from gazelens.analysis.recommendation import (
    CANNOT_TELL,
    LEAST_LIFT,
    Evidence,
    Recommendation,
    doubt_about_lead,
)
from gazelens.analysis.resampling import Statistic, joint_draws
from gazelens.analysis.tables import Row, TableRow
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
_REFERENCES = (ScoreSource(RATIONALE), ScoreSource(SYNTHETIC_GAZE))
"""Their lift is reported beside the methods', for scale."""
_TEXTS_FOR_DECOYS = 500
_AUC_ABOVE_CHANCE = Bounds(-0.5, 0.5)


def choose_by_rationales(
    panel: ScorePanel, decoded: dict[ScoreSource, Floats]
) -> Iterator[TableRow]:
    """For a language without gaze. `decoded` holds each source's ROC-AUC for the rationale."""
    for model in panel.runs:
        recommendation = Recommendation(CANNOT_TELL, "no_items")
        items = 0
        if scores := _above_chance(panel, model, decoded):
            evidence = Evidence(scores, strict=scores, blurred=scores, bounds=_AUC_ABOVE_CHANCE)
            recommendation = advise(evidence, panel.random())
            items = next(iter(scores.values())).items
        summary = {"model": model, "by": RATIONALE, "items": items}
        yield "recommendation", summary | asdict(recommendation)


def on_shared_items(
    panel: ScorePanel, measures: dict[ScoreSource, Floats]
) -> dict[ScoreSource, Floats]:
    """With each model's methods on the items that all of them have, as they are ranked, if any."""
    shared = dict(measures)
    for model in panel.runs:
        methods = [method for method in panel.methods(model) if method in measures]
        lacking = np.any([np.isnan(measures[method]) for method in methods], axis=0)
        if not lacking.all():
            shared |= {method: np.where(lacking, np.nan, measures[method]) for method in methods}
    return shared


def _above_chance(
    panel: ScorePanel, model: str, decoded: dict[ScoreSource, Floats]
) -> dict[str, Statistic]:
    """Each method's ROC-AUC minus 0.5, on the items that all of them have, if any."""
    measures = {method.name: decoded.get(method) for method in panel.methods(model)}
    available = {name: measure for name, measure in measures.items() if measure is not None}
    lacking = np.any([np.isnan(measure) for measure in available.values()], axis=0)
    if len(available) < len(measures) or not available or lacking.all():
        return {}
    return {
        name: panel.resampling.statistic(np.where(lacking, np.nan, measure - 0.5), model)
        for name, measure in available.items()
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
        scores = {s: self._panel.scores(s, item) for s in (*_REFERENCES, *self._methods)}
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
        for source in (*BASELINES, *_REFERENCES):
            weights = np.ones((1, len(self._panel.items))) * self._lifts.has((source, "sharp"))
            # A baseline that tells no words apart, as where there are no questions, is left out.
            lift = self._lift(source, weights)
            if lift.items and (lift.value or lift.error):
                if source in BASELINES:
                    baselines.append(source)
                yield "lift", source.columns() | lift.estimate(LIFT).columns()
        for model in self._panel.runs:
            yield from self._model_rows(model, baselines, decoded)
        for difference in chain(self._between_models(), self._between_seeds()):
            yield "differences", {"measure": "lift"} | difference

    def _lift(self, source: ScoreSource, weights: Floats) -> Statistic:
        return self._lifts.lift((source, "sharp"), weights, source.model or "")

    def _model_rows(
        self, model: str, baselines: list[ScoreSource], decoded: dict[ScoreSource, Floats]
    ) -> Iterator[TableRow]:
        methods = self._panel.methods(model)
        weights = self._weights[model]
        summary = {"model": model, "by": GAZE, "items": 0}
        if not self._lift(methods[0], weights).items:
            reason = "no_excess" if weights.any() else "no_items"
            yield "recommendation", summary | asdict(Recommendation(CANNOT_TELL, reason))
            return

        evidence = self._evidence(model)
        lifts = evidence.scores
        draws = joint_draws(list(lifts.values()), self._panel.resamples, self._panel.random())
        if all(lift.estimate(LIFT).uninformative for lift in lifts.values()):
            draws = draws[:1]  # Two paragraphs may agree on an order by luck, which looks certain.
        for method, place in zip(methods, places(draws), strict=True):
            row = method.columns() | lifts[method.name].estimate(LIFT).columns() | place.columns()
            row |= evidence.strict[method.name].estimate(LIFT).columns("strict")
            row |= evidence.blurred[method.name].estimate(LIFT).columns("blurred")
            yield "lift", row

        compared = {method: lifts[method.name] for method in methods}
        compared |= {b: self._lifts.lift((b, "sharp"), weights, model) for b in baselines}
        for first, second in combinations(compared, 2):
            if first.is_method:
                row = difference_row(first, second, compared[first] - compared[second], LIFT)
                if second.is_method:
                    pair = sorted((first.name, second.name), key=lambda name: -lifts[name].value)
                    row["doubt"] = doubt_about_lead(evidence, *pair)
                yield "differences", {"measure": "lift"} | row

        used = np.flatnonzero(weights.any(axis=0)).tolist()
        readers = np.mean(
            [len(set(self._panel.readings(ScoreSource(GAZE), i).people)) for i in used]
        )
        recommendation = advise(evidence, self._panel.random(), float(readers))
        summary |= {"items": len(used), "readers": float(readers)} | asdict(recommendation)
        yield (
            "recommendation",
            summary | self._choice_by_rationales(model, recommendation, lifts, decoded),
        )

    def _evidence(self, model: str) -> Evidence:
        panel = self._panel
        weights = self._weights[model]
        methods = panel.methods(model)

        # One item of each paragraph: a method that ignores the question would repeat itself.
        used = np.flatnonzero(weights.any(axis=0))
        first = np.unique(panel.resampling.paragraph_of[used], return_index=True)[1]
        sample = panel.random().permutation(used[first])[:_TEXTS_FOR_DECOYS].tolist()
        surfaces = [self._surface(item) for item in sample]

        @functools.cache
        def scores_of(name: str) -> list[Floats]:
            """For each sampled item, the method's scores from the first run that has it."""
            by_item = {item: panel.scores(ScoreSource(name, model), item) for item in sample}
            return [
                scores[0, weights[:, item].argmax()]
                for item, scores in by_item.items()
                if scores is not None
            ]

        return Evidence(
            scores={m.name: self._lift(m, weights) for m in methods},
            strict={m.name: self._strict.lift(m, weights, model) for m in methods},
            blurred={m.name: self._lifts.lift((m, "blurred"), weights, model) for m in methods},
            least=LEAST_LIFT,
            follows_surface=lambda name: decoys.follows_surface(scores_of(name), surfaces),
            is_blurred_copy=functools.cache(
                lambda a, b: decoys.is_blurred_copy(scores_of(a), scores_of(b))
            ),
        )

    def _choice_by_rationales(
        self,
        model: str,
        recommendation: Recommendation,
        lifts: dict[str, Statistic],
        decoded: dict[ScoreSource, Floats],
    ) -> Row:
        """What the rationales pick, and how their ranking agrees with that by lift."""
        aucs = _above_chance(self._panel, model, decoded)
        if len(aucs) < 2:
            return {}
        pick = max(aucs, key=lambda name: aucs[name].value)
        row: Row = {"rationale_pick": pick}
        best_by_lift = recommendation.methods or (
            [recommendation.leader] if recommendation.leader else []
        )
        if pick in best_by_lift:
            row["rationales"] = "same"
        elif best_by_lift:
            leads = [(aucs[pick] - aucs[name]).estimate(SIGNED) for name in best_by_lift]
            row["rationales"] = "other" if all(lead.direction > 0 for lead in leads) else "close"
        if len(aucs) > 2:
            together = [*lifts.values(), *aucs.values()]
            draws = joint_draws(together, self._panel.resamples, self._panel.random())
            row |= rank_correlation(*np.hsplit(draws, 2)).columns("spearman")
        return row

    def _between_models(self) -> Iterator[Row]:
        """Each method under two models, on the items that both have."""
        for first, second in combinations(self._methods, 2):
            if first.name != second.name:
                continue
            weights = {source: self._weights[str(source.model)] for source in (first, second)}
            shared = weights[first].any(axis=0) & weights[second].any(axis=0)
            lifts = {}
            for source, by_run in weights.items():
                runs_per_item = np.maximum(by_run.sum(axis=0), 1)
                lifts[source] = self._lift(source, shared * by_run / runs_per_item)
            yield difference_row(first, second, lifts[first] - lifts[second], LIFT)

    def _between_seeds(self) -> Iterator[Row]:
        """Each method under two seeds of one model, on the items that both have."""
        for method in self._methods:
            runs = self._panel.runs[str(method.model)]
            weights = self._weights[str(method.model)]
            for pair in combinations(range(len(runs)), 2):
                lifts = []
                for run in pair:
                    this_run_only = np.zeros_like(weights)
                    this_run_only[run] = weights[pair[0]] * weights[pair[1]]
                    lifts.append(self._lift(method, this_run_only))
                first, second = (method._replace(model=runs[run]) for run in pair)
                yield difference_row(first, second, lifts[0] - lifts[1], LIFT)
