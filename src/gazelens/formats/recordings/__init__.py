"""Read trackers' exports and tables of words. A file's format is detected from its content.

An export that is a plain table needs no code: it is a file in `profiles/`. For any other, put one
module into `kinds/` that defines `FORMAT`, a `RecordingFormat`. Four types make up the interface:

- `RecordingFormat` (in `source`) says how to recognise the format's files and how to read them.
- `RecordingSource` (in `source`) is the file at hand, which both of those functions are given.
- `Recording` (in `recording`) is what reading gives: one participant's sitting.
- `RecordedTrial` (in `recording`) is one trial in it.

Pass gaze through `cleaning.clean_recording`, which marks lost positions and makes them pixels. A
format need not check its result: `importing.checks` does that for all of them.
"""

import functools
import importlib
import pkgutil
from collections.abc import Iterator
from typing import Any

from gazelens.formats.recordings import kinds
from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.recordings.profile import Profile, shipped_profiles
from gazelens.formats.recordings.recording import RecordingLoader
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


def open_source(data: Any, name: str, options: RecordingOptions) -> RecordingSource:
    """Open what is to be imported.

    Args:
        data: A file's path, a data frame or a pymovements `Gaze`.
        name: The file's path or, for an object, what messages call it.
        options: The user's options, with the receipt for this source.
    """
    header_names = ["time"]
    for kind in formats():
        header_names += all_names(kind.names, {})
    for profile in [options.profile, *shipped_profiles().values()]:
        header_names += _column_names(profile)
    return RecordingSource(data, name, options, header_names)


def _column_names(profile: Profile) -> list[str]:
    lists = [[name] if isinstance(name, str) else name for name in profile.columns.values()]
    return [name for names in [*lists, *profile.recognise] for name in names if name]


def recording_loaders(source: RecordingSource) -> Iterator[RecordingLoader]:
    """Detect a source's format, and give a loader for each recording in it.

    Formats that declare the file's suffix are asked first. The last format accepts any table.
    """
    with_suffix = [kind for kind in formats() if source.suffix in kind.suffixes]
    others = [kind for kind in formats() if source.suffix not in kind.suffixes]
    detected = next(kind for kind in with_suffix + others if kind.recognises(source))
    source.options.receipt.format = detected.name
    return detected.read(source)
