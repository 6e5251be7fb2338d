"""One audit from start to end."""

import os
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import polars as pl

from gazelens.analysis import ScorePanel, analyse
from gazelens.analysis.annotators import against_annotators
from gazelens.analysis.tables import TABLES
from gazelens.auditing.models import (
    ModelRuns,
    Models,
    ScoreTables,
    coverage_notes,
    explanation_files,
    gather_runs,
)
from gazelens.auditing.options import Analysis, GazeScoring
from gazelens.auditing.people import (
    HumanGaze,
    annotator_notes,
    measure_gaze,
    rationale_notes,
    size_notes,
)
from gazelens.auditing.result import AuditResult
from gazelens.controls import text_controls
from gazelens.datasets import load
from gazelens.errors import GazelensError
from gazelens.explaining.options import RunOptions
from gazelens.files import PathLike, listed
from gazelens.gaze.by_tracker import for_each_selection
from gazelens.gaze.filters import TrialFilters, select
from gazelens.gaze.quality import unaligned
from gazelens.gaze.reading import average_readers
from gazelens.naming import named_models, public_names
from gazelens.options import Flag, Languages, Overwrite, spell, with_options
from gazelens.progress import track
from gazelens.report import folders
from gazelens.report.results import Results
from gazelens.report.stored import about_study
from gazelens.report.wording import language_name, pointer_notes
from gazelens.saving import OutputFolder
from gazelens.study import Study
from gazelens.study.passages import passages
from gazelens.study.scores import (
    GAZE,
    OTHER_TEXT,
    WordScores,
    annotator_scores,
    model_of,
    rationale_scores,
)
from gazelens.study.selection import TrialSelection
from gazelens.study.study import restrict

if TYPE_CHECKING:
    from gazelens.scanpaths.generator import ScanpathGenerator


@with_options
def audit(
    study: Study | PathLike,
    model: Annotated[Models, Flag("[NAME=]MODEL", repeats=True)] = None,
    *,
    explanations: Annotated[ScoreTables, Flag("[MODEL=]FILE", repeats=True)] = None,
    generator: Annotated["ScanpathGenerator | Study | PathLike | None", Flag("MODEL")] = None,
    language: Languages = None,
    out: PathLike | None = None,
    overwrite: Overwrite = False,
    filters: TrialFilters,
    scoring: GazeScoring,
    running: RunOptions,
    analysis: Analysis,
) -> AuditResult:
    """Find out which explanation method points where people looked, in each language.

    The audit explains the model's predictions with several methods, and ranks the methods by gaze
    lift. Gaze lift measures how well a method picks out the words that people looked at for longer
    than expected, given each word's length, frequency and position.

    Args:
        study: A `Study`, a study's folder, or the name of a dataset.
        out: A folder in which to save the report, as `AuditResult.save` does. By default nothing is
            saved. A folder that cannot be used is reported before any model runs.
        model: The model to explain, as a Hugging Face id or a folder. Write NAME=MODEL to give it a
            short name. Names such as bert#1 and bert#2 mark seeds of one model. If there is no
            model and no imported explanation, the audit only says how informative the gaze is. In
            Python, you can also pass a loaded model or an `Explainer`, a list of models, or a dict
            from names to models.
        explanations: A file of word scores that you computed elsewhere. Write MODEL=FILE to rank
            them together with that model's own methods. In Python, you can also pass a data frame,
            a list of files or frames, or a dict from the models' names to those.
        generator: Also compare synthetic gaze from this generator, which is a model that predicts
            how people read. Pass default for the one that comes with gazelens, a folder or a
            Hugging Face id. You can also pass scanpaths that you made elsewhere, as a study or a
            table of fixations.

    Returns:
        The recommended method for each model, language and kind of tracker, and all the tables
        behind it.

    Raises:
        GazelensError: If an argument is invalid, a model cannot be loaded, or the filters leave no
            trial.
    """
    # These are read more than once, and may be iterators, such as that of `Path.glob`.
    model = list(model) if isinstance(model, Iterator) else model
    explanations = list(explanations) if isinstance(explanations, Iterator) else explanations
    inputs = explanation_files(explanations)
    if out is not None:
        OutputFolder(Path(out), folders.AUDIT, overwrite, inputs).check()
    whole = load(study, language=language)
    if whole.items.is_empty():
        raise GazelensError(
            f"{whole.name} has no items, so there is nothing to audit. To add texts, run "
            f"{spell('texts', job='import_recordings')}."
        )

    filters = replace(
        filters, task=filters.tasks_in(whole), drop_unfit=scoring.drops_unfit(filters.drop_unfit)
    )
    sample, sample_notes = _sample(whole, filters, analysis.limit, analysis.seed)
    has_methods = bool(listed(model)) or explanations is not None
    people, failures = for_each_selection(
        whole, filters, partial(_People.of, whole, sample, scoring, has_methods)
    )

    # Models run once, on the items of all kinds of tracker.
    studies = [side.gaze.study for side in people.values()]
    audited = studies[0]
    if len(studies) > 1:
        audited = restrict(whole, items=pl.concat(study.items["item"] for study in studies))
    surprisal: WordScores = {}
    if analysis.surprisal is not None:
        from gazelens.models.surprisal import surprisal_scores

        surprisal = surprisal_scores(audited, analysis.surprisal, running.device)
    runs = gather_runs(
        audited,
        model,
        explanations,
        running,
        whole=_of_tasks(whole, listed(filters.task)) if listed(model) else None,
        min_f1=analysis.min_f1,
        faithfulness_of=_human_scores(audited, people) if analysis.faithfulness else None,
        seed=analysis.seed,
    )

    models = named_models(model)
    model_settings = {
        "models": public_names(models),
        "imported_explanations": explanations is not None,
        "models_run": list(dict.fromkeys(map(model_of, models))),
    }
    study_notes = [*failures, *sample_notes, *whole.notes]
    about = about_study(whole) | {"notes": study_notes}
    parts = []
    for kind, side in people.items():
        gaze = side.gaze
        notes = pointer_notes(kind, set(gaze.trials["task"])) + study_notes
        settings = _settings(gaze, filters, scoring, running, analysis) | model_settings
        own_runs = _runs_for(kind, list(people), runs.on_items(gaze.study.items["item"]))
        items = set(gaze.study.items["item"])
        further = {key: values for key, values in surprisal.items() if key.item in items}
        later_notes: list[str] = []
        if generator is not None:
            from gazelens.auditing.synthetic import synthetic_gaze

            synthetic, later_notes = synthetic_gaze(
                gaze, generator, scoring, analysis.seed, running.device
            )
            further |= synthetic
        tables, scores, found = _audit(side, further, own_runs, scoring, analysis)
        notes += found + later_notes + _size_notes(whole, gaze)
        parts.append(Results(about, settings, tables, notes, passages(gaze.study), scores))
    result = AuditResult(parts, inputs)
    if out is not None:
        result.save(out, overwrite=overwrite)
    return result


@dataclass
class _People:
    """The gaze of one kind of tracker, and its means over readers."""

    selection: TrialSelection
    gaze: HumanGaze
    other_text: WordScores
    own_gaze: WordScores

    @classmethod
    def of(
        cls,
        whole: Study,
        sample: pl.Series | None,
        scoring: GazeScoring,
        for_lift: bool,
        selection: TrialSelection,
    ) -> "_People":
        if sample is not None and whole.trials.is_empty():
            whole = restrict(whole, items=sample)
        elif sample is not None:
            # The other trials stay in the study, since they tell the recipe about their readers.
            selection.keep(pl.col("item").is_in(sample.implode()), "item outside the sample")
        gaze = measure_gaze(whole, selection, scoring, for_lift=for_lift)
        other_text, own_gaze = (
            average_readers(gaze.study, gaze.scores[name], name, count_skips=scoring.counts_skips)
            for name in (OTHER_TEXT, GAZE)
        )
        return cls(selection, gaze, other_text, own_gaze)


def _gaze_source(kind: str, kinds: list[str]) -> str:
    """The name of this kind of tracker's gaze in a model's table of faithfulness."""
    return GAZE if len(kinds) == 1 else f"{GAZE} ({kind})"


def _human_scores(audited: Study, people: dict[str, _People]) -> WordScores:
    """The rationales and the gaze whose faithfulness is measured.

    Faithfulness hides a share of all words, so gaze that lacks a score for any word is left out.
    """
    scores = rationale_scores(audited)
    for kind, side in people.items():
        for key, values in side.own_gaze.items():
            if not np.isnan(values).any():
                scores[key._replace(source=_gaze_source(kind, list(people)))] = values
    return scores


def _runs_for(kind: str, kinds: list[str], runs: ModelRuns) -> ModelRuns:
    """The runs, without the faithfulness of the gaze from other kinds of tracker."""
    others = [_gaze_source(other, kinds) for other in kinds if other != kind]
    faithfulness = runs.faithfulness.filter(~pl.col("source").is_in(others))
    source = pl.col("source").replace(_gaze_source(kind, kinds), GAZE)
    return replace(runs, faithfulness=faithfulness.with_columns(source))


def _audit(
    people: _People,
    further: WordScores,
    runs: ModelRuns,
    scoring: GazeScoring,
    analysis: Analysis,
) -> tuple[dict[str, pl.DataFrame], WordScores, list[str]]:
    """The tables, word scores and notes of one kind of tracker. `further` scores need no run."""
    gaze, own_gaze = people.gaze, people.own_gaze
    rationales = rationale_scores(gaze.study)
    model_free = rationales | text_controls(gaze.study) | further
    notes = [*people.selection.notes, *gaze.notes]
    notes += rationale_notes(gaze.study, rationales, own_gaze) + annotator_notes(gaze, own_gaze)
    notes += runs.notes + coverage_notes(runs)
    tables = _compare(gaze, model_free, runs, scoring, analysis) | {
        "predictions": runs.predictions,
        "exclusions": people.selection.steps,
        "unaligned": unaligned(gaze.study),
    }
    return tables, model_free | people.other_text | own_gaze | runs.scores, notes


def _size_notes(whole: Study, gaze: HumanGaze) -> list[str]:
    lacking = [code for code in whole.languages if code not in gaze.study.languages]
    return size_notes(gaze) + [
        f"There are no results for {language_name(code)}, because none of its trials is left."
        for code in lacking
    ]


def _settings(
    gaze: HumanGaze,
    filters: TrialFilters,
    scoring: GazeScoring,
    running: RunOptions,
    analysis: Analysis,
) -> dict[str, Any]:
    """The options as `results.json` records them, with every default that was chosen."""
    return {
        **filters.settings(),
        **asdict(analysis),
        "surprisal": analysis.surprisal and os.fspath(analysis.surprisal),
        **{
            name: getattr(running, name)
            for name in ("target", "prompt", "pairs", "thinking", "dtype")
        },
        "labels": running.labels or {},
        "count_skips": scoring.counts_skips,
        "measure": scoring.measure,
        "tracker": gaze.tracker,
        "recipe": gaze.recipe.name,
        "recipe_fitted_on": gaze.fitted_languages,
    }


def _of_tasks(whole: Study, tasks: list[str]) -> Study:
    """All items of these tasks, before sampling. They show which labels and questions exist."""
    if not tasks:
        return whole
    return restrict(whole, items=select(whole, TrialFilters(task=tasks)).trials["item"])


def _sample(
    whole: Study, filters: TrialFilters, limit: int | None, seed: int
) -> tuple[pl.Series | None, list[str]]:
    """Draw from the items that pass the filters.

    With the same seed, a larger sample contains every item of a smaller one.
    """
    if limit is None:
        return None, []
    passing = whole.items if whole.trials.is_empty() else select(whole, filters).trials
    items = passing["item"].unique().sort()
    if limit >= len(items):
        return None, []
    sampled = items.gather(np.random.default_rng(seed).permutation(len(items))[:limit])
    return sampled, [
        f"The audit uses a random sample of {limit:,} of {len(items):,} items (seed {seed})."
    ]


def _compare(
    gaze: HumanGaze,
    model_free: WordScores,
    runs: ModelRuns,
    scoring: GazeScoring,
    analysis: Analysis,
) -> dict[str, pl.DataFrame]:
    """Every table of comparisons, made language by language."""
    study = gaze.study
    item_passages = passages(study)
    scores, marks = model_free | runs.kept_scores, annotator_scores(study)
    items = study.items.select("item", "text").join(study.texts, on="text", maintain_order="left")

    parts = {name: [schema.to_frame()] for name, schema in TABLES.items()}
    for language in track(items["language"].unique().sort(), "Comparing"):
        language_items = items.filter(language=language)
        predictions, faithfulness = (
            table.join(language_items, on="item", how="semi", maintain_order="left")
            for table in (runs.predictions, runs.faithfulness)
        )
        panel = ScorePanel(
            language_items,
            gaze.trials,
            scores,
            gaze.scores,
            resamples=analysis.resamples,
            seed=analysis.seed,
            count_skips=scoring.counts_skips,
        )
        named_rows = analyse(
            panel, [item_passages[item] for item in panel.items], predictions, faithfulness
        )
        for name, rows in groupby(
            chain(named_rows, against_annotators(panel, marks)), key=itemgetter(0)
        ):
            table = [row | {"language": language} for _, row in rows]
            parts[name].append(pl.DataFrame(table, TABLES[name]))
    return {name: pl.concat(tables, rechunk=True) for name, tables in parts.items()}
