"""What a recipe is. A user's function becomes the `score_trial` of a `FixationRecipe`."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import ClassVar

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from gazelens.controls import other_text_fixations
from gazelens.errors import GazelensError, count
from gazelens.gaze.fixations import fixations_of
from gazelens.gaze.reading import on_words
from gazelens.options import spell
from gazelens.study import Study
from gazelens.study.passages import trials_with_texts
from gazelens.study.scores import TrialScores


class Recipe(ABC):
    """A way of turning each trial's gaze into a score for each word of its text.

    A subclass sets `scores` and `reading_times` in `__init__`, and defines `other_text_scores`.
    Averaging over readers is done elsewhere.

    Args:
        study: The trials to score.
        whole_study: These trials and all others, which a recipe may use to recalibrate a reader.
        measure: The reading measure that the user asked for, which is one of `measures`.

    Attributes:
        name: What the reports call it.
        measures: The reading measures that it can score by.
        counts_skips: Whether a word's mean counts a reader's score of 0 by default.
        drops_unfit: Whether readers with unfit gaze are left out by default.
        scores_unboxed_words: Whether its score for a word without a box counts. Otherwise such a
            word is unmeasured.
        corrects_gaze: Whether it makes up for a camera's error. A mouse or a keyboard has none, so
            `reading_time` then takes its place.
        exclusion_reason: Why a trial with gaze can lack scores, for the table of exclusions.
        fitted_on: For each study whose rationales its parameters were fitted on, the languages.
            Reports warn that agreement with those rationales is optimistic.
        scores: For each trial that it can score, an array with a score of 0 or more for each word.
        reading_times: The columns `trial` and `reading_time`, in ms, for the same trials.
        notes: Sentences for the report, such as what the recipe had to assume.
    """

    name: ClassVar[str] = ""
    measures: ClassVar[Collection[str]] = ("total_time",)
    counts_skips: ClassVar[bool] = True
    drops_unfit: ClassVar[bool] = True
    scores_unboxed_words: ClassVar[bool] = False
    corrects_gaze: ClassVar[bool] = False
    exclusion_reason: ClassVar[str] = "no fixation on any word"
    fitted_on: ClassVar[Mapping[str, Collection[str]]] = {}

    scores: TrialScores
    reading_times: pl.DataFrame

    def __init__(self, study: Study, whole_study: Study, measure: str) -> None:
        self.notes: list[str] = []

    @abstractmethod
    def other_text_scores(self, study: Study, other_trials: dict[str, str]) -> TrialScores:
        """The control for `scores`: each trial's words, scored with gaze from another text.

        Args:
            study: The trials that have scores.
            other_trials: For a trial, the trial whose gaze is laid over its text.

        Returns:
            The same as `scores`, for the trials in `other_trials`.
        """


class FixationRecipe(Recipe):
    """A recipe that scores one trial at a time from its fixations. Define `name` and `score_trial`.

    Fixations are detected where a trial has only samples, and each is assigned to a word.
    With a mouse or a keyboard, they are its dwells. `score_trial` is applied to other texts'
    fixations too, which makes the control.
    """

    def __init__(self, study: Study, whole_study: Study, measure: str) -> None:
        super().__init__(study, whole_study, measure)
        self._fixations = fixations_of(study)
        if self._fixations.is_empty() and study.measures.height:
            raise GazelensError(
                f"The recipe {self.name} needs fixations, but {study.name} has only reading "
                f"measures for each word. Pass {spell('recipe', 'reading_time')} to use those."
            )
        fixations = on_words(study, self._fixations).drop_nulls("word")
        self.scores = self._score_trials(study, fixations)
        scored = fixations.filter(pl.col("trial").is_in(list(self.scores)))
        self.reading_times = scored.group_by("trial").agg(reading_time=pl.sum("duration"))

    @abstractmethod
    def score_trial(self, fixations: pl.DataFrame, n_words: int) -> ArrayLike:
        """Score the words of one trial.

        Args:
            fixations: Those that are on a word, in the order of time; there is at least one. The
                columns are `word` (its index in the text, from 0), `time` (the onset) and
                `duration` in ms, and `x` and `y` in pixels, which are null if they are unknown.
            n_words: How many words the text has.

        Returns:
            A score of 0 or more for each word. A 0 means that the word was skipped. A trial with
            only zeros is excluded.
        """

    def other_text_scores(self, study: Study, other_trials: dict[str, str]) -> TrialScores:
        fixations = on_words(study, other_text_fixations(study, self._fixations, other_trials))
        return self._score_trials(study, fixations.drop_nulls("word"))

    def _score_trials(self, study: Study, fixations: pl.DataFrame) -> TrialScores:
        n_words = dict(trials_with_texts(study)["trial", "n_words"].iter_rows())

        scores: TrialScores = {}
        for trial_fixations in fixations.partition_by("trial"):
            trial = trial_fixations["trial"][0]
            rows = trial_fixations.select("word", "time", "duration", "x", "y")
            word_scores = self._checked(
                self.score_trial(rows, n_words[trial]), n_words[trial], trial
            )
            if word_scores.any():
                scores[trial] = word_scores
        return scores

    def _checked(self, values: ArrayLike, n_words: int, trial: str) -> NDArray[np.float64]:
        scores = np.array(values, dtype=np.float64)
        if scores.shape != (n_words,):
            raise GazelensError(
                f"The recipe {self.name} must return one score for each word. Trial {trial} has "
                f"{count(n_words, 'word')}, but the recipe returned an array of shape "
                f"{scores.shape}."
            )
        invalid = scores[~np.isfinite(scores) | (scores < 0)]
        if invalid.size:
            raise GazelensError(
                f"The recipe {self.name} must return finite scores of 0 or more, but it returned "
                f"{invalid[0]} for trial {trial}. To leave a trial out, return only zeros."
            )
        return scores
