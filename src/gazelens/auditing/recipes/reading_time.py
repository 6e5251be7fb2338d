"""The default recipe for lab recordings: each word's share of a trial's reading time."""

from typing import ClassVar

import polars as pl

from gazelens.auditing.recipes.base import Recipe
from gazelens.controls import other_text_fixations
from gazelens.errors import GazelensError
from gazelens.gaze.fixations import fixations_of
from gazelens.gaze.measures import TIMES, measures_of
from gazelens.gaze.reading import on_words, reading_times, trial_scores
from gazelens.options import spell
from gazelens.study import Study
from gazelens.study.scores import TrialScores


class ReadingTime(Recipe):
    """Each word's share of the trial's reading time.

    Where a study has a table of the measure for a trial, that is used in place of its fixations.
    """

    name = "reading_time"
    measures = TIMES
    merges_webcam_samples: ClassVar[bool] = False
    """Whether a webcam's samples are merged into fixations, however little noise they have."""

    def __init__(self, study: Study, whole_study: Study, measure: str) -> None:
        super().__init__(study, whole_study, measure)
        self._measure = measure
        tabulated = study.measures.select("trial", "word", duration=measure).drop_nulls()
        self._tabulated = tabulated.filter(pl.col("duration") > 0)
        fixations = fixations_of(study, merge_webcams=self.merges_webcam_samples)
        self._fixations = fixations.join(tabulated, on="trial", how="anti", maintain_order="left")
        if study.measures["word"].count() and not (tabulated.height or self._fixations.height):
            available = [name for name in TIMES if study.measures[name].count()]
            advice = (
                f"It has {', '.join(available)}. To use another measure, run "
                f"{spell('measure', available[0], job='audit')}."
                if available
                else f"Import a table of words that has one of {', '.join(TIMES)}."
            )
            raise GazelensError(f"{study.name} has no values for the measure {measure}. {advice}")
        word_times = self._word_times(study, self._fixations, self._tabulated)
        self.scores = trial_scores(study, word_times)
        self.reading_times = word_times.group_by("trial").agg(reading_time=pl.sum("time"))

    def other_text_scores(self, study: Study, other_trials: dict[str, str]) -> TrialScores:
        fixations = other_text_fixations(study, self._fixations, other_trials)
        tabulated = other_text_fixations(study, self._tabulated, other_trials)
        return trial_scores(study, self._word_times(study, fixations, tabulated))

    def _word_times(
        self, study: Study, fixations: pl.DataFrame, tabulated: pl.DataFrame
    ) -> pl.DataFrame:
        """The measure as `time`, for each `trial` and `word` that has any."""
        if self._measure == "total_time":
            times = reading_times(study, fixations)
        else:
            measures = measures_of(on_words(study, fixations))
            times = measures.select("trial", "word", time=self._measure).filter(pl.col("time") > 0)
        sums = tabulated.group_by("trial", "word", maintain_order=True).agg(time=pl.sum("duration"))
        return pl.concat([times, sums])
