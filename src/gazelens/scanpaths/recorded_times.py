"""People's reading times, or their rationale marks, for each word of a study's items."""

import numpy as np
import polars as pl

from gazelens.analysis.metrics import Floats
from gazelens.gaze.by_tracker import of_one_tracker
from gazelens.gaze.measures import joined_parts, reading_measures
from gazelens.gaze.reading import average_readers, trial_scores
from gazelens.gaze.unmeasured import unmeasured_words, with_unmeasured
from gazelens.scanpaths.arms import RATIONALES, RECORDED
from gazelens.study import Study
from gazelens.study.scores import GAZE, annotator_scores, rationale_scores
from gazelens.study.study import restrict

NEEDS = {
    RECORDED: "Recorded times need a study with gaze or with total reading times, such as etsa.",
    RATIONALES: "Rationales need a study in which words are marked, such as zuco-sst.",
}


def item_times(study: Study | None, source: str) -> dict[str, Floats]:
    """For each item that has any, a value for each word. A word that was not measured is NaN."""
    if study is None:
        return {}
    return _reading_times(study) if source == RECORDED else _marks(study)


def _reading_times(study: Study) -> dict[str, Floats]:
    """Each word's mean share of a reading's total time. A skip counts as zero."""
    study = of_one_tracker(study)
    included = study.readers.filter(pl.col("exclusion").is_null())
    trials = study.trials.drop_nulls("item").join(included, on="reader", how="semi")
    study = restrict(study, trials=trials["trial"])
    times = joined_parts(reading_measures(study)).select("trial", "word", time="total_time")
    shares = trial_scores(study, times.filter(pl.col("time") > 0))
    shares = with_unmeasured(study, shares, unmeasured_words(study))
    means = average_readers(study, shares, GAZE, count_skips=True)
    return {key.item: mean for key, mean in means.items()}


def _marks(study: Study) -> dict[str, Floats]:
    """The share of the annotators who marked each word, or else the item's one rationale."""
    marks = {key.item: marked for key, marked in rationale_scores(study).items()}
    for item, by_annotator in annotator_scores(study).items():
        if (shares := np.mean(list(by_annotator.values()), axis=0)).any():
            marks[item] = shares
    return marks
