"""Small recordings that several tests import, and ways to look at the studies that result."""

import random

from exports import BOXES, TEXTS, as_csv, fixation, start
from hypothesis import HealthCheck, settings
from polars.testing import assert_frame_equal

import gazelens
from gazelens.study.schema import TABLES

SHOWN = {"texts": TEXTS, "boxes": BOXES}

REUSED = settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])


def assert_same(first, second):
    for name in TABLES:
        assert_frame_equal(getattr(first, name), getattr(second, name))


OWLS, BATS, ASKED = "Owls hunt at night", "Bats sleep by day", "Do they see well?"


def message(time, text):
    return f"MSG\t{time} {text}\n"


def areas(time, text):
    return "".join(
        message(time, f"!V IAREA RECTANGLE {n} {100 * n} 300 {100 * n + 100} 340 {word}")
        for n, word in enumerate(text.split(), start=1)
    )


def read(time, duration=200):
    """A fixation on each of four words, which ends within a second."""
    return "".join(fixation(time + 240 * n, duration, 150 + 100 * n, 318 + n) for n in range(4))


def totals(study):
    return gazelens.reading_measures(study)["string", "total_time"].rows()


def evenly(text, duration=200):
    return [(word, duration) for word in text.split()]


OPENING = message(1000, "TRIALID 1") + areas(1000, OWLS) + start(1000)


def letters(text, offset=0, first=1):
    return "".join(
        f"{offset} RECTANGLE\t{first + n}\t{100 + 20 * n}\t300\t{120 + 20 * n}\t340\t{letter}\n"
        for n, letter in enumerate(text)
    )


def report(*rows):
    return "stimulus,time,duration,x,y\n" + "".join(f"owls,{t},{d},{x},320\n" for t, d, x in rows)


def marked(study):
    rows = study.items.join(study.texts, on="text", maintain_order="left")["string", "rationale"]
    return [[text[span["start"] : span["end"]] for span in spans] for text, spans in rows.rows()]


SHORT = {
    "a": "Owls hunt mice at night",
    "b": "Bats sleep in caves by day",
    "c": "Foxes run far and wide in the snow",
}
SHORT_SHOWN = {
    "texts": "id,text\n" + "".join(f"{name},{text}\n" for name, text in SHORT.items()),
    "boxes": "stimulus,label,x,y,width,height\n"
    + "".join(
        f"{name},{word},{100 + 100 * (n % 4)},{300 + 80 * (n // 4)},100,80\n"
        for name, text in SHORT.items()
        for n, word in enumerate(text.split())
    ),
}


def fixation_rows(reader, texts, version=0):
    """A fixation on each word of some `SHORT` texts. Each reader and version has its own."""
    rows = []
    for name in texts:
        rng, time = random.Random(f"{reader} {name} {version}"), 10_000 * ord(name)
        for n in range(len(SHORT[name].split())):
            point = {"x": 150 + 100 * (n % 4) + rng.randint(-9, 9), "y": 340 + 80 * (n // 4)}
            duration = rng.randint(150, 350)
            rows.append(
                {"reader": reader, "item": name, "time": time, "duration": duration} | point
            )
            time += duration + 30
    return rows


def changed(rows, *without, **columns):
    """As CSV, without some columns, and with others that are constants or functions of a row."""
    rows = [row | {k: v(row) if callable(v) else v for k, v in columns.items()} for row in rows]
    return as_csv([{k: v for k, v in row.items() if k not in without} for row in rows])


def times_of(study):
    return gazelens.reading_measures(study)["reader", "item", "total_time"].rows()
