"""Apply a trained classifier to a table."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from gazelens.datasets.texts import TextSource
from gazelens.errors import GazelensError, count
from gazelens.files import PathLike
from gazelens.formats.writing import table_file, write_table
from gazelens.options import with_options
from gazelens.scanpaths.classifier import Classifier, TextLogits
from gazelens.scanpaths.modules import ScanpathModel
from gazelens.scanpaths.options import Predicting, PredictionColumns
from gazelens.study.notebook import summary_html


@dataclass(frozen=True, repr=False, eq=False)
class Predictions:
    """A classifier's predictions for some texts, and their scores, as `predict` returns them.

    Attributes:
        table: The table of texts with the predictions added, as `Classifier.predict` describes.
        scores: The table of scores that `Classifier.evaluate` describes. It is None if the texts
            have no labels, or if they could not be scored.
    """

    table: pl.DataFrame
    scores: pl.DataFrame | None

    def __repr__(self) -> str:
        return f"<Predictions for {count(self.table.height, 'text')}>"

    def _repr_html_(self) -> str:
        title = summary_html(f"Predictions for {count(self.table.height, 'text')}")
        frames = [frame for frame in (self.table, self.scores) if frame is not None]
        return title + "".join(frame._repr_html_() for frame in frames)


@with_options
def predict(
    model: Classifier | ScanpathModel | PathLike,
    texts: TextSource,
    out: PathLike | None = None,
    *,
    options: Predicting,
    columns: PredictionColumns,
) -> Predictions:
    """Add a classifier's predictions to a table of texts, and score them if it has labels.

    Args:
        model: A classifier's folder or Hugging Face id, a `Classifier`, or a `ScanpathModel`. A
            `Classifier` stays on the device that it was loaded on.
        texts: A list of strings or of pairs of strings, a data frame, a `Study`, or the name of a
            file, a study or a task of the GLUE benchmark. For a GLUE task, the development set is
            used.
        out: A CSV, TSV, JSONL or Parquet file in which to save the table. By default no file is
            written.

    Returns:
        The `Predictions`, which contain the table and the scores.

    Raises:
        GazelensError: If a text is missing or too long, or if `out` exists and may not be replaced.
    """
    file = None if out is None else table_file(Path(out), "predict", options.overwrite, [texts])
    if not isinstance(model, Classifier):
        model = Classifier(model, device=options.device)
    logits = TextLogits(model, texts, columns.columns, options.seed, options.truncate)
    table, scores = logits.table(), None
    if file:
        with file.writing() as scratch:
            write_table(table, scratch)
    if any(example.label for example in logits.texts.examples):
        try:
            scores = logits.scores()
        except GazelensError as error:
            warnings.warn(f"The predictions are not scored. {error}", stacklevel=3)
    return Predictions(table, scores)
