"""Whether to keep a reader, measure by measure."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from gazelens.study import Study

KEEP, CHECK, DROP = "keep", "check", "drop"
# A search ends wherever its answer is. So a move is drift only if it takes gaze on or off the text.
_LEAVES_THE_TEXT = 0.03


@dataclass(frozen=True)
class QualityRule:
    """A value is bad from `check` or `drop` on: upwards, or if `least` is set, downwards."""

    label: str
    form: str
    why: str
    check: float | None = None
    drop: float | None = None
    least: bool = False

    def advice(self, value: float | None) -> str | None:
        if value is None:
            return None
        for advice, limit in ((DROP, self.drop), (CHECK, self.check)):
            if limit is not None and (value <= limit if self.least else value >= limit):
                return advice
        return KEEP

    def reason(self, value: float) -> str:
        advice, measured = self.advice(value), f"{self.label} {self.form.format(value)}"
        if advice == KEEP:
            limit = self.drop if self.check is None else self.check
            return f"{measured}, {'above' if self.least else 'below'} {self.form.format(limit)}"
        return f"{measured}, so {self.why}"


# The limits for rate and accuracy are those of Brandl et al. (2024). The rest are rules of thumb.
RULES = {
    "sample_rate": QualityRule(
        "sampling rate", "{:.0f} Hz", "fixations fall between samples", drop=10, least=True
    ),
    "data_loss": QualityRule("data loss", "{:.0%}", "much of the reading is missing", 0.2, 0.5),
    "accuracy": QualityRule(
        "accuracy", "{:.0f}%", "most gaze misses its target by far", 20, least=True
    ),
    "error_degrees": QualityRule("validation error", "{:.2f}°", "gaze may be a word off", 0.5, 1.5),
    "drift": QualityRule("drift", "{:.0f} px", "early and late trials do not line up", 150),
    "on_text": QualityRule(
        "gaze on the text",
        "{:.0%}",
        "the tracker or the reader was elsewhere",
        0.6,
        0.25,
        least=True,
    ),
    "frozen": QualityRule(
        "trials with frozen gaze", "{:.0%}", "the tracker stood still", 0.05, 0.5
    ),
    "words_per_minute": QualityRule(
        "pace", "{:,.0f} words a minute", "the texts were hardly read", 600, 1000
    ),
}


def judge_readers(study: Study, trials: pl.DataFrame) -> pl.DataFrame:
    """One row a reader: the measures, the worst `advice` among them, and the `reasons` for it.

    Where some of a reader's trials show a text, only those count.
    """
    with_text = pl.col("item").is_not_null()
    trials = trials.filter(with_text | ~with_text.any().over("reader"))
    measures = trials.group_by("reader").agg(
        trials=pl.len(),
        without_gaze=(~pl.col("has_gaze")).sum(),
        estimated=(pl.col("estimated_times") & (pl.col("samples") > 0)).any(),
        sample_rate=pl.median("sample_rate"),
        data_loss=pl.when((pl.col("samples") > 0).any() | ~pl.col("has_gaze").all()).then(
            pl.col("data_loss").fill_null(0).mean()
        ),
        drift=pl.when(_drift("on_text").abs() >= _LEAVES_THE_TEXT).then(
            (_drift("offset_x") ** 2 + _drift("offset_y") ** 2).sqrt()
        ),
        on_text=pl.mean("on_text"),
        frozen=pl.mean("frozen"),
        words_per_minute=pl.median("words_per_minute"),
    )
    readers = study.readers.select(
        "reader", "cohort", "tracker", "exclusion", "accuracy", "error_degrees"
    )
    readers = readers.join(measures, on="reader", how="left", maintain_order="left")
    advice, reasons = zip(*map(_advice, readers.iter_rows(named=True)), strict=True)
    return readers.select(
        "reader",
        "cohort",
        "tracker",
        pl.col("trials", "without_gaze").fill_null(0),
        *RULES,
        advice=pl.Series(advice),
        reasons=pl.Series(reasons),
    )


def _drift(column: str) -> pl.Expr:
    """How a measure changed, from the first to the last third of six trials or more."""
    offsets = pl.col(column).drop_nulls()
    third = offsets.len() // 3
    return pl.when(third >= 2).then(offsets.tail(third).median() - offsets.head(third).median())


def _advice(reader: dict[str, Any]) -> tuple[str, str]:
    found = [
        (rule.advice(reader[name]), rule.reason(reader[name]))
        for name, rule in RULES.items()
        if reader[name] is not None
    ]
    if reader["estimated"]:
        found.append((CHECK, "the samples' times are estimated, and so is the rate"))
    if reader["exclusion"]:
        found.append((DROP, f"excluded by the study: {reader['exclusion']}"))
    if reader["without_gaze"] == reader["trials"]:
        return DROP, "no trial has gaze"
    worst = next((advice for advice in (DROP, CHECK) if advice in dict(found)), KEEP)
    return worst, "; ".join(why for advice, why in found if advice == worst) or "nothing is known"
