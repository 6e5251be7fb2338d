"""What a user asks of an import."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gazelens.errors import GazelensError, some
from gazelens.formats import boxes, items
from gazelens.formats.recordings import formats
from gazelens.formats.recordings.recording import RecordingOptions


@dataclass
class ImportRequest:
    """The arguments of `import_recordings`, which describes them."""

    sources: list[Any]
    options: RecordingOptions = field(default_factory=RecordingOptions)
    texts: list[Path] = field(default_factory=list)
    boxes: list[Path] = field(default_factory=list)
    language: str | None = None
    cohort: str | None = None
    picture_width: float | None = None
    boxes_on_screen: bool = False
    correct_drift: bool = False

    def __post_init__(self) -> None:
        if not (self.sources or self.texts or self.boxes or self.correct_drift):
            raise GazelensError("There is nothing to import. Name a recording, texts or boxes.")
        role_tables = [*(kind.names for kind in reversed(formats())), boxes.NAMES, items.NAMES]
        roles = list(dict.fromkeys(role for names in role_tables for role in names))
        for role in self.options.columns:
            if role == "item" and role not in roles:
                raise GazelensError(
                    "There is no role 'item'. The column that names an item has the role "
                    "'stimulus' in a recording, and 'id' in a table of texts."
                )
            if role not in roles:
                raise GazelensError(f"There is no role '{role}'. Choose from {some(roles, 100)}.")


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)
