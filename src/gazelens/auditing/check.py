"""The check of recordings, before any model is involved."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

import polars as pl

from gazelens.analysis.estimates import Estimate
from gazelens.analysis.subsampling import reliability
from gazelens.auditing.people import measure_gaze
from gazelens.auditing.recipes import check_recipe
from gazelens.datasets import resolve_study
from gazelens.errors import GazelensError
from gazelens.files import PathLike, listed
from gazelens.gaze.advice import DROP, assess_readers
from gazelens.gaze.filters import TrialSelection, default_tasks, select
from gazelens.gaze.measures import reading_measures
from gazelens.gaze.planning import PLAN, plan_readers
from gazelens.gaze.quality import trial_quality
from gazelens.gaze.reading import average_readers
from gazelens.report import folders
from gazelens.report.check import GazeFindings, sentences
from gazelens.saving import OutputFolder
from gazelens.study import Study
from gazelens.study.scores import GAZE


class GazeCheck:
    """The result of `check_gaze`: advice on each reader, and a plan for recruiting more.

    The guide to gaze describes every column of the tables.

    Args:
        findings: What `check_gaze` computed. Call that function rather than this class.

    Attributes:
        verdict: The findings, as a list of sentences.
        settings: The filters, recipe and seed that were used.
        readers: A row for each `reader`: measures of data quality such as `sample_rate` and
            `data_loss`, the `advice` (`keep`, `check` or `drop`), and the `reasons` for it.
        trials: The measures of data quality for each `trial`.
        plan: A row for each `language`: the `readers` per item that it has, how many are `needed`
            (with a 95% interval), how many `more` that is, and the `sittings` to recruit.
        reliability: The rank correlation between the mean gaze of two separate groups of
            `readers`, by `language`, `source` and group size, with a 95% interval.
    """

    def __init__(self, findings: GazeFindings) -> None:
        self._findings = findings
        self.verdict = sentences(findings)
        self.settings = findings.settings
        self.readers = findings.readers
        self.trials = findings.trials
        self.plan = findings.plan
        self.reliability = findings.curve

    @cached_property
    def measures(self) -> pl.DataFrame:
        """The reading measures of each word in each trial, as `reading_measures` gives them."""
        return reading_measures(self._findings.study)

    def save(self, folder: PathLike, *, pictures: int = 12, overwrite: bool = False) -> Path:
        """Write `gaze.html`, and the tables as CSV.

        Args:
            folder: An earlier check in it is replaced.
            pictures: How many trials and texts to draw.
            overwrite: Also replace files there that a check did not write.

        Returns:
            The path of `gaze.html`.
        """
        from gazelens.report.check_page import write_check

        out = OutputFolder(Path(folder), folders.CHECK, overwrite)
        return write_check(self._findings, self.measures, out, pictures)

    def __repr__(self) -> str:
        return "\n".join([f"<Gaze check of {self._findings.study.name}>", *self.verdict])


def check_gaze(
    study: Study | PathLike,
    *,
    language: str | Sequence[str] | None = None,
    task: str | Sequence[str] | None = None,
    drop_unfit: bool = False,
    recipe: str | None = None,
    seed: int = 0,
) -> GazeCheck:
    """Assess each reader's recording, and say for each language how many readers to recruit.

    Args:
        study: A `Study`, or the folder or dataset name to load one from.
        language: ISO codes. By default, all.
        task: The trials to plan for. By default `information_seeking` if the study has it.
        drop_unfit: Changes nothing: the plan never counts the readers who are to be dropped.
        recipe: How gaze becomes word scores: a recipe's name. By default `robust` for webcams,
            and otherwise `reading_time`.
        seed: For the random groups of readers.

    Returns:
        The advice on each reader, the plan, and the tables behind them.

    Raises:
        GazelensError: If the study has no trials.
    """
    check_recipe(recipe)
    loaded = resolve_study(study, language)
    trials = trial_quality(loaded)
    if trials.is_empty():
        raise GazelensError(f"{loaded.name} has no trials, so there is no gaze to check.")
    filters = {"languages": loaded.languages, "tasks": listed(task) or default_tasks(loaded)}
    settings = {**filters, "drop_unfit": True, "recipe": recipe, "seed": seed}
    findings = GazeFindings(loaded, assess_readers(loaded, trials), trials, settings)
    if not loaded.trials["item"].count():
        findings.obstacle = (
            "No trial has a text yet. Add them with gazelens import --texts --boxes."
        )
        return GazeCheck(findings)

    selection = select(loaded, tasks=listed(task), keep_excluded=True)
    try:
        _plan(findings, selection)
    except GazelensError as error:
        findings.obstacle = str(error)
    return GazeCheck(findings)


def _plan(findings: GazeFindings, selection: TrialSelection) -> None:
    """Fill in the plan, the curve of reliability and the scores."""
    study, settings = findings.study, findings.settings
    texts = study.items.join(study.texts, on="text")["item", "paragraph", "language"]
    recorded = selection.trials.join(texts, on="item")
    unfit = findings.readers.filter(advice=DROP)["reader"]
    selection.keep(~pl.col("reader").is_in(unfit.implode()), "unfit by the gaze check")
    gaze = measure_gaze(study, selection, settings["recipe"], mixed_donors=True)
    usable = gaze.trials.drop_nulls("reading_time").join(texts, on="item")

    plans = []
    curves = [findings.curve]
    for language in recorded["language"].unique().sort():
        trials = usable.filter(language=language)
        agreement = reliability(trials, gaze.scores, abs(settings["seed"]))
        needed = agreement.needed.get("beyond_layout", agreement.needed.get("whole", Estimate()))
        plan = plan_readers(
            recorded.filter(language=language), trials, needed.value, needed.interval
        )
        plans.append(asdict(plan) | {"language": language})
        curves.append(agreement.curve.with_columns(language=pl.lit(language)))
    findings.plan = pl.DataFrame(plans, PLAN)
    findings.curve = pl.concat(curves)
    findings.scores = average_readers(gaze.study, gaze.scores[GAZE], GAZE, count_skips=True)
    findings.notes = gaze.notes
    settings["recipe"] = gaze.recipe
