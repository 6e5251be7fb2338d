"""The options of `collect`. A setting that is None keeps the value that the collection stored."""

from dataclasses import dataclass
from typing import Annotated

from gazelens.files import PathLike
from gazelens.options import Flag, Names


@dataclass(frozen=True)
class VisitChanges:
    """What readers see and do.

    Attributes:
        language: The language of texts that do not state their own, as a code such as en. If the
            items come from a study, only its texts in this language are used.
        task: What readers do with each text: information_seeking (see the question, then search
            for the answer), classification (read, then choose a label) or normal_reading (read,
            then see any question). By default, it depends on whether an item has a question or a
            label.
        tracker: How reading is recorded: webcam (the default), mouse (readers uncover a blurred
            text with the pointer), or webcam_or_mouse, which offers the mouse to a reader whose
            camera fails.
        choices: The labels that readers choose from in classification. By default, all labels that
            the items have.
        mark: After each answer, ask readers to mark the words that support it. Their marks
            become the item's rationale, and a rationale that you supplied moves to the column
            given_rationale. Off by default.
        recalibrate_every: Calibrate the webcam again after this many texts. The default is 5.
        min_accuracy: Repeat a webcam's calibration, for up to three tries, if less than this
            percentage of the gaze falls within 200 pixels of the test dots. The default is 40.
        consent: A text file with your consent form. By default, readers see a generic form.
        wording: A TOML file with your translation of the phrases that readers see. By default,
            they are in English.
    """

    language: Annotated[str | None, Flag("CODE")] = None
    task: Annotated[str | None, Flag("NAME")] = None
    tracker: Annotated[str | None, Flag("NAME")] = None
    choices: Annotated[list[str] | None, Flag("LABEL", name="--choice", repeats=True)] = None
    mark: bool | None = None
    recalibrate_every: Annotated[int | None, Flag("N")] = None
    min_accuracy: Annotated[float | None, Flag("PERCENT")] = None
    consent: Annotated[PathLike | None, Flag("FILE")] = None
    wording: Annotated[PathLike | None, Flag("FILE")] = None


@dataclass(frozen=True)
class ReaderChanges:
    """Recruiting.

    Attributes:
        per_reader: The number of texts that each reader gets. The default is 10.
        readers_an_item: The number of usable readers that you plan for each item, on which the
            advice on recruiting is based. By default, it is estimated from the gaze so far.
        max_readers: Turn new people away once this many have finished or are still reading. The
            default is 1,000.
        id_parameter: The URL parameter in which your recruiting platform sends a reader's id. If
            you set it, a link without an id is refused. The default is PROLIFIC_PID.
        completion_url: The link that readers get when they finish, such as your recruiting
            platform's completion link.
        completion_code: The code that readers get when they finish, to enter on your recruiting
            platform.
    """

    per_reader: Annotated[int | None, Flag("N")] = None
    readers_an_item: Annotated[int | None, Flag("N")] = None
    max_readers: Annotated[int | None, Flag("N")] = None
    id_parameter: Annotated[str | None, Flag("NAME")] = None
    completion_url: Annotated[str | None, Flag("URL")] = None
    completion_code: Annotated[str | None, Flag("CODE")] = None


@dataclass(frozen=True)
class Serving:
    """The server.

    Attributes:
        preview: Try the experiment yourself, without a camera and without storing anything.
        serve: Whether to start the server. If it is not started, any changed settings are stored,
            and the study is written from what has been collected so far.
        erase: Erase a reader from the study and its database, without starting the server. Pass
            their pseudonym, such as r001, or their id on the recruiting platform.
        host: The network address on which the server listens. With the default, only this machine
            can connect.
        port: The port on which the server listens. Pass 0 to use any free port.
    """

    preview: bool = False
    serve: Annotated[bool, Flag(name="--serve/--no-serve")] = True
    erase: Annotated[Names, Flag("READER", repeats=True)] = None
    host: Annotated[str, Flag("ADDRESS")] = "127.0.0.1"
    port: Annotated[int, Flag("PORT")] = 8000
