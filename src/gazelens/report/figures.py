"""A page's dot plots, laid out for a column of a paper."""

from collections.abc import Callable
from dataclasses import dataclass

from gazelens.naming import without_path
from gazelens.report.caveats import figure_title
from gazelens.report.charts import Chart, Dot, Plot, answer_chart, charts
from gazelens.report.drawing import Picture, file_name, picture
from gazelens.report.fonts import text_width, wrapped
from gazelens.report.line_plot import draw_axis, ticks
from gazelens.report.results import Results
from gazelens.report.sheet import (
    INK,
    KIND_COLOURS,
    LINE,
    RULE,
    SIZE,
    SOFT,
    Circle,
    Line,
    Sheet,
    Text,
    box,
)
from gazelens.report.wording import format_interval, number
from gazelens.study.scores import GAZE

_WIDEST_LABEL = 82.0
_NARROWEST_TRACK = 44.0
_GAP = 4.0
_PADDING = 1.2


_SUBJECTS = {
    "lift": "Explanation methods by gaze lift",
    "answer": "Explanation methods against rationales",
    "alignment": "Alignment areas",
    "decoding": "Finding the rationale",
    "agreement": "Agreement with gaze",
    "faithfulness": "Faithfulness to the model",
    "breakdowns": "Gaze by groups of readers and items",
    "annotators": "Against one annotator",
    "readers": "Gaze by the number of readers",
}
"""What each kind of figure shows, for its title and its caption in LaTeX."""


@dataclass(frozen=True)
class Figure:
    """A chart as a page shows it, and as it is saved."""

    chart: Chart
    picture: Picture


def figure(name: str, title: str, chart: Chart) -> Figure:
    sheet = Sheet(title, chart.notes)
    for plot in chart.plots:
        _Rows(sheet, plot).draw()
    return Figure(chart, picture(name, sheet))


class AuditFigures:
    """The figure of each answer, by language and model, and each language's others by kind."""

    def __init__(self, results: Results) -> None:
        self.answers: dict[tuple[str, str], Figure] = {}
        self.by_kind: dict[str, dict[str, Figure]] = {}
        for language in results.languages:
            for place, model in enumerate(results.models(language), 1):
                if chart := answer_chart(results, language, model):
                    kind = "lift" if results.advice(language, model)["by"] == GAZE else "answer"
                    name = file_name(kind, language, *[place] * (place > 1))
                    title = figure_title(results, language, without_path(model))
                    title = f"{_SUBJECTS[kind]}: {title}"
                    self.answers[language, model] = figure(name, title, chart)
            data = figure_title(results, language)
            self.by_kind[language] = {
                kind: figure(file_name(kind, language), f"{_SUBJECTS[kind]}: {data}", chart)
                for kind, chart in charts(results, language).items()
            }

    @property
    def pictures(self) -> list[Picture]:
        others = [one for by_kind in self.by_kind.values() for one in by_kind.values()]
        return [one.picture for one in [*self.answers.values(), *others]]


class _Rows:
    """A plot's three columns: labels, tracks and numbers."""

    def __init__(self, sheet: Sheet, plot: Plot) -> None:
        self._sheet, self._plot = sheet, plot

        def widest(texts_of: Callable[[Dot], list[str]]) -> float:
            return max(
                text_width(text, SIZE, dot.kind == "chosen")
                for dot in plot.dots
                for text in texts_of(dot)
            )

        self._left = sheet.left + widest(self._label) + _GAP
        self._is_stacked = False
        if sheet.right - widest(self._numbers) - _GAP - self._left < _NARROWEST_TRACK:
            self._is_stacked = True
        self._right = sheet.right - widest(self._numbers) - _GAP

    def draw(self) -> None:
        sheet = self._sheet
        if not sheet.has_room(min(12 * LINE, sum(map(self._height, self._plot.dots)) + 5 * LINE)):
            sheet.turn()
        self._open()
        group = None
        for dot in self._plot.dots:
            if not sheet.has_room(self._height(dot) + (2 if dot.group == group else 5) * LINE):
                self._close()
                sheet.turn()
                self._open()
                group = None
            if dot.group and dot.group != group:
                self._rule_off()
                sheet.y += 2
                sheet.write(dot.group, SOFT, bold=True)
                self._mark()
            group = dot.group
            self._row(dot)
        self._close()

    def _label(self, dot: Dot) -> list[str]:
        return wrapped(dot.label, _WIDEST_LABEL, SIZE, dot.kind == "chosen")

    def _numbers(self, dot: Dot) -> list[str]:
        digits = self._plot.digits
        value = number(dot.estimate.value, digits)
        interval, bracket, remark = format_interval(dot.estimate, digits).partition("]")
        lines = (
            [value, interval + bracket] if self._is_stacked else [f"{value} {interval}{bracket}"]
        )
        return list(filter(None, [*lines, remark.strip()]))

    def _height(self, dot: Dot) -> float:
        return (LINE + _PADDING) * max(len(self._label(dot)), len(self._numbers(dot)))

    def _x(self, value: float) -> float:
        return self._left + (self._right - self._left) * self._plot.at(value) / 100

    def _row(self, dot: Dot) -> None:
        sheet, colour, is_chosen = self._sheet, KIND_COLOURS[dot.kind], dot.kind == "chosen"
        ink = colour if dot.kind in ("chosen", "control") else INK
        middle = sheet.y + self._height(dot) / 2
        for x, lines, anchor in (
            (sheet.left, self._label(dot), 0),
            (sheet.right, self._numbers(dot), 1),
        ):
            top = middle - LINE * len(lines) / 2
            for place, line in enumerate(lines):
                sheet.add(Text(x, top + place * LINE + SIZE, line, ink, is_chosen, anchor))
        if dot.estimate.interval:
            sheet.add(Line([(self._x(end), middle) for end in dot.estimate.interval], colour, 1))
        if dot.estimate.value is not None:
            sheet.add(Circle(self._x(dot.estimate.value), middle, 2.1, colour))
        sheet.y += self._height(dot)

    def _open(self) -> None:
        sheet, plot = self._sheet, self._plot
        sheet.write(": ".join(filter(None, [plot.title, plot.axis])), bold=True)
        sheet.y += 1
        sheet.add(Line([(sheet.left, sheet.y), (sheet.right, sheet.y)], RULE))
        self._mark()

    def _mark(self) -> None:
        self._top, self._first_shape = self._sheet.y, len(self._sheet.shapes)

    def _rule_off(self) -> None:
        """Put the band and the line of chance behind the rows since the last `_mark`."""
        sheet, plot = self._sheet, self._plot
        if sheet.y == self._top:
            return
        if plot.line is not None:
            ends = [(self._x(plot.line), y) for y in (self._top, sheet.y)]
            sheet.shapes.insert(self._first_shape, Line(ends, SOFT, 0.5, (2, 1.5)))
        if plot.ceiling and plot.ceiling.interval:
            low, high = map(self._x, plot.ceiling.interval)
            band = box(low, self._top, high, sheet.y, KIND_COLOURS["human"], 0.15)
            sheet.shapes.insert(self._first_shape, band)

    def _close(self) -> None:
        self._rule_off()
        values = ticks(*self._plot.ends, self._right - self._left)
        labels = {self._x(value): label for value, label in values.items()}
        draw_axis(self._sheet, labels, self._left, self._right)
