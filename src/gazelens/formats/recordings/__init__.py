"""Read trackers' exports and tables of words. A file's format is detected from its content.

An export that is a plain table needs no code: it is a file in `profiles/`. A user's `Format` turns
a file into such a table. Each of our other formats is a module in `kinds/`, listed in the registry:

- `RecordingFormat` (in `source`) says how to recognise the format's files and how to read them.
- `RecordingSource` (in `source`) is the file at hand, which both of those functions are given.
- `Recording` (in `recording`) is what reading gives: one recording session.
- `RecordedTrial` (in `recording`) is one trial in it.

Pass gaze through `cleaning.clean_recording`, which marks lost positions and makes them pixels. A
format need not check its result: `importing.checks` does that for all of them.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar

from gazelens.errors import GazelensError, first_line
from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.recordings.profile import Profile, shipped_profiles
from gazelens.formats.recordings.recording import RecordingLoader
from gazelens.formats.recordings.source import Format, RecordingFormat, RecordingSource
from gazelens.formats.roles import all_names
from gazelens.registry import FORMATS

T = TypeVar("T")


def _registered(kind: type[T]) -> list[T]:
    """A package's format that cannot be loaded does not stop the import of other files."""
    found = []
    for name in FORMATS.names():
        try:
            found.append(FORMATS.get(name))
        except GazelensError as error:
            warnings.warn(str(error), stacklevel=2)
    return [entry for entry in found if isinstance(entry, kind)]


def formats() -> list[RecordingFormat]:
    """The formats with readers of their own, in their order of detection."""
    return sorted(_registered(RecordingFormat), key=lambda kind: (kind.order, kind.name))


def recording_suffixes() -> list[str]:
    """The suffixes that formats declare, by which their files are found in a folder."""
    suffixes = [kind.suffixes for kind in formats()] + [k.suffixes for k in _registered(Format)]
    return sorted({suffix for listed in suffixes for suffix in listed})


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
    source = RecordingSource(data, name, options, header_names)
    for own in _registered(Format):
        if source.suffix in own.suffixes and (not own.recognises or own.recognises(source.path)):
            options.receipt.format = own.name
            return RecordingSource(_table_from(own, source.path), name, options, header_names)
    return source


def _table_from(own: Format, path: Path) -> Any:
    try:
        return own.read(path)
    except GazelensError:
        raise
    except Exception as error:  # One bad file must not cost the others.
        raise GazelensError(f"{path} cannot be read as {own.name}: {first_line(error)}") from error


def _column_names(profile: Profile) -> list[str]:
    lists = [[name] if isinstance(name, str) else name for name in profile.columns.values()]
    return [name for names in [*lists, *profile.recognise] for name in names if name]


def recording_loaders(source: RecordingSource) -> Iterator[RecordingLoader]:
    """Detect a source's format, and give a loader for each recording in it.

    Formats that declare the file's suffix are asked first. The last format accepts any table.
    """
    in_order = sorted(formats(), key=lambda kind: source.suffix not in kind.suffixes)
    detected = next(kind for kind in in_order if kind.recognises(source))
    source.options.receipt.format = source.options.receipt.format or detected.name
    return detected.read(source)
