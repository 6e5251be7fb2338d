"""Trackers' exports and tables of words. The format is told from the content."""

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
    """In the order in which they are asked whether a file is theirs."""
    modules = pkgutil.iter_modules(kinds.__path__, f"{kinds.__name__}.")
    found = [importlib.import_module(module.name).FORMAT for module in modules]
    return sorted(found, key=lambda kind: (kind.order, kind.name))


def readings(given: Any, name: str, options: RecordingOptions) -> Iterator[RecordingLoader]:
    """The recordings in a file, a data frame or a pymovements `Gaze`. Messages call it `name`."""
    known = [own for kind in formats() for own in all_names(kind.names, options.columns)]
    source = RecordingSource(given, name, options, ["time", *known])
    kind = next(kind for kind in formats() if kind.recognises(source))
    options.entry.format = kind.name
    return kind.read(source)
