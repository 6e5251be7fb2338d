"""Where gazelens keeps files, and how it reads and writes them safely."""

import hashlib
import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from gazelens.errors import GazelensError

PathLike = str | os.PathLike[str]
UTF8 = "utf-8-sig"


def cache_folder() -> Path:
    """`GAZELENS_CACHE`, or the user's cache folder on this system."""
    if chosen := os.environ.get("GAZELENS_CACHE"):
        return Path(chosen).expanduser()
    import pooch

    return Path(pooch.os_cache("gazelens"))


@contextmanager
def open_text(path: Path, encoding: str = UTF8) -> Iterator[TextIO]:
    try:
        with path.open(encoding=encoding) as file:
            yield file
    except UnicodeError as error:
        name = "UTF-8" if encoding == UTF8 else encoding
        raise GazelensError(f"{path} is not {name} text. Save it again as UTF-8.") from error
    except OSError as error:
        raise GazelensError(f"Cannot read {path}: {error.strerror}.") from error


def read_text(path: Path, encoding: str = UTF8) -> str:
    with open_text(path, encoding) as file:
        return file.read()


def read_json(path: Path, encoding: str = UTF8) -> Any:
    try:
        return json.loads(read_text(path, encoding))
    except json.JSONDecodeError as error:
        raise GazelensError(
            f"{path} is not valid JSON: {error.msg} (line {error.lineno}, column {error.colno})."
        ) from error


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` once the block ends without an error.

    The block may make a file or a folder there. A killed process leaves `path` as it was.
    """
    path = path.resolve()
    scratch = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(path)
        finally:
            if scratch.is_dir():
                shutil.rmtree(scratch)
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise GazelensError(f"Cannot write {path}: {error.strerror or error}.") from error


def write_text(path: Path, text: str) -> None:
    with writing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Wait until no other process is changing `folder`."""
    from filelock import FileLock

    name = hashlib.sha256(os.fsencode(folder.resolve())).hexdigest()[:16]
    with FileLock(Path(tempfile.gettempdir()) / f"gazelens-{name}.lock", mode=0o666):
        yield


def listed(value: object) -> list[Any]:
    """For an argument that takes nothing, one value or a list of them."""
    if isinstance(value, Iterator | list | tuple):
        return list(value)
    return [] if value is None else [value]


def check_new(folder: Path) -> None:
    """Fail now if `folder` could not be made without overwriting something."""
    if folder.is_file() or (folder.is_dir() and any(folder.iterdir())):
        raise GazelensError(f"{folder} already exists. Choose a new or empty folder.")
    check_writable(folder)


def check_writable(folder: Path) -> None:
    """Fail now, and not after the long work whose results are to go into `folder`."""
    existing = next(path for path in (folder, *folder.resolve().parents) if path.exists())
    if not existing.is_dir():
        raise GazelensError(f"Cannot write to {folder}: {existing} is a file, not a folder.")
    if not os.access(existing, os.W_OK):
        raise GazelensError(f"Cannot write to {folder}: permission denied.")
