"""What reading a file gives: a `Recording` for each participant, with its `RecordedTrial`s."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from gazelens.options import spell
from gazelens.study.schema import MEASURES

# The schemas of a recording's `samples`, `fixations` and `measures`.
SAMPLES = pl.Schema({"trial": pl.UInt32} | dict.fromkeys(["time", "x", "y"], pl.Float64))
FIXATIONS = pl.Schema(SAMPLES | {"duration": pl.Float64})
WORD_ROWS = pl.Schema({"trial": pl.UInt32, "label": pl.String} | MEASURES)

GAZE_TABLES = ("samples", "fixations", "measures")
ROW = "row"
"""A column of those tables, if they come from a table: the line of each row in its file."""
ORDER = "order"
"""Another: the number by which the file orders its words, or its fixations without times."""
NUMBER, AREA, AREA_LABEL = "import_word", "import_area", "import_area_label"
"""Further columns: the number that the file gives a word, and an interest area's id and label."""
IN_ANSWER = "import_in_answer"

TimeSpan = tuple[float | None, float | None]
"""A start and an end on the tracker's clock. None leaves that side open."""


@dataclass
class RecordedTrial:
    """One trial of a recording. Most formats need only `name` and `stimulus`.

    Attributes:
        name: What the file calls the trial. It may hold a person's name, so no study stores it.
        stimulus: The name of what was shown. It links the trial to the text with that id in
            `texts`, and to the boxes with that stimulus in `boxes`.
        page_text: The text of the web page that was shown. It links the trial to the text with that
            wording, if `stimulus` names none. It may name a person, so no study stores it.
        duration: How long the trial took, in milliseconds.
        task: The reading task, if the file says. `PAUSE` marks a period that is not a trial, such
            as a calibration.
        correct: Whether the participant answered correctly.
        estimated_times: Whether the file lacked the times of its gaze, so that they are estimates.
        picture: Where a picture of the text was on the screen: its left, its top, its width,
            and its width before scaling if that is known.
        boxes: Word boxes that came with the recording, as `formats.boxes.box_table` makes them.
            If the text took several screens, the column `onset` says when each box appeared.
        shown: The periods in which the text was visible. If there are none, it always was.
        conditions: The values that the user asked to keep, by their columns in the study.
        question: The question that went with the text.
        question_first: Whether that came before the text.
        is_named: False if the file gave the trial no name, so that `name` is just its place.
        cut_off: Whether the file ends before this trial does.
        variables: All that the file says about the trial, by name. The checks of an import look
            for the stimulus here, and none of it is stored.
        messages: The time and text of each tracker message, in which the checks look for the
            stimulus and the onset.
    """

    name: str
    stimulus: str | None = None
    duration: float | None = None
    task: str | None = None
    correct: bool | None = None
    estimated_times: bool = False
    picture: tuple[float, float, float, float | None] | None = None
    boxes: pl.DataFrame | None = None
    shown: list[TimeSpan] = field(default_factory=list)
    conditions: dict[str, str | None] = field(default_factory=dict)
    question: str | None = None
    question_first: bool | None = None
    is_named: bool = True
    cut_off: bool = False
    variables: dict[str, str] = field(default_factory=dict)
    messages: list[tuple[float, str]] = field(default_factory=list)
    page_text: str | None = None


@dataclass
class Recording:
    """One participant's recording session, as it was read from a file.

    Fill in whichever of `samples`, `fixations` and `measures` the file has. In all three, the
    column `trial` is an index into `trials`, from 0. Times are in milliseconds, and positions in
    pixels from the screen's top left.

    Attributes:
        place: Where the recording is from, for messages: usually the file's path.
        person: The participant's id, if the file has one. Otherwise the file's name is used.
            The study gets a pseudonym for it.
        reader: Columns for the study's table of readers, such as `tracker` or `error_degrees`.
        trials: The trials, in order.
        samples: `trial`, `time`, `x` and `y`, in the schema `SAMPLES`. A lost position is null.
        fixations: The same columns and `duration`, in the schema `FIXATIONS`. `time` is the start.
        notes: Warnings for the user about this recording.
        measures: Ready-made reading measures in the schema `WORD_ROWS`, a row for each word in the
            text's order.
        sitting: What the file calls this recording session, if a person may have several.
    """

    place: str
    person: str | None
    reader: dict[str, Any]
    trials: list[RecordedTrial]
    samples: pl.DataFrame = field(default_factory=SAMPLES.to_frame)
    fixations: pl.DataFrame = field(default_factory=FIXATIONS.to_frame)
    notes: list[str] = field(default_factory=list)
    measures: pl.DataFrame = field(default_factory=WORD_ROWS.to_frame)
    sitting: str | None = None

    @property
    def rows(self) -> pl.DataFrame:
        """The table that has a row for each row of the file."""
        return next(
            (table for table in (self.samples, self.measures) if table.height), self.fixations
        )


RecordingLoader = Callable[[], Recording]
"""Reads one recording of a file. If it fails, the file's other recordings are still read."""


def one_eye_is_used(place: str, eye: str) -> str:
    """The note for a recording of both eyes, of which gazelens chose this one."""
    other = "right" if eye == "left" else "left"
    return (
        f"{place}: both eyes were recorded, and the {eye} eye's data is used. To use the {other} "
        f"eye, pass {spell('eye', other)}."
    )


def cut_short(place: object, line: int) -> str:
    """The note for a file that is truncated at this line."""
    return (
        f"{place}, line {line}: the file breaks off here, as if it had been truncated. Everything "
        "before this line is imported. If that leaves a trial unfinished, the trial is marked in "
        "the column 'cut_off', and is excluded from audits and from the exported table by word."
    )
