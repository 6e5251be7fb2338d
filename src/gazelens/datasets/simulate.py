"""Simulated webcam gaze of people who search a text for an answer.

It is a caricature with the right kinds of noise, made for trying the tools out. It says nothing
about people: its readers dwell on the answer because they are told where it is.
"""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from gazelens.study import Study
from gazelens.study.passages import Passage, passages
from gazelens.study.schema import INFORMATION_SEEKING
from gazelens.study.scores import rationale_scores

SAMPLE_MS = 40
_CHARACTER, _LINE, _MARGIN, _PAGE = 15, 64, 50, 1280
_VALIDATION_RADIUS = 100


def simulate(study: Study, readers: int = 24, seed: int = 0) -> Study:
    """A copy of the study's texts and items, read by simulated people.

    Each reads every text once; a text's items are dealt out among them in turn.
    """
    rng = np.random.default_rng(seed)
    shown = passages(study)
    marked = rationale_scores(study)
    answers = {key.item: np.flatnonzero(words).tolist() for key, words in marked.items()}
    items_of = dict(study.items.group_by("text", maintain_order=True).agg("item").iter_rows())
    layouts = {text: _lay_out(shown[items[0]]) for text, items in items_of.items()}

    people, trials, samples = [], [], []
    for number in range(readers):
        person = _reader(f"sim{number + 1:02}", rng)
        people.append(person)
        for text, items in items_of.items():
            item = items[number % len(items)]
            trial = f"{person['reader']}/{item}"
            correct = bool(rng.random() < 0.8)
            words, durations = _scanpath(shown[item], answers.get(item, []) if correct else [], rng)
            gaze = _record(layouts[text][words], durations, person, rng)
            samples.append(gaze.with_columns(trial=pl.lit(trial)))
            trials.append(
                {"trial": trial, "reader": person["reader"], "item": item, "layout": text}
                | {"task": INFORMATION_SEEKING, "correct": correct, "duration": durations.sum()}
            )

    boxes = [
        pl.DataFrame(layout, ["x", "y", "width", "height"], orient="row")
        .with_row_index("word")
        .with_columns(layout=pl.lit(text))
        for text, layout in layouts.items()
    ]
    return Study(
        study.name,
        texts=study.texts,
        words=study.words,
        items=study.items,
        readers=people,
        trials=trials,
        boxes=pl.concat(boxes),
        samples=pl.concat(samples),
        licence=study.licence,
        citation=study.citation,
        simulated=True,
        notes=study.notes,
    )


def _lay_out(passage: Passage) -> NDArray[np.float64]:
    """Each word's `x, y, width, height` in a fixed-width font."""
    boxes, x, y = [], _MARGIN, _MARGIN
    for word in passage.strings:
        width = (len(word) + 1) * _CHARACTER
        if x + width > _PAGE - _MARGIN:
            x, y = _MARGIN, y + _LINE
        boxes.append((x, y, width, _LINE))
        x += width
    return np.array(boxes, dtype=np.float64)


def _reader(name: str, rng: np.random.Generator) -> dict[str, Any]:
    glasses = bool(rng.random() < 0.3)
    error = rng.lognormal(np.log(70 if glasses else 45), 0.4)
    offset = rng.normal(0, error, 2)
    validation = offset + rng.normal(0, error, (200, 2))
    return {
        "reader": name,
        "cohort": "simulated",
        "tracker": "simulator",
        "glasses": glasses,
        "accuracy": 100 * np.mean(np.hypot(*validation.T) < _VALIDATION_RADIUS),
        "offset_x": offset[0],
        "offset_y": offset[1],
        "spread": error,
        "sample_rate": 1000 / SAMPLE_MS,
    }


def _scanpath(
    passage: Passage, answer: list[int], rng: np.random.Generator
) -> tuple[NDArray[np.intp], NDArray[np.float64]]:
    """Read on, skipping short words; having found the answer, read a little further and return."""
    lengths = passage.words[:, 1] - passage.words[:, 0]
    stop = min(len(lengths), max(answer) + 1 + rng.geometric(0.04)) if answer else len(lengths)
    path: list[int] = []
    for word in range(stop):
        if not path or rng.random() > 0.7 * 0.75 ** lengths[word]:
            path.append(word)
            if word > 2 and rng.random() < 0.08:
                path.append(word - int(rng.integers(1, 4)))
    words = np.array(path + answer * int(rng.integers(1, 4)))
    return words, rng.gamma(6, (190 + 10 * lengths[words]) / 6)


def _record(
    boxes: NDArray[np.float64],
    durations: NDArray[np.float64],
    reader: dict[str, Any],
    rng: np.random.Generator,
) -> pl.DataFrame:
    """What a webcam makes of a scanpath: a constant offset, and noise that wanders slowly."""
    time = np.arange(0, durations.sum(), SAMPLE_MS)
    centres = boxes[:, :2] + boxes[:, 2:] / 2
    gaze = centres[np.searchsorted(durations.cumsum(), time, side="right")]
    kernel = np.hanning(25) / np.linalg.norm(np.hanning(25))
    for axis, offset in enumerate((reader["offset_x"], reader["offset_y"])):
        noise = rng.normal(0, reader["spread"], len(time) + len(kernel) - 1)
        gaze[:, axis] += offset + np.convolve(noise, kernel, mode="valid")
    return pl.DataFrame({"time": time, "x": gaze[:, 0].round(), "y": gaze[:, 1].round()})
