"""The two ways from gaze to word scores. Each also makes the control of another text's gaze."""

from abc import ABC, abstractmethod

import polars as pl

from gazelens.controls import other_text_fixations, other_text_tracks
from gazelens.errors import GazelensError, count
from gazelens.gaze import robust
from gazelens.gaze.fixations import fixations_of
from gazelens.gaze.measures import TIMES, measures_of
from gazelens.gaze.reading import on_words, reading_times, trial_scores
from gazelens.gaze.tracks import GazeTrack, tracks
from gazelens.study import Study
from gazelens.study.schema import WEBGAZER
from gazelens.study.scores import TrialScores
from gazelens.study.study import restrict

WEBCAM_STEP_MS = 22


class Recipe(ABC):
    scores: TrialScores
    notes: list[str]
    """What the recipe had to assume."""
    times: pl.DataFrame
    """The `reading_time` of each `trial` that the recipe can score."""
    lacking: str
    """What the other trials lack."""

    @abstractmethod
    def __init__(self, whole: Study, chosen: Study, measure: str) -> None:
        """Get ready for the `chosen` trials. The others may tell about their readers."""

    @abstractmethod
    def borrowed(self, study: Study, donors: dict[str, str]) -> TrialScores:
        """For each trial, the scores that its donor's gaze gives its words."""


class Published(Recipe):
    lacking = "no fixation on any word"

    def __init__(self, whole: Study, chosen: Study, measure: str) -> None:
        self._measure, self.notes = measure, []
        given = chosen.measures.select("trial", "word", duration=measure).drop_nulls()
        self._given = given.filter(pl.col("duration") > 0)
        self._fixations = fixations_of(chosen).join(
            given, on="trial", how="anti", maintain_order="left"
        )
        if chosen.measures["word"].count() and not (given.height or self._fixations.height):
            has = [name for name in TIMES if chosen.measures[name].count()]
            raise GazelensError(
                f"{chosen.name} gives no {measure}. Choose from {', '.join(has)} with --measure."
            )
        words = self._word_times(chosen, self._fixations, self._given)
        self.scores = trial_scores(chosen, words)
        self.times = words.group_by("trial").agg(reading_time=pl.sum("time"))

    def borrowed(self, study: Study, donors: dict[str, str]) -> TrialScores:
        fixations = other_text_fixations(study, self._fixations, donors)
        given = other_text_fixations(study, self._given, donors)
        return trial_scores(study, self._word_times(study, fixations, given))

    def _word_times(
        self, study: Study, fixations: pl.DataFrame, given: pl.DataFrame
    ) -> pl.DataFrame:
        if self._measure == "total_time":
            times = reading_times(study, fixations)
        else:
            measures = measures_of(on_words(study, fixations))
            times = measures.select("trial", "word", time=self._measure).filter(pl.col("time") > 0)
        sums = given.group_by("trial", "word", maintain_order=True).agg(time=pl.sum("duration"))
        return pl.concat([times, sums])


class Robust(Recipe):
    lacking = "no sample near any word"

    def __init__(self, whole: Study, chosen: Study, measure: str) -> None:
        their_trials = whole.trials.join(chosen.trials, on="reader", how="semi")["trial"]
        found = tracks(restrict(whole, trials=their_trials))
        self._tracks = {trial: found[trial] for trial in chosen.trials["trial"] if trial in found}
        self.scores = _robust_scores(self._tracks)
        scored = {trial: self._tracks[trial] for trial in self.scores}
        times = [(trial, track.step_ms * len(track.points)) for trial, track in scored.items()]
        self.times = pl.DataFrame(times, {"trial": pl.String, "reading_time": float}, orient="row")

        unvalidated = [trial for trial, track in self._tracks.items() if track.error is None]
        readers = chosen.trials.filter(pl.col("trial").is_in(unvalidated))["reader"].n_unique()
        self.notes = []
        if readers:
            self.notes.append(
                f"No validation is known for {count(readers, 'reader')}. The robust recipe takes "
                "their tracker to be as far off as a usual webcam."
            )

    def borrowed(self, study: Study, donors: dict[str, str]) -> TrialScores:
        return _robust_scores(other_text_tracks(self._tracks, donors))


def _robust_scores(by_trial: dict[str, GazeTrack]) -> TrialScores:
    parameters = robust.RobustParameters()
    scored = {trial: robust.word_scores(track, parameters) for trial, track in by_trial.items()}
    return {trial: scores for trial, scores in scored.items() if scores is not None}


RECIPES: dict[str, type[Recipe]] = {"published": Published, "robust": Robust}


def check_recipe(name: str | None, measure: str = "total_time") -> None:
    if name is not None and name not in RECIPES:
        raise GazelensError(f"There is no recipe '{name}'. Choose {' or '.join(RECIPES)}.")
    if measure not in TIMES:
        raise GazelensError(f"There is no measure '{measure}'. Choose from {', '.join(TIMES)}.")
    if name == "robust" and measure != "total_time":
        raise GazelensError(f"{measure} needs fixations, and the recipe robust finds none.")


def usual_recipe(study: Study) -> str:
    """`robust` if all gaze is samples from a webcam, or from something as slow."""
    if study.fixations.height or study.measures.height or study.samples.is_empty():
        return "published"
    if (study.readers["tracker"] == WEBGAZER).all(ignore_nulls=False):
        return "robust"
    steps = study.samples.group_by("trial").agg(pl.col("time").head(100).diff().median())
    fast = (steps["time"] <= WEBCAM_STEP_MS).sum()
    return "robust" if fast < steps.height / 10 else "published"
