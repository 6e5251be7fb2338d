"""Find the boxes of a trial's screens, and place them on the words of its text."""

import functools
import json
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from rapidfuzz import fuzz

from gazelens.formats.recordings.recording import AREA
from gazelens.importing.internal import (
    BY_TRIAL,
    NAME,
    ON_SCREEN,
    ONSET,
    PICTURE,
    SHOWN,
    UNSCALED_WIDTH,
)
from gazelens.importing.screens import ScreenBoxes, timed_screens
from gazelens.importing.spelling import cleaned_labels
from gazelens.study.alignment import fold, similarity
from gazelens.study.boxes import WordBox, in_reading_order, place_boxes
from gazelens.study.checks import Tables
from gazelens.study.points import rows_of_trials
from gazelens.study.words import Span

# An import makes three kinds of layout, which the start of their names tells apart.
FROM_BOX_FILE = "given/"
FROM_RECORDING = "own/"
PLACED_ON_TEXT = "page-"

# A clock that starts this near to zero started with the trial.
_FROM_ZERO_MS = 1000

TrialRow = dict[str, Any]
"""A row of the table `trials`."""


class Picture(NamedTuple):
    """Where a picture of the text was on the screen, as far as the recording says."""

    left: float | None
    top: float | None
    width: float | None
    unscaled_width: float | None


class PictureNotLoadedError(Exception):
    """The picture was measured before it had loaded, so the place of its boxes is unknown."""


def box_file_layout(stimulus: str, person: str | None = None) -> str:
    """The name of the layout that holds a box file's boxes for a stimulus, or for one person's."""
    return f"{FROM_BOX_FILE}{person or ''}/{stimulus}"


def as_stored(boxes: pl.DataFrame) -> pl.DataFrame:
    """Boxes from a file or a recording, with the names that their columns have in a study."""
    return boxes.rename({"area": AREA, "onset": ONSET}, strict=False)


class Layouts:
    """All of a study's boxes, looked up by trial."""

    def __init__(self, tables: Tables, match: Callable[[str], str]) -> None:
        self._match = match
        parts = tables["boxes"].partition_by("layout", as_dict=True)
        self._layouts = {name: boxes for (name,), boxes in parts.items()}
        stimuli = []
        for name in [name for name in self._layouts if name.startswith(FROM_BOX_FILE)]:
            _, person, stimulus = name.split("/", 2)
            stimuli.append(match(stimulus))
            self._layouts.setdefault(box_file_layout(stimuli[-1], person), self._layouts.pop(name))
        self.stimuli = list(dict.fromkeys(stimuli))
        """Those that have boxes from a file."""
        self._gaze = [
            (tables[name], rows_of_trials(tables[name])) for name in ("samples", "fixations")
        ]
        self._box_sets = functools.cache(self._read_box_sets)
        self._stimuli_shown: set[str] = set()
        self.saw_picture = False
        """Whether some trial had boxes from a file, and a picture that might move them."""

    def unused_stimuli(self) -> list[str]:
        """The stimuli that have boxes, and that no trial has shown."""
        return sorted(set(self.stimuli) - self._stimuli_shown)

    def _own_layout(self, trial: TrialRow) -> str | None:
        """The boxes that came with a trial's recording, or else those that it has."""
        names = (FROM_RECORDING + trial["trial"], trial["layout"])
        return next((name for name in names if name in self._layouts), None)

    def has_own_words(self, trial: TrialRow) -> bool:
        """Whether a trial has boxes with labels, without any from a file."""
        box_sets = self._box_sets(layout, None) if (layout := self._own_layout(trial)) else []
        return any(box.label for _, boxes in box_sets for box in boxes)

    def _of_trial(self, trial: TrialRow, person: str | None) -> list[str]:
        """The layout, if any, that a file gave for this trial's own name."""
        layout = box_file_layout(self._match(trial[NAME] or ""), person)
        return [layout] if layout in self._layouts and self._layouts[layout][BY_TRIAL][0] else []

    def are_personal(self, trial: TrialRow, person: str) -> bool:
        """Whether a file gave boxes for just this trial of this person."""
        return bool(self._of_trial(trial, person))

    def screens(
        self, trial: TrialRow, names: Sequence[str], person: str
    ) -> tuple[list[ScreenBoxes], bool]:
        """A trial's screens, and whether they have a file's boxes for one of its `names`."""
        names = list(map(self._match, names))
        self._stimuli_shown.update([*names, self._match(trial[NAME] or "")])
        by_stimulus = [box_file_layout(name, owner) for name in names for owner in (person, None)]
        candidates = [*self._of_trial(trial, person), *by_stimulus, *self._of_trial(trial, None)]
        from_file = next((name for name in candidates if name in self._layouts), None)
        spans = [(start, end) for start, end in json.loads(trial[SHOWN] or "[]")]
        if from_file is None:
            layout = self._own_layout(trial)
            return timed_screens(self._box_sets(layout, None) if layout else [], spans), False

        picture = Picture(*(trial[column] for column in PICTURE))
        if picture.left is not None:
            self.saw_picture = True
        box_sets = self._box_sets(from_file, picture)
        if len(box_sets) > 1:
            origin = self._time_origin(trial["trial"], spans[0][0] if spans else None)
            box_sets = [(origin + onset, boxes) for onset, boxes in box_sets]
        return timed_screens(box_sets, spans), True

    def _read_box_sets(
        self, layout: str, picture: Picture | None
    ) -> list[tuple[float, list[WordBox]]]:
        """The onset and the boxes of each screen."""
        boxes = self._layouts[layout]
        if picture is not None:
            boxes = _in_screen_pixels(boxes, picture)
        if not boxes[ONSET].count():
            return [(0.0, _word_boxes(boxes))]
        return [(part[ONSET][0], _word_boxes(part)) for part in boxes.partition_by(ONSET)]

    def _time_origin(self, trial: str, onset: float | None) -> float:
        """The moment from which the onsets in a file of boxes count."""
        if onset is not None:
            return onset
        starts = [
            gaze["time"][rows[trial]].to_numpy().min() for gaze, rows in self._gaze if trial in rows
        ]
        start = min(starts, default=0.0)
        return 0.0 if start < _FROM_ZERO_MS else float(start)


def _in_screen_pixels(boxes: pl.DataFrame, picture: Picture) -> pl.DataFrame:
    """Move and scale boxes that were measured on a picture to where the picture was shown."""
    left, top, width, unscaled_width = picture
    if left is None or boxes[ON_SCREEN][0]:
        return boxes
    if not width:
        raise PictureNotLoadedError
    scale = width / (boxes[UNSCALED_WIDTH][0] or unscaled_width or width)
    return boxes.with_columns(
        pl.col("width", "height") * scale,
        x=left + scale * pl.col("x"),
        y=top + scale * pl.col("y"),
    )


def _word_boxes(boxes: pl.DataFrame) -> list[WordBox]:
    rows = boxes.select(pl.col("label").fill_null(""), "x", "y", "width", "height", "word", AREA)
    return cleaned_labels([WordBox(*row) for row in rows.iter_rows()])


def place_on_text(boxes: list[WordBox], text: str, words: list[Span]) -> list[WordBox]:
    """Give each box its word: by the labels or, without any, by word numbers or their order."""
    labels = [box.label for box in boxes]
    if any(labels):
        in_order = in_reading_order(boxes)
        if similarity([box.label for box in in_order], text) > similarity(labels, text):
            boxes = in_order
        return place_boxes([box._replace(word=None) for box in boxes], text, words)
    numbers = [box.word for box in boxes if box.word is not None]
    if len(numbers) == len(boxes) and max(numbers) - (first := int(min(numbers) > 0)) < len(words):
        return [box._replace(word=word - first) for word, box in zip(numbers, boxes, strict=True)]
    if len(boxes) == len(words):
        return [box._replace(word=word) for word, box in enumerate(boxes)]
    return [box._replace(word=None) for box in boxes]


def place_on_part_of_text(boxes: list[WordBox], text: str, words: list[Span]) -> list[WordBox]:
    """The same for one page. Its part is found first, or a common word might match elsewhere."""
    folded = [fold(text[start:end]) for start, end in words]
    page = fold("".join(box.label for box in boxes))
    match = fuzz.partial_ratio_alignment(page, "".join(folded))
    if match is None or match.dest_start == match.dest_end:
        return place_on_text(boxes, text, words)
    word_ends = np.cumsum([len(word) for word in folded])
    first, last = word_ends.searchsorted([match.dest_start, match.dest_end - 1], "right").tolist()
    page_start, page_end = words[first][0], words[last][1]
    page_words = [(start - page_start, end - page_start) for start, end in words[first : last + 1]]
    placed = place_on_text(boxes, text[page_start:page_end], page_words)
    return [box if box.word is None else box._replace(word=box.word + first) for box in placed]
