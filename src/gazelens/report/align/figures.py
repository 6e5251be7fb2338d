"""A curve over a model's layers and a map of its heads, each as wide as a paper's column."""

import re
import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gazelens.analysis.tables import Row
from gazelens.report.align.results import CEILING, AlignResults
from gazelens.report.align.verdict import MEASURE_NAMES
from gazelens.report.drawing import COLOURS, CONTROL, HUMAN, SvgFigure, as_svg, paper_style
from gazelens.report.wording import language_name

_COLUMN_INCHES = 3.2
_TITLE_CHARACTERS = 48
# The colours of a map reach at least this far, so that noise does not look like a pattern.
_LEAST_SCALE = 0.2


def model_figures(results: AlignResults, language: str, model: str) -> dict[str, SvgFigure]:
    """By kind: `layers` and `heads`. A model without attention has none."""
    key = {"language": language, "measure": results.measures(language)[0]}
    if not (rows := results.rows("attention", model=model, **key)):
        return {}
    references = {row["source"]: row for row in results.rows("references", **key)}
    data = f"{results.study['name']}, {language_name(language)}, {MEASURE_NAMES[key['measure']]}"
    data += " (simulated)" if results.study["simulated"] else ""
    title = "\n".join(textwrap.fill(line, _TITLE_CHARACTERS) for line in (model, data))
    code = re.sub(r"[^a-z0-9-]", "_", language)
    suffix = f"{code}-{results.models.index(model) + 1}"
    best = results.rows("best_head", model=model, trained=True, **key)
    with paper_style():
        figures = {"layers": _curves(rows, references), "heads": _map(rows, best)}
        for figure in figures.values():
            figure.suptitle(title, fontsize=8, color="#555555")
        return {kind: SvgFigure(f"{kind}-{suffix}", as_svg(one)) for kind, one in figures.items()}


def _curves(rows: list[Row], references: dict[str, Row]) -> Figure:
    figure = Figure(figsize=(_COLUMN_INCHES, 4), layout="constrained")
    raw, partial = figure.subplots(2, sharex=True)
    for trained, label, colour in ((False, "Untrained", CONTROL), (True, "Trained", COLOURS[0])):
        layers = [row for row in rows if row["head"] is None and row["trained"] == trained]
        style = {"color": colour, "label": label, "marker": "o" if trained else "s"}
        _curve(raw, layers, ("raw", "raw_low", "raw_high"), style)
        _curve(partial, layers, ("partial", "low", "high"), style)
    raw.axhline(references["control_length"]["raw"], color="black", ls=":", label="Word length")
    for axes, name in ((raw, "raw"), (partial, "partial")):
        axes.axhline(0, color="#999999", linewidth=0.6, zorder=0)
        if references.get(CEILING, {}).get(name) is not None:
            axes.axhline(references[CEILING][name], color=HUMAN, ls="--", label="Readers' ceiling")
        axes.spines["left"].set_visible(True)
        axes.tick_params(left=True)
    raw.set_ylabel("Raw correlation")
    partial.set(xlabel="Layer", ylabel="Partial correlation")
    partial.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    keys = raw.get_legend_handles_labels()
    figure.legend(*keys, loc="outside lower center", ncols=2, frameon=False, fontsize=8)
    return figure


def _columns(rows: list[Row], *names: str) -> Iterator[np.ndarray]:
    return (np.array([row[name] for row in rows], dtype=float) for name in names)


def _curve(
    axes: Axes, rows: list[Row], columns: tuple[str, str, str], style: dict[str, Any]
) -> None:
    layer, value, low, high = _columns(rows, "layer", *columns)
    axes.fill_between(layer, low, high, color=style["color"], alpha=0.18, linewidth=0)
    axes.plot(layer, value, markersize=3, linewidth=1.2, **style)


def _map(rows: list[Row], best: list[Row]) -> Figure:
    heads = [row for row in rows if row["trained"] and row["head"]]
    layer, head, partial = _columns(heads, "layer", "head", "partial")
    grid = np.full((int(head.max()), int(layer.max())), np.nan)
    grid[head.astype(int) - 1, layer.astype(int) - 1] = partial
    scale = max(np.abs(partial).max(), _LEAST_SCALE)

    figure = Figure(figsize=(_COLUMN_INCHES, 4), layout="constrained")
    axes = figure.subplots()
    centres = [np.arange(size + 1) + 0.5 for size in grid.shape[::-1]]
    cells = axes.pcolormesh(*centres, grid, cmap="RdBu_r", vmin=-scale, vmax=scale)
    for row in best:
        ring: dict[str, Any] = {
            "marker": "o",
            "markersize": 7,
            "markerfacecolor": "white",
            "color": "black",
        }
        axes.plot(row["layer"], row["head"], **ring)
    axes.set(xlabel="Layer", ylabel="Head")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    figure.colorbar(cells, location="bottom", label="Partial correlation")
    return figure
