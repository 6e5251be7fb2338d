"""What an audit returns."""

from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.analysis.estimates import Estimate
from gazelens.errors import GazelensError
from gazelens.files import PathLike
from gazelens.report import folders
from gazelens.report.by_tracker import read_reports, write_reports
from gazelens.report.drawing import figure_file, save_figure
from gazelens.report.heat_map import audit_map
from gazelens.report.methods.audit import audit_methods
from gazelens.report.methods.paragraph import MethodsParagraph, joined
from gazelens.report.reading import read_report
from gazelens.report.results import Results
from gazelens.report.stored import StoredResult
from gazelens.report.verdict import audit_findings, verdict_sentences
from gazelens.report.wording import format_percent
from gazelens.saving import OutputFolder
from gazelens.study.notebook import summary_html
from gazelens.study.scores import score_table, source_label
from gazelens.study.trackers import stacked_by_tracker


class AuditResult(StoredResult[Results]):
    """The result of `audit`: the recommended method for each model, and the tables behind it.

    In most tables, a row gives an `estimate` for one `language`, with the `low` and `high` ends of
    its 95% confidence interval and the number of `items` behind it. A value is null where it is
    undefined, and `uninformative` marks an interval that is too wide to tell you anything.

    A `source` is anything that gives each word a score: an explanation method, gaze, the rationale,
    or a control such as word length. The column `model` is null for a source that needs no model.

    Different kinds of tracker, such as a webcam and a mouse, are never averaged. If the study has
    several, every table has a column `tracker`, and `by_tracker` gives the result of each kind on
    its own.

    Args:
        parts: The tables, notes and scores of each kind of tracker. Call `audit` or `load` instead
            of creating this class.
        inputs: The files that the audit read, which `save` must not replace.
    """

    @classmethod
    def load(cls, folder: PathLike) -> "AuditResult":
        """Open a report that this or an earlier release of gazelens saved.

        Args:
            folder: The folder that `save` or the command wrote, or any file directly in it.

        Returns:
            The result with all its tables, notes and scores. A table that an earlier release did
            not make is empty.

        Raises:
            GazelensError: If the folder contains no report of an audit, or a damaged one.
        """
        return cls(read_reports(Path(folder), read_report))

    @cached_property
    def verdict(self) -> list[str]:
        """Sentences that give the answer for each model, and say how informative the gaze is."""
        return self._sentences(lambda part: part.verdict or verdict_sentences(part))

    @property
    def conclusions(self) -> list[dict[str, Any]]:
        """The verdict as a list of dicts, in the same form as in `results.json`.

        Each dict is one finding. Its `topic`, `language` and `model` say what the finding is about.
        Its `claim` is the answer in one word, and its `headline` and `detail` are the answer in
        sentences. Its `evidence` lists each `row` that the answer rests on, with the name of that
        row's `table`.
        """
        return self._records(
            lambda part: (
                [finding.record() for finding in audit_findings(part)]
                if part.conclusions is None
                else part.conclusions
            )
        )

    @property
    def recommendation(self) -> pl.DataFrame:
        """The explanation method to use, in a table with a row for each `language` and `model`.

        The `outcome` is `use`, `tied` or `cannot_tell`, and `methods` lists the methods to use. If
        no single method is best, `reason` says why. `more_items` and `more_readers` may then
        estimate how many more items, or readers per item, would give an answer. `leader` is the
        highest-ranked method that is not excluded, and `rationale_pick` is the method that finds
        the rationales best.
        """
        return self._tables["recommendation"]

    @property
    def lift(self) -> pl.DataFrame:
        """The gaze lift of each `source`, by which the methods are ranked.

        Gaze lift measures how well a source picks out the words that people looked at for longer
        than expected, given controls such as word length and frequency. Ranking the words at random
        scores 0, and ranking them exactly by this extra gaze scores 1.

        A method also has its `rank`, and the share of random draws in which it comes `first`.
        `strict` is its lift with more controls, and `blurred` is its lift after every method is
        smoothed equally. Baselines, such as highlighting the question's words, have no `model`.
        """
        return self._tables["lift"]

    @property
    def ranking(self) -> pl.DataFrame:
        """Each method's alignment area (Brandl et al. 2024), and its `rank` by that measure.

        A row says how well a method (`source`) matches a `reference`, such as gaze, after the
        method's scores are scaled by one `normalisation`. The alignment area rewards flat
        explanations, so choose a method by `lift` instead.
        """
        return self._tables["ranking"]

    @property
    def decoding(self) -> pl.DataFrame:
        """How well each `source` picks out the words of the rationale, measured by ROC-AUC.

        ROC-AUC is the area under the receiver operating characteristic curve: the probability that
        a marked word scores higher than an unmarked one. Chance is 0.5, and 1 is perfect.
        """
        return self._tables["decoding"]

    @property
    def annotators(self) -> pl.DataFrame:
        """How well each `source` finds the words that one annotator marked.

        Each annotator is taken as the truth in turn. The other annotators, and gaze, have a row for
        each number of `people`. `gap` is the paired difference between the source and a single
        other annotator. The `measure` is `roc_auc`, or `same_count`, for which every source marks
        as many words as another annotator did. The table is empty unless items have several
        annotators.
        """
        return self._tables["annotators"]

    @cached_property
    def scores(self) -> pl.DataFrame:
        """The word scores of every source.

        Returns:
            A table with a row for each word and source. Its columns are `item`, `source`, `run`
            (the model, or null), `word` (the word's index in the text), `start` and `end` (its
            character offsets) and `score`. A model's rows also have its `prediction` for the item,
            and that prediction's `f1`.
        """
        return stacked_by_tracker(
            {p.tracker: score_table(p.passages, p.scores, p.explained) for p in self._parts}
        )

    @cached_property
    def methods_paragraph(self) -> MethodsParagraph:
        """A methods paragraph for a paper, with the data, settings, exclusions and versions used.

        It is a string. Its attributes `latex`, `bibtex` and `references` give the paragraph in
        LaTeX, and the works that it cites.
        """
        return joined(map(audit_methods, self._parts))

    def save(self, folder: PathLike, *, overwrite: bool = False) -> Path:
        """Write the report, with its tables, figures, word scores and methods paragraph.

        The main files are `report.html`, `results.json` and `scores.parquet`. If the study has
        several kinds of tracker, each kind gets its own report in `by-tracker/KIND`. The top
        `report.html` then gives their answers and links to them.

        Args:
            folder: The folder to write to. If it contains an earlier report, that is replaced.
            overwrite: Also replace files in the folder that gazelens did not write, or that were
                changed since it wrote them.

        Returns:
            The path of `report.html`.

        Raises:
            GazelensError: If the result was loaded from a report that an earlier release saved
                without its texts.
        """
        from gazelens.report.output import write_report

        parts = self._with_texts()
        out = OutputFolder(Path(folder), folders.AUDIT, overwrite, self._inputs)
        methods = self.methods_paragraph
        return write_reports(parts, "audit", out, write_report, audit_findings, methods)

    def save_heat_map(
        self,
        item: str,
        source: str,
        out: PathLike,
        *,
        run: str | None = None,
        overwrite: bool = False,
    ) -> Path:
        """Save a picture of one text, with each word coloured by its score from one source.

        The picture is as wide as a column of a two-column paper.

        Args:
            item: The id of the item to draw, as in the table `scores`.
            source: The source whose scores to show, such as `gaze` or `lrp`.
            out: The file to write, which can be PDF, SVG or PNG.
            run: The model or seed to show, if several of them explained the item.
            overwrite: Replace the file even if this method did not write it.

        Returns:
            The path of the file.

        Raises:
            GazelensError: If there are no such scores, if the result has several kinds of tracker,
                or if `out` may not be replaced.
        """
        if len(self._parts) > 1:
            raise GazelensError(
                "This result has several kinds of tracker, and a heat map shows only one. Choose "
                f'one first, as in `result.by_tracker["{self._parts[0].tracker}"]`.'
            )
        file = figure_file(out, "heat map", overwrite)
        save_figure(audit_map(self._with_texts()[0], item, source, run), file)
        return file.path

    def _with_texts(self) -> list[Results]:
        if not any(passage.text for passage in self._parts[0].passages.values()):
            raise GazelensError(
                "An earlier release of gazelens saved this report without its texts, so its page "
                "and heat maps cannot be drawn again. Copy the report's folder to keep it as it "
                "is, or run the audit again."
            )
        return self._parts

    def __repr__(self) -> str:
        return "\n".join([f"<Audit of {self._parts[0].study['name']}>", *self.verdict])

    def _repr_html_(self) -> str:
        cells = [["Language", "Model", "Source", "Gaze lift, with its 95% interval"]]
        for part in self._parts:
            kind = f", {part.tracker}" if len(self._parts) > 1 else ""
            rows = part.tables["lift"].sort("language", "model", "rank", nulls_last=True)
            for row in rows.to_dicts():
                lift = "" if row["estimate"] is None else format_percent(Estimate.from_row(row))
                source = source_label(row["source"])
                cells.append([row["language"] + kind, row["model"], source, lift])
        title = f"Audit of {self._parts[0].study['name']}"
        return summary_html(title, self.verdict, cells, self.notes)
