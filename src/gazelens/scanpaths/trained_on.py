"""Digests of the texts that a classifier was trained on, so that it is not scored on those.

Anyone who has the digests can check whether a given text was used in training. They are therefore
saved beside the model's folder, which may be shared, and the folder contains only their checksum.
"""

import hashlib
from collections.abc import Collection
from pathlib import Path

from gazelens.files import read_text
from gazelens.saving import write_text


def path_beside(model: Path) -> Path:
    model = model.resolve()
    return model.with_name(f"{model.name}.training-digests")


def checksum(digests: Collection[str]) -> str:
    return hashlib.sha256(" ".join(sorted(digests)).encode()).hexdigest()


def save_digests(model: Path, digests: Collection[str]) -> None:
    write_text(path_beside(model), "\n".join(sorted(digests)) + "\n")


def load_digests(model: Path, expected: str) -> set[str] | None:
    """None if they are not there, or are another model's."""
    path = path_beside(model)
    digests = set(read_text(path).split()) if path.is_file() else set()
    return digests if checksum(digests) == expected else None
