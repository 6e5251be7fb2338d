"""What an audit returns."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import polars as pl

from gazelens.analysis.estimates import Estimate
from gazelens.errors import GazelensError
from gazelens.files import PathLike
from gazelens.report import folders
from gazelens.report.reading import read_report
from gazelens.report.results import Results
from gazelens.report.stored import StoredResult
from gazelens.report.verdict import verdict_sentences
from gazelens.report.wording import format_percent
from gazelens.saving import OutputFolder
from gazelens.study.notebook import summary_html
from gazelens.study.scores import score_table, source_label


class AuditResult(StoredResult):
    """What `audit` returns: the recommendation for each model, and the tables behind it.

    Most tables have a row for each `language`, with an `estimate` and the `low` and `high` ends of
    its 95% interval, and the number of `items`. A value is null where it is undefined, and
    `uninformative` marks an interval that is too wide to say anything. The column `model` is null
    for a `source` that needs no model, such as gaze.

    Args:
        results: The tables, notes and scores. Call `audit` or `load` rather than this class.
        inputs: Files that the audit read, which `save` must not replace.
    """

    _results: Results

    def __init__(self, results: Results, inputs: Sequence[Path] = ()) -> None:
        self._results, self._inputs = results, inputs

    @classmethod
    def load(cls, folder: PathLike) -> "AuditResult":
        """Open a saved report, of this or an earlier release.

        Args:
            folder: Where `save` or the command wrote it. One of its files may be named instead.

        Returns:
            The result with all its tables, notes and scores. A table that an earlier release did
            not make is empty.

        Raises:
            GazelensError: If the folder holds no report, or a damaged one.
        """
        path = Path(folder)
        results, verdict = read_report(path.parent if path.is_file() else path)
        result = cls(results)
        result.verdict = verdict
        return result

    @cached_property
    def verdict(self) -> list[str]:
        """The answer for each model, and then what the gaze is worth, in sentences."""
        return verdict_sentences(self._results)

    @property
    def recommendation(self) -> pl.DataFrame:
        """The method to use, in a row for each `language` and `model`.

        The `outcome` is `use`, `tied` or `cannot_tell`, and `methods` lists those to use. Where no
        single one is named, `reason` says why, and `more_items` and `more_readers` estimate how
        many more of either would decide. `leader` is the highest-ranked method, and
        `rationale_pick` the one that finds the rationales best.
        """
        return self._results.tables["recommendation"]

    @property
    def lift(self) -> pl.DataFrame:
        """Gaze lift: how well a `source` finds the gaze that controls do not predict.

        A method also has its `rank`, the share of resamples in which it comes `first`, and its
        lift with more controls (`strict`) and after smoothing (`blurred`). Baselines have no
        `model`.
        """
        return self._results.tables["lift"]

    @property
    def ranking(self) -> pl.DataFrame:
        """The alignment areas of Brandl et al. (2024), and each method's `rank` by them.

        A row compares a `source` with a `reference`, such as gaze, under a `normalisation`. These
        areas favour flat explanations, so choose a method by `lift`.
        """
        return self._results.tables["ranking"]

    @property
    def decoding(self) -> pl.DataFrame:
        """The ROC-AUC with which each `source` finds the words of the rationale."""
        return self._results.tables["decoding"]

    @property
    def annotators(self) -> pl.DataFrame:
        """How well each `source` finds the words of one annotator, who is held out in turn.

        Annotators and gaze have a row for each number of `people`. `gap` is the paired difference
        from one annotator. The `measure` is `same_count`, where every source marks as many words as
        an annotator did, or `roc_auc`. It is empty unless items have several annotators.
        """
        return self._results.tables["annotators"]

    @cached_property
    def scores(self) -> pl.DataFrame:
        """The word scores of every source.

        Returns:
            A row for each word, with `item`, `source`, `run` (null without a model), `word` (its
            index in the text), `start` and `end` (its characters), and `score`. A model's rows
            also have its `prediction` for the item, and the `f1` of that.
        """
        return score_table(self._results.passages, self._results.scores, self._results.explained)

    def save(self, folder: PathLike, *, overwrite: bool = False) -> Path:
        """Write `report.html`, `results.json`, `scores.parquet`, tables and figures.

        Args:
            folder: Where to write. An earlier report in it is replaced.
            overwrite: Also replace files there that an audit did not write.

        Returns:
            The path of `report.html`.

        Raises:
            GazelensError: If the result was loaded from a report that does not store its texts.
        """
        from gazelens.report.output import write_report

        if not any(passage.text for passage in self._results.passages.values()):
            raise GazelensError(
                "An earlier release saved this report without its texts, so its page cannot be "
                "written again. Copy its folder, or run the audit again."
            )
        out = OutputFolder(Path(folder), folders.AUDIT, overwrite, self._inputs)
        return write_report(self._results, out)

    def __repr__(self) -> str:
        return "\n".join([f"<Audit of {self._results.study['name']}>", *self.verdict])

    def _repr_html_(self) -> str:
        cells = [["Language", "Model", "Source", "Gaze lift, with its 95% interval"]]
        for row in self.lift.sort("language", "model", "rank", nulls_last=True).to_dicts():
            lift = "" if row["estimate"] is None else format_percent(Estimate.from_row(row))
            cells.append([row["language"], row["model"], source_label(row["source"]), lift])
        title = f"Audit of {self._results.study['name']}"
        return summary_html(title, self.verdict, cells, self.notes)
