"""A made-up study whose right result is known: its texts, their boxes, and every fixation."""

from dataclasses import dataclass
from typing import NamedTuple

WORDS = ["the", "a", "of", "and", "under", "beside", "over", "owls", "foxes", "otters", "herons"]
WORDS += ["café", "naïve", "bridge", "harbour", "meadow", "lantern", "hunt", "sleep", "wander"]
WORDS += ["gather", "carry", "quietly", "seldom", "green", "narrow", "yellow", "at", "by", "two"]
WORDS += ["winter"]
READERS = (
    ["ann", "bo", "cy", "di"],
    ["1", "2", "3", "4"],
    ["007", "012", "101", "030"],
    ["P01", "P02", "P10", "P11"],
    ["Anna_Smith", "jsmith01", "10234567", "Strauß"],
)
TEXT_IDS = (["owls", "foxes", "bees", "tides"], ["1", "2", "3", "4"], ["t1", "t2", "t10", "t11"])
TEXT_IDS += (["101", "205", "307", "412"],)
SCREENS = ((1920, 1080), (1280, 1024), (1680, 1050))
LETTER, LINE = 16, 70


class Fixation(NamedTuple):
    word: int
    x: int
    y: int
    start: int
    duration: int


@dataclass
class Trial:
    reader: str
    text: str
    place: int
    """In its reader's order, from 1."""
    fixations: list[Fixation]
    starts: dict[str, int]
    """When it began, on each kind of clock."""

    def total_time(self, word):
        return sum(f.duration for f in self.fixations if f.word == word)

    def first_fixation(self, word):
        """None if a later word was fixated first."""
        first = next((f for f in self.fixations if f.word >= word), None)
        return first.duration if first and first.word == word else None


class KnownStudy:
    def __init__(self, rng):
        self.screen = rng.choice(SCREENS)
        ids = rng.choice(TEXT_IDS)[: rng.randint(1, 4)]
        self.texts = {name: _sentence(rng) for name in ids}
        corner, width = (rng.randint(60, 300), rng.randint(80, 400)), rng.choice([500, 700, 900])
        self.boxes = {name: _boxes(words, *corner, width) for name, words in self.texts.items()}
        self.readers = rng.choice(READERS)[: rng.randint(1, 4)]
        self.is_shuffled = rng.random() < 0.6
        self.trials, in_file = [], 5000
        for reader in self.readers:
            in_sitting = rng.randint(0, 9000)
            order = rng.sample(ids, len(ids)) if self.is_shuffled else ids
            for place, text in enumerate(order, start=1):
                fixations = _reading(rng, self.boxes[text])
                starts = {"trial": 0, "reader": in_sitting, "file": in_file}
                starts["epoch"] = in_file + 1_700_000_000_000
                self.trials.append(Trial(reader, text, place, fixations, starts))
                length = fixations[-1].start + fixations[-1].duration + rng.randint(500, 3000)
                in_sitting, in_file = in_sitting + length, in_file + length


def _sentence(rng):
    words = rng.choices(WORDS, k=rng.randint(8, 22))
    words[0], words[-1] = words[0].capitalize(), words[-1] + "."
    words[3] += rng.choice(["", ","])
    return words


def _boxes(words, left, top, line_width):
    boxes, x, y = [], left, top
    for word in words:
        width = LETTER * (len(word) + 1)
        if x + width > left + line_width:
            x, y = left, y + LINE
        boxes.append((x, y, width, LINE))
        x += width
    return boxes


def _reading(rng, boxes):
    """With skips, refixations and regressions."""
    fixations, word, time = [], int(rng.random() < 0.1), 0
    while word < len(boxes):
        left, top, width, height = boxes[word]
        x, y = left + int(width * rng.uniform(0.3, 0.7)), top + height // 2 + rng.randint(-8, 8)
        fixations.append(Fixation(word, x, y, time, 4 * rng.randint(30, 100)))
        time += fixations[-1].duration + 4 * rng.randint(5, 10)
        word = max(0, word + rng.choices([1, 2, 0, -1], [70, 15, 8, 7])[0])
    return fixations
