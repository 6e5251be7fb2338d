"""What all figures share: their colours and style, and their form as SVG."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay apart under colour blindness. Markers do so in print.
COLOURS = ("#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
HUMAN, CONTROL = "#d55e00", "#777777"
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


@contextmanager
def paper_style() -> Iterator[None]:
    """A figure is both drawn and saved inside this block."""
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # Text stays text in the SVG, so the viewer's fonts draw what Matplotlib's cannot.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def as_svg(figure: Figure) -> str:
    svg = io.StringIO()
    figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()
