"""What `align` returns."""

from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.files import PathLike
from gazelens.report.align.output import FOLDER, read_results, write_report
from gazelens.report.align.results import AlignResults
from gazelens.report.align.tables import summary_cells
from gazelens.report.align.verdict import align_findings, verdict_sentences
from gazelens.report.by_tracker import read_reports, write_reports
from gazelens.report.methods.align import align_methods
from gazelens.report.methods.paragraph import MethodsParagraph, joined
from gazelens.report.stored import StoredResult
from gazelens.saving import OutputFolder
from gazelens.study.notebook import summary_html


class AlignResult(StoredResult[AlignResults]):
    """The result of `align`: whether each model reads as people do, and the tables behind that.

    Rows in which `trained` is false are about the same architecture with random weights. `low` and
    `high` are the ends of a 95% confidence interval over texts. The manual's page "Does a language
    model read like people?" describes each column.

    Different kinds of tracker, such as a webcam and a mouse, are never averaged. If the study has
    several, every table has a column `tracker`, and `by_tracker` gives the result of each kind on
    its own.

    Args:
        parts: The tables and notes of each kind of tracker. Call `align` or `load` instead of
            creating this class.
        inputs: The files that `save` must not replace.
    """

    @classmethod
    def load(cls, folder: PathLike) -> "AlignResult":
        """Open a saved report.

        Args:
            folder: The folder that `save` or the command wrote, or any file directly in it.

        Returns:
            The result with all its tables and notes.

        Raises:
            GazelensError: If the folder contains no report of `align`, or a damaged one.
        """
        return cls(read_reports(Path(folder), read_results))

    @cached_property
    def verdict(self) -> list[str]:
        """Sentences that give the answer for each language and model, and compare the models."""
        return self._sentences(verdict_sentences)

    @property
    def conclusions(self) -> list[dict[str, Any]]:
        """The verdict as a list of dicts, in the same form as in `results.json`.

        Each dict is one finding. Its `topic`, `language` and `model` say what the finding is about.
        Its `claim` is the answer in one word, and its `headline` and `detail` are the answer in
        sentences. Its `evidence` lists each `row` that the answer rests on, with the name of that
        row's `table`.
        """
        return self._records(lambda part: [finding.record() for finding in align_findings(part)])

    @property
    def attention(self) -> pl.DataFrame:
        """The rank correlation of attention with each reading `measure`, by `layer` and `head`.

        `head` is null for the mean over a layer's heads. `raw` is the plain correlation. `partial`
        is the correlation that remains after controlling for each word's length, frequency,
        position and trailing punctuation.
        """
        return self._tables["attention"]

    @property
    def surprisal(self) -> pl.DataFrame:
        """How much each model's surprisal helps to predict each reading `measure`.

        The `gain` is what surprisal adds to the log-likelihood of held-out reading times, in nats
        per word.
        """
        return self._tables["surprisal"]

    @cached_property
    def methods_paragraph(self) -> MethodsParagraph:
        """A methods paragraph for a paper, with the data, settings, exclusions and versions used.

        It is a string. Its attributes `latex`, `bibtex` and `references` give the paragraph in
        LaTeX, and the works that it cites.
        """
        return joined(map(align_methods, self._parts))

    def save(self, folder: PathLike, *, overwrite: bool = False) -> Path:
        """Write `report.html`, `results.json`, the tables, the figures and the methods paragraph.

        Args:
            folder: The folder to write to. If it contains an earlier report of `align`, that is
                replaced.
            overwrite: Also replace files in the folder that gazelens did not write, or that were
                changed since it wrote them.

        Returns:
            The path of `report.html`.
        """
        out = OutputFolder(Path(folder), FOLDER, overwrite, self._inputs)
        methods = self.methods_paragraph
        return write_reports(self._parts, "align", out, write_report, align_findings, methods)

    def __repr__(self) -> str:
        return "\n".join([f"<Alignment with {self._parts[0].study['name']}>", *self.verdict])

    def _repr_html_(self) -> str:
        title = f"Alignment with {self._parts[0].study['name']}"
        cells = summary_cells(self._parts[0])
        if len(self._parts) > 1:
            rows = [[p.tracker, *row] for p in self._parts for row in summary_cells(p)[1:]]
            cells = [["Tracker", *cells[0]], *rows]
        return summary_html(title, self.verdict, cells, self.notes)
