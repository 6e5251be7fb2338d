"""One audit from start to end."""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
import polars as pl

from gazelens.analysis import ScorePanel, analyse
from gazelens.analysis.tables import TABLES
from gazelens.auditing.models import (
    ModelRuns,
    ScoreTables,
    coverage_notes,
    explanation_files,
    gather_runs,
)
from gazelens.auditing.people import HumanGaze, measure_gaze, rationale_notes, size_notes
from gazelens.auditing.recipes import check_recipe, recipe_class
from gazelens.auditing.result import AuditResult
from gazelens.controls import text_controls
from gazelens.datasets import resolve_study
from gazelens.errors import GazelensError
from gazelens.explaining.arguments import Methods, Models
from gazelens.explaining.options import RunOptions, label_names
from gazelens.files import PathLike, listed
from gazelens.formats.header import column_name
from gazelens.gaze.filters import TrialSelection, default_tasks, select
from gazelens.gaze.quality import unaligned
from gazelens.gaze.reading import average_readers
from gazelens.progress import track
from gazelens.report.results import Results
from gazelens.study import Study
from gazelens.study.passages import Passage, passages
from gazelens.study.scores import GAZE, OTHER_TEXT, WordScores, rationale_scores
from gazelens.study.study import restrict

if TYPE_CHECKING:
    from gazelens.scanpaths.generator import ScanpathGenerator

RESAMPLES = range(100, 10_001)


class _Filters(TypedDict):
    """The arguments of `select`, which the results' settings also record."""

    tasks: list[str]
    cohorts: list[str]
    min_accuracy: float | None
    glasses: bool | None
    correct_only: bool
    undisturbed: bool
    drop_unfit: bool


class _Statistics(TypedDict):
    """The same for `ScorePanel`."""

    resamples: int
    seed: int
    count_skips: bool


def audit(
    study: Study | PathLike,
    model: Models = None,
    *,
    explanations: ScoreTables = None,
    generator: "ScanpathGenerator | PathLike | None" = None,
    language: str | Sequence[str] | None = None,
    task: str | Sequence[str] | None = None,
    cohort: str | Sequence[str] | None = None,
    min_accuracy: float | None = None,
    glasses: bool | None = None,
    correct_only: bool = False,
    undisturbed: bool = False,
    drop_unfit: bool | None = None,
    recipe: str | None = None,
    count_skips: bool | None = None,
    min_f1: float = 0.5,
    faithfulness: bool = False,
    resamples: int = 1000,
    seed: int = 0,
    device: str | None = None,
    limit: int | None = None,
    methods: Methods = None,
    target: str = "predicted",
    prompt: str | None = None,
    labels: Mapping[Any, Any] | Sequence[str] | None = None,
    pairs: bool | None = None,
    surprisal: PathLike | None = None,
    dtype: str | None = None,
    ray: str | None = None,
    measure: str = "total_time",
) -> AuditResult:
    """Find out which explanation method points where people looked, language by language.

    Args:
        study: A `Study`, or the folder or dataset name to load one from.
        model: A Hugging Face id, a folder, a loaded model or an `Explainer`; or a list of them, or
            a dict by name. Names such as `bert#1` and `bert#2` mark seeds of one model. Without a
            model or explanations, the audit covers gaze and its controls.
        explanations: Made elsewhere: a file, a data frame, a list of them, or a dict by the model
            that they explain. Those of one model are ranked together, and with its own methods.
        generator: A `ScanpathGenerator`, its folder or id, or `default`. It adds the source
            `synthetic_gaze`.
        language: The ISO codes of the languages to audit. By default, all.
        task: The reading tasks whose trials count. By default `information_seeking` if the study
            has it, and otherwise all.
        cohort: The groups of readers to keep, such as `crowd`. By default, all.
        min_accuracy: Keep readers whose tracker accuracy is above this percentage.
        glasses: Keep only the readers known to wear glasses, or known not to.
        correct_only: Keep only trials with a correct answer.
        undisturbed: Leave out collected trials that were read again, hidden, covered or lost.
        drop_unfit: Leave out the readers that `check_gaze` advises to drop. By default they are
            left out, except under the recipe `published`.
        recipe: How gaze becomes word scores, `reading_time`, `robust` or `published`. By default
            `robust` for webcams, and otherwise `reading_time`.
        count_skips: Count a reader who skipped a word as 0 in its mean. That is the default,
            except under the recipe `published`.
        min_f1: Compare an explanation only if its prediction reaches this F1, from 0 to 1.
        faithfulness: Also measure comprehensiveness and sufficiency, at about ten forward passes
            for each item and source.
        resamples: Bootstrap draws behind the intervals of ranks and medians, from 100 to 10,000.
        seed: For those draws, `limit`, the split halves and random controls.
        device: Where models run, such as `cpu` or `cuda:1`. `auto` spreads one over all there are.
        limit: Audit a random sample of this many items.
        methods: A name, `all`, a function or a `Method`; a list of those; or a dict by name. By
            default five for an encoder, and for a decoder all that need one pass.
        target: `predicted` explains the model's own answer, and `gold` the right one, which
            `min_f1` never removes.
        prompt: For a generative model, in place of the default. It holds `{text}`, and may hold
            `{question}` and `{labels}`.
        labels: For each label of the study, what the model calls it.
        pairs: Whether a classifier gets an item's question as the first text of a pair. By
            default it does, unless all items have the same one.
        surprisal: The id or folder of a language model, whose surprisal becomes a control.
        dtype: `float32` or `bfloat16`. By default a loaded model's, and otherwise `float32`.
        ray: The address of a Ray cluster to share the items over, or `local` to start one.
        measure: The reading time that stands for gaze: `total_time`, `gaze_duration` or
            `first_fixation`.

    Returns:
        The recommended method for each model and language, and all tables behind it.

    Raises:
        GazelensError: If an argument is wrong, a model cannot be loaded, or no trial is left.
    """
    # These are read more than once, and may be iterators, such as that of `Path.glob`.
    model = list(model) if isinstance(model, Iterator) else model
    explanations = list(explanations) if isinstance(explanations, Iterator) else explanations
    methods = list(methods) if isinstance(methods, Iterator) else methods
    measure = column_name(measure)
    check_recipe(recipe, measure)
    drop_unfit = recipe_class(recipe).drops_unfit if drop_unfit is None else drop_unfit
    count_skips = recipe_class(recipe).counts_skips if count_skips is None else count_skips
    options = RunOptions(methods, target, prompt, label_names(labels), pairs, device, dtype, ray)
    _check_ranges(resamples, min_f1, seed, limit)
    whole = resolve_study(study, language)
    if whole.items.is_empty():
        raise GazelensError(
            f"{whole.name} has no items, so there is nothing to audit. "
            "Add texts with gazelens import --texts."
        )

    filters = _Filters(
        tasks=listed(task) or default_tasks(whole),
        cohorts=listed(cohort),
        min_accuracy=min_accuracy,
        glasses=glasses,
        correct_only=correct_only,
        undisturbed=undisturbed,
        drop_unfit=drop_unfit,
    )
    selection = select(whole, **filters)
    sampled, sample_notes = _sample(whole, selection, limit, seed)
    has_methods = bool(listed(model)) or explanations is not None
    gaze = measure_gaze(sampled, selection, recipe, measure=measure, for_lift=has_methods)
    audited = gaze.study
    rationales = rationale_scores(audited)
    model_free = rationales | text_controls(audited)
    if surprisal is not None:
        from gazelens.models.surprisal import surprisal_scores

        model_free |= surprisal_scores(audited, surprisal, device)
    averaged = {
        source: average_readers(audited, gaze.scores[source], source, count_skips=count_skips)
        for source in (OTHER_TEXT, GAZE)
    }
    runs = gather_runs(
        audited,
        model,
        explanations,
        options,
        whole=_of_tasks(whole, filters["tasks"]) if listed(model) else None,
        min_f1=min_f1,
        faithfulness_of=rationales | averaged[GAZE] if faithfulness else None,
        seed=seed,
    )
    notes = [*sample_notes, *whole.notes, *selection.notes, *gaze.notes]
    notes += rationale_notes(audited, rationales) + runs.notes + coverage_notes(runs)
    if generator is not None:
        from gazelens.auditing.synthetic import synthetic_gaze

        synthetic, synthetic_notes = synthetic_gaze(
            audited, generator, measure=measure, count_skips=count_skips, seed=seed, device=device
        )
        model_free |= synthetic
        notes += synthetic_notes

    statistics = _Statistics(resamples=resamples, seed=seed, count_skips=count_skips)
    item_passages = passages(audited)
    tables = _compare(gaze, item_passages, model_free, runs, statistics) | {
        "predictions": runs.predictions,
        "exclusions": selection.steps,
        "unaligned": unaligned(audited),
    }
    notes += size_notes(gaze) + [
        f"No trial in '{code}' is left."
        for code in whole.languages
        if code not in audited.languages
    ]
    settings = {
        **filters,
        **statistics,
        "recipe": gaze.recipe,
        "min_f1": min_f1,
        "limit": limit,
        "target": target,
        "prompt": prompt,
        "labels": dict(options.labels),
        "pairs": pairs,
        "surprisal": None if surprisal is None else os.fspath(surprisal),
        "dtype": dtype,
        "measure": measure,
        "recipe_fitted_on": gaze.fitted_languages,
    }
    results = Results(
        study={key: getattr(whole, key) for key in ("name", "simulated", "licence", "citation")},
        settings=settings,
        tables=tables,
        notes=notes,
        passages=item_passages,
        scores=model_free | averaged[OTHER_TEXT] | averaged[GAZE] | runs.scores,
    )
    return AuditResult(results, explanation_files(explanations))


def _check_ranges(resamples: int, min_f1: float, seed: int, limit: int | None) -> None:
    if resamples not in RESAMPLES:
        raise GazelensError(f"resamples runs from 100 to 10,000, not {resamples}.")
    if not 0 <= min_f1 <= 1:
        raise GazelensError(f"The minimum F1 runs from 0 to 1, not {min_f1}.")
    if seed < 0:
        raise GazelensError(f"The seed must be 0 or more, not {seed}.")
    if limit is not None and limit < 1:
        raise GazelensError(f"The limit must be at least 1 item, not {limit}.")


def _of_tasks(whole: Study, tasks: list[str]) -> Study:
    """All items of these tasks, unsampled. They say which labels and questions there are."""
    if not tasks:
        return whole
    return restrict(whole, items=select(whole, tasks=tasks).trials["item"])


def _sample(
    whole: Study, selection: TrialSelection, limit: int | None, seed: int
) -> tuple[Study, list[str]]:
    """Draw from the items that pass the filters. A larger sample holds a smaller one."""
    has_trials = not whole.trials.is_empty()
    items = (selection.trials if has_trials else whole.items)["item"].unique().sort()
    if limit is None or limit >= len(items):
        return whole, []
    sampled = items.gather(np.random.default_rng(seed).permutation(len(items))[:limit])
    note = f"This is a random sample of {limit:,} of {len(items):,} items (seed {seed})."
    if not has_trials:
        return restrict(whole, items=sampled), [note]
    # The other trials stay in the study, since they tell the recipe about their readers.
    selection.keep(pl.col("item").is_in(sampled.implode()), "item outside the sample")
    return whole, [note]


def _compare(
    gaze: HumanGaze,
    item_passages: dict[str, Passage],
    model_free: WordScores,
    runs: ModelRuns,
    statistics: _Statistics,
) -> dict[str, pl.DataFrame]:
    """Every table of comparisons, made language by language."""
    study = gaze.study
    scores = model_free | runs.kept_scores
    items = study.items.select("item", "text").join(study.texts, on="text", maintain_order="left")

    parts = {name: [schema.to_frame()] for name, schema in TABLES.items()}
    for language in track(items["language"].unique().sort(), "Comparing"):
        language_items = items.filter(language=language)
        predictions, faithfulness = (
            table.join(language_items, on="item", how="semi", maintain_order="left")
            for table in (runs.predictions, runs.faithfulness)
        )
        panel = ScorePanel(language_items, gaze.trials, scores, gaze.scores, **statistics)
        named_rows = analyse(
            panel, [item_passages[item] for item in panel.items], predictions, faithfulness
        )
        for name, rows in groupby(named_rows, key=itemgetter(0)):
            table = [row | {"language": language} for _, row in rows]
            parts[name].append(pl.DataFrame(table, TABLES[name]))
    return {name: pl.concat(tables, rechunk=True) for name, tables in parts.items()}
