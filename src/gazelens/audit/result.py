"""What an audit returns."""

from collections.abc import Sequence
from functools import cached_property
from html import escape
from pathlib import Path

import polars as pl

from gazelens.files import PathLike
from gazelens.report import folders
from gazelens.report.results import Results
from gazelens.report.verdict import verdict_sentences
from gazelens.saving import OutputFolder
from gazelens.study.scores import score_table


class AuditResult:
    """An audit's figures. `docs/audit.md` describes each table and its columns."""

    def __init__(self, results: Results, inputs: Sequence[Path] = ()) -> None:
        self._results, self._inputs = results, inputs

    @property
    def verdict(self) -> list[str]:
        """The answer for each model, and then what the gaze is worth, in sentences."""
        return verdict_sentences(self._results)

    @property
    def notes(self) -> list[str]:
        """What was left out, and why."""
        return list(self._results.notes)

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        """Every table of `results.json`, by name."""
        return dict(self._results.tables)

    @property
    def recommendation(self) -> pl.DataFrame:
        """For each language and model: the method to use, those that are tied, or `cannot_tell`."""
        return self._results.tables["recommendation"]

    @property
    def lift(self) -> pl.DataFrame:
        """Each method's gaze lift and rank, and the lift of baselines that need no model."""
        return self._results.tables["lift"]

    @property
    def ranking(self) -> pl.DataFrame:
        """The paper's alignment areas, which favour flat explanations. To choose, use `lift`."""
        return self._results.tables["ranking"]

    @property
    def decoding(self) -> pl.DataFrame:
        """Each source's ROC-AUC for the rationale's words."""
        return self._results.tables["decoding"]

    @cached_property
    def scores(self) -> pl.DataFrame:
        """The word scores of every source."""
        return score_table(self._results.passages, self._results.scores)

    def save(self, folder: PathLike, *, overwrite: bool = False) -> Path:
        """Write the page, `results.json`, `scores.parquet`, tables and figures.

        Args:
            folder: An earlier report in it is replaced.
            overwrite: Also replace files there that an audit did not write.

        Returns:
            The page.
        """
        from gazelens.report.output import write_report

        out = OutputFolder(Path(folder), folders.AUDIT, overwrite, self._inputs)
        return write_report(self._results, out)

    def __repr__(self) -> str:
        return "\n".join([f"<Audit of {self._results.study['name']}>", *self.verdict])

    def _repr_html_(self) -> str:
        sentences = "".join(f"<li>{escape(sentence)}</li>" for sentence in self.verdict)
        return f"<p><b>Audit of {escape(self._results.study['name'])}</b></p><ul>{sentences}</ul>"
