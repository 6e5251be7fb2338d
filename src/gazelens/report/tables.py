"""An experiment's results beside the published ones: as a page, CSV, LaTeX and Markdown."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import polars as pl

from gazelens.analysis.estimates import Estimate
from gazelens.analysis.tables import Row
from gazelens.errors import count
from gazelens.formats.writing import write_table
from gazelens.report.charts import Dot, Plot
from gazelens.report.drawing import write_pictures
from gazelens.report.finding import Finding
from gazelens.report.heat_map import HeatMap
from gazelens.report.latex import latex_file, latex_table
from gazelens.report.methods.experiments import experiment_methods
from gazelens.report.outcomes import (
    OUTCOME_COLUMNS,
    OUTCOMES_MEAN,
    FindingOutcome,
    FindingTest,
    FurtherTests,
    by_outcome,
    tally,
)
from gazelens.report.stored import write_conclusions
from gazelens.report.terms import BRACKETS_MEAN
from gazelens.report.wording import format_estimate, number
from gazelens.saving import OutputFolder, write_text

SCHEMA = pl.Schema(
    dict.fromkeys(["experiment", "setting", "source", "measure"], pl.String)
    | dict.fromkeys(
        ["estimate", "low", "high", "published", "gap", "gap_low", "gap_high", "p"], pl.Float64
    )
    | dict.fromkeys(["done", "planned"], pl.Int64)
    | dict.fromkeys(
        [f"shuffled_{name}" for name in ("gap", "gap_low", "gap_high", "p")], pl.Float64
    )
    | dict.fromkeys(
        ["uninformative", "gap_uninformative", "shuffled_gap_uninformative"], pl.Boolean
    )
    | {"size": pl.Int64}
    | dict.fromkeys([f"surface_{name}" for name in ("gap", "gap_low", "gap_high", "p")], pl.Float64)
    | {"surface_gap_uninformative": pl.Boolean, "items": pl.Int64}
    | {f"left_to_right_gap{end}": pl.Float64 for end in ("", "_low", "_high")}
    | {"left_to_right_gap_uninformative": pl.Boolean}
)


_SAMPLES = (
    "n is the number of items or readers behind a row. Rows of different settings, or with "
    "different n, rest on different samples and cannot be compared directly."
)


class Source(NamedTuple):
    """Where a section's results are from."""

    experiment: str
    scale: str
    is_screen: bool


@dataclass
class ExperimentTable:
    rows: list[Row]
    """With the keys of `SCHEMA`. A count or a rank also has `whole`, and then needs no decimals."""
    notes: list[str]
    digits: int = 2
    against: str = ""
    """What a row's `gap` is measured from."""
    curve: bool = False
    """Whether the settings are steps along an axis."""
    maps: dict[str, HeatMap] = field(default_factory=dict)
    finding: Finding | None = None
    """A comparison's answer to whether gaze helps."""
    why_empty: str = ""
    tests: dict[str, list[FindingTest]] = field(default_factory=dict)
    """The evidence on each published finding."""
    further_tests: dict[str, list[FurtherTests]] = field(default_factory=dict)
    """What controls and other settings say of such a finding."""
    learning_curves: Sequence[str] = ()
    """The sources to draw against their rows' `size`, beside the first row's source."""
    model: str = ""
    """What the findings were tested with."""
    controls: Collection[str] = ()
    """The sources that saw no gaze, if the rows are one comparison of arms."""
    simulated: bool = False
    method: list[str] = field(default_factory=list)
    """Sentences for the methods paragraph, with the marks of `cite`."""

    @property
    def verdict(self) -> str:
        if self.finding is None:
            return self.why_empty
        return f"{self.finding.headline} {self.finding.detail}".strip()

    @property
    def is_grouped(self) -> bool:
        """Whether the first column of the cells holds the settings."""
        header = next(iter(self.cells()), [""])
        return header[0] == "Setting" and len(header) > 2

    @property
    def all_notes(self) -> list[str]:
        header, *body = self.cells() or [[]]
        shown = [row for row in self.rows if row["estimate"] is not None]
        runs = {row.get("done") or 1 for row in shown}
        notes = {
            f"Each score is the mean of {max(runs, default=1):,} runs.": len(runs) == 1
            and runs != {1},
            _SAMPLES: "n" in header,
            "Published figures come from the authors' own runs.": "Published" in header,
            "A star marks a difference whose interval leaves out zero.": any(
                cell.endswith("]*") for row in body for cell in row
            ),
        }
        return self.notes + [note for note, applies in notes.items() if applies]

    @property
    def plot(self) -> Plot | None:
        """The arms of one comparison, or each source across settings that are steps on an axis."""
        finished = [row for row in self.rows if row["estimate"] is not None]
        if finished and self.controls:
            kinds = dict.fromkeys(self.controls, "control")
            arms = [
                Dot(r["source"], Estimate.from_row(r), kinds.get(r["source"], "method"))
                for r in finished
            ]
            return Plot(finished[0]["measure"], arms, digits=self.digits)
        if not (self.curve and finished):
            return None
        sources = list(dict.fromkeys(row["source"] for row in finished))
        dots = [
            Dot(row["setting"], Estimate.from_row(row), "method", group=row["source"])
            for row in sorted(finished, key=lambda row: sources.index(row["source"]))
        ]
        return Plot(finished[0]["measure"], dots, digits=self.digits)

    def cells(self) -> list[list[str]]:
        """The header and the rows that have a result, without columns that would be empty."""
        header = [
            "Setting",
            "Arm" if self.finding else "Source",
            "Measure",
            "Score" if self.finding else "Ours",
            "Published",
            f"Minus {self.against}",
            "p",
            "Minus shuffled",
            "Minus left to right",
            "Minus length and frequency",
            "n",
            "Runs",
        ]
        body = [self._cells(row) for row in self.rows if row["estimate"] is not None]
        used = [place for place in range(len(header)) if any(row[place] for row in body)]
        return [[row[place] for place in used] for row in [header, *body]] if body else []

    def _cells(self, partial_row: Row) -> list[str]:
        row: Row = dict.fromkeys(SCHEMA) | partial_row
        digits = 1 if abs(row["estimate"]) >= 10 and self.digits > 1 else self.digits
        has_fraction = any((row[end] or 0) % 1 for end in ("estimate", "low", "high"))
        if row.get("whole") and not has_fraction:
            digits = 0
        result = (
            number(row["estimate"], digits)
            if row["low"] is None
            else format_estimate(Estimate.from_row(row), digits)
        )
        return [
            row["setting"],
            row["source"],
            row["measure"],
            result,
            "" if row["published"] is None else f"{round(row['published'], 2):g}".replace("-", "−"),
            _gap(row, "gap", digits),
            _p_value(row["p"]),
            _gap(row, "shuffled_gap", digits),
            _gap(row, "left_to_right_gap", digits),
            _gap(row, "surface_gap", digits),
            f"{row['items']:,}" if row["items"] else "",
            f"{row['done']} of {row['planned']}" if row["done"] != row["planned"] else "",
        ]


def _p_value(p: float | None) -> str:
    if p is None:
        return ""
    return "<0.001" if p < 0.001 else number(p, 3)


def _gap(row: Row, name: str, digits: int) -> str:
    if row[name] is None:
        return ""
    gap = Estimate.from_row(row, name)
    text = format_estimate(gap, digits, signed=True).removesuffix(" [no interval]")
    return f"{text}*" if gap.direction else text


@dataclass
class Section:
    name: str
    title: str
    table: ExperimentTable
    done: int
    planned: int
    missing: str = ""
    """What the runs that are not done have in common."""
    stale: int = 0
    """How many of those that are done came from code that has since been corrected."""
    source: Source | None = None
    versions: Sequence[Mapping[str, str]] = ()
    """Of the packages with which its runs were made."""

    @property
    def caveats(self) -> str:
        """What goes with its table and figures when they leave the report."""
        return " ".join(filter(None, [self.status, *self.table.all_notes]))

    @property
    def sentence(self) -> str:
        """The title, as the start of a caption."""
        return self.title if self.title.endswith("?") else f"{self.title}."

    @property
    def status(self) -> str:
        """Empty once all runs are done, and up to date."""
        if self.planned and not self.done:
            return "Not run."
        parts = []
        if self.done < self.planned:
            parts.append(f"Incomplete: {self.done:,} of {self.planned:,} runs are done.")
            if self.missing:
                parts.append(f"Missing: {self.missing}.")
        if self.stale:
            parts.append(
                f"An earlier version of gazelens made {self.stale:,} of the "
                f"{count(self.done, 'run')} here. Such results are shown until you run them again."
            )
        return " ".join(parts)


def write_tables(
    title: str,
    sections: Sequence[Section],
    out: OutputFolder,
    outcomes: Sequence[FindingOutcome] = (),
) -> Path:
    """The page, `results.csv`, `tables.tex`, `tables.md`, figures and methods; returns the page."""
    from gazelens.report.page import render
    from gazelens.report.section_figures import SectionFigures

    rows = [
        {"experiment": section.name, "caveats": caveats} | row
        for section in sections
        for caveats in [section.caveats]
        for row in section.table.rows
    ]
    figures = {section.name: SectionFigures(section) for section in sections}
    methods = experiment_methods(sections)
    page = render(
        "experiments.html",
        title=title,
        sections=sections,
        figures=figures,
        methods=methods,
        outcomes=outcomes,
        outcomes_mean=OUTCOMES_MEAN,
        tally=tally(outcomes),
        by_outcome=by_outcome(outcomes),
    )
    latex = latex_file([table for section in sections for table in _latex(section)])
    markdown = [f"# {title}\n", f"\n{BRACKETS_MEAN}\n", _markdown_outcomes(outcomes)]
    markdown += map(_markdown, sections)
    with out.writing() as folder:
        write_table(pl.DataFrame(rows, {**SCHEMA, "caveats": pl.String}), folder / "results.csv")
        write_pictures([one for drawn in figures.values() for one in drawn.pictures], folder)
        for name, text in methods.files.items():
            write_text(folder / name, text)
        write_text(folder / "report.html", page)
        write_text(folder / "tables.tex", latex)
        write_text(folder / "tables.md", "".join(markdown))
        if findings := [section.table.finding for section in sections if section.table.finding]:
            write_conclusions(findings, "compare", folder)
    return out.path / "report.html"


def _latex(section: Section) -> list[str]:
    table = section.table
    if not (cells := table.cells()):
        return []
    caption = " ".join(filter(None, [section.sentence, section.caveats, BRACKETS_MEAN]))
    return latex_table(cells, caption, section.name, grouped=table.is_grouped)


def _escaped(text: str) -> str:
    return re.sub(r"([\\|<*_`])", r"\\\1", text)


def _markdown_table(cells: Sequence[Sequence[str]]) -> str:
    lines = ["| " + " | ".join(map(_escaped, row)) + " |" for row in cells]
    return "\n".join([*lines[:1], "|---" * len(cells[0]) + "|", *lines[1:]]) if cells else ""


def _markdown_outcomes(outcomes: Sequence[FindingOutcome]) -> str:
    if not outcomes:
        return ""
    parts = ["## Findings", tally(outcomes), OUTCOMES_MEAN]
    for paper in dict.fromkeys(outcome.paper for outcome in outcomes):
        rows = [outcome.cells() for outcome in outcomes if outcome.paper == paper]
        parts += [f"{paper}.", _markdown_table([OUTCOME_COLUMNS, *rows])]
    return "".join(f"\n{part}\n" for part in parts)


def _markdown(section: Section) -> str:
    table = section.table
    cells = section.table.cells()
    sentences = [section.sentence, section.status, table.verdict]
    if cells:
        sentences += table.all_notes
    parts = [
        f"## {section.name}",
        _escaped(" ".join(filter(None, sentences))),
        _markdown_table(cells),
    ]
    return "".join(f"\n{part}\n" for part in parts if part)
