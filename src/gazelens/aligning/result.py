"""What `align` returns."""

from functools import cached_property
from pathlib import Path

import polars as pl

from gazelens.files import PathLike
from gazelens.report.align.output import FOLDER, read_results, write_report
from gazelens.report.align.results import AlignResults
from gazelens.report.align.tables import summary_cells
from gazelens.report.align.verdict import verdict_sentences
from gazelens.report.stored import StoredResult
from gazelens.saving import OutputFolder
from gazelens.study.notebook import summary_html


class AlignResult(StoredResult):
    """What `align` returns: whether each model reads as people do, and the tables behind that.

    In every table, `trained` is false for the same architecture with random weights, and `low` and
    `high` are the ends of a 95% interval over texts. The guide to `align` describes each column.

    Args:
        results: The tables and notes. Call `align` or `load` rather than this class.
    """

    _results: AlignResults

    def __init__(self, results: AlignResults) -> None:
        self._results = results

    @classmethod
    def load(cls, folder: PathLike) -> "AlignResult":
        """Open a saved report.

        Args:
            folder: Where `save` or the command wrote it. One of its files may be named instead.

        Returns:
            The result with all its tables and notes.

        Raises:
            GazelensError: If the folder holds no such report, or a damaged one.
        """
        path = Path(folder)
        return cls(read_results(path.parent if path.is_file() else path))

    @cached_property
    def verdict(self) -> list[str]:
        """The answer for each language and model, and how the models differ, in sentences."""
        return verdict_sentences(self._results)

    @property
    def attention(self) -> pl.DataFrame:
        """The rank correlation of attention with a reading `measure`, by `layer` and `head`.

        `head` is null for the mean over a layer's heads. `raw` is the plain correlation, and
        `partial` is what remains beyond length, frequency, place and punctuation.
        """
        return self._results.tables["attention"]

    @property
    def surprisal(self) -> pl.DataFrame:
        """The `gain` from surprisal in predicting a held-out `measure`, in nats per word."""
        return self._results.tables["surprisal"]

    def save(self, folder: PathLike, *, overwrite: bool = False) -> Path:
        """Write `report.html`, `results.json`, tables and figures.

        Args:
            folder: Where to write. An earlier report of `align` in it is replaced.
            overwrite: Also replace files there that `align` did not write.

        Returns:
            The path of `report.html`.
        """
        return write_report(self._results, OutputFolder(Path(folder), FOLDER, overwrite))

    def __repr__(self) -> str:
        return "\n".join([f"<Alignment with {self._results.study['name']}>", *self.verdict])

    def _repr_html_(self) -> str:
        title = f"Alignment with {self._results.study['name']}"
        return summary_html(title, self.verdict, summary_cells(self._results), self.notes)
