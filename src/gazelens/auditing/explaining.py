"""A model's explanations of a whole study, without an audit."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import polars as pl

from gazelens.auditing.models import gather_runs
from gazelens.datasets import load
from gazelens.errors import GazelensError
from gazelens.explaining.options import RunOptions
from gazelens.files import PathLike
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
    """Explain a model's prediction on every item of a study, or on one text.

    Items that the model cannot take are left out, with a warning.

    Args:
        study: A `Study`, or the folder or dataset name to load one from.
        model: A Hugging Face id, a folder, a loaded model or an `Explainer`.
        out: A Parquet file in which to save a study's scores.
        context: One text to explain, in place of a study.
        question: The question about that text.
        answer: An answer or label to explain for that text.

    Returns:
        For a study, a row for each word and method, with `item`, `source`, `run`, `word`, `start`,
        `end` and `score`, and the item's `prediction` and its `f1`. An audit takes this table as
        its `explanations`. For one text, an `Explanation`.

    Raises:
        GazelensError: If the model cannot be loaded, or can explain no item.
    """
    if model is None:
        raise GazelensError(f"Name the model to explain, with {spell('model')}.")
    if context is not None and study is None and out is None:
        return _explain_text(model, context, question, answer, running)
    if study is None or (context, question, answer) != (None, None, None):
        raise GazelensError(
            f"Give either a study and {spell('out')}, or one text as {spell('context')}."
        )
    if out is not None and Path(out).suffix.lower() != ".parquet":
        raise GazelensError(f"{spell('out')} takes a name that ends in .parquet.")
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
    model: "ModelLike", context: str, question: str | None, answer: str | None, running: RunOptions
) -> "Explanation":
    if running.gold and answer is None:
        raise GazelensError(f"Give the right answer to this text with {spell('answer')}.")
    if running.ray is not None:
        raise GazelensError(f"{spell('ray')} shares a study's items, and this is one text.")
    from gazelens.explaining.explainer import explainer_of

    return explainer_of(model, running, running.prompt).explain(
        context,
        question=None if running.pairs is False else question,
        methods=running.methods,
        answer=answer,
        labels=running.labels,
    )
