"""Simulated webcam gaze of people who search a text for an answer.

The simulation is crude, but has realistic kinds of noise, so it serves for trying out the tools. It
says nothing about people: its readers dwell on the answer because they are told where it is.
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

# The layout of a text, in pixels.
_CHARACTER_WIDTH = 15
_LINE_HEIGHT = 64
_MARGIN = 50
_PAGE_WIDTH = 1280

# How people read.
_SHARE_CORRECT = 0.8
_CHANCE_TO_STOP = 0.04
"""At each word after the answer."""
_CHANCE_TO_SKIP, _SKIP_DECAY_PER_LETTER = 0.7, 0.75
_CHANCE_TO_REGRESS = 0.08
_LONGEST_REGRESSION = 3
_MOST_REREADINGS = 3
_FIXATION_MS, _FIXATION_MS_PER_LETTER = 190, 10
_DURATION_GAMMA_SHAPE = 6

# How the webcam errs. Distances are in pixels.
_SHARE_WITH_GLASSES = 0.3
_MEDIAN_ERROR, _MEDIAN_ERROR_WITH_GLASSES = 45, 70
_LOG_ERROR_SD = 0.4
_VALIDATION_SAMPLES = 200
_VALIDATION_RADIUS = 100
_NOISE_WINDOW_SAMPLES = 25


def simulate(study: Study, readers: int = 24, seed: int = 0) -> Study:
    """A copy of the study's texts and items, read by simulated people.

    Each reads every text once; a text's items are dealt out among them in turn.
    """
    rng = np.random.default_rng(seed)
    passage_of = passages(study)
    rationales = rationale_scores(study)
    answers = {key.item: np.flatnonzero(words).tolist() for key, words in rationales.items()}
    items_of = dict(study.items.group_by("text", maintain_order=True).agg("item").iter_rows())
    layouts = {text: _lay_out(passage_of[items[0]]) for text, items in items_of.items()}

    reader_rows, trials, samples = [], [], []
    for number in range(readers):
        reader = _random_reader(f"sim{number + 1:02}", rng)
        reader_rows.append(reader)
        for text, items in items_of.items():
            item = items[number % len(items)]
            trial = f"{reader['reader']}/{item}"
            correct = bool(rng.random() < _SHARE_CORRECT)
            answer_words = answers.get(item, []) if correct else []
            words, durations = _scanpath(passage_of[item], answer_words, rng)
            gaze = _webcam_samples(layouts[text][words], durations, reader, rng)
            samples.append(gaze.with_columns(trial=pl.lit(trial)))
            trials.append(
                {
                    "trial": trial,
                    "reader": reader["reader"],
                    "item": item,
                    "layout": text,
                    "task": INFORMATION_SEEKING,
                    "correct": correct,
                    "duration": durations.sum(),
                }
            )

    boxes = [
        pl.DataFrame(layout, ["x", "y", "width", "height"], orient="row")
        .with_row_index("word")
        .with_columns(layout=pl.lit(text))
        for text, layout in layouts.items()
    ]
    return with_simulated_readers(
        study,
        readers=reader_rows,
        trials=trials,
        boxes=pl.concat(boxes),
        samples=pl.concat(samples),
        notes=study.notes,
    )


def with_simulated_readers(study: Study, **arguments: Any) -> Study:
    """A study of the same texts and items. The `arguments` of `Study` give its readers and gaze."""
    return Study(
        study.name,
        texts=study.texts,
        words=study.words,
        items=study.items,
        marks=study.marks,
        licence=study.licence,
        citation=study.citation,
        simulated=True,
        **arguments,
    )


def _lay_out(passage: Passage) -> NDArray[np.float64]:
    """Each word's `x, y, width, height` in a fixed-width font."""
    boxes = []
    x = y = _MARGIN
    for word in passage.strings:
        width = (len(word) + 1) * _CHARACTER_WIDTH
        if x + width > _PAGE_WIDTH - _MARGIN:
            x, y = _MARGIN, y + _LINE_HEIGHT
        boxes.append((x, y, width, _LINE_HEIGHT))
        x += width
    return np.array(boxes, dtype=np.float64)


def _random_reader(name: str, rng: np.random.Generator) -> dict[str, Any]:
    glasses = bool(rng.random() < _SHARE_WITH_GLASSES)
    median_error = _MEDIAN_ERROR_WITH_GLASSES if glasses else _MEDIAN_ERROR
    error = rng.lognormal(np.log(median_error), _LOG_ERROR_SD)
    offset = rng.normal(0, error, 2)
    validation = offset + rng.normal(0, error, (_VALIDATION_SAMPLES, 2))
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
    """The word and the duration of each fixation.

    The reader skips short words more often, reads a little past the answer, and then rereads it.
    """
    lengths = passage.words[:, 1] - passage.words[:, 0]
    stop = len(lengths)
    if answer:
        stop = min(stop, max(answer) + 1 + rng.geometric(_CHANCE_TO_STOP))
    path: list[int] = []
    for word in range(stop):
        chance_to_skip = _CHANCE_TO_SKIP * _SKIP_DECAY_PER_LETTER ** lengths[word]
        if not path or rng.random() > chance_to_skip:
            path.append(word)
            if word >= _LONGEST_REGRESSION and rng.random() < _CHANCE_TO_REGRESS:
                path.append(word - int(rng.integers(1, _LONGEST_REGRESSION + 1)))
    rereadings = int(rng.integers(1, _MOST_REREADINGS + 1))
    words = np.array(path + answer * rereadings)
    mean_durations = _FIXATION_MS + _FIXATION_MS_PER_LETTER * lengths[words]
    return words, rng.gamma(_DURATION_GAMMA_SHAPE, mean_durations / _DURATION_GAMMA_SHAPE)


def _webcam_samples(
    boxes: NDArray[np.float64],
    durations: NDArray[np.float64],
    reader: dict[str, Any],
    rng: np.random.Generator,
) -> pl.DataFrame:
    """What a webcam makes of a scanpath: a constant offset, and noise that wanders slowly."""
    time = np.arange(0, durations.sum(), SAMPLE_MS)
    centres = boxes[:, :2] + boxes[:, 2:] / 2
    gaze = centres[np.searchsorted(durations.cumsum(), time, side="right")]
    window = np.hanning(_NOISE_WINDOW_SAMPLES)
    kernel = window / np.linalg.norm(window)
    for axis, offset in enumerate((reader["offset_x"], reader["offset_y"])):
        noise = rng.normal(0, reader["spread"], len(time) + len(kernel) - 1)
        gaze[:, axis] += offset + np.convolve(noise, kernel, mode="valid")
    return pl.DataFrame({"time": time, "x": gaze[:, 0].round(), "y": gaze[:, 1].round()})
