"""Dot plots as data. A page draws them in HTML, and `figures` lays them out for a paper."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby

from gazelens.analysis.estimates import Estimate
from gazelens.analysis.marked_item import SAME_COUNT
from gazelens.analysis.tables import Row
from gazelens.errors import count
from gazelens.report.annotators import label_of, side_by_side
from gazelens.report.caveats import UNINFORMATIVE, fitted_caveat, pointer_caveat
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
    def ends(self) -> tuple[float, float]:
        values = [self.line]
        for estimate in [*(dot.estimate for dot in self.dots), self.ceiling or Estimate()]:
            values += [estimate.value, *(estimate.interval or ())]
        shown = [value for value in values if value is not None]
        margin = (max(shown) - min(shown)) / 25 or 1
        return min(shown) - margin, max(shown) + margin

    def at(self, value: float) -> float:
        """A value's place along the axis, in percent."""
        low, high = self.ends
        return round(100 * (value - low) / (high - low), 1)


@dataclass(frozen=True)
class Chart:
    caption: str
    plots: list[Plot]

    @property
    def notes(self) -> str:
        """The caption, and what the plots' marks mean."""
        estimates = [dot.estimate for plot in self.plots for dot in plot.dots]
        is_wide = any(estimate.interval and estimate.uninformative for estimate in estimates)
        marks = ["Bars and brackets are 95% intervals.", UNINFORMATIVE * is_wide]
        return " ".join(filter(None, [self.caption, *marks]))


def with_sample_sizes(chart: Chart) -> Chart:
    """Each heading says how many items its rows rest on. A row that differs has its own number."""
    plots, differ = [], False
    for plot in chart.plots:
        dots = []
        for group, members in groupby(plot.dots, lambda dot: dot.group):
            dots += _counted(group, list(members))
        plots.append(replace(plot, dots=dots))
        sizes = {dot.estimate.items for dot in dots} - {None}
        differ |= len(sizes) > 1
    caveat = " Rows with different numbers of items cannot be compared directly." * differ
    return Chart(chart.caption + caveat, plots)


def _counted(group: str | None, dots: list[Dot]) -> list[Dot]:
    ((usual, times),) = Counter(dot.estimate.items for dot in dots).most_common(1)
    if 2 * times <= len(dots):
        usual = None
    if usual:
        group = f"{group}, on {count(usual, 'item')}" if group else f"On {count(usual, 'item')}"
    counted = []
    for dot in dots:
        items = dot.estimate.items
        own = f" ({count(items, 'item')})" if items and items != usual else ""
        counted.append(replace(dot, label=dot.label + own, group=group))
    return counted


def _finished(results: Results, language: str, table: str, chart: Chart) -> Chart:
    """With the sample sizes and caveats that go wherever the chart goes."""
    dots = [dot for plot in chart.plots for dot in plot.dots]
    models = {dot.group for dot in dots}.intersection(results.models(language))
    caveats = [
        "Each model has its own items." * (len(models) > 1),
        fitted_caveat(results, table, {language}),
        pointer_caveat(results),
    ]
    caption = " ".join(filter(None, [chart.caption, *caveats]))
    return with_sample_sizes(Chart(caption, chart.plots))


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


def answer_chart(results: Results, language: str, model: str) -> Chart | None:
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
        dots.append(replace(dot, label=label, group="For comparison, without a model"))
    if not dots:
        return None
    if table == "lift":
        plot, scale = (
            _lift_plot(dots),
            "The dashed line marks 0%, which is a random ranking of the words.",
        )
    else:
        plot, scale = (
            Plot("ROC-AUC for the rationale", dots, line=0.5),
            "The dashed line is chance.",
        )
    chosen = " Recommended methods are in bold." * bool(advice["methods"])
    return _finished(results, language, table, Chart(scale + chosen, [plot]))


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
        "alignment": Chart(
            "The area under accumulated human evidence against accumulated explanation (Brandl et "
            "al. 2024). It rewards flat explanations, so do not choose a method by it.",
            [
                Plot("Area", dots("ranking", reference=r, normalisation=n), f"By {r}, {n}", 0.5)
                for n in NORMALISATIONS
                for r in (GAZE, RATIONALE)
            ],
        ),
        "decoding": Chart(
            "The dashed line is chance. Controls, which saw no gaze on the text, are grey.",
            [Plot("ROC-AUC for the rationale", dots("decoding"), line=0.5, digits=3)],
        ),
        "agreement": Chart(
            "The band is the noise ceiling: what a source that knew the readers' true pattern "
            "would reach. Nothing is controlled for, so long words alone can give a high value.",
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
        kind: _finished(results, language, kind, Chart(chart.caption, plots))
        for kind, chart in planned.items()
        if (plots := [plot for plot in chart.plots if plot.dots])
    }
