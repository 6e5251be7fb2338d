"""Brandl et al. (2024): models fine-tuned, explained and ranked."""

from collections.abc import Iterator

from gazelens.analysis.estimates import PERCENT, SIGNED, Estimate
from gazelens.analysis.paired import mean_with_interval
from gazelens.analysis.tables import Row
from gazelens.experiments import costs, data
from gazelens.experiments.brandl import (
    DECODING,
    INTERVALS,
    above_chance,
    audit_run,
    row_of,
    stored_rows,
)
from gazelens.experiments.experiment import Experiment
from gazelens.experiments.scales import DISTILBERT, MBERT, XLMR, XLMR_LARGE, Scale
from gazelens.experiments.store import Run, RunStore
from gazelens.report.heat_map import HeatMap
from gazelens.report.outcomes import FindingTest, FurtherTests
from gazelens.report.tables import ExperimentTable
from gazelens.report.wording import in_sentence, language_name, listing
from gazelens.study.passages import passages
from gazelens.study.scores import GAZE, METHODS, RATIONALE, source_label

# From the authors' saved predictions: F1 over every question on the study's texts.
_F1 = {
    MBERT: {"de": 50.7, "en": 62.9, "es": 59.8},
    DISTILBERT: {"de": 33.5, "en": 35.4, "es": 34.0},
    XLMR: {"de": 47.4, "en": 47.3, "es": 51.1},
    XLMR_LARGE: {"de": 69.5, "en": 75.9, "es": 72.9},
}
# Their Figure 5: the ranks of `METHODS` by gaze, and by rationale.
_RANKS = {
    MBERT: {"en": ("45231", "35421"), "es": ("34521", "15432"), "de": ("35421", "35421")},
    DISTILBERT: {"en": ("35421", "45321"), "es": ("35421", "15342"), "de": ("25341", "45321")},
    XLMR: {"en": ("34521", "23514"), "es": ("54231", "25413"), "de": ("34521", "35421")},
    XLMR_LARGE: {"en": ("25314", "24315"), "es": ("14523", "13524"), "de": ("14325", "14325")},
}
_TABLES = ("breakdowns", "decoding", "ranking", "rank_agreement")
_TRAINING_WORDS = 110_000


def _audits(scale: Scale) -> Iterator[tuple[str, str, Run]]:
    """For each model and language: the audit of its seeds together."""
    for encoder in scale.qa_encoders:
        for language in scale.languages:
            config = {"encoder": data.model_name(encoder), "language": language}
            models = [
                Run(
                    f"qa language={language} model={encoder.rpartition('/')[2]} seed={seed}",
                    "answering",
                    config
                    | {"epochs": scale.qa_epochs, "learning_rate": scale.qa_rate, "seed": seed},
                    data.named_digest("xquad", language)
                    + data.named_digest("webqamgaze", language),
                    operations=costs.training_operations(
                        encoder, _TRAINING_WORDS * scale.qa_epochs
                    ),
                    places={"encoder": data.located(encoder)},
                )
                for seed in scale.qa_seeds
            ]
            yield encoder, language, audit_run(scale, language, "crowd", models, _TABLES)


def _plan(scale: Scale, _: RunStore) -> list[Run]:
    return [run for *_, audit in _audits(scale) for run in (*audit.needs, audit)]


def _setting(encoder: str, language: str) -> str:
    return f"{data.model_name(encoder).rpartition('/')[2]}, {language_name(language)}"


def _label(scale: Scale, encoder: str, language: str) -> str:
    """Of a finding's test. One encoder is named once, for all its tests."""
    return _setting(encoder, language) if scale.qa_encoders[1:] else language_name(language)


def _models(scale: Scale) -> str:
    names = [data.model_name(encoder).rpartition("/")[2] for encoder in scale.qa_encoders]
    return f"a fine-tuned {listing(names)}"


def _decoding(scale: Scale, store: RunStore) -> ExperimentTable:
    rows: list[Row] = []
    tests: list[FindingTest] = []
    for encoder, language, audit in _audits(scale):
        setting = _setting(encoder, language)
        seeds = [
            Estimate.from_row(score).in_percent()
            for run in audit.needs
            for score in stored_rows(store, run, "scores", split="excluded", measure="f1")
        ]
        values = [seed.value for seed in seeds if seed.value is not None]
        f1 = seeds[0] if len(seeds) == 1 else mean_with_interval(values, bounds=PERCENT)
        row = row_of(f1, setting, "Answers", "F1", _F1.get(encoder, {}).get(language))
        rows.append(row | {"done": len(seeds), "planned": len(audit.needs)})
        for stored in stored_rows(store, audit, "decoding", source="lrp"):
            tests.append(above_chance(stored, _label(scale, encoder, language)))
        for stored in stored_rows(store, audit, "decoding"):
            if stored["source"] in (GAZE, *METHODS):
                source = source_label(stored["source"])
                rows.append(row_of(Estimate.from_row(stored), setting, source, "Decoding"))
        for stored in stored_rows(store, audit, "breakdowns", factor="answer length", source="lrp"):
            source = f"LRP, answers of {stored['level']}"
            rows.append(row_of(Estimate.from_row(stored), setting, source, "Decoding"))
    note = (
        "F1, the overlap of a model's answer with the right one, is a mean over every question on "
        f"the study's texts. {DECODING} For the explanation methods, it covers only the questions "
        "that the model answers with an F1 of at least 50."
    )
    return ExperimentTable(
        rows, [f"{note} {INTERVALS}"], tests={"lrp": tests}, model=_models(scale)
    )


def _ranking(scale: Scale, store: RunStore) -> ExperimentTable:
    rows: list[Row] = []
    tests: list[FindingTest] = []
    without_softmax: list[FindingTest] = []
    leads: list[FindingTest] = []
    lacks_lift = False
    for encoder, language, audit in _audits(scale):
        setting = _setting(encoder, language)
        rows += _alignment_rows(store, audit, setting, _RANKS.get(encoder, {}).get(language))
        for stored in stored_rows(store, audit, "rank_agreement"):
            agreement = Estimate.from_row(stored)
            measure = f"Spearman with the rationale's ranks, {stored['normalisation']}"
            row = row_of(agreement, setting, source_label(stored["reference"]), measure)
            rows.append(row | {"p": stored["p"]})
            is_published = stored["normalisation"] == "softmax"
            if stored["reference"] == GAZE:
                test = FindingTest(agreement.clipped(SIGNED), _label(scale, encoder, language))
                (tests if is_published else without_softmax).append(test)
            elif is_published:
                control = in_sentence(stored["reference"])
                leads.append(FindingTest(Estimate.from_row(stored, "gain"), control))
        rows += _lift_rows(store, audit, setting)
        result = store.result(audit)
        if result and "lift" not in result:
            lacks_lift = True

    notes = [
        "Alignment is the paper's measure of how well an explanation matches gaze or rationales. "
        "It is an area under a curve, and rewards flat explanations. p is the share of all "
        f"possible rankings of the methods that agree at least as well. {INTERVALS}"
    ]
    if lacks_lift:
        notes.append("Runs from earlier code have no gaze lift; running them again adds it.")
    table = ExperimentTable(rows, notes, tests={"agreement": tests}, model=_models(scale))
    table.further_tests["agreement"] = [
        FurtherTests(
            "The rankings also agree without the softmax that the paper applies to word scores",
            "Without the paper's softmax over word scores, the rankings do not clearly agree",
            "Without the paper's softmax over word scores, the rankings disagree",
            without_softmax,
        ),
        FurtherTests.of_lead(
            "In at least one setting, gaze", "these controls", leads, with_figures=False
        ),
    ]
    return table


def _alignment_rows(
    store: RunStore, audit: Run, setting: str, published_ranks: tuple[str, str] | None
) -> Iterator[Row]:
    for index, reference in enumerate((GAZE, RATIONALE)):
        published = {}
        if published_ranks:
            published = dict(zip(METHODS, map(int, published_ranks[index]), strict=True))
        for stored in stored_rows(
            store, audit, "ranking", reference=reference, normalisation="softmax"
        ):
            source = source_label(stored["source"])
            yield row_of(Estimate.from_row(stored), setting, source, f"Alignment with {reference}")
            rank = Estimate.from_row(stored, "rank")
            row = row_of(
                rank, setting, source, f"Rank by {reference}", published.get(stored["source"])
            )
            yield row | {"whole": True, "items": stored["items"]}


def _lift_rows(store: RunStore, audit: Run, setting: str) -> Iterator[Row]:
    for lift in stored_rows(store, audit, "lift"):
        source = source_label(lift["source"])
        yield row_of(Estimate.from_row(lift).in_percent(), setting, source, "Gaze lift, %")
        if lift["rank"] is not None:
            yield row_of(Estimate.from_row(lift, "rank"), setting, source, "Rank by lift") | {
                "whole": True,
                "items": lift["items"],
            }
    for advice in stored_rows(store, audit, "recommendation"):
        measure = "Spearman with the ranks by decoding"
        row = row_of(Estimate.from_row(advice, "spearman"), setting, "Gaze lift", measure)
        yield row | {"items": advice["items"]}


def _first_audit(scale: Scale, _: RunStore) -> list[Run]:
    return [next(_audits(scale))[2]]


def _heat_maps(scale: Scale, store: RunStore) -> ExperimentTable:
    encoder, language, audit = next(_audits(scale))
    if not (scores := (store.result(audit) or {}).get("map")):
        return ExperimentTable([], [])
    passage = passages(data.study("webqamgaze", language))[scores["item"]]
    maps = {
        source_label(source): HeatMap(passage.text, passage.words.tolist(), scores[source])
        for source in (RATIONALE, GAZE, "lrp")
        if scores[source]
    }
    note = (
        f"The model ({_setting(encoder, language)}) answers no question better than this one: "
        f"{passage.question}"
    )
    return ExperimentTable([], [note], maps=maps)


EXPERIMENTS = {
    "brandl-decoding": Experiment(
        "How well explanations find the answer (their Figures 4 and 9)", _plan, _decoding
    ),
    "brandl-ranking": Experiment(
        "Explanation methods ranked by gaze and by rationales (their Figures 5 and 10)",
        _plan,
        _ranking,
    ),
    "brandl-heat-maps": Experiment(
        "Rationale, gaze and LRP on one text (their Figure 1)", _first_audit, _heat_maps
    ),
}
