"""Brandl et al. (2024): what needs no model."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from gazelens.compare.estimates import (
    PERCENT,
    UNIT,
    Bounds,
    direction,
    figure_of,
    prefixed,
    unpaired_difference,
)
from gazelens.experiments import data
from gazelens.experiments.experiment import Experiment
from gazelens.experiments.scales import Scale
from gazelens.experiments.store import Run, RunStore
from gazelens.report.results import Row
from gazelens.report.tables import ExperimentTable
from gazelens.report.wording import language_name, listing, negated
from gazelens.study.scores import GAZE, source_label

_DESCRIPTION: dict[str, dict[str, float]] = {
    "Texts": {"en": 71, "es": 42, "de": 25},
    "Fewest words": {"en": 31, "es": 35, "de": 26},
    "Most words": {"en": 130, "es": 131, "de": 112},
    "Words in a text": {"en": 97, "es": 96, "de": 80},
    "Words in an answer": {"en": 2.6, "es": 2.9, "de": 1.6},
    "Crowd readers": {"en": 126, "es": 51, "de": 19},
    "Their age": {"en": 37, "es": 33, "de": 30},
}
_COUNTS = ("Texts", "Fewest words", "Most words", "Crowd readers")
_DECODING = {"en": 0.6, "es": 0.6, "de": 0.7}
_DIFFICULTY = {
    ("reading_time", "en"): -0.23,
    ("reading_time", "de"): -0.54,
    ("entropy", "es"): -0.41,
    ("entropy", "de"): -0.49,
}
_ACCURACY = {"volunteer": 43.4, "lab": 40, "with": 20, "without": 54}
_MEASURES = {
    "decoding": "Decoding",
    "entropy": "Entropy",
    "tracker_accuracy": "Tracker accuracy, %",
}
_TABLES = ["breakdowns", "decoding", "differences", "difficulty"]
INTERVALS = "Intervals allow for people and paragraphs."


def audit_run(
    scale: Scale,
    language: str,
    cohort: str | None,
    models: Sequence[Run] = (),
    tables: Sequence[str] = tuple(_TABLES),
) -> Run:
    config = {"language": language, "cohort": cohort, "tables": list(tables)}
    model = f" model={models[0].config['encoder'].rpartition('/')[2]}" if models else ""
    return Run(
        f"audit language={language} cohort={cohort or 'all'}{model}",
        "audit",
        config | {"resamples": scale.resamples, "seed": 0},
        data.named_digest("webqamgaze", language),
        tuple(models),
    )


def found(store: RunStore, run: Run, table: str, **wanted: Any) -> list[Row]:
    """The rows of one of an audit's tables that have the `wanted` values."""
    rows = (store.result(run) or {}).get(table, [])
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def row_of(
    figure: Row, setting: str, source: str, measure: str, published: float | None = None
) -> Row:
    ends = {end: figure.get(end) for end in ("estimate", "low", "high", "uninformative")}
    return ends | {"setting": setting, "source": source, "measure": measure, "published": published}


def as_test(stored: Row, bounds: Bounds, label: str) -> Row:
    """A figure as the test of a finding. Runs from earlier code do not say if it is informative."""
    estimate = math.nan if stored["estimate"] is None else stored["estimate"]
    return figure_of(estimate, stored["low"], stored["high"], bounds) | {"label": label}


def above_chance(decoding: Row, label: str) -> Row:
    """A ROC-AUC as the test of a finding."""
    known = [end for end in ("estimate", "low", "high") if decoding[end] is not None]
    return as_test(decoding, UNIT, label) | {end: decoding[end] - 0.5 for end in known}


def _descriptions(scale: Scale, _: RunStore) -> list[Run]:
    return [
        Run(
            f"description language={language}",
            "description",
            {"language": language, "resamples": scale.resamples, "seed": 0},
            data.named_digest("webqamgaze", language),
        )
        for language in scale.languages
    ]


def _dataset(scale: Scale, store: RunStore) -> ExperimentTable:
    rows = [
        row_of(figure, language_name(language), "", measure, _DESCRIPTION[measure].get(language))
        | {"whole": measure in _COUNTS}
        for language, run in zip(scale.languages, _descriptions(scale, store), strict=True)
        for measure, figure in (store.result(run) or {}).items()
    ]
    note = "The information-seeking task. We split words at spaces, and the paper counts tokens."
    return ExperimentTable(rows, [note], digits=1)


def _crowd(scale: Scale, _: RunStore) -> list[Run]:
    return [audit_run(scale, language, "crowd") for language in scale.languages]


def _gaze(scale: Scale, store: RunStore) -> ExperimentTable:
    rows, tests, as_good = [], [], []
    for language, run in zip(scale.languages, _crowd(scale, store), strict=True):
        name = language_name(language)
        tests += [above_chance(row, name) for row in found(store, run, "decoding", source=GAZE)]
        for measure in ("entropy", "decoding"):
            for figure in found(store, run, "breakdowns", factor="accuracy", measure=measure):
                level = figure["level"]
                published = (
                    _DECODING.get(language) if (level, measure) == ("all", "decoding") else None
                )
                source = "Gaze" if level == "all" else f"Gaze, accuracy {level}"
                rows += [row_of(figure, name, source, _MEASURES[measure], published)] * (
                    "less" not in level
                )
        for lead in found(store, run, "differences", measure="decoding", source=GAZE):
            (figure,) = found(store, run, "decoding", source=lead["other_source"])
            gap = prefixed({"uninformative": None} | negated(lead), "gap")
            rows.append(row_of(figure, name, source_label(figure["source"]), "Decoding") | gap)
            if figure["source"] == "control_length" and direction(lead) <= 0:
                as_good.append(name)
    notes = [f"Crowd readers, and the published recipe. The paper gives one digit. {INTERVALS}"]
    table = ExperimentTable(rows, notes, against="gaze", tests={"decoding": tests})
    if as_good:
        table.caveats["decoding"] = (
            f"But it is not clearly ahead of word length in {listing(as_good)}."
        )
    return table


def _difficulty(scale: Scale, store: RunStore) -> ExperimentTable:
    rows = [
        row_of(
            figure,
            language_name(language),
            f"{figure['measure'].replace('_', ' ').capitalize()}, over {figure['over']}",
            "Spearman with task accuracy",
            _DIFFICULTY.get((figure["measure"], language)) if figure["over"] == "items" else None,
        )
        for language, run in zip(scale.languages, _crowd(scale, store), strict=True)
        for figure in found(store, run, "difficulty")
    ]
    tests = {
        measure: [
            row | {"label": row["setting"]}
            for row in rows
            if row["published"] is not None and row["source"].lower().startswith(start)
        ]
        for measure, start in (("reading_time", "reading time"), ("entropy", "entropy"))
    }
    return ExperimentTable(rows, [f"Crowd readers. {INTERVALS}"], tests=tests)


def _english(scale: Scale, _: RunStore) -> list[Run]:
    return [audit_run(scale, "en", cohort) for cohort in (None, "crowd", "lab")]


def _groups(store: RunStore, run: Run, factor: str, measures: Sequence[str]) -> Iterator[Row]:
    for measure in measures:
        for figure in found(store, run, "breakdowns", factor=factor, measure=measure):
            published = _ACCURACY.get(figure["level"]) if measure == "tracker_accuracy" else None
            yield row_of(
                figure, factor.capitalize(), figure["level"], _MEASURES[measure], published
            )


def _breakdowns(scale: Scale, store: RunStore) -> ExperimentTable:
    everyone, crowd, lab = _english(scale, store)
    rows = [*_groups(store, everyone, "cohort", ["tracker_accuracy", "decoding"])]
    rows += _groups(store, lab, "glasses", ["tracker_accuracy", "decoding"])
    for factor in ("answer position", "text length", "answer length"):
        rows += _groups(store, crowd, factor, ["decoding"])
    note = (
        "English. Cohorts are compared on the items that they share, glasses within the lab, and "
        f"the rest within the crowd. {INTERVALS}"
    )
    groups = found(store, lab, "breakdowns", factor="glasses", measure="tracker_accuracy")
    by_level = {row["level"]: row for row in groups}
    table = ExperimentTable(rows, [note])
    if len(by_level) == 2:
        gap = unpaired_difference(by_level["with"], by_level["without"], PERCENT)
        table.tests["glasses"] = [gap | {"published": _ACCURACY["with"] - _ACCURACY["without"]}]
    return table


EXPERIMENTS = {
    "brandl-dataset": Experiment(
        "The texts and the readers (their Table 1)", _descriptions, _dataset
    ),
    "brandl-gaze": Experiment(
        "Entropy and decoding under the filters (their Figure 3)", _crowd, _gaze
    ),
    "brandl-difficulty": Experiment("Task difficulty (their Section 3)", _crowd, _difficulty),
    "brandl-breakdowns": Experiment(
        "Cohort, glasses, answer position and lengths (their Figures 6 to 9)", _english, _breakdowns
    ),
}
