"""The sentences of a gaze check."""

import math
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from gazelens.analysis.subsampling import CURVE, TARGET
from gazelens.analysis.tables import Row
from gazelens.errors import count
from gazelens.gaze.advice import CHECK, DROP, KEEP, RULES
from gazelens.gaze.planning import PLAN
from gazelens.report.wording import language_name
from gazelens.study import Study
from gazelens.study.scores import WordScores

_MOST_NAMED = 5
SIMULATED = "The gaze is simulated. It says nothing about people."
RELIABILITY_MEANS = (
    f"The plan aims at a reliability of {TARGET}: the correlation between two such groups of "
    "readers, beyond what the page's layout alone would give. Readers to drop are not counted."
)


@dataclass
class GazeFindings:
    study: Study
    readers: pl.DataFrame
    trials: pl.DataFrame
    settings: dict[str, Any]
    plan: pl.DataFrame = field(default_factory=PLAN.to_frame)
    curve: pl.DataFrame = field(default_factory=CURVE.to_frame)
    scores: WordScores = field(default_factory=dict)
    obstacle: str | None = None
    """Why gaze could not be turned into word scores."""
    notes: list[str] = field(default_factory=list)


def sentences(findings: GazeFindings) -> list[str]:
    simulated = [SIMULATED] if findings.study.simulated else []
    plans = [" ".join(filter(None, pair)) for pair in plan_sentences(findings)]
    return simulated + plans + reader_sentences(findings)


def reader_sentences(findings: GazeFindings) -> list[str]:
    readers = findings.readers
    sizes = {advice: readers.filter(advice=advice).height for advice in (KEEP, CHECK, DROP)}
    lines = [
        f"Of {count(readers.height, 'reader')}: keep {sizes[KEEP]}, check {sizes[CHECK]}, "
        f"drop {sizes[DROP]}."
    ]
    doubtful = pl.concat([readers.filter(advice=DROP), readers.filter(advice=CHECK)])
    if doubtful.height <= _MOST_NAMED:
        rows = doubtful["reader", "advice", "reasons"].rows()
        return lines + [f"{advice.capitalize()} {name}: {why}." for name, advice, why in rows]
    for advice in (DROP, CHECK):
        advised = readers.filter(advice=advice)
        causes = {
            rule.label: sum(rule.advice(value) == advice for value in advised[name])
            for name, rule in RULES.items()
        } | {"excluded by the study": int(advised["reasons"].str.contains("excluded by").sum())}
        if listed := [f"{cause} ({n})" for cause, n in causes.items() if n]:
            lines.append(f"Reasons to {advice}: {', '.join(listed)}.")
    return lines


def plan_sentences(findings: GazeFindings) -> list[tuple[str, str]]:
    """For each language, what to do and then the details."""
    if findings.obstacle:
        return [("How many readers you need cannot be estimated.", findings.obstacle)]
    return [_plan(row) for row in findings.plan.iter_rows(named=True)]


def _plan(row: Row) -> tuple[str, str]:
    language = language_name(row["language"])
    has = f"{language}: you have {count(row['readers'], 'reader')} per item"
    if row["needed"] is None:
        why = "That takes two usable readers on the same text; about six make a fair pilot."
        return f"{has}, too few to say how many you need.", why
    if math.isinf(row["needed"]):
        why = "So far they agree no more than the page's layout makes them."
        if row["readers"] < (row["needed_low"] or 0) < math.inf:
            return f"{has}; you need at least {row['needed_low']:,.0f}, and perhaps far more.", why
        return f"{has}, and these data cannot tell how many you need.", why

    headline = f"{has}; plan for {row['needed']:,.0f}; "
    headline += f"recruit {row['more']:,} more for each item." if row["more"] else "that is enough."
    if row["needed_low"] is None:
        detail = "That rests on one paragraph, and is very uncertain."
    elif math.isinf(row["needed_high"]):
        detail = f"That is very uncertain: from {row['needed_low']:,.0f} up, with no limit."
    else:
        detail = f"The need may be from {row['needed_low']:,.0f} to {row['needed_high']:,.0f}."
    if row["sittings"]:
        two_significant_digits = 2 - len(str(row["sittings"]))
        sittings = round(row["sittings"], two_significant_digits)
        each = count(round(row["items_a_sitting"]), "item")
        detail += (
            f" To bring all {count(row['items'], 'item')} to the plan takes about "
            f"{count(sittings, 'more sitting')} of {each}, if "
            f"{row['usable']:.0%} of trials stay usable."
        )
    return headline, detail
