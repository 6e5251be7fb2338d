"""Cache each result in a small file, so that a repeated or restarted audit can reuse it."""

import functools
import hashlib
import json
import secrets
import sys
from pathlib import Path
from typing import Any

from gazelens.errors import GazelensError
from gazelens.files import cache_folder
from gazelens.registry import STARTED
from gazelens.saving import writing

# What every method's scores depend on. The methods' own package is not among these.
_SHARED_CODE = (
    "explaining/*.py",
    "explaining/tasks/*.py",
    "models/*.py",
    "scanpaths/*.py",
    "study/words.py",
)


def code_digest(package: str) -> str:
    """A digest of an imported package's source, which changes with any line of it."""
    module = sys.modules[package]
    folders = [Path(folder) for folder in getattr(module, "__path__", [])]
    files = [file for folder in folders for file in folder.rglob("*.py")]
    return _digest_of_code(files or [Path(module.__file__ or "")])


def _digest_of_code(files: list[Path]) -> str:
    """A file that was edited while this process ran gets a random digest, so nothing is reused."""
    if not all(file.is_file() and file.stat().st_mtime < STARTED for file in files):
        return secrets.token_hex()
    return _digest(b"\0".join(file.read_bytes() for file in sorted(files)))


@functools.cache
def _shared_digest() -> str:
    root = Path(__file__).parents[1]
    return _digest_of_code([file for pattern in _SHARED_CODE for file in root.glob(pattern)])


class ExplanationCache:
    """The entries of one model. A damaged entry is counted, and treated as absent."""

    def __init__(self, fingerprint: str) -> None:
        self.folder = cache_folder() / "explanations" / _shared_digest()[:16] / fingerprint[:32]
        self.damaged = 0
        self.unwritable: str | None = None
        """Why a result could not be written. That never stops the work."""

    def name_of(self, key: object) -> str:
        return _digest(_encode(key))

    def get(self, key: object) -> Any:
        try:
            checksum, _, body = (self.folder / self.name_of(key)).read_bytes().partition(b"\n")
        except OSError:
            return None
        if checksum != _digest(body).encode():
            self.damaged += 1
            return None
        return json.loads(body)

    def put(self, key: object, value: object) -> None:
        body = _encode(value)
        try:
            with writing(self.folder / self.name_of(key), tidy=False) as scratch:
                scratch.write_bytes(_digest(body).encode() + b"\n" + body)
        except GazelensError as error:
            self.unwritable = str(error).rpartition(": ")[2].removesuffix(".")


def _encode(value: object) -> bytes:
    return json.dumps(value, default=lambda array: array.tolist()).encode()


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
