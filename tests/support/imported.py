"""Small recordings that several tests import, and ways to look at the studies that result."""

from exports import BOXES, TEXTS, fixation, start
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
