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
from gazelens.scanpaths.options import LabelledColumns, Predicting
from gazelens.study.notebook import summary_html


@dataclass(frozen=True, repr=False, eq=False)
class Predictions:
    """What `predict` returns.

    Attributes:
        table: The texts' table with their predictions, as from `Classifier.predict`.
        scores: As from `Classifier.evaluate`. None if the texts have no labels to score.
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
    columns: LabelledColumns,
) -> Predictions:
    """Add a classifier's predictions to a table. If that has labels, score them too.

    Columns that are not named are those that the classifier was trained on, if the table has them.

    Args:
        model: A `Classifier`, which stays on its device, or its folder or Hugging Face id; or a
            `ScanpathModel`.
        texts: A list of strings or of pairs, a data frame or a `Study`; or the name of a file, a
            study or a GLUE task (its development set).
        out: A CSV, TSV, JSONL or Parquet file for the table. By default none is written.

    Returns:
        The table and the scores.

    Raises:
        GazelensError: If a text is missing or too long, or if `out` is a file of the user's own.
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
