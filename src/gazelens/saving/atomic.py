"""Write to a scratch path, and move it into place when it is whole."""

import glob
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from gazelens.errors import GazelensError

SCRATCH_NAME = re.compile(r"\..+\.(?:(?P<process>\d+)-)?[0-9a-f]{8}\.partial")
# Polars and safetensors raise exceptions of their own, which quote the system's error.
_QUOTED_ERROR = re.compile(r"os error (\d+)|Os \{ code: (\d+)")


@contextmanager
def writing(path: Path, *, tidy: bool = True) -> Iterator[Path]:
    """Yield a scratch path that becomes `path` once the block ends without an error.

    The block may make a file or a folder there. A killed process leaves `path` as it was. An
    empty folder at `path` is filled and not replaced: it may be a mount point, or someone's
    working directory.

    Args:
        path: What to write.
        tidy: First remove what killed writers of this path left behind.
    """
    path = path.resolve()
    is_folder = path.is_dir()
    with scratch_path(path / "new" if is_folder else path, path, tidy=tidy) as scratch:
        yield scratch
        if is_folder and scratch.is_dir():
            # A folder counts as complete once it has its JSON manifest, so that comes last.
            for entry in sorted(scratch.iterdir(), key=lambda entry: entry.suffix == ".json"):
                entry.replace(path / entry.name)
        else:
            scratch.replace(path)


@contextmanager
def scratch_path(beside: Path, target: Path, *, tidy: bool = True) -> Iterator[Path]:
    """A hidden path next to `beside`, removed afterwards. An error in writing names `target`."""
    scratch = beside.with_name(f".{beside.name}.{os.getpid()}-{uuid.uuid4().hex[:8]}.partial")
    try:
        beside.parent.mkdir(parents=True, exist_ok=True)
        if tidy:
            remove_leftovers(beside)
        try:
            yield scratch
        finally:
            _remove(scratch)
    except Exception as error:
        cause = error.__cause__ if isinstance(error, CannotWrite) else error
        if (why := _system_error(cause)) is None:
            raise
        raise CannotWrite(f"Cannot write {target}: {why}.") from cause


class CannotWrite(GazelensError):
    """The operating system refused to write, for example because the disk is full."""


def write_text(path: Path, text: str) -> None:
    with writing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def remove_leftovers(path: Path) -> None:
    """Remove the scratch copies of `path`, except those that another process is writing."""
    for leftover in path.parent.glob(f".{glob.escape(path.name)}.*.partial"):
        if match := SCRATCH_NAME.fullmatch(leftover.name):
            writer_pid = int(match["process"] or os.getpid())
            if writer_pid == os.getpid() or not psutil.pid_exists(writer_pid):
                _remove(leftover)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def _system_error(error: BaseException | None) -> str | None:
    """The operating system's reason for an error, or None if it is another kind of error."""
    if quoted := _QUOTED_ERROR.search(str(error)):
        return os.strerror(int(quoted[1] or quoted[2]))
    return (error.strerror or str(error)) if isinstance(error, OSError) else None
