"""Find the boxes of a trial's screens, and place them on the words of its text."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from rapidfuzz import fuzz

from gazelens.formats.values import plain_name
from gazelens.importing.screens import ScreenBoxes, in_time
from gazelens.importing.spelling import cleaned_labels
from gazelens.study.alignment import fold, similarity
from gazelens.study.boxes import WordBox, in_reading_order, place_boxes
from gazelens.study.checks import Tables
from gazelens.study.study import rows_of_trials
from gazelens.study.words import Span

# How the layouts begin that an import makes: from a file of boxes, from a recording, and placed.
GIVEN, OWN, PAGE = "given/", "own/", "page-"
PICTURE = ("picture_x", "picture_y", "picture_width", "unscaled_width")
# A clock that starts this near to zero started with the trial.
_FROM_ZERO_MS = 1000


class NotLoadedError(Exception):
    """The picture was measured before it had loaded, so the place of its boxes is unknown."""


def given_layout(stimulus: str, person: str | None = None) -> str:
    """Where boxes from a file wait for the trials that show their stimulus."""
    return f"{GIVEN}{person or ''}/{plain_name(stimulus)}"


class Layouts:
    def __init__(self, tables: Tables) -> None:
        parts = tables["boxes"].partition_by("layout", as_dict=True)
        self._layouts = {name: boxes for (name,), boxes in parts.items()}
        # Released studies may hold names in a form that is less plain than today's.
        for name in [name for name in self._layouts if name.startswith(GIVEN)]:
            _, person, stimulus = name.split("/", 2)
            self._layouts.setdefault(given_layout(stimulus, person), self._layouts.pop(name))
        self._gaze = [
            (tables[name], rows_of_trials(tables[name])) for name in ("samples", "fixations")
        ]
        self._sets = functools.cache(self._read_sets)
        self._asked: set[str] = set()
        self.pictures = 0
        """How many trials had boxes from a file, and a picture that might move them."""

    def unused(self) -> list[str]:
        """The stimuli that have boxes, and that no trial has shown."""
        given = {name.split("/", 2)[2] for name in self._layouts if name.startswith(GIVEN)}
        return sorted(given - self._asked)

    def screens(
        self, trial: dict[str, Any], names: Sequence[str], person: str
    ) -> list[ScreenBoxes]:
        """With the boxes from a file for one of these `names`, or else with the trial's own."""
        self._asked.update(map(plain_name, names))
        wanted = (given_layout(name, owner) for name in names for owner in (person, None))
        given = next((name for name in wanted if name in self._layouts), None)
        own = OWN + trial["trial"]
        layout = given or (own if own in self._layouts else trial["layout"])
        shown = [(span["start"], span["end"]) for span in trial.get("shown") or []]
        if layout not in self._layouts:
            return in_time([], shown)
        picture = tuple(trial[name] for name in PICTURE) if given else None
        self.pictures += bool(picture and picture[0] is not None)
        sets = self._sets(layout, picture)
        if given and len(sets) > 1:
            origin = self._origin(trial["trial"], shown[0][0] if shown else None)
            sets = [(origin + onset, boxes) for onset, boxes in sets]
        return in_time(sets, shown)

    def _read_sets(
        self, layout: str, picture: tuple[Any, ...] | None
    ) -> list[tuple[float, list[WordBox]]]:
        """The boxes of each screen, with its onset."""
        boxes = _moved(self._layouts[layout], picture) if picture else self._layouts[layout]
        if "onset" not in boxes.columns or not boxes["onset"].count():
            return [(0.0, _listed(boxes))]
        return [(part["onset"][0], _listed(part)) for part in boxes.partition_by("onset")]

    def _origin(self, trial: str, onset: float | None) -> float:
        """The moment from which the onsets in a file of boxes count."""
        if onset is not None:
            return onset
        firsts = [
            gaze["time"][rows[trial]].to_numpy().min() for gaze, rows in self._gaze if trial in rows
        ]
        return 0.0 if (first := min(firsts, default=0.0)) < _FROM_ZERO_MS else float(first)


def _moved(boxes: pl.DataFrame, picture: tuple[Any, ...]) -> pl.DataFrame:
    """From a picture's pixels to where the picture stood."""
    left, top, width, unscaled = picture
    if left is None or boxes["on_screen"][0]:
        return boxes
    if not width:
        raise NotLoadedError
    scale = width / (boxes["unscaled_width"][0] or unscaled or width)
    x, y, size = pl.col("x"), pl.col("y"), pl.col("width", "height")
    return boxes.with_columns(size * scale, x=left + scale * x, y=top + scale * y)


def _listed(boxes: pl.DataFrame) -> list[WordBox]:
    area = pl.col("area") if "area" in boxes.columns else pl.lit(None)
    rows = boxes.select(
        pl.col("label").fill_null(""), "x", "y", "width", "height", "word", area=area
    )
    return cleaned_labels([WordBox(*row) for row in rows.iter_rows()])


def on_text(boxes: list[WordBox], text: str, words: list[Span]) -> list[WordBox]:
    """By their labels or, without any, by their word numbers or their order."""
    labels = [box.label for box in boxes]
    if any(labels):
        in_order = in_reading_order(boxes)
        better = similarity([box.label for box in in_order], text) > similarity(labels, text)
        unplaced = [box._replace(word=None) for box in (in_order if better else boxes)]
        return place_boxes(unplaced, text, words)
    if all(box.word is not None and box.word < len(words) for box in boxes):
        return boxes
    fit = len(boxes) == len(words)
    return [box._replace(word=place if fit else None) for place, box in enumerate(boxes)]


def on_part_of_text(boxes: list[WordBox], text: str, words: list[Span]) -> list[WordBox]:
    """The same for one page. It is found first, lest a common word match on another page."""
    folded = [fold(text[start:end]) for start, end in words]
    found = fuzz.partial_ratio_alignment(fold("".join(box.label for box in boxes)), "".join(folded))
    if found is None or found.dest_start == found.dest_end:
        return on_text(boxes, text, words)
    ends = np.cumsum([len(word) for word in folded])
    first, last = ends.searchsorted([found.dest_start, found.dest_end - 1], "right").tolist()
    start = words[first][0]
    within = [(own[0] - start, own[1] - start) for own in words[first : last + 1]]
    placed = on_text(boxes, text[start : words[last][1]], within)
    return [box if box.word is None else box._replace(word=box.word + first) for box in placed]
