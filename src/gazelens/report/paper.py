"""An audit's main tables, laid out for a paper."""

from collections.abc import Callable, Iterator

from gazelens.analysis.estimates import Estimate
from gazelens.analysis.tables import Row
from gazelens.report import wording
from gazelens.report.annotators import SAME_COUNT_MEANS, annotator_cells
from gazelens.report.answer import LIFT_MEANS, answers, summary_cells
from gazelens.report.latex import latex_file, latex_table
from gazelens.report.results import Results
from gazelens.study.scores import GAZE, RATIONALE, source_label

ERASER_LABELS = {"token_f1": "Token F1", "iou_f1": "IOU F1", "auprc": "AUPRC"}
_ADDED_LABELS = {"controls": "Controls", "with_gaze": "With gaze", "gain": "Gain"}

Cells = list[list[str]]


def paper_tables(results: Results) -> dict[str, str]:
    """The LaTeX of each table that has rows, by its name."""
    simulated = " The gaze is simulated." if results.study["simulated"] else ""
    footnote = f" Data: {results.study['name']}.{simulated} Brackets hold 95% intervals."
    return {
        name: latex_file(latex_table(cells, caption + footnote, name, grouped=True))
        for name, caption, cells in _layouts(results)
        if len(cells) > 1
    }


def _layouts(results: Results) -> Iterator[tuple[str, str, Cells]]:
    def one_column(table: str, heading: str) -> Cells:
        return by_source(results.rows(table), lambda _: heading)

    if model_answers := answers(results):
        yield "recommendation", "Which explanation method to use.", summary_cells(model_answers)
    lifts = [row | Estimate.from_row(row).in_percent().columns() for row in results.rows("lift")]
    yield (
        "lift",
        f"Methods by gaze lift. {LIFT_MEANS}",
        by_source(lifts, lambda _: "Lift, %", digits=1),
    )
    yield "decoding", "Finding the rationale. 0.5 is chance.", one_column("decoding", "ROC-AUC")
    yield "annotators", f"Against one annotator. {SAME_COUNT_MEANS}", annotator_cells(results)
    yield "agreement", "Rank correlation with gaze.", one_column("agreement", "Spearman")
    yield "eraser", "Agreement with rationales, by ERASER's measures.", eraser_cells(results)
    yield (
        "faithfulness",
        "The fall in the prediction's probability when top words, or all others, are hidden.",
        by_source(results.rows("faithfulness"), lambda row: row["measure"].capitalize()),
    )
    areas = [row for row in results.rows("ranking") if row["reference"] in (GAZE, RATIONALE)]
    yield (
        "ranking",
        "Alignment areas of Brandl et al. (2024), which favour flat explanations.",
        by_source(areas, lambda row: f"{row['reference'].capitalize()}, {row['normalisation']}"),
    )
    added = [
        [
            wording.language_name(row["language"]),
            _ADDED_LABELS[row["measure"]],
            wording.format_estimate(Estimate.from_row(row), 3),
        ]
        for row in results.rows("added_value")
    ]
    yield (
        "added_value",
        "What gaze adds to all controls together, on held-out paragraphs.",
        [["", "Inputs", "ROC-AUC"], *added],
    )


def eraser_cells(results: Results, **values: object) -> Cells:
    return by_source(results.rows("eraser", **values), lambda row: ERASER_LABELS[row["measure"]])


def by_source(rows: list[Row], column_of: Callable[[Row], str], digits: int = 2) -> Cells:
    """A row for each language, model and source, whose first cell names the first two."""
    columns = list(dict.fromkeys(map(column_of, rows)))
    groups: dict[str, dict[str, dict[str, str]]] = {}
    for row in rows:
        group = ", ".join(filter(None, [wording.language_name(row["language"]), row["model"]]))
        by_column = groups.setdefault(group, {}).setdefault(source_label(row["source"]), {})
        by_column[column_of(row)] = wording.format_estimate(Estimate.from_row(row), digits)
    return [["", "Source", *columns]] + [
        [group, source, *(by_column.get(column, "") for column in columns)]
        for group, sources in groups.items()
        for source, by_column in sources.items()
    ]
