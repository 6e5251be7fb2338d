"""Brandl et al. (2024): what needs no model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from gazelens.analysis.estimates import PERCENT, UNIT, Estimate, unpaired_difference
from gazelens.analysis.tables import Row
from gazelens.experiments import data
from gazelens.experiments.experiment import Experiment
from gazelens.experiments.scales import Scale
from gazelens.experiments.store import Run, RunStore
from gazelens.report.outcomes import FindingTest, FurtherTests
from gazelens.report.tables import ExperimentTable
from gazelens.report.wording import in_sentence, language_name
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
_HARDEST_CONTROLS = ("control_length", "control_frequency")
_TABLES = ["breakdowns", "decoding", "differences", "difficulty"]
INTERVALS = "The intervals allow for differences between people and between paragraphs."
DECODING = (
    "Decoding is the area under the receiver operating characteristic curve (ROC-AUC) with which a "
    "source singles out the words of the answer, so 0.5 is chance."
)
_CROWD = "The readers are those who were recruited through crowdsourcing."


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


def stored_rows(store: RunStore, run: Run, table: str, **wanted: Any) -> list[Row]:
    """The rows of one of an audit's tables that have the `wanted` values."""
    rows = (store.result(run) or {}).get(table, [])
    return [row for row in rows if all(row[key] == value for key, value in wanted.items())]


def row_of(
    estimate: Estimate, setting: str, source: str, measure: str, published: float | None = None
) -> Row:
    labels = {"setting": setting, "source": source, "measure": measure, "published": published}
    return estimate.columns() | labels


def above_chance(decoding: Row, label: str) -> FindingTest:
    """A ROC-AUC as the test of a finding."""
    # Older runs do not store whether an interval is informative. Clipping works that out.
    auc = Estimate.from_row(decoding).clipped(UNIT)
    return FindingTest(auc.mapped(lambda value: value - 0.5), label)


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
    rows = []
    for language, run in zip(scale.languages, _descriptions(scale, store), strict=True):
        for measure, stored in (store.result(run) or {}).items():
            published = _DESCRIPTION[measure].get(language)
            row = row_of(Estimate.from_row(stored), language_name(language), "", measure, published)
            rows.append(row | {"whole": measure in _COUNTS})
    note = (
        "The figures are for the task in which readers search a text for an answer. We split words "
        "at spaces, whereas the paper counts tokens."
    )
    return ExperimentTable(rows, [note], digits=1)


def _crowd(scale: Scale, _: RunStore) -> list[Run]:
    return [audit_run(scale, language, "crowd") for language in scale.languages]


def _by_accuracy(store: RunStore, run: Run, language: str) -> Iterator[Row]:
    """Entropy and decoding under the paper's filters, which keep the more accurate readers."""
    for measure in ("entropy", "decoding"):
        for group in stored_rows(store, run, "breakdowns", factor="accuracy", measure=measure):
            level = group["level"]
            if level.endswith("or less"):
                continue
            source = "Gaze" if level == "all" else f"Gaze, accuracy {level}"
            published = _DECODING.get(language) if (level, measure) == ("all", "decoding") else None
            estimate = Estimate.from_row(group)
            yield row_of(estimate, language_name(language), source, _MEASURES[measure], published)


def _gaze(scale: Scale, store: RunStore) -> ExperimentTable:
    rows: list[Row] = []
    tests: list[FindingTest] = []
    leads: dict[str, list[FindingTest]] = defaultdict(list)
    for language, run in zip(scale.languages, _crowd(scale, store), strict=True):
        name = language_name(language)
        rows += _by_accuracy(store, run, language)
        tests += [
            above_chance(row, name) for row in stored_rows(store, run, "decoding", source=GAZE)
        ]
        for difference in stored_rows(store, run, "differences", measure="decoding", source=GAZE):
            control = difference["other_source"]
            (decoding,) = stored_rows(store, run, "decoding", source=control)
            gaze_lead = Estimate.from_row(difference)
            row = row_of(Estimate.from_row(decoding), name, source_label(control), "Decoding")
            rows.append(row | gaze_lead.negated().columns("gap"))
            if control in _HARDEST_CONTROLS:
                leads[in_sentence(control)].append(FindingTest(gaze_lead, name))
    notes = [
        f"{_CROWD} Their gaze is scored as in the paper, which gives its figures to one digit. "
        f"Entropy measures how widely gaze is spread over a text. {DECODING} {INTERVALS}"
    ]
    table = ExperimentTable(rows, notes, against="gaze", tests={"decoding": tests})
    table.further_tests["decoding"] = [
        FurtherTests.of_lead("Gaze", control, own) for control, own in leads.items()
    ]
    return table


def _difficulty(scale: Scale, store: RunStore) -> ExperimentTable:
    rows = []
    tests: dict[str, list[FindingTest]] = {"reading_time": [], "entropy": []}
    unpublished: dict[str, list[FindingTest]] = {measure: [] for measure in tests}
    for language, run in zip(scale.languages, _crowd(scale, store), strict=True):
        name = language_name(language)
        for stored in stored_rows(store, run, "difficulty"):
            measure, unit = stored["measure"], stored["over"]
            correlation = Estimate.from_row(stored)
            published = _DIFFICULTY.get((measure, language)) if unit == "items" else None
            source = f"{measure.replace('_', ' ').capitalize()}, over {unit}"
            row = row_of(correlation, name, source, "Spearman with task accuracy", published)
            rows.append(row | {"items": stored["n"]})
            if published is not None:
                tests[measure].append(FindingTest(correlation, name, published))
            elif unit == "items":
                unpublished[measure].append(FindingTest(correlation, name))
    table = ExperimentTable(rows, [f"{_CROWD} {INTERVALS}"], tests=tests)
    for measure, others in unpublished.items():
        table.further_tests[measure] = [
            FurtherTests(
                "It also holds where the paper gives no figure",
                "It is not confirmed in another language",
                "In another language the opposite holds",
                others,
            )
        ]
    return table


def _english(scale: Scale, _: RunStore) -> list[Run]:
    return [audit_run(scale, "en", cohort) for cohort in (None, "crowd", "lab")]


def _groups(store: RunStore, run: Run, factor: str, measures: Sequence[str]) -> Iterator[Row]:
    for measure in measures:
        for group in stored_rows(store, run, "breakdowns", factor=factor, measure=measure):
            published = _ACCURACY.get(group["level"]) if measure == "tracker_accuracy" else None
            yield row_of(
                Estimate.from_row(group),
                factor.capitalize(),
                group["level"],
                _MEASURES[measure],
                published,
            ) | {"items": group["items"] or group["readers"]}


def _breakdowns(scale: Scale, store: RunStore) -> ExperimentTable:
    everyone, crowd, lab = _english(scale, store)
    rows = [*_groups(store, everyone, "cohort", ["tracker_accuracy", "decoding"])]
    rows += _groups(store, lab, "glasses", ["tracker_accuracy", "decoding"])
    for factor in ("answer position", "text length", "answer length"):
        rows += _groups(store, crowd, factor, ["decoding"])
    note = (
        "The texts are English. The cohorts of readers are compared on the items that they share. "
        "Glasses are compared among the readers in the lab, and everything else among those from "
        f"crowdsourcing. {DECODING} {INTERVALS}"
    )
    groups = stored_rows(store, lab, "breakdowns", factor="glasses", measure="tracker_accuracy")
    by_level = {row["level"]: Estimate.from_row(row) for row in groups}
    table = ExperimentTable(rows, [note])
    if len(by_level) == 2:
        gap = unpaired_difference(by_level["with"], by_level["without"], PERCENT)
        table.tests["glasses"] = [
            FindingTest(gap, published=_ACCURACY["with"] - _ACCURACY["without"])
        ]
    return table


EXPERIMENTS = {
    "brandl-dataset": Experiment(
        "The texts and the readers (their Table 1)", _descriptions, _dataset
    ),
    "brandl-gaze": Experiment(
        "How well gaze finds the answer, with each quality filter (their Figure 3)", _crowd, _gaze
    ),
    "brandl-difficulty": Experiment(
        "How gaze changes with the difficulty of an item (their Section 3)", _crowd, _difficulty
    ),
    "brandl-breakdowns": Experiment(
        "Gaze by cohort, glasses, answer position and length (their Figures 6 to 9)",
        _english,
        _breakdowns,
    ),
}
