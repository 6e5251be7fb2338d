"""What a browser may send, and the limits on it. `static/types.d.ts` is the other side."""

from typing import Annotated, Literal, NamedTuple

from msgspec import Meta, Struct

from gazelens.collecting.settings import ScreeningReason
from gazelens.errors import count
from gazelens.study.trackers import WEBCAM

MAX_BYTES = 4 * 2**20
MAX_SAMPLES, MAX_PAGES = 60_000, 200

Pixels = Annotated[float, Meta(ge=-1e5, le=1e5)]
Size = Annotated[float, Meta(ge=0, le=1e5)]
Milliseconds = Annotated[float, Meta(ge=0, le=1e10)]
Index = Annotated[int, Meta(ge=0, le=1_000_000)]
Name = Annotated[str, Meta(max_length=64)]
Disturbance = Literal["hidden", "covered", "resized", "face_lost", "camera_lost", "gaze_refused"]


class Arrival(Struct, forbid_unknown_fields=True):
    consent: bool
    platform_id: Annotated[str, Meta(max_length=200)] | None = None


class Demographics(Struct, forbid_unknown_fields=True):
    """A reader may leave any of these unanswered."""

    glasses: bool | None = None
    age: Annotated[int, Meta(ge=1, le=120)] | None = None
    first_language: Annotated[str, Meta(max_length=50)] | None = None


class Screening(Struct, forbid_unknown_fields=True):
    reason: ScreeningReason


class Validation(Struct, forbid_unknown_fields=True):
    """As jsPsych's validation trial reports it, in the mean over the dots."""

    accuracy: Annotated[float, Meta(ge=0, le=100)]
    offset_x: Size | None
    offset_y: Size | None
    spread: Size | None


class UploadedBox(NamedTuple):
    word: Index
    x: Pixels
    y: Pixels
    width: Size
    height: Size


class UploadedSample(NamedTuple):
    """A frame without a face has no position. Only the mouse and the keyboard name a word."""

    time: Milliseconds
    x: Pixels | None
    y: Pixels | None
    page: Index
    word: Index | None = None


class UploadedTrial(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """Uploads that earlier releases stored lack some of the fields that have a default."""

    duration: Milliseconds
    pages: Annotated[
        list[Annotated[list[UploadedBox], Meta(min_length=1)]],
        Meta(min_length=1, max_length=MAX_PAGES),
    ]
    samples: Annotated[list[UploadedSample], Meta(max_length=MAX_SAMPLES)]
    cut: bool
    """Whether recording stopped at one of those limits."""
    answer: Annotated[str, Meta(max_length=1000)] | None
    marks: list[Index] | None
    visit: Name | None = None
    item: Name | None = None
    showing: Name | None = None
    """Which showing of the text this records."""
    disturbed: Annotated[tuple[Disturbance, ...], Meta(max_length=6)] = ()
    tracker: Literal["webcam", "mouse", "keyboard"] = "webcam"
    confirmed_no_marks: bool = False
    """The reader was asked, and said that their answer rests on no word."""

    def problem(self, words: int) -> str | None:
        """Why this cannot be a recording of a text with so many words, if so."""
        word_numbers = [box.word for page in self.pages for box in page] + (self.marks or [])
        pointed_at = [sample.word for sample in self.samples if sample.word is not None]
        if pointed_at and self.tracker == WEBCAM:
            return "A webcam sample names a word, which only the mouse or the keyboard may do."
        word_numbers += pointed_at
        if max(word_numbers) >= words:
            return f"The text has {count(words, 'word')}, so there is no word {max(word_numbers)}."
        if any(sample.page >= len(self.pages) for sample in self.samples):
            return "A sample is on a page that was not sent."
        if any((sample.x is None) != (sample.y is None) for sample in self.samples):
            return "A sample has only one of x and y."
        return None
