"""The tables of `align`, and all else that its report is made from."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from gazelens.analysis.estimates import Estimate
from gazelens.analysis.tables import Row
from gazelens.report.stored import ResultTables
from gazelens.study.selection import STEPS


def _estimates(*names: str) -> dict[str, Any]:
    return {f"{name}{end}": pl.Float64 for name in names for end in ("", "_low", "_high")}


_KEY = {"model": pl.String, "trained": pl.Boolean, "language": pl.String, "measure": pl.String}
_HEAD = {"layer": pl.Int64, "head": pl.Int64}
_INTERVAL = {"low": pl.Float64, "high": pl.Float64}
_CORRELATIONS = _estimates("raw") | {"partial": pl.Float64} | _INTERVAL
_EVIDENCE = _estimates("lead", "flexible") | {"outcome": pl.String}

TABLES = {
    "attention": pl.Schema(_KEY | _HEAD | _CORRELATIONS | _EVIDENCE | {"texts": pl.Int64}),
    "best_head": pl.Schema(
        _KEY | _HEAD | _CORRELATIONS | _EVIDENCE | {"texts": pl.Int64, "chosen_on": pl.Int64}
    ),
    "surprisal": pl.Schema(
        _KEY
        | {"gain": pl.Float64}
        | _INTERVAL
        | _EVIDENCE
        | dict.fromkeys(["ms_per_bit", "spillover_ms_per_bit", "bits"], pl.Float64)
        | {"kind": pl.String, "words": pl.Int64}
    ),
    "references": pl.Schema(
        dict.fromkeys(["language", "measure", "source"], pl.String)
        | _CORRELATIONS
        | {"texts": pl.Int64}
    ),
    "differences": pl.Schema(
        dict.fromkeys(["model", "other_model", "language", "measure", "quantity"], pl.String)
        | {"layer": pl.Int64, "estimate": pl.Float64}
        | _INTERVAL
    ),
    "models": pl.Schema(
        dict.fromkeys(["model", "kind", "untested"], pl.String)
        | dict.fromkeys(["layers", "heads", "surprisal_cost"], pl.Int64)
    ),
    "sizes": pl.Schema(
        {"language": pl.String}
        | dict.fromkeys(["texts", "paragraphs", "words", "people"], pl.Int64)
        | {"averaged": pl.Boolean, "measures": pl.List(pl.String)}
    ),
    "exclusions": STEPS,
}

# The `outcome` of a trained model's row: that its effect is clear, or the first test that it fails.
CLEAR = "clear"
TOO_FEW = "too_few"
NOISE = "noise"
UNTRAINED = "untrained"
FORM = "form"
NO_PREDICTOR = "no_predictor"
BACKWARDS = "backwards"

# Why a model's surprisal is `untested`.
NOT_ASKED, SLOW, NO_HEAD = "not_asked", "slow", "no_head"

CEILING = "ceiling"


def estimate_in(row: Row, name: str) -> Estimate:
    """A row's main figure has the interval `low` and `high`, and any other has its own."""
    if f"{name}_low" in row:
        return Estimate.from_row(row, name)
    return Estimate.from_row({**row, "estimate": row[name]})


@dataclass(frozen=True)
class AlignResults(ResultTables):
    @property
    def languages(self) -> list[str]:
        return self.tables["sizes"]["language"].to_list()

    @property
    def models(self) -> list[str]:
        return self.tables["models"]["model"].to_list()

    def measures(self, language: str) -> list[str]:
        """The first gives the answer in words, and the figures."""
        return list(self.rows("sizes", language=language)[0]["measures"])
