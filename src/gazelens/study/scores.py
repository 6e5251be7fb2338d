"""Word scores: the common form of rationales, gaze, explanations and controls."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazelens.saving import writing
from gazelens.study.marks import Rationale, marked_words
from gazelens.study.passages import Passage, passages
from gazelens.study.study import Study

FORMAT_VERSION = 1
VERSION_KEY = "gazelens_scores_version"
_TEXTS_AT_ONCE = 2000

SCORES = pl.Schema(
    {
        "item": pl.String,
        "source": pl.String,
        "run": pl.String,
        "word": pl.Int64,
        "start": pl.Int64,
        "end": pl.Int64,
        "score": pl.Float64,
    }
)
PREDICTIONS = pl.Schema(
    {"item": pl.String, "run": pl.String, "prediction": pl.String, "f1": pl.Float64}
)
FAITHFULNESS = pl.Schema(
    dict.fromkeys(["item", "run", "source", "measure"], pl.String) | {"value": pl.Float64}
)

RATIONALE = "rationale"
GAZE = "gaze"
SYNTHETIC_GAZE = "synthetic_gaze"
ANNOTATORS = "annotators"
GAZE_AND_CONTROLS = "gaze_and_controls"
ALL_CONTROLS = "control_all"
OTHER_TEXT = "control_other_text"
OTHER_TEXTS = "control_other_texts"
"""The mean of several other texts' gaze. It is a control of lift, and is not reported."""
SURPRISAL = "control_surprisal"
RANDOM = "control_random"
QUESTION_WORDS = "control_question"
NAMES_AND_NUMBERS = "control_names"
METHODS = ("attention_first", "attention_last", "rollout", "gradient_x_input", "lrp")
"""Those of Brandl et al., which an encoder gets by default."""

_LABELS = {
    RATIONALE: "Rationale",
    ANNOTATORS: "Annotators",
    GAZE: "Gaze",
    GAZE_AND_CONTROLS: "Gaze and controls",
    SYNTHETIC_GAZE: "Synthetic gaze",
    "attention_first": "First-layer attention",
    "attention_last": "Last-layer attention",
    "rollout": "Rollout",
    "gradient_x_input": "Gradient×Input",
    "lrp": "LRP",
    "attnlrp": "AttnLRP",
    "integrated_gradients": "Integrated gradients",
    "occlusion": "Occlusion",
    "shap": "SHAP",
    "lime": "LIME",
    ALL_CONTROLS: "The controls together",
    "control_length": "Word length",
    "control_frequency": "Word frequency",
    "control_position": "Position",
    SURPRISAL: "Surprisal",
    RANDOM: "Random words",
    OTHER_TEXT: "Another text's gaze",
    QUESTION_WORDS: "The question's words",
    NAMES_AND_NUMBERS: "Capitals and numbers",
}


class ScoreKey(NamedTuple):
    item: str
    source: str
    run: str | None = None
    """Which model or seed. People and controls have none."""


WordScores = dict[ScoreKey, NDArray[np.float64]]
"""A score for each word. This takes a tenth of the memory of the long table that is stored."""
TrialScores = dict[str, NDArray[np.float64]]
"""The same for each trial, before readers are averaged."""
AnnotatorScores = dict[str, dict[str, NDArray[np.float64]]]
"""For each item and each of its annotators, 1 for a word that they marked and otherwise 0."""


@dataclass
class Explanations:
    """The scores of one or more runs, what those predicted, and what was left out on the way.

    A word that no token or span touched has the score NaN.
    """

    scores: WordScores
    predictions: pl.DataFrame
    notes: list[str]


def source_label(source: str) -> str:
    """A source's name as reports show it."""
    return _LABELS.get(source, source)


def source_order(source: str) -> tuple[int, str]:
    """A sort key that puts sources in the order in which they are always shown."""
    return (list(_LABELS).index(source) if source in _LABELS else len(_LABELS), source)


def is_known(source: str) -> bool:
    return source in _LABELS


def is_control(source: str) -> bool:
    return source.startswith("control_")


def is_reserved(source: str) -> bool:
    """Whether this names a source that an audit makes itself, and no model's explanation."""
    return source in (RATIONALE, GAZE, SYNTHETIC_GAZE) or is_control(source)


def model_of(run: str) -> str:
    """The model of a run. Runs named `model#seed` are seeds of one model."""
    return run.rpartition("#")[0] or run


def as_explained(predictions: pl.DataFrame, *, gold: bool) -> pl.DataFrame:
    """If the gold answer was explained, omit the F1, so that no later audit filters on it."""
    return predictions.with_columns(f1=pl.when(~pl.col("kept")).then("f1")) if gold else predictions


def score_table(
    item_passages: Mapping[str, Passage], scores: WordScores, predictions: pl.DataFrame
) -> pl.DataFrame:
    """The scores as a long table, with a row for each word.

    A run's rows have its `prediction` and `f1`, so that an audit of this table keeps the same
    items.
    """
    if not scores:
        return pl.DataFrame(schema={**SCORES, **PREDICTIONS})
    key_schema = {name: SCORES[name] for name in ScoreKey._fields}
    keys = pl.DataFrame(list(map(tuple, scores)), key_schema, orient="row").join(
        predictions.select(*PREDICTIONS), on=["item", "run"], how="left", maintain_order="left"
    )
    spans = [item_passages[key.item].words for key in scores]
    start, end = np.concatenate(spans).T
    key_of_row = np.repeat(np.arange(len(spans)), [len(words) for words in spans])
    return (
        keys[key_of_row]
        .with_columns(
            word=np.concatenate([np.arange(len(words), dtype=np.int64) for words in spans]),
            start=start,
            end=end,
            score=pl.Series(
                np.concatenate(list(scores.values()), dtype=np.float64), nan_to_null=True
            ),
        )
        .select(*SCORES, "prediction", "f1")
    )


def rationale_scores(study: Study) -> WordScores:
    """1 for each word that a rationale touches and 0 for the rest, where an item has one."""
    item_passages = passages(study)
    scores = {}
    for item, spans in study.items.select("item", "rationale").iter_rows():
        if (marked := _as_scores(spans, item_passages[item])).any():
            scores[ScoreKey(item, RATIONALE)] = marked
    return scores


def annotator_scores(study: Study) -> AnnotatorScores:
    item_passages = passages(study)
    scores: AnnotatorScores = {}
    for item, annotator, spans in study.marks["item", "annotator", "rationale"].iter_rows():
        scores.setdefault(item, {})[annotator] = _as_scores(spans, item_passages[item])
    return scores


def _as_scores(rationale: Rationale | None, passage: Passage) -> NDArray[np.float64]:
    marked = np.zeros(len(passage.words))
    marked[marked_words(rationale, passage.words)] = 1
    return marked


def write_scores(
    item_passages: Mapping[str, Passage],
    scores: WordScores,
    predictions: pl.DataFrame,
    path: Path,
) -> None:
    """Store the table of `score_table`, a part at a time."""
    pairs = list(scores.items())
    parts = [dict(pairs[n : n + _TEXTS_AT_ONCE]) for n in range(0, len(pairs), _TEXTS_AT_ONCE)]
    table = pl.concat(
        pl.defer(
            partial(score_table, item_passages, part, predictions),
            schema={**SCORES, **PREDICTIONS},
        )
        for part in parts or [{}]
    )
    with writing(path) as scratch:
        table.sink_parquet(scratch, metadata={VERSION_KEY: str(FORMAT_VERSION)})
