"""The kind of tracker behind each trial. Results of two kinds are never averaged."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Annotated

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazelens.errors import GazelensError
from gazelens.files import listed
from gazelens.options import Flag, Names
from gazelens.study.points import rows_of_trials
from gazelens.study.schema import KEYBOARD, MOUSE, WEBGAZER

if TYPE_CHECKING:
    from gazelens.study.study import Study

WEBCAM, EYE_TRACKER = "webcam", "eye tracker"
KINDS = (EYE_TRACKER, WEBCAM, MOUSE, KEYBOARD)
POOLED = f"{MOUSE}+{KEYBOARD}"
"""Both give dwells on the same display, so they are the only kinds that a user may pool."""
POINTERS = (MOUSE, KEYBOARD, POOLED)
_KIND_OF_NAME = {kind: kind for kind in KINDS} | {WEBGAZER.lower(): WEBCAM}

WEBCAM_STEP_MS = 22
"""Samples that are further apart than this, below about 45 Hz, count as a webcam's."""
_NO_WEBCAM_STEP_MS = 12
"""Samples this close together, about 85 Hz, are too fast for a webcam, which reaches 60 Hz."""
_SAMPLES_FOR_RATE = 200
_FEWEST_SAMPLES_FOR_RATE = 10

Trackers = Annotated[
    Names,
    Flag("KIND", repeats=True),
    "Keep only the trials recorded with this kind of tracker: eye_tracker, webcam, mouse or "
    "keyboard. By default, all kinds are kept. An analysis never averages over different kinds, "
    "unless you pass mouse+keyboard to pool those two.",
]


def usual_step(time: NDArray[np.float64]) -> float:
    """The median time from one sample to the next. It is infinite if there are too few to tell."""
    return float(np.median(np.diff(time[:_SAMPLES_FOR_RATE]))) if len(time) > 2 else math.inf


def named_trackers(trials: pl.DataFrame, readers: pl.DataFrame) -> dict[str, str | None]:
    """A trial's own `tracker`, if it names one, or else its reader's."""
    own = pl.col("tracker").cast(pl.String) if "tracker" in trials else pl.lit(None, pl.String)
    named = trials.select("trial", "reader", own=own.replace("", None)).join(
        readers["reader", "tracker"], on="reader", maintain_order="left"
    )
    return dict(named.select("trial", pl.coalesce("own", "tracker")).iter_rows())


def kind_of_name(name: str | None) -> str | None:
    """The kind that a tracker's name implies. None for any other name, such as a manufacturer's."""
    return _KIND_OF_NAME.get(re.sub("[-_]", " ", (name or "").strip().lower()))


def is_pointer(name: str | None) -> bool:
    return kind_of_name(name) in POINTERS


def pointer_trials(trials: pl.DataFrame, readers: pl.DataFrame) -> list[str]:
    """Those in which a mouse or a keyboard moved a clear window over a blurred text."""
    named = named_trackers(trials, readers)
    pointers = {name for name in set(named.values()) if is_pointer(name)}
    return [trial for trial, name in named.items() if name in pointers]


def tracker_kinds(study: "Study") -> dict[str, str]:
    """For each trial: `mouse`, `keyboard`, `webcam` or `eye tracker`.

    If the tracker's name does not show its kind, the sampling rate decides. A reader with neither
    gets the kind that is most common among the others.
    """
    named = named_trackers(study.trials, study.readers)
    reader_of = dict(study.trials["trial", "reader"].iter_rows())
    trials_of: dict[str | None, list[str]] = defaultdict(list)
    for trial, name in named.items():
        trials_of[name].append(trial)

    kinds: dict[str, str] = {}
    for name, trials in trials_of.items():
        if kind := kind_of_name(name):
            kinds |= dict.fromkeys(trials, kind)
            continue
        by_reader = _kinds_by_rate(study, {trial: reader_of[trial] for trial in trials}, name)
        if by_reader or name:
            usual = _commonest(by_reader.values())
            kinds |= {trial: by_reader.get(reader_of[trial], usual) for trial in trials}
    usual = _commonest(kinds.values())
    return {trial: kinds.get(trial, usual) for trial in named}


def _kinds_by_rate(study: "Study", reader_of: dict[str, str], name: str | None) -> dict[str, str]:
    """Each reader's kind of tracker, judged by sampling rate. All have the same `name`, or none.

    Lost samples lower a rate, and webcams differ, so all readers whose trackers share a name get
    the same kind. Readers whose trackers have no name are split into two kinds only if some of them
    were recorded faster than any webcam could.
    """
    steps: dict[str, list[float]] = defaultdict(list)
    time = study.samples["time"]
    for trial, rows in rows_of_trials(study.samples).items():
        if trial in reader_of and rows.stop - rows.start >= _FEWEST_SAMPLES_FOR_RATE:
            steps[reader_of[trial]].append(usual_step(time[rows].to_numpy()))
    step_of = {reader: float(np.median(values)) for reader, values in steps.items()}
    kinds = {
        reader: WEBCAM if step > WEBCAM_STEP_MS else EYE_TRACKER for reader, step in step_of.items()
    }
    if name or min(step_of.values(), default=0) > _NO_WEBCAM_STEP_MS:
        kinds = dict.fromkeys(kinds, _commonest(kinds.values()))
    if name:
        return kinds
    without_samples = pl.concat([study.fixations["trial"], study.measures["trial"]]).unique().sort()
    in_lab = {reader_of[trial]: EYE_TRACKER for trial in without_samples if trial in reader_of}
    return in_lab | kinds


def _commonest(kinds: Collection[str]) -> str:
    return max(KINDS, key=Counter(kinds).__getitem__)


def wanted_kinds(wanted: Names, present: Collection[str]) -> dict[str, str]:
    """For each kind that the user named, what its results are called: itself, or `POOLED`."""
    labels: dict[str, str] = {}
    for name in map(str, listed(wanted)):
        kinds = {kind_of_name(part) for part in name.split("+")}
        if len(kinds) > 1 and kinds != {MOUSE, KEYBOARD}:
            raise GazelensError(
                f"The trackers in '{name}' cannot be pooled. Only {POOLED} can be, because those "
                "two measure the same thing."
            )
        if kinds.isdisjoint(present):
            has = (
                ", ".join(kind for kind in KINDS if kind in present)
                or "none, because it has no trials"
            )
            raise GazelensError(
                f"This study has no tracker of the kind '{name}'. Its kinds of tracker are: {has}."
            )
        labels |= {kind: POOLED if len(kinds) > 1 else kind for kind in KINDS if kind in kinds}
    return labels


def stacked_by_tracker(tables: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """The table of one kind as it is. Those of several become one, with the column `tracker`."""
    if len(tables) == 1:
        return next(iter(tables.values()))
    labelled = [table.with_columns(tracker=pl.lit(kind)) for kind, table in tables.items()]
    return pl.concat(labelled, how="diagonal_relaxed").select("tracker", pl.exclude("tracker"))
