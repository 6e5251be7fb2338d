"""Check an output path before the work starts, so that no work is lost."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from gazelens.errors import GazelensError
from gazelens.options import spell
from gazelens.saving.atomic import SCRATCH_NAME

# Operating systems put these into a new volume, or into a folder that someone has opened.
_SYSTEM_FILES = {"lost+found", ".DS_Store", "Thumbs.db", "desktop.ini"}


def check_writable(folder: Path) -> None:
    """Check that a file can be written in the folder, or in its nearest parent that exists."""
    try:
        existing = next(path for path in (folder, *folder.resolve().parents) if path.exists())
        if not existing.is_dir():
            raise GazelensError(f"Cannot write to {folder}: {existing} is a file, not a folder.")
        with tempfile.TemporaryFile(dir=existing, buffering=0) as probe:
            probe.write(b"\0")
    except OSError as error:
        raise GazelensError(f"Cannot write to {folder}: {error.strerror}.") from error


def check_new(folder: Path) -> None:
    """Raise unless the folder is new or empty. A study or a model never replaces anything."""
    check_writable(folder.parent if os.path.isfile(folder) else folder)  # noqa: PTH113
    if folder.is_file() or (folder.is_dir() and any(map(_is_content, folder.iterdir()))):
        raise GazelensError(f"{folder} already exists. Choose a new or empty folder.")


def _is_content(path: Path) -> bool:
    return path.name not in _SYSTEM_FILES and not SCRATCH_NAME.fullmatch(path.name)


def check_not_input(path: Path, inputs: Iterable[object]) -> None:
    """Raise if `path` is one of the `inputs`. Those that are no paths are ignored."""
    files = [value for value in inputs if isinstance(value, str | os.PathLike)]
    # Unlike Path.is_file, this takes a string that is too long for a file's name.
    if path.exists() and any(os.path.isfile(f) and path.samefile(f) for f in files):  # noqa: PTH113
        raise GazelensError(
            f"{path} is an input of this command, and the output would overwrite it. Choose "
            f"another path for {spell('out')}."
        )
