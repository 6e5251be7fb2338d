"""Metrics, intervals and rankings over word scores, whatever their source."""

from gazelens.analysis.analyses import analyse
from gazelens.analysis.panel import ScorePanel

__all__ = ["ScorePanel", "analyse"]
