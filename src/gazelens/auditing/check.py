"""The check of recordings, before any model is involved."""

from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Annotated

import numpy as np
import polars as pl

from gazelens.analysis.estimates import Estimate
from gazelens.analysis.metrics import neutral_where_unknown
from gazelens.analysis.subsampling import reliability
from gazelens.auditing.options import GazeScoring, RecipeName
from gazelens.auditing.people import measure_gaze
from gazelens.datasets import load
from gazelens.errors import GazelensError
from gazelens.files import PathLike
from gazelens.gaze.advice import DROP, KEEP, assess_readers
from gazelens.gaze.filters import Tasks, TrialFilters, select
from gazelens.gaze.measures import reading_measures
from gazelens.gaze.planning import PLAN, plan_readers
from gazelens.gaze.quality import trial_quality
from gazelens.gaze.reading import average_readers
from gazelens.options import Flag, Languages, Overwrite, Seed, spell, spell_job, with_options
from gazelens.report import folders
from gazelens.report.check import GazeFindings, sentences
from gazelens.saving import OutputFolder
from gazelens.study import Study
from gazelens.study.notebook import summary_html
from gazelens.study.scores import GAZE, TrialScores
from gazelens.study.selection import TrialSelection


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

    def _repr_html_(self) -> str:
        doubtful = self.readers.filter(pl.col("advice") != KEEP)["reader", "advice", "reasons"]
        title = f"Gaze check of {self._findings.study.name}"
        return summary_html(title, self.verdict, [doubtful.columns, *doubtful.rows()])


@with_options
def check_gaze(
    study: Study | PathLike,
    *,
    out: PathLike | None = None,
    pictures: Annotated[int, Flag("N")] = 12,
    language: Languages = None,
    task: Tasks = None,
    recipe: RecipeName = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> GazeCheck:
    """Assess each reader's recording, and say for each language how many readers to recruit.

    The plan does not count the readers who are to be dropped.

    Args:
        study: A `Study`, or the folder or dataset name to load one from.
        out: A folder in which to save the page and its tables, as `GazeCheck.save` does.
        pictures: How many trials and texts the page draws.

    Returns:
        The advice on each reader, the plan, and the tables behind them.

    Raises:
        GazelensError: If the study has no trials.
    """
    scoring = GazeScoring(recipe)
    if pictures < 0:
        raise GazelensError(f"{spell('pictures')} must be 0 or more, not {pictures}.")
    if out is not None:
        OutputFolder(Path(out), folders.CHECK, overwrite).check()
    loaded = load(study, language=language)
    trials = trial_quality(loaded)
    if trials.is_empty():
        raise GazelensError(f"{loaded.name} has no trials, so there is no gaze to check.")
    filters = TrialFilters(task=task)
    settings = {
        "languages": loaded.languages,
        "tasks": filters.tasks_in(loaded),
        "drop_unfit": True,
        "recipe": scoring.chosen and scoring.chosen.name,
        "seed": seed,
    }
    findings = GazeFindings(loaded, assess_readers(loaded, trials), trials, settings)
    if loaded.trials["item"].count():
        selection = select(loaded, filters, keep_excluded=True)
        try:
            _plan(findings, selection, scoring)
        except GazelensError as error:
            findings.obstacle = str(error)
    else:
        findings.obstacle = (
            f"No trial has a text yet. Add them with {spell_job('import_recordings')}, passing "
            f"{spell('texts')} and {spell('boxes')}."
        )
    result = GazeCheck(findings)
    if out is not None:
        result.save(out, pictures=pictures, overwrite=overwrite)
    return result


def _on_measured_words(
    trials: pl.DataFrame, scores: dict[str, TrialScores]
) -> dict[str, TrialScores]:
    """Without the words that nobody has. One that only some readers lack is neutral for those."""
    complete = {source: dict(by_trial) for source, by_trial in scores.items()}
    for names in trials.group_by("item").agg("trial")["trial"].to_list():
        is_unknown = np.isnan([scores[GAZE][name] for name in names])
        for by_trial in complete.values() if is_unknown.any() else ():
            for name in by_trial.keys() & names:
                by_trial[name] = neutral_where_unknown(by_trial[name][~is_unknown.all(axis=0)])
    return complete


def _plan(findings: GazeFindings, selection: TrialSelection, scoring: GazeScoring) -> None:
    """Fill in the plan, the curve of reliability and the scores."""
    study, settings = findings.study, findings.settings
    texts = study.items.join(study.texts, on="text")["item", "paragraph", "language"]
    recorded = selection.trials.join(texts, on="item")
    unfit = findings.readers.filter(advice=DROP)["reader"]
    selection.keep(~pl.col("reader").is_in(unfit.implode()), "unfit by the gaze check")
    gaze = measure_gaze(study, selection, scoring, mixed_donors=True)
    usable = gaze.trials.drop_nulls("reading_time").join(texts, on="item")

    plans = []
    curves = [findings.curve]
    for language in recorded["language"].unique().sort():
        trials = usable.filter(language=language)
        agreement = reliability(
            trials, _on_measured_words(trials, gaze.scores), abs(settings["seed"])
        )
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
    settings["recipe"] = gaze.recipe.name
