"""Charts as SVG, for a paper."""

import re
import textwrap
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gazelens.report.charts import Plot, charts
from gazelens.report.drawing import COLOURS, CONTROL, HUMAN, SvgFigure, as_svg, paper_style
from gazelens.report.results import Results
from gazelens.report.wording import language_name

_MARKERS = "osD^v"
_LEGEND_WIDTH = 80
# The models' dots for one label are spread over this share of its row.
_MODEL_SPREAD = 0.7


def svg_figures(results: Results, language: str) -> dict[str, SvgFigure]:
    """One language's figures, by kind. A figure without data is absent."""
    title = f"{results.study['name']}, {language_name(language)}"
    title += " (simulated gaze)" if results.study["simulated"] else ""
    code = re.sub(r"[^a-z0-9-]", "_", language)
    models = results.models(language)
    return {
        kind: SvgFigure(f"{kind}-{code}", _draw(title, chart.plots, models))
        for kind, chart in charts(results, language).items()
    }


def _draw(title: str, plots: list[Plot], models: list[str]) -> str:
    dots = [dot for plot in plots for dot in plot.dots]
    labels = list(dict.fromkeys(dot.label for dot in dots))
    models = [model for model in models if any(dot.group == model for dot in dots)]
    with paper_style():
        names = [textwrap.fill(model, _LEGEND_WIDTH) for model in models]
        legend_lines = sum(name.count("\n") + 1 for name in names)
        row_inches = 0.22 + 0.07 * max(len(models) - 1, 0)
        height = 1.1 + len(labels) * row_inches + 0.2 * legend_lines
        figure = Figure(figsize=(7.5, height), layout="constrained")
        same_scale = len({plot.axis for plot in plots}) == 1
        axes = figure.subplots(1, len(plots), sharex=same_scale, sharey=True, squeeze=False)[0]
        for panel, plot in zip(axes, plots, strict=True):
            _draw_plot(panel, plot, labels, models)
        axes[0].set_yticks(range(len(labels)), [textwrap.fill(label, 45) for label in labels])
        axes[0].set_ylim(len(labels) - 0.5, -0.5)
        figure.suptitle(title, fontsize=9, color="#555555")
        if models:
            keys = [Line2D([], [], linestyle="", **_style(index)) for index in range(len(models))]
            figure.legend(keys, names, loc="outside lower center", frameon=False)
        return as_svg(figure)


def _draw_plot(axes: Axes, plot: Plot, labels: list[str], models: list[str]) -> None:
    if plot.line is not None:
        axes.axvline(plot.line, color="#999999", linewidth=0.8, linestyle=(0, (3, 3)))
    ceiling = plot.ceiling
    if ceiling is not None and ceiling.value is not None:
        axes.axvline(ceiling.value, color=HUMAN, linewidth=1)
        if ceiling.interval is not None:
            axes.axvspan(*ceiling.interval, color=HUMAN, alpha=0.12, linewidth=0)
    for dot in plot.dots:
        y = float(labels.index(dot.label))
        if dot.group is None:
            style = _style(0)
            style["color"] = CONTROL if dot.kind == "control" else HUMAN
        else:
            index = models.index(dot.group)
            style = _style(index)
            y += _MODEL_SPREAD * ((index + 0.5) / len(models) - 0.5)
        if dot.estimate.interval is not None:
            axes.plot(dot.estimate.interval, [y, y], color=style["color"], linewidth=1.3)
        if dot.estimate.value is not None:
            axes.plot(dot.estimate.value, y, **style)
    axes.set(xlabel=plot.axis, title=plot.title)
    axes.grid(axis="y", color="#eeeeee")
    axes.set_axisbelow(True)


def _style(model: int) -> dict[str, Any]:
    colour, marker = COLOURS[model % len(COLOURS)], _MARKERS[model % len(_MARKERS)]
    return {"color": colour, "marker": marker, "markersize": 4.5}
