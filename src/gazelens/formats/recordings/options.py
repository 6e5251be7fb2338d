"""What the user said about the files of an import, and what is decided about the one at hand."""

import codecs
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from gazelens.errors import GazelensError
from gazelens.files import UTF8, encoding_of
from gazelens.formats.receipt import FileReceipt
from gazelens.formats.recordings.profile import Profile


@dataclass
class RecordingOptions:
    """The options for reading one file.

    Attributes:
        stated: What the user said about the layout, with flags or a profile. No repair goes
            against it.
        profile: All that is decided about the layout: `stated`, laid over a shipped profile, with
            any repairs.
        encodings: For a file's name or path, or a pattern such as `*.txt`, its encoding. That of
            all other files has the empty string as its key.
        encoding: The encoding of the file that is being read.
        reader: The id of the one person whose recordings these are, if the user gave it.
        sitting: The name of the recording session, if the user gave it.
        stimuli: The ids of all known texts, and the stimuli of all known boxes.
        earlier_columns: For the roles `reader` and `stimulus`, their columns in earlier files.
        receipt: The receipt of the file that is being read. A format that uses an option adds
            its name to the receipt's `used`, or the user is told that it had no effect.
    """

    stated: Profile = field(default_factory=Profile)
    profile: Profile = field(default_factory=Profile)
    encodings: Mapping[str, str] = field(default_factory=dict)
    encoding: str = UTF8
    reader: str | None = None
    sitting: str | None = None
    stimuli: Collection[str] = ()
    earlier_columns: Mapping[str, list[str]] = field(default_factory=dict)
    receipt: FileReceipt = field(default_factory=FileReceipt)

    def __post_init__(self) -> None:
        self.encodings = {file: _codec(name) for file, name in self.encodings.items()}

    def for_file(self, name: str, *, is_file: bool = True) -> "RecordingOptions":
        """A copy of the options with that file's encoding, and a new receipt for it."""
        receipt = FileReceipt(name)
        encoding = self.encodings.get("")
        path = Path(name)
        for pattern, file_encoding in self.encodings.items():
            if pattern and (path.resolve() == Path(pattern).resolve() or path.match(pattern)):
                receipt.used.add(f"encoding {pattern}")
                encoding = file_encoding
        if encoding is None:
            encoding = encoding_of(path) if is_file else UTF8
            receipt.encoding_is_guessed = not encoding.startswith("utf")
        if encoding != UTF8:
            receipt.took["encoding"] = encoding
        return replace(self, profile=self.stated, encoding=encoding, receipt=receipt)


def _codec(name: str) -> str:
    try:
        "".encode(name)
    except LookupError as error:
        raise GazelensError(
            f"There is no encoding '{name}'. Pass a name that Python knows, such as utf-8 or "
            "cp1250."
        ) from error
    return UTF8 if codecs.lookup(name).name == "utf-8" else name
