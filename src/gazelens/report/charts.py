"""Dot plots as data. A page draws them in HTML, and `figures` as SVG for a paper."""

from dataclasses import dataclass
from functools import cached_property

from gazelens.report.results import Results, Row
from gazelens.report.wording import NORMALISATIONS, in_percent
from gazelens.study.scores import GAZE, RATIONALE, is_control, source_label


@dataclass(frozen=True)
class Plot:
    """Each row is a figure with a `label`, a `kind` for its colour, and a `model` or None."""

    axis: str
    rows: list[Row]
    title: str = ""
    line: float | None = None
    """Where chance lies."""
    ceiling: Row | None = None
    digits: int = 2

    @cached_property
    def _ends(self) -> tuple[float, float]:
        rows = [*self.rows, *filter(None, [self.ceiling])]
        values = [row[end] for row in rows for end in ("estimate", "low", "high")]
        known = [value for value in [*values, self.line] if value is not None]
        margin = (max(known) - min(known)) / 25 or 1
        return min(known) - margin, max(known) + margin

    def at(self, value: float) -> float:
        """A value's place along the axis, in percent."""
        low, high = self._ends
        return round(100 * (value - low) / (high - low), 1)


@dataclass(frozen=True)
class Chart:
    caption: str
    plots: list[Plot]


def plot_rows(results: Results, table: str, **values: object) -> list[Row]:
    """The rows that have a figure, labelled by their source."""

    def kind(row: Row) -> str:
        return "control" if is_control(row["source"]) else "method" if row["model"] else "human"

    return [
        row | {"label": source_label(row["source"]), "kind": kind(row)}
        for row in results.rows(table, **values)
        if row["estimate"] is not None
    ]


def answer_plot(results: Results, language: str, model: str) -> Plot | None:
    """A model's methods, best first, and below them what needs no model."""
    choice = next(iter(results.rows("recommendation", language=language, model=model)), None)
    if choice is None or not choice["items"]:
        return None
    table = "lift" if choice["by"] == GAZE else "decoding"
    methods = plot_rows(results, table, language=language, model=model)
    rows = [
        row | {"model": None, "kind": "chosen" if row["source"] in choice["methods"] else "method"}
        for row in sorted(methods, key=lambda row: -row["estimate"])
    ]
    others = plot_rows(results, table, language=language, model=None)
    for row in others:
        label = "The marked words (rationale)" if row["source"] == RATIONALE else row["label"]
        rows.append(row | {"model": "Without a model, on all items", "label": label})
    if table == "lift":
        return Plot("Gaze lift, %", [in_percent(row) for row in rows], line=0, digits=1)
    return Plot("ROC-AUC for the rationale", rows, line=0.5)


def charts(results: Results, language: str) -> dict[str, Chart]:
    """One language's charts, by kind. One without data is absent."""

    def rows(table: str, **values: object) -> list[Row]:
        return plot_rows(results, table, language=language, **values)

    def groups(measure: str) -> list[Row]:
        found = rows("breakdowns", measure=measure, source=GAZE)
        return [row | {"label": f"{row['factor'].capitalize()}: {row['level']}"} for row in found]

    ceiling = results.row("ceiling", language=language, measure="ceiling")
    planned = {
        "lift": Chart(
            "Each method's gaze lift. 0 is chance, and 100 a perfect order of the words.",
            [Plot("Gaze lift, %", [in_percent(row) for row in rows("lift")], line=0, digits=1)],
        ),
        "alignment": Chart(
            "The paper's areas, with gaze and with the rationale, under both normalisations.",
            [
                Plot("Area", rows("ranking", reference=r, normalisation=n), f"By {r}, {n}", 0.5)
                for n in NORMALISATIONS
                for r in (GAZE, RATIONALE)
            ],
        ),
        "decoding": Chart(
            "The dashed line is chance, and controls are grey.",
            [Plot("ROC-AUC for the rationale", rows("decoding"), line=0.5, digits=3)],
        ),
        "agreement": Chart(
            "The band is the noise ceiling: what a source that knew the readers' true pattern "
            "would reach.",
            [Plot("Spearman correlation with gaze", rows("agreement"), line=0, ceiling=ceiling)],
        ),
        "faithfulness": Chart(
            "The fall in the prediction's probability when a method's top words are hidden "
            "(comprehensiveness), or all other words (sufficiency).",
            [
                Plot(f"{name.capitalize()} ({good} is better)", rows("faithfulness", measure=name))
                for name, good in (("comprehensiveness", "higher"), ("sufficiency", "lower"))
            ],
        ),
        "breakdowns": Chart(
            "How well gaze finds the rationale, and its entropy (how widely it is spread), within "
            "groups of readers and of items. Cohorts, and readers with and without glasses, are "
            "compared on the items that they share, if any.",
            [
                Plot("ROC-AUC", groups("decoding"), line=0.5, digits=3),
                Plot("Entropy (nats)", groups("entropy")),
            ],
        ),
    }
    return {
        kind: Chart(chart.caption, plots)
        for kind, chart in planned.items()
        if (plots := [plot for plot in chart.plots if plot.rows])
    }
