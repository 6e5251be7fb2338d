"""An arm's score, and its gain over its controls, against the number of training texts."""

import base64
from collections.abc import Sequence
from html import escape

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gazelens.analysis.tables import Row
from gazelens.report.drawing import COLOURS, CONTROL, HUMAN, as_svg, paper_style

_INCHES = (3.5, 4.5)
"""Narrow enough to be read on a phone, and to fit a column of a paper."""
_GAPS = {
    "gap": "Over text only",
    "shuffled_gap": "Over shuffled",
    "surface_gap": "Over length and frequency",
}
_MARKERS = "os^"
_DODGE = 1.04
"""Intervals at one size stand this factor apart, so that none hides another."""


def curves_html(rows: Sequence[Row], arms: Sequence[str], baseline: str) -> str:
    """A picture for each of the `arms` that has a result. They stand side by side if they fit."""
    figures = []
    for arm in arms:
        if any(row["source"] == arm and row["estimate"] is not None for row in rows):
            svg = base64.b64encode(_curve(rows, arm, baseline).encode()).decode()
            address, name = f"data:image/svg+xml;base64,{svg}", escape(arm)
            figures.append(
                f'<figure style="margin:0;max-width:100%"><img src="{address}" '
                f'alt="The learning curve of {name}" style="max-width:100%"><figcaption>'
                f'<a class="save" download="{name}.svg" href="{address}">Save as SVG</a>'
                "</figcaption></figure>"
            )
    return f'<div style="display:flex;flex-wrap:wrap;gap:.6rem">{"".join(figures)}</div>'


def _curve(rows: Sequence[Row], arm: str, baseline: str) -> str:
    own, of_baseline = ([row for row in rows if row["source"] == name] for name in (arm, baseline))
    with paper_style():
        figure = Figure(_INCHES, layout="constrained")
        scores, gains = figure.subplots(2, sharex=True)
        figure.suptitle(arm, fontweight="bold", fontsize=9)
        _line(scores, own, "estimate", "This arm", HUMAN, 0)
        _line(scores, of_baseline, "estimate", baseline, CONTROL, 1)
        gains.axhline(0, color=CONTROL, linewidth=0.8, linestyle="--")
        for number, (column, label) in enumerate(_GAPS.items()):
            _line(gains, own, column, label, COLOURS[number], number)
        scores.set_ylabel(f"{own[0]['measure']}, %")
        gains.set(xscale="log", xlabel="Training texts", ylabel="Gain, points")
        sizes = [row["size"] for row in own]
        gains.set_xticks(sizes, [f"{size:,}" for size in sizes])
        gains.set_xlim(min(sizes) / 1.25, max(sizes) * 1.25)
        gains.minorticks_off()
        for axes in (scores, gains):
            axes.grid(axis="y", linewidth=0.4, alpha=0.5)
            if axes.containers:
                axes.legend(
                    loc="lower left",
                    bbox_to_anchor=(0, 1),
                    ncols=2 if len(axes.containers) == 2 else 1,
                    frameon=False,
                    fontsize=8,
                    borderaxespad=0,
                    columnspacing=1,
                    handletextpad=0.4,
                )
        return as_svg(figure)


def _line(
    axes: Axes, rows: Sequence[Row], column: str, label: str, colour: str, number: int
) -> None:
    """The `number`th line of a panel, with its intervals."""
    if not (shown := [row for row in rows if row.get(column) is not None]):
        return
    prefix = "" if column == "estimate" else f"{column}_"
    margins = [
        [0 if row[end] is None else abs(row[end] - row[column]) for row in shown]
        for end in (f"{prefix}low", f"{prefix}high")
    ]
    sizes = [row["size"] * _DODGE ** (0, 1, -1)[number] for row in shown]
    values = [row[column] for row in shown]
    marker = _MARKERS[number]
    axes.errorbar(sizes, values, margins, label=label, color=colour, marker=marker, ms=4, lw=1.1)
