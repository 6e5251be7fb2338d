"""One WebQAmGaze recording: one person's recording session on one set of texts."""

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

from gazelens.datasets.webqamgaze.sets import Stimulus, StimulusSets
from gazelens.files import read_json
from gazelens.formats.squad import Rows, layout_error
from gazelens.study.points import table_of_points
from gazelens.study.schema import INFORMATION_SEEKING, NORMAL_READING, WEBGAZER

SET_NAME = re.compile(r"mturk_(?P<language>[A-Z]{2})_v\d+")
PICTURE_SIZE = (1280, 720)

_TASKS = {"is": INFORMATION_SEEKING, "nr": NORMAL_READING}
_GLASSES = {"glasses": True, "normal": False, "contact-lenses": False}
_BY_TRIAL = msgspec.json.Decoder(dict[str, msgspec.Raw])
# The publisher names Greek by its country.
_ISO_CODES = {"gr": "el"}

# The paper includes a recording only if it exceeds these.
_MIN_SAMPLE_RATE = 10
_MIN_SCREEN_WIDTH, _MIN_SCREEN_HEIGHT = 1110, 615
# The columns of the publisher's rows of gaze. Both kinds begin with x, y and time.
_SAMPLE_COLUMNS, _FIXATION_COLUMNS = 3, 4

Offset = tuple[float, float]


@dataclass
class ReaderFile:
    """What one recording adds to the tables `readers`, `trials` and `samples`."""

    reader: dict[str, Any]
    trials: Rows
    samples: pl.DataFrame
    notes: list[str]
    language: str


def language_of(set_name: re.Match[str]) -> str:
    """The ISO code of a match of `SET_NAME`."""
    code = set_name["language"].lower()
    return _ISO_CODES.get(code, code)


def read_recording(path: Path, sets: StimulusSets) -> ReaderFile:
    content = read_json(path)
    try:
        return _parse_recording(content, path, sets)
    except (KeyError, TypeError, ValueError, AttributeError, msgspec.DecodeError) as error:
        raise layout_error(f"{path} is not a complete WebQAmGaze recording", error) from error


def _parse_recording(content: dict[str, Any], path: Path, sets: StimulusSets) -> ReaderFile:
    set_name = SET_NAME.search(path.name)
    assert set_name, "recordings are chosen by this pattern"
    stimuli = sets.stimuli(set_name[0], language_of(set_name))
    reader = _reader(content, session=path.stem[set_name.start() :].removeprefix("mturk_"))
    raw = _BY_TRIAL.decode(content["webgazer_raw_data"] or "{}")
    filtered = _BY_TRIAL.decode(content["webgazer_filtered_data"] or "{}")

    trials, notes, offsets = [], [], []
    trial_samples = {}
    for number in range(len(content["set_trials"])):
        text_name = content.get(f"trial_{number}_name")
        if text_name not in stimuli:
            notes.append(
                f"Trial {number} of reader {reader['reader']} is left out: its text "
                f"'{text_name}' is not in the set {set_name[0]}."
            )
            continue
        trial = _trial(content, number, reader["reader"], stimuli[text_name])
        samples = _parse_matrix(raw.get(text_name), _SAMPLE_COLUMNS)
        if np.isnan(samples[:, 2]).any():
            notes.append(
                f"The gaze of trial {trial['trial']} is left out, because some of its samples have "
                "no time."
            )
            samples = samples[:0]
        fixations = _parse_matrix(filtered.get(text_name), _FIXATION_COLUMNS)
        trials.append(trial)
        trial_samples[trial["trial"]] = samples
        offsets.append(_picture_offset(samples, fixations))

    commonest = Counter(filter(None, offsets)).most_common(1)
    fallback = commonest[0][0] if commonest else _centred_offset(content)
    for samples, offset in zip(trial_samples.values(), offsets, strict=True):
        samples[:, :2] -= offset or fallback
    table = table_of_points(trial_samples, ["x", "y", "time"])
    return ReaderFile(reader, trials, table, notes, language_of(set_name))


def _trial(content: dict[str, Any], number: int, reader: str, stimulus: Stimulus) -> dict[str, Any]:
    answer = content.get(f"question_{number}_answer")
    correct = content.get(f"question_{number}_correct_flag")
    return {
        "trial": f"{reader}/{number}",
        "reader": reader,
        "item": stimulus.item,
        "layout": stimulus.layout,
        "task": _TASKS[content[f"trial_{number}_condition"]],
        "answer": str(answer) if isinstance(answer, str | bool) else None,
        "correct": None if correct is None else correct > 0,
        "duration": content.get(f"trial_{number}_time"),
    }


def _reader(content: dict[str, Any], session: str) -> dict[str, Any]:
    worker = str(content["worker_id"])
    person = "p" + hashlib.sha256(f"webqamgaze/{worker}".encode()).hexdigest()[:8]
    cohort = content.get("participant_type")
    if cohort not in ("lab", "volunteer"):
        cohort = "link" if "link" in worker else "crowd"
    age = content.get("worker_age")
    return {
        "reader": f"{person}/{session}",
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
    if not (content["webgazer_sample_rate"] or 0) > _MIN_SAMPLE_RATE:
        return f"sampling rate of {_MIN_SAMPLE_RATE} Hz or less"
    if not (content["approved_flag"] or 0) > 0:
        return "work not approved"
    if not (
        (content["screen_x"] or 0) > _MIN_SCREEN_WIDTH
        and (content["screen_y"] or 0) > _MIN_SCREEN_HEIGHT
    ):
        return "screen too small"
    return None


def _parse_matrix(rows: msgspec.Raw | None, width: int) -> NDArray[np.float64]:
    """A JSON list of rows, without making a Python object of each of its millions of numbers."""
    text = bytes(rows or b"")
    if (height := text.count(b"[") - 1) < 1:
        return np.empty((0, width))
    numbers = text.translate(None, b"[]").replace(b"null", b"nan")
    are_integers = not numbers.translate(None, b"0123456789-, ")
    dtype = np.int64 if are_integers else np.float64
    return np.fromstring(numbers, dtype, sep=",").reshape(height, width).astype(np.float64)


def _picture_offset(samples: NDArray[np.float64], fixations: NDArray[np.float64]) -> Offset | None:
    """Where the picture of the text stood on the screen.

    Samples are in screen pixels and boxes in the picture's, and the files do not record the
    shift. Centring is off by some pixels for most readers, and by a hundred for some. But the
    publisher's fixations are in the picture's pixels, and most are one sample or the midpoint
    of two, so the shift is the commonest difference between them and the samples of their time.
    """
    if not len(samples) or not len(fixations):
        return None
    sample_at_fixation = np.searchsorted(samples[:, 2], fixations[:, 2]).clip(max=len(samples) - 1)
    single = samples[sample_at_fixation, :2]
    midpoint = (single + samples[np.maximum(sample_at_fixation - 1, 0), :2]) // 2
    shifts = np.concatenate([single - fixations[:, :2], midpoint - fixations[:, :2]])
    # As complex numbers, pairs are counted much faster than as rows.
    values, votes = np.unique(shifts[:, 0] + 1j * shifts[:, 1], return_counts=True)
    if votes.max() < 2:
        return None
    best = values[votes.argmax()]
    return best.real, best.imag


def _centred_offset(content: dict[str, Any]) -> Offset:
    width, height = content["screen_x"] or 0, content["screen_y"] or 0
    return max(0, (width - PICTURE_SIZE[0]) // 2), max(0, (height - PICTURE_SIZE[1]) // 2)
