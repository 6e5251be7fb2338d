"""The methods paragraph of an audit."""

from collections.abc import Iterator
from itertools import groupby

from gazelens.errors import count
from gazelens.naming import without_path
from gazelens.report.methods.paragraph import MethodsParagraph, cite
from gazelens.report.methods.shared import (
    BRANDL,
    model_name,
    on_recipe,
    on_selection,
    on_software,
    on_study,
)
from gazelens.report.results import Results
from gazelens.report.terms import FITTED
from gazelens.report.wording import in_sentence, language_name, listing
from gazelens.study.scores import SYNTHETIC_GAZE, model_of

_METHODS = {
    "rollout": f"attention rollout {cite('abnar2020quantifying')}",
    "lrp": f"layer-wise relevance propagation, LRP {cite('ali2022xai')}",
    "attnlrp": f"AttnLRP {cite('achtibat2024attnlrp')}",
    "integrated_gradients": f"integrated gradients {cite('sundararajan2017axiomatic')}",
    "shap": f"SHAP {cite('lundberg2017unified')}",
    "lime": f"LIME {cite('ribeiro2016trust')}",
}
_ERASER = cite("deyoung2020eraser")


def audit_methods(results: Results) -> MethodsParagraph:
    settings = results.settings
    ran_models = bool(settings.get("models") or settings.get("surprisal"))
    return MethodsParagraph.of(
        [
            *on_study(results.study, list(_sizes(results)), results.tracker),
            *on_selection(results),
            *_gaze(results),
            *_explanations(results),
            *_analyses(results),
            "The 95% intervals come from a jackknife that leaves out each paragraph, person and "
            f"seed in turn, and those of ranks from {settings['resamples']:,} draws (seed "
            f"{settings['seed']}). They are not adjusted for the number of comparisons. "
            "Differences are paired, on the items that both sides have.",
            on_software(results.versions, with_models=ran_models),
        ]
    )


def _sizes(results: Results) -> Iterator[str]:
    for language in results.languages:
        items = sum(passage.language == language for passage in results.passages.values())
        text = count(items, "item") + (f" in {language_name(language)}" if language else "")
        for row in results.rows("tracker", language=language)[:1]:
            sizes = {"reader": row["people"], "trial": row["trials"]}
            if known := [count(size, noun) for noun, size in sizes.items() if size]:
                text += f" ({listing(known)} after exclusions)"
        yield text


def _gaze(results: Results) -> Iterator[str]:
    settings = results.settings
    if results.tables["tracker"].height:
        yield on_recipe(settings["recipe"], settings)
        whom = (
            "all of an item's readers"
            if settings["count_skips"]
            else "the readers who did not skip it"
        )
        yield f"A word's score is the mean over {whom}."
    if set(results.languages).intersection(settings.get("recipe_fitted_on") or ()):
        yield FITTED
    if any(key.source == SYNTHETIC_GAZE for key in results.scores):
        yield "Synthetic gaze, from generated scanpaths, was scored as a further source."


def _explanations(results: Results) -> Iterator[str]:
    settings = results.settings
    sources: dict[str, set[str]] = {}
    for key in results.scores:
        if key.run is not None:
            sources.setdefault(key.run, set()).add(key.source)
    if not sources:
        return
    runs_with: dict[tuple[str, ...], list[str]] = {}
    for model, group in groupby(sorted(sources), model_of):
        seeds = list(group)
        name = model_name(seeds[0], settings)
        if len(seeds) > 1:
            name = f"{without_path(model)} ({len(seeds)} seeds)"
        used = {source for run in seeds for source in sources[run]}
        runs_with.setdefault(tuple(sorted(used)), []).append(name)
    for methods, runs in runs_with.items():
        names = [_METHODS.get(method) or without_path(in_sentence(method)) for method in methods]
        yield f"For {listing(runs)}, we compared these explanations: {'; '.join(names)}."
    if settings.get("imported_explanations"):
        some = "Some of these" if settings.get("models") else "These"
        yield f"{some} explanations were computed elsewhere and imported."
    if settings.get("target") == "gold":
        yield "Models were explained on the right answer, whatever they predicted."
    elif results.tables["predictions"]["f1"].count() and (least := settings["min_f1"]):
        yield f"An explanation counted if its prediction had an F1 of at least {least:g}."
    kept = [
        f"{row['kept']:,} of {count(row['items'], 'item')} for {without_path(row['model'])}"
        + f" in {language_name(row['language'])}" * (len(results.languages) > 1)
        for row in results.rows("performance")
        if row["kept"] != row["items"]
    ]
    if kept:
        yield f"That left {listing(kept)}."
    if settings.get("prompt"):
        prompt = settings["prompt"].replace("\n", r"\n")  # As the command line takes a line break.
        yield f"The prompt was “{prompt}”."
    if settings.get("thinking"):
        yield "Models could think before they answered."
    if settings.get("dtype"):
        yield f"Models ran in {settings['dtype']}."


def _analyses(results: Results) -> Iterator[str]:
    has = {name for name, table in results.tables.items() if table.height}
    if "lift" in has:
        model = results.settings.get("surprisal")
        surprisal = f", and on its surprisal under {without_path(model)}" if model else ""
        yield (
            "We ranked the methods by gaze lift. For that, gaze is regressed on other texts' gaze "
            f"and on each word's length, frequency, place, punctuation and neighbours{surprisal}. "
            "A method's ranks are multiplied with the residuals, and the sum is divided by what "
            "the best order would get, so that 0% is chance and 100% a perfect order. A method is "
            "recommended if it beats chance, allowing for the number of methods, and still does so "
            "with many more controls."
        )
    if "decoding" in has:
        yield (
            "We measured by ROC-AUC how well each source of word scores finds the rationale, the "
            f"words marked as the evidence {BRANDL}."
        )
    if "agreement" in has:
        yield "Agreement with gaze is Spearman's correlation within an item."
    if "eraser" in has:
        yield f"Token F1, IOU F1 and AUPRC follow the ERASER benchmark {_ERASER}."
    if "faithfulness" in has:
        yield f"Faithfulness is measured as comprehensiveness and sufficiency {_ERASER}."
    if "ranking" in has:
        yield f"Alignment areas are given for comparison with earlier work {BRANDL}."
    if "annotators" in has:
        yield (
            "Each annotator was held out as the truth in turn. Every source then marked as many "
            "words as another annotator had, and was scored by balanced accuracy."
        )
    yield "Each estimate is a mean over items."
