"""The methods paragraph of an audit."""

from collections.abc import Iterator
from itertools import groupby

from gazelens.analysis.equivalence import GAINS_TO_COME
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
from gazelens.study.scores import SYNTHETIC_GAZE, is_control, model_of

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
            _intervals(results),
            on_software(results.versions, with_models=ran_models),
        ]
    )


def _intervals(results: Results) -> str:
    settings, tables = results.settings, results.tables
    has_people = tables["tracker"].height or tables["annotators"].height
    has_seeds = any(row["runs"] > 1 for row in results.rows("performance"))
    units = ["paragraph", *["person"] * bool(has_people), *["seed"] * has_seeds]
    text = f"The 95% intervals come from a jackknife that leaves out each {listing(units)} in turn"
    if tables["lift"].height or tables["ranking"].height:
        text += (
            f", and those of ranks from {settings['resamples']:,} draws (seed {settings['seed']})"
        )
    return (
        f"{text}. They are not adjusted for the number of comparisons. Differences are paired, on "
        "the items that both sides have."
    )


def _on_items(results: Results, table: str, **values: object) -> str:
    """Such as `On 20 items`, for the source that has the most in each language."""
    most: dict[str, int] = {}
    for row in results.estimated(table, **values):
        most[row["language"]] = max(most.get(row["language"], 0), row["items"] or 0)
    return f"On {count(sum(most.values()), 'item')}"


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
            "and on each word's length, frequency, position, punctuation and "
            f"neighbours{surprisal}. A method's ranks are multiplied with the residuals, and the "
            "sum is divided by what the best order would get, so that 0% is chance and 100% a "
            "perfect order. A method is recommended if it beats chance, allowing for the number of "
            "methods, still does so with many more controls, and is not clearly behind the best "
            "method in a paired test."
        )
        if excluded := {
            m for row in results.rows("recommendation") for m in row["set_aside"] or ()
        }:
            names = listing([without_path(in_sentence(method)) for method in sorted(excluded)])
            yield (
                "A method was excluded if its scores followed almost entirely from the words' "
                f"spelling or position, as those of {names} did."
            )
    if "decoding" in has:
        yield (
            f"{_on_items(results, 'decoding')}, we measured by ROC-AUC how well each source of "
            f"word scores finds the rationale, the words marked as the evidence {BRANDL}."
        )
    if "added_value" in has:
        decoded = dict.fromkeys(row["source"] for row in results.rows("decoding", model=None))
        yield (
            "To test what gaze adds to the controls "
            f"({listing([in_sentence(source) for source in decoded if is_control(source)])}), we "
            "predicted the rationale from them by logistic regression, with and without gaze, and "
            "scored both models on held-out paragraphs."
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
            f"{_on_items(results, 'annotators')} with several annotators, each annotator was held "
            "out as the truth in turn. Every source then marked as many words as another annotator "
            "had, and was scored by balanced accuracy."
        )
    if "readers_per_annotator" in has:
        yield (
            "We scored the mean gaze of larger and larger groups of readers in that way, and took "
            f"all further readers to add at most {GAINS_TO_COME} times what the last doubling "
            "added."
        )
    yield "Each estimate is a mean over items."
