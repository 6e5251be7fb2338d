"""Brandl et al. (2024): models fine-tuned, explained and ranked."""

from collections.abc import Iterator

from gazelens.compare.estimates import PERCENT, SIGNED, direction
from gazelens.compare.paired import mean_with_interval
from gazelens.experiments import costs, data
from gazelens.experiments.brandl import INTERVALS, above_chance, as_test, audit_run, found, row_of
from gazelens.experiments.experiment import Experiment
from gazelens.experiments.scales import DISTILBERT, MBERT, XLMR, XLMR_LARGE, Scale
from gazelens.experiments.store import Run, RunStore
from gazelens.report.results import Row
from gazelens.report.tables import ExperimentTable
from gazelens.report.wording import gap_of, in_percent, in_sentence, language_name, listing
from gazelens.study.heat import heat_map_html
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


def _decoding(scale: Scale, store: RunStore) -> ExperimentTable:
    rows: list[Row] = []
    tests: list[Row] = []
    for encoder, language, audit in _audits(scale):
        setting = _setting(encoder, language)
        seeds = [
            {end: own[end] and 100 * own[end] for end in ("estimate", "low", "high")}
            for run in audit.needs
            for own in found(store, run, "scores", split="excluded", measure="f1")
        ]
        estimates = [own["estimate"] for own in seeds]
        f1 = seeds[0] if len(seeds) == 1 else mean_with_interval(estimates, bounds=PERCENT)
        row = row_of(f1, setting, "Answers", "F1", _F1.get(encoder, {}).get(language))
        rows.append(row | {"done": len(seeds), "planned": len(audit.needs)})
        tests += [above_chance(r, setting) for r in found(store, audit, "decoding", source="lrp")]
        for figure in found(store, audit, "decoding"):
            if figure["source"] in (GAZE, *METHODS):
                rows.append(row_of(figure, setting, source_label(figure["source"]), "Decoding"))
        for figure in found(store, audit, "breakdowns", factor="answer length", source="lrp"):
            rows.append(row_of(figure, setting, f"LRP, answers of {figure['level']}", "Decoding"))
    note = "F1 is over every question on the study's texts, and decoding over those with F1 ≥ 50."
    return ExperimentTable(rows, [f"{note} {INTERVALS}"], tests={"lrp": tests})


def _ranking(scale: Scale, store: RunStore) -> ExperimentTable:
    rows: list[Row] = []
    tests: list[Row] = []
    as_good: dict[str, None] = {}
    lacks_lift = False
    for encoder, language, audit in _audits(scale):
        setting = _setting(encoder, language)
        for reference, ranks in zip(
            (GAZE, RATIONALE), _RANKS.get(encoder, {}).get(language, ("00000",) * 2), strict=True
        ):
            published = {
                method: int(rank) or None for method, rank in zip(METHODS, ranks, strict=True)
            }
            for figure in found(
                store, audit, "ranking", reference=reference, normalisation="softmax"
            ):
                rank = {
                    "estimate": figure["rank"],
                    "low": figure["rank_low"],
                    "high": figure["rank_high"],
                }
                source = source_label(figure["source"])
                rows.append(row_of(figure, setting, source, f"Alignment with {reference}"))
                rows.append(
                    row_of(
                        rank, setting, source, f"Rank by {reference}", published[figure["source"]]
                    )
                    | {"whole": True}
                )
        for figure in found(store, audit, "rank_agreement"):
            measure = f"Spearman with the rationale's ranks, {figure['normalisation']}"
            rows.append(
                row_of(figure, setting, source_label(figure["reference"]), measure)
                | {"p": figure["p"]}
            )
        for figure in found(store, audit, "rank_agreement", normalisation="softmax"):
            if figure["reference"] == GAZE:
                tests.append(as_test(figure, SIGNED, setting))
            elif direction(gap_of(figure, "gain")) <= 0:
                as_good[in_sentence(figure["reference"])] = None
        rows += _lift_rows(store, audit, setting)
        lacks_lift |= "lift" not in (store.result(audit) or {"lift": []})

    notes = [
        "Alignment is the paper's area, which rewards flat explanations. p is exact and one-sided: "
        f"the share of all orders of the methods that agree as well. {INTERVALS}"
    ]
    if lacks_lift:
        notes.append("Runs from earlier code have no gaze lift; running them again adds it.")
    table = ExperimentTable(rows, notes, tests={"agreement": tests})
    if as_good:
        table.caveats["agreement"] = (
            f"But gaze is not clearly ahead of {listing(list(as_good), 'or')} in its place."
        )
    return table


def _lift_rows(store: RunStore, audit: Run, setting: str) -> Iterator[Row]:
    for lift in found(store, audit, "lift"):
        source = source_label(lift["source"])
        yield row_of(in_percent(lift), setting, source, "Gaze lift, %")
        if lift["rank"] is not None:
            yield row_of(gap_of(lift, "rank"), setting, source, "Rank by lift") | {"whole": True}
    for choice in found(store, audit, "recommendation"):
        measure = "Spearman with the ranks by decoding"
        yield row_of(gap_of(choice, "spearman"), setting, "Gaze lift", measure)


def _first(scale: Scale, _: RunStore) -> list[Run]:
    return [next(_audits(scale))[2]]


def _heat_maps(scale: Scale, store: RunStore) -> ExperimentTable:
    encoder, language, audit = next(_audits(scale))
    if not (scores := (store.result(audit) or {}).get("map")):
        return ExperimentTable([], [])
    passage = passages(data.study("webqamgaze", language))[scores["item"]]
    maps = {
        source_label(source): heat_map_html(passage.text, passage.words.tolist(), scores[source])
        for source in (RATIONALE, GAZE, "lrp")
        if scores[source]
    }
    note = f"{_setting(encoder, language)}, on the first question that it answers best"
    return ExperimentTable([], [f"{note}: {passage.question}"], maps=maps)


EXPERIMENTS = {
    "brandl-decoding": Experiment(
        "Decoding from explanations (their Figures 4 and 9)", _plan, _decoding
    ),
    "brandl-ranking": Experiment(
        "Methods ranked by gaze and by rationale (their Figures 5 and 10)", _plan, _ranking
    ),
    "brandl-heat-maps": Experiment(
        "Rationale, gaze and LRP on one text (their Figure 1)", _first, _heat_maps
    ),
}
