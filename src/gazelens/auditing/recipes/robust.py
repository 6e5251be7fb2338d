"""The recipe for webcams. Its arithmetic is in `gazelens.gaze.robust`."""

from collections.abc import Collection, Mapping
from typing import ClassVar

import polars as pl

from gazelens.auditing.recipes.base import Recipe
from gazelens.controls import other_text_tracks
from gazelens.errors import count
from gazelens.gaze.robust import RobustParameters, word_scores
from gazelens.gaze.tracks import GazeTrack, tracks
from gazelens.study import Study
from gazelens.study.scores import TrialScores
from gazelens.study.study import restrict


class Robust(Recipe):
    """Spreads each sample over the words near it, after recalibrating each reader."""

    name = "robust"
    scores_unboxed_words = True
    corrects_gaze = True
    exclusion_reason = "no sample near any word"
    fitted_on: ClassVar[Mapping[str, Collection[str]]] = {"WebQAmGaze": ("de", "en", "es")}

    def __init__(self, study: Study, whole_study: Study, measure: str) -> None:
        super().__init__(study, whole_study, measure)
        # A reader is recalibrated on all of their trials, selected or not.
        by_same_readers = whole_study.trials.join(study.trials, on="reader", how="semi")
        all_tracks = tracks(restrict(whole_study, trials=by_same_readers["trial"]))
        self._tracks = {
            trial: all_tracks[trial] for trial in study.trials["trial"] if trial in all_tracks
        }
        self.scores = _score_tracks(self._tracks)
        self.reading_times = pl.DataFrame(
            [(trial, self._tracks[trial].duration_ms) for trial in self.scores],
            {"trial": pl.String, "reading_time": float},
            orient="row",
        )

        unvalidated = [trial for trial, track in self._tracks.items() if track.error is None]
        readers = study.trials.filter(pl.col("trial").is_in(unvalidated))["reader"].n_unique()
        if readers:
            self.notes.append(
                f"No validation of the tracker is recorded for {count(readers, 'reader')}, so the "
                "robust recipe assumes the error of a typical webcam."
            )

    def other_text_scores(self, study: Study, other_trials: dict[str, str]) -> TrialScores:
        return _score_tracks(other_text_tracks(self._tracks, other_trials))


def _score_tracks(by_trial: dict[str, GazeTrack]) -> TrialScores:
    parameters = RobustParameters()
    scored = {trial: word_scores(track, parameters) for trial, track in by_trial.items()}
    return {trial: scores for trial, scores in scored.items() if scores is not None}
