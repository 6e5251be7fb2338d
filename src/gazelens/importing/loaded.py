"""What an import knows about a file once it has been read, and where each trial came from."""

from dataclasses import dataclass, field

from gazelens.errors import GazelensError
from gazelens.formats.receipt import FileReceipt
from gazelens.formats.recordings.profile import Profile
from gazelens.formats.recordings.recording import Recording
from gazelens.importing.checks.fault import Fault
from gazelens.importing.screens import recorded_trial


@dataclass(eq=False)
class LoadedFile:
    """A source of recordings.

    Attributes:
        name: What messages call it.
        receipt: Its part of the import's receipt.
        stated: What the user said about its layout.
        profile: All that was decided about its layout. Later checks add their repairs.
        trackers: The trackers of its recordings.
        messages: The tracker's messages that nearly all its trials have.
        trials: The ids of the trials whose gaze it gave the study.
        is_stored: Whether it represents the recordings that earlier imports stored.
    """

    name: str
    receipt: FileReceipt
    stated: Profile
    profile: Profile
    trackers: set[str | None] = field(default_factory=set)
    messages: list[str] = field(default_factory=list)
    trials: list[str] = field(default_factory=list)
    is_stored: bool = False

    def refusal(self, fault: Fault) -> GazelensError:
        return fault.refusal(self.name, is_stored=self.is_stored)


@dataclass
class LoadedRecording:
    """A recording, and what identifies its person if it has no id.

    Attributes:
        recording: The recording as it was read from its file.
        file: That file.
        stem: The file's name without its ending, or a digest of an object's gaze.
        folder: The file's folder, from the study's.
        source_digest: A digest of the file, if the study needs one to recognise it.
    """

    recording: Recording
    file: LoadedFile
    stem: str
    folder: str
    source_digest: str = ""


@dataclass
class Origins:
    """The file of each trial of this import. Earlier trials all have the file `stored`."""

    stored: LoadedFile
    files: dict[str, LoadedFile] = field(default_factory=dict)

    def file_of(self, trial: str) -> LoadedFile:
        return self.files.get(recorded_trial(trial), self.stored)
