"""An experiment's figures beside the published ones: as a page, CSV, LaTeX and Markdown."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from gazelens.files import writing
from gazelens.formats.writing import write_table
from gazelens.report.results import Row
from gazelens.report.wording import figure, gap_of, number

SCHEMA = pl.Schema(
    dict.fromkeys(["experiment", "setting", "source", "measure"], pl.String)
    | dict.fromkeys(
        ["estimate", "low", "high", "published", "gap", "gap_low", "gap_high", "p"], pl.Float64
    )
    | dict.fromkeys(["done", "planned"], pl.Int64)
    | dict.fromkeys(
        [f"shuffled_{name}" for name in ("gap", "gap_low", "gap_high", "p")], pl.Float64
    )
)
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"−": "$-$", "×": r"$\times$", "⁵": "$^5$", "–": "--", "<": "$<$", ">": "$>$", "[": "{[}"}
_LATEX |= {"|": r"\textbar{}", "≥": r"$\geq$", "≤": r"$\leq$", "“": "``", "”": "''"}
_LATEX |= {character: f"\\{character}" for character in "&%$#_{}"}


@dataclass
class Table:
    rows: list[Row]
    """With the keys of `SCHEMA`. A count or a rank also has `whole`, and then needs no decimals."""
    notes: list[str]
    digits: int = 2
    against: str = ""
    """What a row's `gap` is measured from."""
    curve: bool = False
    """Whether the settings are steps along an axis."""
    maps: dict[str, str] = field(default_factory=dict)
    verdict: str = ""

    def cells(self) -> list[list[str]]:
        """The header and the rows that have a result, without columns that would be empty."""
        header = [
            "Setting",
            "Source",
            "Measure",
            "Ours",
            "Published",
            f"Minus {self.against}",
            "p",
            "Minus shuffled",
            "Runs",
        ]
        body = [self._cells(row) for row in self.rows if row["estimate"] is not None]
        used = [place for place in range(len(header)) if any(row[place] for row in body)]
        return [[row[place] for place in used] for row in [header, *body]] if body else []

    def _cells(self, given: Row) -> list[str]:
        row: Row = dict.fromkeys(SCHEMA) | given
        digits = 1 if abs(row["estimate"]) >= 10 and self.digits > 1 else self.digits
        if row.get("whole") and not any((row[end] or 0) % 1 for end in ("estimate", "low", "high")):
            digits = 0
        ours = number(row["estimate"], digits) if row["low"] is None else figure(row, digits)
        return [
            row["setting"],
            row["source"],
            row["measure"],
            ours,
            "" if row["published"] is None else f"{round(row['published'], 2):g}".replace("-", "−"),
            _gap(row, "gap", digits),
            "" if row["p"] is None else "<0.001" if row["p"] < 0.001 else number(row["p"], 3),
            _gap(row, "shuffled_gap", digits),
            f"{row['done']} of {row['planned']}" if row["done"] != row["planned"] else "",
        ]


def _gap(row: Row, name: str, digits: int) -> str:
    if row[name] is None:
        return ""
    return figure(gap_of(row, name), digits, signed=True).removesuffix(" [no interval]")


@dataclass
class Section:
    name: str
    title: str
    table: Table
    done: int
    planned: int

    @property
    def status(self) -> str:
        """Empty once all runs are done."""
        if self.done == self.planned:
            return ""
        return (
            f"Incomplete: {self.done:,} of {self.planned:,} runs are done."
            if self.done
            else "Not run."
        )


def write_tables(title: str, sections: Sequence[Section], folder: Path) -> Path:
    """`report.html`, `results.csv`, `tables.tex` and `tables.md`; returns the page."""
    from gazelens.report.figures import step_curves
    from gazelens.report.page import templates

    rows = [
        {"experiment": section.name} | row for section in sections for row in section.table.rows
    ]
    write_table(pl.DataFrame(rows, SCHEMA), folder / "results.csv")
    curves = {s.name: step_curves(s.name, s.table.rows) for s in sections if s.table.curve}
    page = templates().get_template("experiments.html")
    for name, text in {
        "report.html": page.render(title=title, sections=sections, curves=curves),
        "tables.tex": "% These tables need \\usepackage{booktabs}.\n"
        + "".join(map(_latex, sections)),
        "tables.md": f"# {title}\n" + "".join(map(_markdown, sections)),
    }.items():
        with writing(folder / name) as scratch:
            scratch.write_text(text, encoding="utf-8", newline="\n")
    return folder / "report.html"


def _latex(section: Section) -> str:
    def escaped(text: str) -> str:
        return "".join(_LATEX.get(character, character) for character in text)

    if not (cells := section.table.cells()):
        return ""
    header, *rows = (" & ".join(map(escaped, row)) + " \\\\\n" for row in cells)
    caption = escaped(
        " ".join(filter(None, [f"{section.title}.", section.status, *section.table.notes]))
    )
    return (
        f"\n\\begin{{table*}}\n\\centering\\small\n\\begin{{tabular}}{{{'l' * len(cells[0])}}}\n"
        f"\\toprule\n{header}\\midrule\n{''.join(rows)}\\bottomrule\n\\end{{tabular}}\n"
        f"\\caption{{{caption}}}\n\\label{{tab:{section.name}}}\n\\end{{table*}}\n"
    )


def _markdown(section: Section) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\|<*_`])", r"\\\1", text)

    table, lines = section.table, []
    if cells := table.cells():
        lines = ["| " + " | ".join(map(escaped, row)) + " |" for row in cells]
        lines.insert(1, "|---" * len(cells[0]) + "|")
    about = [
        f"{section.title.rstrip('?')}.",
        section.status,
        table.verdict,
        *table.notes * bool(cells),
    ]
    parts = [f"## {section.name}", escaped(" ".join(filter(None, about))), "\n".join(lines)]
    return "".join(f"\n{part}\n" for part in parts if part)
