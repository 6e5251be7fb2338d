"""Advice on whether to keep each reader, from thresholds on the quality of their data."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from gazelens.study import Study
from gazelens.study.trackers import POINTERS

KEEP, CHECK, DROP = "keep", "check", "drop"
# Where gaze lies also depends on where the answers are. So a shift counts as drift only if it
# changes the share of gaze on the text by this much.
_MIN_ON_TEXT_CHANGE = 0.03


@dataclass(frozen=True)
class QualityRule:
    """The thresholds on one measure of quality.

    Attributes:
        label: The measure's name in reports.
        value_format: The format string of a value.
        consequence: What a bad value means for the data.
        check: From this value on, the reader is to be checked.
        drop: From this value on, the reader is to be dropped.
        is_lower_limit: Whether the thresholds are lower limits. If not, high values are bad.
        fault_name: What a bad value is called, unless that is the label after low or high.
    """

    label: str
    value_format: str
    consequence: str
    check: float | None = None
    drop: float | None = None
    is_lower_limit: bool = False
    fault_name: str = ""

    @property
    def fault(self) -> str:
        """Such as `low sampling rate`."""
        return self.fault_name or f"{'low' if self.is_lower_limit else 'high'} {self.label}"

    def advice(self, value: float | None) -> str | None:
        if value is None:
            return None
        for advice, limit in ((DROP, self.drop), (CHECK, self.check)):
            if limit is None:
                continue
            is_reached = value <= limit if self.is_lower_limit else value >= limit
            if is_reached:
                return advice
        return KEEP

    def reason(self, value: float) -> str:
        measured = f"{self.label} {self.value_format.format(value)}"
        if self.advice(value) == KEEP:
            limit = self.drop if self.check is None else self.check
            side = "above" if self.is_lower_limit else "below"
            return f"{measured}, {side} {self.value_format.format(limit)}"
        return f"{measured}, so {self.consequence}"


# The limits for rate and accuracy are those of Brandl et al. (2024). The rest are rules of thumb.
RULES = {
    "sample_rate": QualityRule(
        "sampling rate", "{:.0f} Hz", "fixations fall between samples", drop=10, is_lower_limit=True
    ),
    "data_loss": QualityRule(
        "data loss", "{:.0%}", "much of the reading is missing", check=0.2, drop=0.5
    ),
    "accuracy": QualityRule(
        "accuracy",
        "{:.0f}%",
        "most gaze lands far from its target",
        check=20,
        is_lower_limit=True,
        fault_name="low tracker accuracy",
    ),
    "error_degrees": QualityRule(
        "validation error", "{:.2f}°", "gaze may land on the wrong word", check=0.5, drop=1.5
    ),
    "noise": QualityRule(
        "noise", "{:.0f} px", "short saccades cannot be detected", check=15, drop=40
    ),
    "drift": QualityRule(
        "drift",
        "{:.0f} px",
        "early and late trials do not line up",
        check=150,
        fault_name="drift of the tracker",
    ),
    "on_text": QualityRule(
        "gaze on the text",
        "{:.0%}",
        "the tracker was inaccurate or the reader looked elsewhere",
        check=0.6,
        drop=0.25,
        is_lower_limit=True,
        fault_name="little gaze on the text",
    ),
    "frozen": QualityRule(
        "trials with frozen gaze",
        "{:.0%}",
        "the recorded gaze stood still",
        check=0.05,
        drop=0.5,
        fault_name="gaze that stood still",
    ),
    "words_per_minute": QualityRule(
        "pace",
        "{:,.0f} words a minute",
        "the texts were hardly read",
        check=600,
        drop=1000,
        fault_name="very fast reading",
    ),
    # These two apply only to a mouse or a keyboard. Of the rules above, only the pace does.
    "dwells": QualityRule(
        "dwells in a trial",
        "{:g}",
        "the pointer hardly stopped on any word",
        check=2,
        drop=1,
        is_lower_limit=True,
        fault_name="few stops of the pointer",
    ),
    "words_read": QualityRule(
        "words with a dwell",
        "{:.0%}",
        "most of the text stayed blurred",
        check=0.2,
        drop=0.1,
        is_lower_limit=True,
        fault_name="few words uncovered",
    ),
}


def assess_readers(study: Study, trials: pl.DataFrame) -> pl.DataFrame:
    """One row per reader: the measures, the worst `advice` among them, and the `reasons` for it.

    If any of a reader's trials show a text, only those trials count. A reader who changed trackers
    is to be dropped only if the data from every tracker is unfit. Otherwise `unfit_trials` lists
    the trials to leave out.
    """
    readers = _assessed(study, trials)
    changed = trials.filter(pl.n_unique("tracker").over("reader") > 1)
    if changed.is_empty():
        return readers
    rows = []
    parts = _assessed_by_tracker(study, changed)
    for (reader,), of_reader in parts.group_by("reader"):
        levels = set(of_reader["advice"])
        advice = levels.pop() if len(levels) == 1 else CHECK
        if advice != KEEP:
            of_reader = of_reader.filter(pl.col("advice") != KEEP)
        reasons = [f"with the {kind}: {why}" for kind, why in of_reader["kind", "reasons"].rows()]
        rows.append({"reader": reader, "advice": advice, "reasons": "; ".join(reasons)})
    return readers.update(pl.DataFrame(rows), on="reader")


def unfit_trials(study: Study, trials: pl.DataFrame) -> pl.DataFrame:
    """The `trial`, `reader` and `reasons` wherever a reader is to be dropped with that tracker."""
    unfit = _assessed_by_tracker(study, trials).filter(advice=DROP)
    return trials.select("trial", "reader", kind="tracker").join(
        unfit["reader", "kind", "reasons"], on=["reader", "kind"], maintain_order="right_left"
    )["trial", "reader", "reasons"]


def _assessed_by_tracker(study: Study, trials: pl.DataFrame) -> pl.DataFrame:
    """A row for each reader and each `kind` of tracker that they used."""
    return pl.concat(
        _assessed(study, part)
        .filter(pl.col("trials") > 0)
        .with_columns(kind=pl.lit(part["tracker"][0]))
        for part in trials.partition_by("tracker")
    )


def _assessed(study: Study, trials: pl.DataFrame) -> pl.DataFrame:
    is_pointer = pl.col("tracker").is_in(POINTERS)
    # A search with a pointer ends at the answer, however long the text is.
    is_paced = ~is_pointer | pl.col("words_read").is_not_null()
    with_text = pl.col("item").is_not_null()
    trials = trials.filter(with_text | ~with_text.any().over("reader"))
    measures = trials.group_by("reader").agg(
        trials=pl.len(),
        without_gaze=(~pl.col("has_gaze")).sum(),
        estimated=(pl.col("estimated_times") & (pl.col("samples") > 0)).any(),
        sample_rate=pl.median("sample_rate"),
        data_loss=pl.when((pl.col("samples") > 0).any() | ~pl.col("has_gaze").all()).then(
            pl.col("data_loss").filter(~is_pointer).fill_null(0).mean()
        ),
        drift=pl.when(_change_over_session("on_text").abs() >= _MIN_ON_TEXT_CHANGE).then(
            (_change_over_session("offset_x") ** 2 + _change_over_session("offset_y") ** 2).sqrt()
        ),
        noise=pl.median("noise"),
        on_text=pl.mean("on_text"),
        frozen=pl.mean("frozen"),
        words_per_minute=pl.col("words_per_minute").filter(is_paced).median(),
        dwells=pl.median("dwells"),
        words_read=pl.median("words_read"),
        only_pointer=is_pointer.all(),
    )
    readers = study.readers.select(
        "reader", "cohort", "tracker", "exclusion", "accuracy", "error_degrees"
    )
    readers = readers.join(measures, on="reader", how="left", maintain_order="left")
    # Such a reader may have a validation, from a camera that then failed.
    has_camera = pl.col("only_pointer").ne_missing(True)
    readers = readers.with_columns(pl.when(has_camera).then(pl.col("accuracy", "error_degrees")))
    advice, reasons = zip(*map(_advice_and_reasons, readers.iter_rows(named=True)), strict=True)
    return readers.select(
        "reader",
        "cohort",
        "tracker",
        pl.col("trials", "without_gaze").fill_null(0),
        *RULES,
        advice=pl.Series(advice),
        reasons=pl.Series(reasons),
    )


def _change_over_session(column: str) -> pl.Expr:
    """How a measure changed, from the first to the last third of six trials or more."""
    values = pl.col(column).drop_nulls()
    third = values.len() // 3
    return pl.when(third >= 2).then(values.tail(third).median() - values.head(third).median())


def _advice_and_reasons(reader: dict[str, Any]) -> tuple[str, str]:
    findings = [
        (rule.advice(reader[name]), rule.reason(reader[name]))
        for name, rule in RULES.items()
        if reader[name] is not None
    ]
    if reader["estimated"] and not reader["only_pointer"]:
        findings.append((CHECK, "the samples' times and the sampling rate are only estimates"))
    if reader["exclusion"]:
        findings.append((DROP, f"excluded by the study: {reader['exclusion']}"))
    if reader["without_gaze"] == reader["trials"]:
        return DROP, f"no trial has {'a dwell on a word' if reader['only_pointer'] else 'gaze'}"
    levels = {advice for advice, _ in findings}
    worst = next((advice for advice in (DROP, CHECK) if advice in levels), KEEP)
    reasons = [reason for advice, reason in findings if advice == worst]
    return worst, "; ".join(reasons) or "the quality of the recording could not be measured"
