"""EyeLink's binary files, through SR Research's library, which the package `eyelinkio` ships.

That library prints to the terminal and can crash on a damaged file, so it runs in a process of its
own, which writes the lines that an ASC file would have.
"""

import importlib.util
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from gazelens.errors import GazelensError
from gazelens.files import blocks_of, unzipped
from gazelens.formats.recordings.kinds.eyelink import read_asc
from gazelens.formats.recordings.recording import Recording, RecordingLoader
from gazelens.formats.recordings.source import DetectionOrder, RecordingFormat, RecordingSource

_CONVERTER = Path(__file__).parents[1] / "edf_to_asc.py"


def recognises(source: RecordingSource) -> bool:
    return source.suffix == ".edf"


def read(source: RecordingSource) -> Iterator[RecordingLoader]:
    if unzipped(source.path) != source.path:
        raise GazelensError(
            f"{source.path} is a compressed EyeLink Data File (EDF). Unpack it before you import "
            "it."
        )
    if importlib.util.find_spec("eyelinkio") is None:
        raise GazelensError(
            f"{source.path} is an EyeLink Data File (EDF), which gazelens can read only with an "
            "extra package. Run `pip install 'gazelens[edf]'`, or convert the file to text with "
            "edf2asc."
        )
    yield partial(_recording, source)


def _recording(source: RecordingSource) -> Recording:
    with tempfile.TemporaryDirectory() as folder:
        asc = Path(folder, source.path.name).with_suffix(".asc")
        command = [sys.executable, "-P", *map(str, (_CONVERTER, source.path.resolve(), asc))]
        process = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if process.returncode:
            errors = process.stderr.strip().splitlines()
            why = errors[-1] if errors else "SR Research's library crashed"
            raise GazelensError(f"Cannot read {source.path} as an EDF file: {why}.")
        blocks = blocks_of(asc, source.options.encoding)
        return read_asc(source.path, blocks, source.options)


FORMAT = RecordingFormat(
    "EyeLink EDF", recognises, read, order=DetectionOrder.BY_CONTENT, suffixes=(".edf",)
)
