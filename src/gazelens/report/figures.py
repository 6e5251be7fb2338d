"""Charts as SVG, for a paper."""

import io
import re
import textwrap
import warnings
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from gazelens.report.charts import Plot, charts
from gazelens.report.results import Results
from gazelens.report.wording import language_name

# Okabe and Ito's colours, which stay apart under colour blindness. Markers do so in print.
_COLOURS = ("#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS = "osD^v"
_LEGEND_WIDTH = 80
# The models' dots for one label are spread over this share of its row.
_MODEL_SPREAD = 0.7
_HUMAN, _CONTROL = "#d55e00", "#777777"
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "font.family": "sans-serif",
    "svg.fonttype": "none",
    "svg.hashsalt": "gazelens",
    "text.parse_math": False,
    "text.usetex": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.titlesize": 9,
    "ytick.left": False,
}


@dataclass(frozen=True)
class SvgFigure:
    name: str
    svg: str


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
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # Text stays text in the SVG, so the viewer's fonts draw what Matplotlib's cannot.
        warnings.filterwarnings("ignore", "Glyph .* missing")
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
        svg = io.StringIO()
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()


def _draw_plot(axes: Axes, plot: Plot, labels: list[str], models: list[str]) -> None:
    if plot.line is not None:
        axes.axvline(plot.line, color="#999999", linewidth=0.8, linestyle=(0, (3, 3)))
    ceiling = plot.ceiling
    if ceiling is not None and ceiling.value is not None:
        axes.axvline(ceiling.value, color=_HUMAN, linewidth=1)
        if ceiling.interval is not None:
            axes.axvspan(*ceiling.interval, color=_HUMAN, alpha=0.12, linewidth=0)
    for dot in plot.dots:
        y = float(labels.index(dot.label))
        if dot.group is None:
            style = _style(0)
            style["color"] = _CONTROL if dot.kind == "control" else _HUMAN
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
    colour, marker = _COLOURS[model % len(_COLOURS)], _MARKERS[model % len(_MARKERS)]
    return {"color": colour, "marker": marker, "markersize": 4.5}
