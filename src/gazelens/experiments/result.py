"""What comparing and reproducing return."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.errors import GazelensError, count
from gazelens.experiments.findings import outcomes
from gazelens.files import PathLike
from gazelens.progress import duration
from gazelens.report.methods.experiments import experiment_methods
from gazelens.report.methods.paragraph import MethodsParagraph
from gazelens.report.outcomes import OUTCOME_COLUMNS, FindingOutcome
from gazelens.report.section_figures import curves_html
from gazelens.report.tables import SCHEMA, Section, write_tables
from gazelens.saving import FolderLayout, OutputFolder
from gazelens.study.notebook import summary_html

REMAINING = pl.Schema({"run": pl.String, "seconds": pl.Float64, "after_search": pl.Boolean})


@dataclass(repr=False, eq=False)
class ExperimentResult:
    """The result of `compare` or `reproduce`. After a dry run, it lists what is left to do.

    Attributes:
        title: The report's title.
        report: The path of `report.html`, or None if no report was written.
        remaining: After a dry run, a table with a row for each `run` that is left, and otherwise
            None. `seconds` is a rough estimate of its time, which the quick comparison lacks.
            `after_search` says whether the run must wait for a hyperparameter search.
        failures: The error of each run that failed, by the run's name. The next call tries these
            runs again.
    """

    title: str
    _layout: FolderLayout
    _sections: Sequence[Section] = ()
    report: Path | None = None
    remaining: pl.DataFrame | None = None
    failures: dict[str, str] = field(default_factory=dict)

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        """A table for each experiment, by its name.

        The table of a comparison is named `compare`, or `screen` for the quick comparison. If the
        folder also has an experiment's runs at screen scale, their table's name ends in `-screen`.

        Each row has a `setting`, a `source` such as an arm, and a `measure`. `estimate` is our
        figure, `low` and `high` are the ends of its 95% interval, and `published` is the paper's
        figure. `done` and `planned` count an arm's runs. On a learning curve, `size` is the number
        of training texts. In a row from an audit, `items` is the number of items.

        Four columns give an arm's paired difference from a control. The control of `gap` sees only
        the text, that of `shuffled_gap` has shuffled words or times, that of `surface_gap` has
        times that follow from word length and frequency, and that of `left_to_right_gap` reads the
        words in order.
        """
        return {
            section.name: pl.DataFrame(section.table.rows, SCHEMA).drop("experiment")
            for section in self._sections
        }

    @property
    def verdict(self) -> str:
        """A comparison's answer to whether gaze helps. For `reproduce`, see `findings`."""
        return " ".join(filter(None, (section.table.verdict for section in self._sections)))

    @property
    def conclusions(self) -> list[dict[str, Any]]:
        """A comparison's verdict as data, in the same form as in `results.json`.

        `claim` is the answer in one word, `headline` and `detail` give it in sentences, and
        `evidence` lists the rows of the table that it rests on.
        """
        return [part.table.finding.record() for part in self._sections if part.table.finding]

    @property
    def findings(self) -> pl.DataFrame:
        """Each published `finding` that the experiments test, with its `outcome`.

        `evidence` gives the figures behind the outcome, and `against` gives any evidence against
        the finding from controls and further tests. `scale` and `model` say how it was tested.
        """
        rows = [vars(outcome) for outcome in self._outcomes]
        return pl.DataFrame(rows, dict.fromkeys(FindingOutcome.__annotations__, pl.String))

    @property
    def _outcomes(self) -> list[FindingOutcome]:
        names = {section.name for section in self._sections}
        return [outcome for outcome in outcomes(self._sections) if outcome.experiment in names]

    @property
    def methods_paragraph(self) -> MethodsParagraph:
        """A methods paragraph for a paper, with the data, settings, versions and citations.

        It is a string, and also has the attributes `latex`, `bibtex` and `references`.
        """
        return experiment_methods(self._sections)

    def save(self, out: PathLike, *, overwrite: bool = False) -> Path:
        """Write the report, its figures and methods, and the tables as CSV, LaTeX and Markdown.

        Args:
            out: The folder to write them to.
            overwrite: Also replace files that gazelens did not write, or that were changed since.

        Returns:
            The path of `report.html`.
        """
        if self.remaining is not None:
            raise GazelensError("A dry run has no results to save.")
        return self._write(OutputFolder(Path(out), self._layout, overwrite))

    def _write(self, folder: OutputFolder) -> Path:
        self.report = write_tables(self.title, self._sections, folder, outcomes(self._sections))
        return self.report

    def _summary(self) -> list[str]:
        """What to tell beside the tables."""
        if self.remaining is not None:
            seconds = self.remaining["seconds"].sum()
            time = f", which take roughly {duration(float(seconds))} in all" if seconds else ""
            return [f"{count(self.remaining.height, 'run')} left{time}."]
        remarks = {part.name: part.status or part.table.why_empty for part in self._sections}
        sentences = [f"{name}: {remark}" for name, remark in remarks.items() if remark]
        sentences += [part.table.verdict for part in self._sections if part.table.finding]
        sentences += [f"Report: {self.report}" if self.report else ""]
        return list(filter(None, sentences))

    def __repr__(self) -> str:
        return f"<ExperimentResult: {' '.join([f'{self.title}.', *self._summary()])}>"

    def _repr_html_(self) -> str:
        failures = [f"The run {name} failed: {why}" for name, why in self.failures.items()]
        cells = [OUTCOME_COLUMNS, *(outcome.cells() for outcome in self._outcomes)]
        parts = [summary_html(self.title, [*self._summary(), *failures], cells)]
        if self.remaining is not None:
            parts.append(self.remaining._repr_html_())
        for section in self._sections:
            if rows := section.table.cells():
                parts.append(summary_html(section.title, [], rows, section.table.all_notes))
                parts.append(curves_html(section))
        return "".join(parts)
