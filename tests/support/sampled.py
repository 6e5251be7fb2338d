"""Simulated reading with known fixations, as a tracker with a given rate and noise samples it."""

import numpy as np
import polars as pl

from gazelens import Study

LETTER, LINE, LINE_WIDTH = 14, 60, 1000


def page(rng, size=40):
    """A text, and `x, y, width, height` of each word."""
    words = ["abcdefghij"[:length] for length in rng.integers(2, 10, size)]
    boxes, x, y = [], 200, 200
    for word in words:
        width = LETTER * (len(word) + 1)
        if x + width > 200 + LINE_WIDTH:
            x, y = 200, y + LINE
        boxes.append((x, y, width, LINE))
        x += width
    return " ".join(words), np.array(boxes, dtype=float)


def scanpath(rng, boxes, saccades):
    """Rows of `word, x, y, time, duration`, with skips, refixations and regressions."""
    rows, word, time, share = [], 0, 0.0, 0.3
    while word < len(boxes):
        left, top, width, height = boxes[word]
        x, y = left + share * width, top + height / 2 + rng.normal(0, 3)
        if rows and saccades:  # The main sequence, at 35 pixels to a degree.
            time += 21 + 2.2 * np.hypot(x - rows[-1][1], y - rows[-1][2]) / 35
        rows.append((word, x, y, time, max(80.0, rng.gamma(8, 30))))
        time += rows[-1][4]
        if width > 6 * LETTER and share < 0.5 and rng.random() < 0.3:
            share += 0.4
        else:
            word = max(0, word + rng.choice([1, 2, -1], p=[0.72, 0.2, 0.08]))
            share = rng.uniform(0.25, 0.6)
    return np.array(rows)


def sampled_reading(rate, noise, *, saccades=True, trials=8, seed=0):
    """Two studies of the same reading: with its true fixations, and with only samples."""
    rng = np.random.default_rng(seed)
    text, boxes = page(rng)
    fixations, samples = [], []
    for trial in map(str, range(trials)):
        _, x, y, start, duration = scanpath(rng, boxes, saccades).T
        fixations.append(
            pl.DataFrame({"trial": trial, "time": start, "duration": duration, "x": x, "y": y})
        )
        edges = np.column_stack([start, start + duration - 1e-6]).ravel()
        time = np.arange(0, edges[-1], 1000 / rate)
        axes = {
            name: np.interp(time, edges, axis.repeat(2)) + rng.normal(0, noise, len(time))
            for name, axis in (("x", x), ("y", y))
        }
        samples.append(pl.DataFrame({"trial": trial, "time": time, **axes}))
    tables = {
        "texts": [{"text": "t", "string": text, "language": "en"}],
        "items": [{"item": "t", "text": "t"}],
        "readers": [{"reader": "r"}],
        "trials": [
            {"trial": str(n), "reader": "r", "item": "t", "layout": "l"} for n in range(trials)
        ],
        "boxes": pl.DataFrame(boxes, ["x", "y", "width", "height"]).with_columns(
            layout=pl.lit("l"), word=pl.int_range(pl.len())
        ),
    }
    return (
        Study("true", fixations=pl.concat(fixations), simulated=True, **tables),
        Study("sampled", samples=pl.concat(samples), simulated=True, **tables),
    )
