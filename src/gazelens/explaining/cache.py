"""Results on disk, one small file each, so that a second or a killed audit does not recompute."""

import hashlib
import json
from typing import Any

from gazelens.errors import GazelensError
from gazelens.files import cache_folder
from gazelens.saving import writing

# Raise this when a change to the methods changes their results.
VERSION = 2


class ExplanationCache:
    """The entries of one model. A damaged entry is counted, and treated as absent."""

    def __init__(self, fingerprint: str) -> None:
        self.folder = cache_folder() / "explanations" / f"v{VERSION}" / fingerprint[:32]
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
