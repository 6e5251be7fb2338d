"""One audit from start to end."""

import os
from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np
import polars as pl

from gazelens.audit.models import ModelRuns, coverage_notes, explanation_files, gather_runs
from gazelens.audit.people import HumanGaze, measure_gaze, rationale_notes, size_notes
from gazelens.audit.recipes import check_recipe
from gazelens.audit.result import AuditResult
from gazelens.compare import ScorePanel, analyse
from gazelens.compare.tables import TABLES
from gazelens.controls import text_controls
from gazelens.datasets import opened
from gazelens.errors import GazelensError
from gazelens.explain.options import RunOptions, label_names
from gazelens.files import PathLike, listed
from gazelens.formats.delimited import column_name
from gazelens.gaze.filters import TrialSelection, select, usual_tasks
from gazelens.gaze.quality import unaligned
from gazelens.gaze.reading import average_readers
from gazelens.progress import track
from gazelens.report.results import Results
from gazelens.study import Study
from gazelens.study.passages import Passage, passages
from gazelens.study.scores import GAZE, OTHER_TEXT, WordScores, rationale_scores
from gazelens.study.study import restrict

RESAMPLES = range(100, 10_001)


def audit(
    study: Study | PathLike,
    model: Any = None,
    *,
    explanations: Any = None,
    generator: Any = None,
    language: str | Sequence[str] | None = None,
    task: str | Sequence[str] | None = None,
    cohort: str | Sequence[str] | None = None,
    min_accuracy: float | None = None,
    glasses: bool | None = None,
    correct_only: bool = False,
    undisturbed: bool = False,
    drop_unfit: bool = False,
    recipe: str | None = None,
    count_skips: bool = False,
    min_f1: float = 0.5,
    faithfulness: bool = False,
    resamples: int = 1000,
    seed: int = 0,
    device: str | None = None,
    limit: int | None = None,
    methods: Any = None,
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
        language: ISO codes. By default, all.
        task: By default `information_seeking` if the study has it, and otherwise all.
        cohort: By default, all.
        min_accuracy: Keep readers whose tracker accuracy is above this percentage.
        glasses: Keep only the readers known to wear glasses, or known not to.
        correct_only: Keep only trials with a correct answer.
        undisturbed: Leave out collected trials that were read again, hidden, covered or lost.
        drop_unfit: Leave out the readers that `check_gaze` advises to drop.
        recipe: `published` or `robust`. By default `robust` for webcams, and else `published`.
        count_skips: Count a reader who skipped a word as 0 in its mean; the paper leaves them out.
        min_f1: Compare an explanation only if its prediction reaches this F1, from 0 to 1.
        faithfulness: Also measure comprehensiveness and sufficiency, at about ten forward passes
            for each item and source.
        resamples: Draws behind the intervals of ranks and medians, from 100 to 10,000.
        seed: For those draws, `limit`, the split halves and random controls.
        device: Where models run, such as `cpu` or `cuda:1`. `auto` spreads one over all there are.
        limit: Audit a random sample of this many items.
        methods: A name, `all`, a function or a `Method`; a list of those; or a dict by name. By
            default five for an encoder, and for a decoder all that need one pass.
        target: `predicted` explains the model's own answer, and `gold` the right one, which
            `min_f1` never removes.
        prompt: For a model that writes, in place of the default. It holds `{text}`, and may hold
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
        The answer for each model, and all tables behind it.
    """
    measure = column_name(measure)
    check_recipe(recipe, measure)
    options = RunOptions(methods, target, prompt, label_names(labels), pairs, device, dtype, ray)
    for wrong, why in (
        (resamples not in RESAMPLES, f"resamples runs from 100 to 10,000, not {resamples}."),
        (not 0 <= min_f1 <= 1, f"The least F1 runs from 0 to 1, not {min_f1}."),
        (seed < 0, f"The seed must be 0 or more, not {seed}."),
        (limit is not None and limit < 1, f"The limit must be at least 1 item, not {limit}."),
    ):
        if wrong:
            raise GazelensError(why)
    whole = opened(study, language)
    if whole.items.is_empty():
        raise GazelensError(
            f"{whole.name} has no items, so there is nothing to audit. "
            "Add texts with gazelens import --texts."
        )

    filters: dict[str, Any] = {
        "tasks": listed(task) or usual_tasks(whole),
        "cohorts": listed(cohort),
        "min_accuracy": min_accuracy,
        "glasses": glasses,
        "correct_only": correct_only,
        "undisturbed": undisturbed,
        "drop_unfit": drop_unfit,
    }
    selection = select(whole, **filters)
    sampled, sample_notes = _sample(whole, selection, limit, seed)
    has_methods = bool(listed(model)) or explanations is not None
    gaze = measure_gaze(sampled, selection, recipe, measure=measure, for_lift=has_methods)
    part = gaze.study
    rationales = rationale_scores(part)
    from_text = rationales | text_controls(part)
    if surprisal is not None:
        from gazelens.models.surprisal import surprisal_scores

        from_text |= surprisal_scores(part, surprisal, device)
    averaged = {
        source: average_readers(part, gaze.scores[source], source, count_skips=count_skips)
        for source in (OTHER_TEXT, GAZE)
    }
    runs = gather_runs(
        part,
        model,
        explanations,
        options,
        whole=_of_tasks(whole, filters["tasks"]) if listed(model) else None,
        min_f1=min_f1,
        faithfulness_of=rationales | averaged[GAZE] if faithfulness else None,
        seed=seed,
    )
    notes = [*sample_notes, *whole.notes, *gaze.notes, *rationale_notes(part, rationales)]
    notes += runs.notes + coverage_notes(runs)
    if generator is not None:
        from gazelens.audit.synthetic import synthetic_gaze

        synthetic, remarks = synthetic_gaze(
            part, generator, measure=measure, count_skips=count_skips, seed=seed, device=device
        )
        from_text, notes = from_text | synthetic, notes + remarks

    statistics: dict[str, Any] = {"resamples": resamples, "seed": seed, "count_skips": count_skips}
    shown = passages(part)
    tables = _compare(gaze, shown, from_text, runs, statistics) | {
        "predictions": runs.predictions,
        "exclusions": selection.steps,
        "unaligned": unaligned(part),
    }
    notes += size_notes(gaze) + [
        f"No trial in '{code}' is left." for code in whole.languages if code not in part.languages
    ]
    settings = filters | statistics | {"recipe": gaze.recipe, "min_f1": min_f1, "limit": limit}
    settings |= {"target": target, "prompt": prompt, "labels": dict(options.labels), "pairs": pairs}
    settings |= {"surprisal": surprisal and os.fspath(surprisal), "dtype": dtype}
    settings |= {"measure": measure}
    return AuditResult(
        Results(
            study={
                key: getattr(whole, key) for key in ("name", "simulated", "licence", "citation")
            },
            settings=settings | {"recipe_fitted_on": gaze.fitted_languages},
            tables=tables,
            notes=notes,
            passages=shown,
            scores=from_text | averaged[OTHER_TEXT] | averaged[GAZE] | runs.scores,
        ),
        explanation_files(explanations),
    )


def _of_tasks(whole: Study, tasks: list[str]) -> Study:
    """The items that say what labels and questions there are: before any sample is drawn."""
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
    chosen = items.gather(np.random.default_rng(seed).permutation(len(items))[:limit])
    note = f"This is a random sample of {limit:,} of {len(items):,} items (seed {seed})."
    if not has_trials:
        return restrict(whole, items=chosen), [note]
    # The other trials stay in the study, since they tell the recipe about their readers.
    selection.keep(pl.col("item").is_in(chosen.implode()), "item outside the sample")
    return whole, [note]


def _compare(
    gaze: HumanGaze,
    shown: dict[str, Passage],
    from_text: WordScores,
    runs: ModelRuns,
    statistics: dict[str, Any],
) -> dict[str, pl.DataFrame]:
    study, scores = gaze.study, from_text | runs.kept_scores
    items = study.items.select("item", "text").join(study.texts, on="text", maintain_order="left")

    parts = {name: [schema.to_frame()] for name, schema in TABLES.items()}
    for language in track(items["language"].unique().sort(), "Comparing"):
        chosen = items.filter(language=language)
        predictions, faithfulness = (
            table.join(chosen, on="item", how="semi", maintain_order="left")
            for table in (runs.predictions, runs.faithfulness)
        )
        panel = ScorePanel(chosen, gaze.trials, scores, gaze.scores, **statistics)
        found = analyse(panel, [shown[item] for item in panel.items], predictions, faithfulness)
        for name, rows in groupby(found, key=itemgetter(0)):
            table = [row | {"language": language} for _, row in rows]
            parts[name].append(pl.DataFrame(table, TABLES[name]))
    return {name: pl.concat(tables, rechunk=True) for name, tables in parts.items()}
