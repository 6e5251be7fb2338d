"""Metrics, intervals and rankings over word scores, whatever their source."""

from gazelens.compare.analyses import analyse
from gazelens.compare.panel import ScorePanel

__all__ = ["ScorePanel", "analyse"]
