"""A model's explanations of a whole study, without an audit."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import polars as pl

from gazelens.auditing.models import gather_runs
from gazelens.datasets import load
from gazelens.errors import GazelensError
from gazelens.explaining.options import RunOptions
from gazelens.files import PathLike, listed
from gazelens.formats.writing import table_file
from gazelens.options import Flag, Languages, Overwrite, spell, with_options
from gazelens.study import Study
from gazelens.study.passages import passages
from gazelens.study.scores import as_explained, score_table, write_scores

if TYPE_CHECKING:
    from gazelens.explaining.explainer import ModelLike
    from gazelens.explaining.explanation import Explanation


@with_options
def explain(
    study: Study | PathLike | None = None,
    model: "ModelLike | None" = None,
    *,
    out: Annotated[PathLike | None, Flag("FILE")] = None,
    context: Annotated[str | None, Flag("TEXT")] = None,
    question: Annotated[str | None, Flag("TEXT")] = None,
    answer: Annotated[str | None, Flag("TEXT")] = None,
    language: Languages = None,
    overwrite: Overwrite = False,
    running: RunOptions,
) -> "pl.DataFrame | Explanation":
    """Explain a model's prediction for every item of a study, or for a single text.

    An item that the model cannot process is left out, with a warning.

    Args:
        study: A `Study`, a study's folder, or the name of a dataset.
        model: The model to explain: a Hugging Face id, a folder, a loaded model or an `Explainer`.
        out: The Parquet file in which to save the word scores of a study.
        context: A single text to explain, instead of a study.
        question: The question that the model should answer about the single text.
        answer: For a single text, the answer or label to explain. By default the model's own
            prediction is explained.
        language: For a study, keep only the texts in this language, given by its ISO code, such as
            en. For a single text, this is its language, which matters only to a classifier that
            generates gaze.

    Returns:
        For a single text, an `Explanation`. For a study, a table that `audit` accepts as its
        `explanations`, with a row for each word and method. Its columns are `item`, `source` (the
        method), `run` (the model), `word` (the word's index in the text), `start` and `end` (its
        character offsets) and `score`. Each row also has the model's `prediction` for the item, and
        that prediction's `f1`.

    Raises:
        GazelensError: If the model cannot be loaded, or if none of the items can be explained.
    """
    if model is None:
        raise GazelensError(f"No model was given. Pass the model to explain with {spell('model')}.")
    if context is not None and study is None and out is None:
        return _explain_text(model, context, question, answer, listed(language), running)
    if study is None or (context, question, answer) != (None, None, None):
        raise GazelensError(
            f"Pass either a study and {spell('out')}, or a single text as {spell('context')}. "
            f"{spell('question')} and {spell('answer')} apply only to a single text, and "
            f"{spell('out')} applies only to a study."
        )
    if out is not None and Path(out).suffix.lower() != ".parquet":
        raise GazelensError(
            f"Word scores are saved as Parquet, so {spell('out')} must be a file name that ends in "
            f".parquet, not '{out}'."
        )
    file = None if out is None else table_file(Path(out), "explain", overwrite)
    loaded = load(study, language=language)
    runs = gather_runs(loaded, model, None, running)
    for note in runs.notes:
        warnings.warn(note, stacklevel=3)
    predictions = as_explained(runs.predictions, gold=running.gold)
    if file:
        with file.writing() as scratch:
            write_scores(passages(loaded), runs.scores, predictions, scratch)
    return score_table(passages(loaded), runs.scores, predictions)


def _explain_text(
    model: "ModelLike",
    context: str,
    question: str | None,
    answer: str | None,
    languages: list[str],
    running: RunOptions,
) -> "Explanation":
    if len(languages) > 1:
        raise GazelensError(f"A single text has one language, so pass {spell('language')} once.")
    if running.gold and answer is None:
        raise GazelensError(
            f"{spell('target', 'gold')} explains the right answer, but none was given for this "
            f"text. Pass it with {spell('answer')}."
        )
    if running.ray is not None:
        raise GazelensError(
            f"{spell('ray')} distributes the items of a study over a cluster, so it cannot be used "
            "for a single text. Leave it out."
        )
    from gazelens.explaining.explainer import explainer_of

    return explainer_of(model, running, running.prompt).explain(
        context,
        question=None if running.pairs is False else question,
        methods=running.methods,
        answer=answer,
        labels=running.labels,
        language=languages[0] if languages else None,
    )
