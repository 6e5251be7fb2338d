"""The sentences of a gaze check."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from gazelens.analysis.subsampling import TARGET
from gazelens.errors import count
from gazelens.gaze.advice import CHECK, DROP, KEEP, RULES
from gazelens.gaze.planning import Recruitment
from gazelens.options import spell
from gazelens.report.recruitment import recruitment_sentences
from gazelens.report.wording import listing
from gazelens.study import Study
from gazelens.study.scores import WordScores

_MOST_NAMED = 5
SIMULATED = "The gaze in this study is simulated, so it says nothing about real readers."
RELIABILITY_MEANS = (
    f"An item has enough readers when their mean gaze reaches a reliability of {TARGET}. That is "
    "its correlation with the mean gaze of as many other readers, beyond what the page's layout "
    "alone would give. A trial is one reading of one item. It is usable if it has gaze on its "
    "words, was not disturbed (for example by leaving the tab), and does not come from an unfit "
    "reader, which is one whom you should drop."
)


@dataclass
class GazeFindings:
    study: Study
    readers: pl.DataFrame
    trials: pl.DataFrame
    settings: dict[str, Any]
    recruitment: Recruitment
    curve: pl.DataFrame
    scores: dict[str, WordScores] = field(default_factory=dict)
    """For each kind of tracker."""
    notes: list[str] = field(default_factory=list)


def sentences(findings: GazeFindings) -> list[str]:
    headline, *plans = recruitment_sentences(findings.recruitment)
    simulated = [SIMULATED] if findings.study.simulated else []
    return [headline, *simulated, *plans, *reader_sentences(findings)]


def reader_sentences(findings: GazeFindings) -> list[str]:
    readers, trials = findings.readers, findings.trials
    tally = [f"Of {count(readers.height, 'reader')}, you should {_tally(readers)}."]
    if len(kinds := trials["tracker"].unique().sort()) > 1:
        for kind in kinds:
            users = readers.join(trials.filter(tracker=kind), on="reader", how="semi")
            size = count(users.height, "reader")
            tally.append(f"The {kind} was used by {size} ({_tally(users)}).")
        if changed := trials.filter(pl.n_unique("tracker").over("reader") > 1)["reader"].n_unique():
            tally.append(
                f"These numbers overlap, because {count(changed, 'reader')} changed trackers."
            )
    lines = [" ".join(tally), *_reasons(readers)]
    if CHECK in readers["advice"]:
        lines.append(
            "Readers marked “check” count as usable. Look at their recordings to decide whether to "
            "keep them."
        )
    if DROP in readers["advice"]:
        lines.append(
            "No data is deleted, but audits leave out the readers marked “drop”. An audit with the "
            "recipe “published” keeps them. To leave them out there too, run "
            f"{spell('drop_unfit', True, job='audit')}."
        )
    return lines


def _tally(readers: pl.DataFrame) -> str:
    sizes = [f"{advice} {readers.filter(advice=advice).height}" for advice in (KEEP, CHECK, DROP)]
    return listing(sizes)


def _reasons(readers: pl.DataFrame) -> list[str]:
    doubtful = pl.concat([readers.filter(advice=DROP), readers.filter(advice=CHECK)])
    if doubtful.height <= _MOST_NAMED:
        rows = doubtful["reader", "advice", "reasons"].rows()
        return [f"{advice.capitalize()} {name}: {why}." for name, advice, why in rows]
    lines = []
    for advice in (DROP, CHECK):
        advised = readers.filter(advice=advice)
        causes = {
            rule.fault: sum(rule.advice(value) == advice for value in advised[name])
            for name, rule in RULES.items()
        } | {
            "exclusion in the study's own data": int(
                advised["reasons"].str.contains("excluded by").sum()
            )
        }
        if listed := [f"{cause} ({n})" for cause, n in causes.items() if n]:
            lines.append(
                f"The reasons to {advice} readers, who may each have several, are "
                f"{listing(listed)}."
            )
    return lines
