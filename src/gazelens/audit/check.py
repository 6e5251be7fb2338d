"""The check of recordings, before any model is involved."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import polars as pl

from gazelens.audit.people import measure_gaze
from gazelens.audit.recipes import check_recipe
from gazelens.compare.subsampling import reliability
from gazelens.datasets import opened
from gazelens.errors import GazelensError
from gazelens.files import PathLike, listed
from gazelens.gaze.advice import DROP, judge_readers
from gazelens.gaze.filters import TrialSelection, select, usual_tasks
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
    """What `check_gaze` found. `docs/gaze.md` describes the tables."""

    def __init__(self, findings: GazeFindings) -> None:
        self._findings = findings
        self.verdict, self.settings = sentences(findings), findings.settings
        self.readers, self.trials = findings.readers, findings.trials
        self.plan, self.reliability = findings.plan, findings.curve

    @cached_property
    def measures(self) -> pl.DataFrame:
        return reading_measures(self._findings.study)

    def save(self, folder: PathLike, *, pictures: int = 12, overwrite: bool = False) -> Path:
        """Write `gaze.html`, and the tables as CSV.

        Args:
            folder: An earlier check in it is replaced.
            pictures: How many trials and texts to draw.
            overwrite: Also replace files there that a check did not write.

        Returns:
            The page.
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
    """Judge each reader's recording, and say for each language how many readers to recruit.

    Args:
        study: A `Study`, or the folder or dataset name to load one from.
        language: ISO codes. By default, all.
        task: The trials to plan for. By default `information_seeking` if the study has it.
        drop_unfit: Changes nothing: the plan never counts the readers who are to be dropped.
        recipe: `published` or `robust`. By default `robust` for webcams, and else `published`.
        seed: For the random groups of readers.

    Returns:
        The advice on each reader, the plan, and the tables behind them.
    """
    check_recipe(recipe)
    whole = opened(study, language)
    trials = trial_quality(whole)
    if trials.is_empty():
        raise GazelensError(f"{whole.name} has no trials, so there is no gaze to check.")
    filters = {"languages": whole.languages, "tasks": listed(task) or usual_tasks(whole)}
    settings = {**filters, "drop_unfit": True, "recipe": recipe, "seed": seed}
    findings = GazeFindings(whole, judge_readers(whole, trials), trials, settings)
    if not whole.trials["item"].count():
        findings.obstacle = (
            "No trial has a text yet. Add them with gazelens import --texts --boxes."
        )
        return GazeCheck(findings)

    selection = select(whole, tasks=listed(task), keep_excluded=True)
    try:
        _plan(findings, selection)
    except GazelensError as error:
        findings.obstacle = str(error)
    return GazeCheck(findings)


def _plan(findings: GazeFindings, selection: TrialSelection) -> None:
    """Fill in the plan, the curve of reliability and the scores."""
    whole, settings = findings.study, findings.settings
    texts = whole.items.join(whole.texts, on="text")["item", "paragraph", "language"]
    recorded = selection.trials.join(texts, on="item")
    unfit = findings.readers.filter(advice=DROP)["reader"]
    selection.keep(~pl.col("reader").is_in(unfit.implode()), "unfit by the gaze check")
    gaze = measure_gaze(whole, selection, settings["recipe"], mixed_donors=True)
    usable = gaze.trials.drop_nulls("reading_time").join(texts, on="item")

    plans, curves = [], [findings.curve]
    for language in recorded["language"].unique().sort():
        trials = usable.filter(language=language)
        found = reliability(trials, gaze.scores, abs(settings["seed"]))
        needed = found.needed.get("beyond_layout", found.needed.get("whole"))
        row = plan_readers(recorded.filter(language=language), trials, needed)
        plans.append(row | {"language": language})
        curves.append(found.curve.with_columns(language=pl.lit(language)))
    findings.plan, findings.curve = pl.DataFrame(plans, PLAN), pl.concat(curves)
    findings.scores = average_readers(gaze.study, gaze.scores[GAZE], GAZE, count_skips=True)
    findings.notes, settings["recipe"] = gaze.notes, gaze.recipe
