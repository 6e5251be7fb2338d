"""Dot plots as data. A page draws them in HTML, and `figures` as SVG for a paper."""

from dataclasses import dataclass, replace
from functools import cached_property

from gazelens.analysis.estimates import Estimate
from gazelens.analysis.marked_item import SAME_COUNT
from gazelens.analysis.tables import Row
from gazelens.errors import count
from gazelens.report.annotators import label_of, side_by_side
from gazelens.report.results import Results
from gazelens.report.wording import NORMALISATIONS
from gazelens.study.scores import (
    ANNOTATORS,
    GAZE,
    GAZE_AND_CONTROLS,
    RATIONALE,
    is_control,
    source_label,
)


@dataclass(frozen=True)
class Dot:
    """One row of a dot plot."""

    label: str
    estimate: Estimate
    kind: str
    """For its colour: `human`, `control`, `method` or `chosen`."""
    group: str | None = None
    """The heading that it stands under, which is usually a model's name."""


@dataclass(frozen=True)
class Plot:
    axis: str
    dots: list[Dot]
    title: str = ""
    line: float | None = None
    """Where chance lies."""
    ceiling: Estimate | None = None
    digits: int = 2

    @cached_property
    def _ends(self) -> tuple[float, float]:
        values = [self.line]
        for estimate in [*(dot.estimate for dot in self.dots), self.ceiling or Estimate()]:
            values += [estimate.value, *(estimate.interval or ())]
        shown = [value for value in values if value is not None]
        margin = (max(shown) - min(shown)) / 25 or 1
        return min(shown) - margin, max(shown) + margin

    def at(self, value: float) -> float:
        """A value's place along the axis, in percent."""
        low, high = self._ends
        return round(100 * (value - low) / (high - low), 1)


@dataclass(frozen=True)
class Chart:
    caption: str
    plots: list[Plot]


def _dot(row: Row) -> Dot:
    if is_control(row["source"]):
        kind = "control"
    elif row["model"]:
        kind = "method"
    else:
        kind = "human"
    return Dot(source_label(row["source"]), Estimate.from_row(row), kind, row["model"])


def _lift_plot(dots: list[Dot]) -> Plot:
    in_percent = [replace(dot, estimate=dot.estimate.in_percent()) for dot in dots]
    return Plot("Gaze lift, %", in_percent, line=0, digits=1)


def answer_plot(results: Results, language: str, model: str) -> Plot | None:
    """A model's methods, best first, and below them what needs no model."""
    advice = results.advice(language, model)
    if not advice.get("items"):
        return None
    table = "lift" if advice["by"] == GAZE else "decoding"
    dots = []
    methods = results.estimated(table, language=language, model=model)
    for row in sorted(methods, key=lambda row: -row["estimate"]):
        kind = "chosen" if row["source"] in advice["methods"] else "method"
        dots.append(replace(_dot(row), kind=kind, group=None))
    for row in results.estimated(table, language=language, model=None):
        dot = _dot(row)
        label = "The marked words (rationale)" if row["source"] == RATIONALE else dot.label
        dots.append(replace(dot, label=label, group="Without a model, on all items"))
    return (
        _lift_plot(dots) if table == "lift" else Plot("ROC-AUC for the rationale", dots, line=0.5)
    )


def _annotator_charts(results: Results, language: str) -> dict[str, Chart]:
    key = {"language": language, "measure": SAME_COUNT}
    one = results.estimate("annotators", source=ANNOTATORS, people=1, **key)

    def plot(dots: list[Dot], title: str = "") -> Plot:
        return Plot("Balanced accuracy", dots, title, line=0.5, ceiling=one, digits=3)

    def curve(source: str) -> list[Dot]:
        rows = results.estimated("annotators", source=source, **key)
        return [replace(_dot(row), label=count(row["people"], "reader")) for row in rows]

    sources = side_by_side(results, SAME_COUNT, language=language)
    caption = "The band is one annotator, and the dashed line is chance."
    return {
        "annotators": Chart(
            caption, [plot([replace(_dot(r), label=label_of(r)) for r in sources])]
        ),
        "readers": Chart(
            f"{caption} An item that has fewer readers counts with all that it has.",
            [plot(curve(GAZE), "Gaze alone"), plot(curve(GAZE_AND_CONTROLS), "With the controls")],
        ),
    }


def charts(results: Results, language: str) -> dict[str, Chart]:
    """One language's charts, by kind. One without data is absent."""

    def dots(table: str, **values: object) -> list[Dot]:
        return [_dot(row) for row in results.estimated(table, language=language, **values)]

    def groups(measure: str) -> list[Dot]:
        rows = results.estimated("breakdowns", language=language, measure=measure, source=GAZE)
        return [
            replace(_dot(row), label=f"{row['factor'].capitalize()}: {row['level']}")
            for row in rows
        ]

    ceiling = results.estimate("ceiling", language=language, measure="ceiling")
    planned = _annotator_charts(results, language) | {
        "lift": Chart(
            "Each method's gaze lift. 0 is chance, and 100 a perfect order of the words.",
            [_lift_plot(dots("lift"))],
        ),
        "alignment": Chart(
            "The paper's areas, with gaze and with the rationale, under both normalisations.",
            [
                Plot("Area", dots("ranking", reference=r, normalisation=n), f"By {r}, {n}", 0.5)
                for n in NORMALISATIONS
                for r in (GAZE, RATIONALE)
            ],
        ),
        "decoding": Chart(
            "The dashed line is chance, and controls are grey.",
            [Plot("ROC-AUC for the rationale", dots("decoding"), line=0.5, digits=3)],
        ),
        "agreement": Chart(
            "The band is the noise ceiling: what a source that knew the readers' true pattern "
            "would reach.",
            [Plot("Spearman correlation with gaze", dots("agreement"), line=0, ceiling=ceiling)],
        ),
        "faithfulness": Chart(
            "The fall in the prediction's probability when a method's top words are hidden "
            "(comprehensiveness), or all other words (sufficiency).",
            [
                Plot(f"{name.capitalize()} ({good} is better)", dots("faithfulness", measure=name))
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
        if (plots := [plot for plot in chart.plots if plot.dots])
    }
