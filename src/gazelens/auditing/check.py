"""Check the quality of a study's recordings. This needs no model."""

from functools import cached_property
from pathlib import Path
from typing import Annotated

import polars as pl

from gazelens.auditing.options import GazeScoring, RecipeName
from gazelens.auditing.planning import plan_study
from gazelens.datasets import load
from gazelens.errors import GazelensError
from gazelens.files import PathLike
from gazelens.gaze.advice import KEEP, assess_readers
from gazelens.gaze.filters import Tasks
from gazelens.gaze.measures import reading_measures
from gazelens.gaze.quality import trial_quality
from gazelens.gaze.reading import average_readers
from gazelens.options import Flag, Languages, Overwrite, Seed, spell, spell_job, with_options
from gazelens.report import folders
from gazelens.report.check import GazeFindings, sentences
from gazelens.report.methods.check import check_methods
from gazelens.report.methods.paragraph import MethodsParagraph
from gazelens.saving import OutputFolder
from gazelens.study import Study
from gazelens.study.notebook import summary_html
from gazelens.study.scores import GAZE


class GazeCheck:
    """The result of `check_gaze`: advice on each reader, and a plan for recruiting more.

    The manual's page "Is my gaze data good enough?" describes every column of the tables.

    Args:
        findings: What `check_gaze` computed. Call that function instead of creating this class.

    Attributes:
        verdict: The findings, as a list of sentences. The first says how many people to recruit.
        recruitment: The plan for the whole study. Its `people` is the number of people to recruit,
            and its `expected` is the number that would be enough with average luck. Its `outcome`
            takes the same values as that column of `plan`.
        settings: The filters, recipe and seed that were used.
        readers: A table with a row for each `reader`. It has measures of data quality, such as
            `sample_rate` and `data_loss`, the `advice` (`keep`, `check` or `drop`), and the
            `reasons` for that advice.
        trials: A table with the measures of data quality for each `trial`, which is one person's
            reading of one item.
        plan: A table with a row for each `language` and kind of `tracker`. Three columns count
            usable readers per item: `readers` is the number so far, `needed` is the number that
            this gaze calls for (with a 95% interval), and `planned` is the number that the plan
            aims for. `sittings` is the number of people to recruit, at one recording session each,
            and `outcome` says whether you need any more.
        reliability: A table of the rank correlation between the mean gaze of two separate groups of
            readers, with its 95% interval. It has a row for each `language`, `tracker`, `source`
            and group size (`readers`).
    """

    def __init__(self, findings: GazeFindings) -> None:
        self._findings = findings
        self.verdict = sentences(findings)
        self.settings = findings.settings
        self.readers = findings.readers
        self.trials = findings.trials
        self.recruitment = findings.recruitment
        self.plan = findings.recruitment.table()
        self.reliability = findings.curve

    @cached_property
    def measures(self) -> pl.DataFrame:
        """The reading measures of each word in each trial, as `reading_measures` gives them."""
        return reading_measures(self._findings.study)

    @cached_property
    def methods_paragraph(self) -> MethodsParagraph:
        """A methods paragraph for a paper, with the data, settings, exclusions and versions used.

        It is a string. Its attributes `latex`, `bibtex` and `references` give the paragraph in
        LaTeX, and the works that it cites.
        """
        return check_methods(self._findings)

    def save(self, folder: PathLike, *, pictures: int = 12, overwrite: bool = False) -> Path:
        """Write the report `gaze.html`, the tables as CSV, the figures and the methods paragraph.

        Args:
            folder: The folder to write to. If it contains an earlier check, that is replaced.
            pictures: How many trials, and how many texts, the report shows with their gaze.
            overwrite: Also replace files in the folder that gazelens did not write, or that were
                changed since it wrote them.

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
    """Assess the quality of each reader's recording, and say how many more people to recruit.

    Each language and each kind of tracker gets its own plan for recruiting. A plan counts only
    usable trials: those that have gaze on the words, were not disturbed, and are not from a reader
    who should be dropped. For a study that was made with `collect`, trials of all tasks count by
    default, and the plan is the same as on the researcher's page of that collection.

    Args:
        study: A `Study`, a study's folder, or the name of a dataset.
        out: A folder in which to save the report and its tables, as `GazeCheck.save` does. By
            default nothing is saved.
        pictures: How many trials, and how many texts, the report shows with their gaze.

    Returns:
        The advice on each reader, the plan for recruiting, and the tables behind them.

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
        raise GazelensError(
            f"{loaded.name} has no trials, so there is no gaze to check. Add recordings to it with "
            f"{spell_job('import_recordings')}."
        )
    planned = plan_study(loaded, trials, task, scoring, seed)
    recipes = dict.fromkeys(gaze.recipe.name for gaze in planned.gaze.values())
    settings = {
        "languages": loaded.languages,
        "tasks": planned.tasks,
        "drop_unfit": True,
        "undisturbed": "disturbed" in loaded.trials,
        "recipe": ", ".join(recipes) or (scoring.chosen and scoring.chosen.name),
        "seed": seed,
    }
    readers = assess_readers(loaded, trials)
    findings = GazeFindings(loaded, readers, trials, settings, planned.recruitment, planned.curve)
    for kind, gaze in planned.gaze.items():
        scores = average_readers(gaze.study, gaze.scores[GAZE], GAZE, count_skips=True)
        findings.scores[kind] = scores
        findings.notes += [
            f"With the {kind}: {note}" if len(planned.gaze) > 1 else note for note in gaze.notes
        ]
    result = GazeCheck(findings)
    if out is not None:
        result.save(out, pictures=pictures, overwrite=overwrite)
    return result
