"""What the researcher wants to know: is the study on course, and whom to approve."""

import math
from dataclasses import dataclass, field
from typing import Any

import msgspec
import polars as pl

from gazelens.audit.check import check_gaze
from gazelens.collect.assembly import disturbances
from gazelens.collect.database import Database, pseudonym
from gazelens.collect.design import Design
from gazelens.collect.refusal import Refusal
from gazelens.collect.uploads import UploadedTrial
from gazelens.errors import count
from gazelens.formats.writing import as_csv
from gazelens.gaze.advice import DROP, RULES, judge_readers
from gazelens.gaze.quality import trial_quality
from gazelens.study import Study

USUAL_NEED = 12
APPROVE, REVIEW, WAIT, SCREENED_OUT = "approve", "review", "not finished", "screened out"
_ESTIMATE_FROM = 6
_FEWEST_ANSWERS, _FEW_RIGHT = 4, 1 / 3
_EXPORTED = ("platform_id", "reader", "decision", "why", "done", "given")


@dataclass
class Review:
    """Of the study as it was last written."""

    quality: dict[str, dict[str, Any]] = field(default_factory=dict)
    usable: dict[str, int] = field(default_factory=dict)
    """For each item, its undisturbed trials with gaze, from readers who are not to be dropped."""
    needed: int | None = None
    estimated_from: int = 0
    """How many readers there were when `needed` was worked out."""


def review(study: Study, earlier: Review) -> Review:
    if study.readers.is_empty():
        return Review()
    trials = trial_quality(study)
    answers = study.trials.group_by("reader").agg(
        pl.mean("correct"), answers=pl.count("correct"), disturbed=pl.count("disturbed")
    )
    readers = judge_readers(study, trials).join(answers, on="reader")
    readers = readers.join(study.readers.select("reader", "^checks.*$"), on="reader")
    fit = readers.filter(pl.col("advice") != DROP)
    usable = study.trials.filter(pl.col("disturbed").is_null()).join(fit, on="reader", how="semi")
    usable = usable.join(trials.filter("has_gaze"), on="trial", how="semi")
    found = Review(
        {row["reader"]: _finite(row) for row in readers.to_dicts()},
        dict(usable.group_by("item").len().rows()),
        earlier.needed,
        earlier.estimated_from,
    )
    # The estimate takes a while, so it waits until there are a fifth more readers.
    if (
        max(found.usable.values(), default=0) >= _ESTIMATE_FROM
        and fit.height > 1.2 * earlier.estimated_from
    ):
        needs = check_gaze(study).plan["needed"].drop_nulls().to_list()
        found.needed = math.ceil(max(needs)) if needs and math.isfinite(max(needs)) else None
        found.estimated_from = fit.height
    return found


def _finite(row: dict[str, Any]) -> dict[str, Any]:
    return {k: None if isinstance(v, float) and not math.isfinite(v) else v for k, v in row.items()}


def course(design: Design, found: Review) -> dict[str, Any]:
    """Usable readers an item, against the number that is needed."""
    needed, basis = design.settings.readers_an_item, "as you planned"
    if needed is None:
        needed = found.needed or USUAL_NEED
        basis = "by this study's gaze" if found.needed else "as a rule of thumb for webcams"
    sizes = [found.usable.get(item, 0) for item in design.study.items["item"]]
    lacking = sum(max(needed - size, 0) for size in sizes)
    a_visit = min(design.settings.per_reader, design.study.texts.height)
    return {
        "needed": needed,
        "basis": basis,
        "usable": [min(sizes), max(sizes)],
        "complete": sum(size >= needed for size in sizes),
        "more": math.ceil(lacking / a_visit),
    }


def decision(reader: dict[str, Any]) -> dict[str, str]:
    """It goes by what a reader did. Poor tracking is not their fault, and is no reason."""
    if reader["screened_out"]:
        return {"decision": SCREENED_OUT, "why": reader["screened_out"].replace("_", " ")}
    if not reader["finished"]:
        return {"decision": WAIT, "why": f"{reader['done']} of {count(reader['given'], 'text')}"}
    if (quality := reader["quality"]) is None:
        return {"decision": REVIEW, "why": "the study does not have their trials yet"}
    doubts, pace = [], RULES["words_per_minute"]
    if quality.get("checks_failed"):
        doubts.append(
            f"failed {quality['checks_failed']} of {count(quality['checks'], 'attention check')}"
        )
    if quality["answers"] >= _FEWEST_ANSWERS and quality["correct"] < _FEW_RIGHT:
        doubts.append(f"{quality['correct']:.0%} of {quality['answers']} answers are right")
    if pace.advice(quality["words_per_minute"]) == DROP:
        doubts.append(pace.reason(quality["words_per_minute"]))
    if 2 * quality["disturbed"] > quality["trials"]:
        doubts.append(f"{quality['disturbed']} of {count(quality['trials'], 'trial')} disturbed")
    passed = ", and passed every attention check" if quality.get("checks") else ""
    return {
        "decision": REVIEW if doubts else APPROVE,
        "why": "; ".join(doubts) or f"finished{passed}",
    }


def approvals(progress: dict[str, Any]) -> str:
    rows = [[reader[name] for name in _EXPORTED] for reader in reversed(progress["readers"])]
    return as_csv(pl.DataFrame(rows, dict.fromkeys(_EXPORTED, pl.String), orient="row"))


def gaze_of(design: Design, database: Database, name: str) -> list[dict[str, Any]]:
    """A reader's trials, with the words and the samples of each page."""
    readers = [
        row[0] for row in database.rows("SELECT reader FROM readers") if pseudonym(row[0]) == name
    ]
    if not readers:
        raise Refusal(404, "unknown", f"There is no reader '{name}'.")
    query = "SELECT * FROM trials WHERE reader = ? AND upload IS NOT NULL ORDER BY position"
    found = []
    for row in database.rows(query, readers[0]):
        upload, passage = (
            msgspec.json.decode(row["upload"], type=UploadedTrial),
            design.passages[row["item"]],
        )
        found.append(
            {"item": row["item"], "question": passage.question, "answer": upload.answer}
            | {"words": passage.strings, "pages": upload.pages, "samples": upload.samples}
            | {"disturbed": disturbances(row, upload)}
        )
    return found
