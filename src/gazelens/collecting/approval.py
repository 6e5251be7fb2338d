"""Whose work to approve. That depends on what a reader did, and never on their equipment."""

import re
import sqlite3
from collections import Counter
from dataclasses import dataclass
from typing import Any

import polars as pl

from gazelens.errors import count
from gazelens.formats.writing import as_csv
from gazelens.gaze.advice import DROP, RULES
from gazelens.study import Study
from gazelens.study.schema import INFORMATION_SEEKING
from gazelens.study.trackers import POINTERS, WEBCAM

APPROVE, REVIEW, WAIT = "approve", "review", "wait"
NOT_FINISHED, SCREENED_OUT = "not finished", "screened out"

_HIDDEN, _REREAD = "hidden", "reread"
_CAMERA_FAULTS = {"camera_lost", "face_lost"}
_IN_WORDS = {
    _HIDDEN: "they switched to another tab or window",
    _REREAD: "they saw the text twice",
    "covered": "the window was too small",
    "resized": "the window was moved or resized",
    "face_lost": "the camera lost their face",
    "camera_lost": "the camera stopped",
    "gaze_refused": "the recording could not be stored",
    "no_camera": "they had no working camera",
    "no_face": "the camera found no face",
    "poor_calibration": "the camera could not be calibrated",
}
# Fewer wrong answers than this may be bad luck, even if they are most.
_FEWEST_WRONG = 3
_EXPORTED = ("platform_id", "reader", "decision", "why", "done", "given")
# An id such as -x7Kq or +4479 begins like a formula, but cannot call a function.
_ID_THAT_CALLS_NOTHING = r"[-+@][\w.@:-]*"


def in_words(code: str) -> str:
    """Describe a stored disturbance, or a reason for screening out."""
    return _IN_WORDS.get(code, code.replace("_", " "))


@dataclass(frozen=True)
class Conduct:
    """What one reader did, and what happened to them, in words."""

    merits: list[str]
    doubts: list[str]
    """What they did that calls for a review."""
    equipment: list[str]
    """What went wrong through no fault of theirs."""
    lost_camera: bool
    """Whether the camera failed in their last trial, which may be why they stopped."""


def conduct_of_readers(study: Study, quality: pl.DataFrame) -> dict[str, Conduct]:
    """`quality` is the study's `trial_quality`."""
    trials = study.trials["trial", "reader", "task", "correct", "disturbed"].join(
        quality["trial", "tracker", "has_gaze", "words_read", "words_per_minute"],
        on="trial",
        maintain_order="left",
    )
    readers = study.readers.rows_by_key("reader", named=True, unique=True)
    return {
        name: _conduct(readers[name], rows)
        for name, rows in trials.rows_by_key("reader", named=True).items()
    }


def _conduct(reader: dict[str, Any], trials: list[dict[str, Any]]) -> Conduct:
    def in_trials(what: str, number: int) -> str:
        return f"{what} in {number} of {count(len(trials), 'trial')}"

    merits, doubts = [], []
    if failed := reader.get("checks_failed"):
        doubts.append(f"failed {failed} of {count(reader['checks'], 'attention check')}")
    elif reader.get("checks"):
        merits.append("passed every attention check")
    answers = [trial["correct"] for trial in trials if trial["correct"] is not None]
    wrong = answers.count(False)
    if wrong >= _FEWEST_WRONG and wrong > len(answers) / 2:
        doubts.append(f"{wrong} of {len(answers)} answers are wrong")
    # A reader who sees the question first may stop at the answer, so is hasty only if it is wrong.
    to_read = [t for t in trials if t["task"] != INFORMATION_SEEKING or t["correct"] is False]
    pace = RULES["words_per_minute"]
    rushed = sum(pace.advice(trial["words_per_minute"]) == DROP for trial in to_read)
    if rushed > len(trials) / 2:
        doubts.append(in_trials(f"read at {pace.drop:,.0f} words a minute or more", rushed))
    if (blurred := sum(map(_stayed_blurred, to_read))) > len(trials) / 2:
        doubts.append(in_trials("left nearly all of the text blurred", blurred))

    by_trial = [set(re.findall(r"\w+", trial["disturbed"] or "")) for trial in trials]
    events = Counter(event for of_trial in by_trial for event in sorted(of_trial))
    faults = [event for event in events if event not in (_HIDDEN, _REREAD)]
    unexplained = sum(
        trial["tracker"] == WEBCAM and not trial["has_gaze"] and not trial["disturbed"]
        for trial in trials
    )
    # A reader whose equipment fails has to reload the page, and so sees a text twice.
    own = {_HIDDEN} if faults or unexplained else {_HIDDEN, _REREAD}
    if sum(bool(own & of_trial) for of_trial in by_trial) > len(trials) / 2:
        doubts += [in_trials(in_words(event), events[event]) for event in events if event in own]
    equipment = [in_trials(in_words(event), events[event]) for event in faults]
    if unexplained:
        equipment.append(in_trials("the camera recorded no gaze", unexplained))
    return Conduct(merits, doubts, equipment, bool(by_trial[-1] & _CAMERA_FAULTS))


def _stayed_blurred(trial: dict[str, Any]) -> bool:
    """Unlike a camera, a pointer goes only where its reader moves it."""
    read_little = RULES["words_read"].advice(trial["words_read"]) == DROP
    return trial["tracker"] in POINTERS and (read_little or not trial["has_gaze"])


def decide(reader: sqlite3.Row, conduct: Conduct | None, pending: str) -> tuple[str, str]:
    """Whether to approve a reader's work, and why. `pending` is why that cannot be said yet."""
    ending = reader["screened_out"]
    if ending and not reader["has_read"]:
        return SCREENED_OUT, in_words(ending)
    conduct = conduct or Conduct([], [], [], lost_camera=False)
    excuse = ""
    if conduct.equipment:
        excuse = f"; {'; '.join(conduct.equipment)}, which does not count against them"
    was_stopped = (
        not reader["finished"] and not reader["active"] and (ending or conduct.lost_camera)
    )
    if not reader["finished"] and not was_stopped:
        return NOT_FINISHED, ("still reading" if reader["active"] else "left early") + excuse
    if pending:
        return WAIT, pending
    if conduct.doubts:
        return REVIEW, "; ".join(conduct.doubts) + excuse
    end = "finished"
    if was_stopped:
        end = f"read until {in_words(ending) if ending else 'their camera failed'}"
    return APPROVE, ", and ".join([end, *conduct.merits]) + excuse


def approvals_csv(readers: list[Any]) -> str:
    """The readers' statuses as CSV, with the earliest reader first.

    Text that a spreadsheet could run gets an apostrophe, but a harmless id stays as it is.
    """
    table = pl.DataFrame(readers[::-1], dict.fromkeys(_EXPORTED, pl.String))
    # The id is the first cell of its line.
    return re.sub(rf"(?m)^'({_ID_THAT_CALLS_NOTHING},)", r"\1", as_csv(table))
