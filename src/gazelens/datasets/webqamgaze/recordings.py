"""One WebQAmGaze recording: one person's sitting on one set."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazelens.datasets.webqamgaze.sets import Sets
from gazelens.errors import GazelensError
from gazelens.files import read_json
from gazelens.formats.squad import Rows
from gazelens.study.schema import INFORMATION_SEEKING, NORMAL_READING, WEBGAZER

SET_NAME = re.compile(r"mturk_(?P<language>[A-Z]{2})_v\d+")
PICTURE = (1280, 720)

_TASKS = {"is": INFORMATION_SEEKING, "nr": NORMAL_READING}
_GLASSES = {"glasses": True, "normal": False, "contact-lenses": False}
_BY_TRIAL = msgspec.json.Decoder(dict[str, msgspec.Raw])
# The publisher names Greek by its country.
_ISO_CODES = {"gr": "el"}

Offset = tuple[float, float]


@dataclass
class ReaderFile:
    reader: dict[str, Any]
    trials: Rows
    samples: pl.DataFrame
    notes: list[str]
    language: str


def language_of(set_name: re.Match[str]) -> str:
    """The ISO code of a match of `SET_NAME`."""
    code = set_name["language"].lower()
    return _ISO_CODES.get(code, code)


def read_recording(path: Path, sets: Sets) -> ReaderFile:
    content = read_json(path)
    try:
        return _recording(content, path, sets)
    except (KeyError, TypeError, ValueError, AttributeError, msgspec.DecodeError) as error:
        why = f"{error} is missing" if isinstance(error, KeyError) else str(error)
        raise GazelensError(f"{path} is not a whole WebQAmGaze recording: {why}.") from error


def _recording(content: dict[str, Any], path: Path, sets: Sets) -> ReaderFile:
    name = SET_NAME.search(path.name)
    assert name, "recordings are chosen by this pattern"
    pages = sets.pages(name[0], language_of(name))
    reader = _reader(content, sitting=path.stem[name.start() :].removeprefix("mturk_"))
    raw = _BY_TRIAL.decode(content["webgazer_raw_data"] or "{}")
    filtered = _BY_TRIAL.decode(content["webgazer_filtered_data"] or "{}")

    trials, notes, points, offsets = [], [], [], []
    for number in range(len(content["set_trials"])):
        shown = content.get(f"trial_{number}_name")
        if shown not in pages:
            notes.append(
                f"Trial {number} of reader {reader['reader']} is left out: its text "
                f"'{shown}' is not in the set {name[0]}."
            )
            continue
        answer = content.get(f"question_{number}_answer")
        correct = content.get(f"question_{number}_correct_flag")
        trials.append(
            {
                "trial": f"{reader['reader']}/{number}",
                "reader": reader["reader"],
                "item": pages[shown].item,
                "layout": pages[shown].layout,
                "task": _TASKS[content[f"trial_{number}_condition"]],
                "answer": str(answer) if isinstance(answer, str | bool) else None,
                "correct": None if correct is None else correct > 0,
                "duration": content.get(f"trial_{number}_time"),
            }
        )
        points.append(_matrix(raw.get(shown), 3))
        if np.isnan(points[-1][:, 2]).any():
            notes.append(f"The gaze of trial {trials[-1]['trial']} is left out: it lacks times.")
            points[-1] = points[-1][:0]
        offsets.append(_picture_offset(points[-1], _matrix(filtered.get(shown), 4)))

    usual = Counter(filter(None, offsets)).most_common(1)
    fallback = usual[0][0] if usual else _centred(content)
    for samples, offset in zip(points, offsets, strict=True):
        samples[:, :2] -= offset or fallback
    x, y, time = np.concatenate([np.empty((0, 3)), *points]).T
    ids = pl.Series([trial["trial"] for trial in trials], dtype=pl.String)
    owner = np.repeat(np.arange(len(points)), [len(samples) for samples in points])
    table = pl.DataFrame({"trial": ids.gather(owner), "time": time, "x": x, "y": y})
    return ReaderFile(reader, trials, table, notes, language_of(name))


def _reader(content: dict[str, Any], sitting: str) -> dict[str, Any]:
    worker = str(content["worker_id"])
    person = "p" + hashlib.sha256(f"webqamgaze/{worker}".encode()).hexdigest()[:8]
    cohort = content.get("participant_type")
    if cohort not in ("lab", "volunteer"):
        cohort = "link" if "link" in worker else "crowd"
    age = content.get("worker_age")
    return {
        "reader": f"{person}/{sitting}",
        "person": person,
        "cohort": cohort,
        "tracker": WEBGAZER,
        "exclusion": _exclusion(content),
        "accuracy": content.get("avg_roi_last_val"),
        "offset_x": content.get("avg_offset_x"),
        "offset_y": content.get("avg_offset_y"),
        "spread": content.get("avg_offset_r"),
        "sample_rate": content.get("webgazer_sample_rate"),
        "age": age if isinstance(age, int | float) else None,
        "glasses": _GLASSES.get(content.get("vision") or ""),
    }


def _exclusion(content: dict[str, Any]) -> str | None:
    """The first of the paper's inclusion criteria that a recording fails."""
    if content["fixation_error"] or content["target_error"]:
        return "recording error"
    if not (content["webgazer_sample_rate"] or 0) > 10:
        return "sampling rate of 10 Hz or less"
    if not (content["approved_flag"] or 0) > 0:
        return "work not approved"
    if not ((content["screen_x"] or 0) > 1110 and (content["screen_y"] or 0) > 615):
        return "screen too small"
    return None


def _matrix(rows: msgspec.Raw | None, width: int) -> NDArray[np.float64]:
    """A JSON list of rows, without making a Python object of each of its millions of numbers."""
    text = bytes(rows or b"")
    if (height := text.count(b"[") - 1) < 1:
        return np.empty((0, width))
    numbers = text.translate(None, b"[]").replace(b"null", b"nan")
    dtype = np.float64 if numbers.translate(None, b"0123456789-, ") else np.int64
    return np.fromstring(numbers, dtype, sep=",").reshape(height, width).astype(np.float64)


def _picture_offset(raw: NDArray[np.float64], filtered: NDArray[np.float64]) -> Offset | None:
    """Where the picture of the text stood on the screen.

    Samples are in screen pixels and boxes in the picture's, and the files do not record the
    shift. Centring is off by some pixels for most readers, and by a hundred for some. But the
    publisher's fixations are in the picture's pixels, and most are one sample or the midpoint
    of two, so the shift is the commonest difference between them and the samples of their time.
    """
    if not len(raw) or not len(filtered):
        return None
    last = np.searchsorted(raw[:, 2], filtered[:, 2]).clip(max=len(raw) - 1)
    single = raw[last, :2]
    midpoint = (single + raw[np.maximum(last - 1, 0), :2]) // 2
    shifts = np.concatenate([single - filtered[:, :2], midpoint - filtered[:, :2]])
    values, votes = np.unique(shifts[:, 0] + 1j * shifts[:, 1], return_counts=True)
    if votes.max() < 2:
        return None
    best = values[votes.argmax()]
    return best.real, best.imag


def _centred(content: dict[str, Any]) -> Offset:
    width, height = content["screen_x"] or 0, content["screen_y"] or 0
    return max(0, (width - PICTURE[0]) // 2), max(0, (height - PICTURE[1]) // 2)
