"""Read trackers' exports and tables of words. A file's format is detected from its content.

To add a format, put one module into `kinds/` that defines `FORMAT`, a `RecordingFormat`. Four types
make up the interface:

- `RecordingFormat` (in `source`) says how to recognise the format's files and how to read them.
- `RecordingSource` (in `source`) is the file at hand, which both of those functions are given.
- `Recording` (in `recording`) is what reading gives: one participant's sitting.
- `RecordedTrial` (in `recording`) is one trial in it.

Pass gaze through `cleaning.clean_recording`, which checks units and marks lost positions. For a
format that is a table, `columns` and `trials` do most of the work; `kinds/gazepoint.py` shows how.
"""

import functools
import importlib
import pkgutil
from collections.abc import Iterator
from typing import Any

from gazelens.formats.recordings import kinds
from gazelens.formats.recordings.recording import RecordingLoader, RecordingOptions
from gazelens.formats.recordings.source import RecordingFormat, RecordingSource
from gazelens.formats.roles import all_names


@functools.cache
def formats() -> list[RecordingFormat]:
    """The `FORMAT` of every module in `kinds/`, in their order of detection."""
    modules = pkgutil.iter_modules(kinds.__path__, f"{kinds.__name__}.")
    all_formats = [importlib.import_module(module.name).FORMAT for module in modules]
    return sorted(all_formats, key=lambda kind: (kind.order, kind.name))


def recording_suffixes() -> list[str]:
    """The suffixes that formats declare, by which their files are found in a folder."""
    return sorted({suffix for kind in formats() for suffix in kind.suffixes})


def recording_loaders(data: Any, name: str, options: RecordingOptions) -> Iterator[RecordingLoader]:
    """Detect a source's format, and give a loader for each recording in it.

    Args:
        data: A file's path, a data frame or a pymovements `Gaze`.
        name: The file's path or, for an object, what messages call it.
        options: The user's options, with the receipt for this source.
    """
    header_names = ["time"]
    for kind in formats():
        header_names += all_names(kind.names, options.columns)
    source = RecordingSource(data, name, options, header_names)
    detected = _detect_format(source)
    options.receipt.format = detected.name
    return detected.read(source)


def _detect_format(source: RecordingSource) -> RecordingFormat:
    """Formats that declare the file's suffix are asked first. The last format accepts any table."""
    with_suffix = [kind for kind in formats() if source.suffix in kind.suffixes]
    others = [kind for kind in formats() if source.suffix not in kind.suffixes]
    return next(kind for kind in with_suffix + others if kind.recognises(source))
