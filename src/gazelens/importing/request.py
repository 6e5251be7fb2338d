"""What a user asks of an import."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gazelens.errors import GazelensError
from gazelens.formats.recordings.guessing import WORD_TIMES
from gazelens.formats.recordings.options import RecordingOptions
from gazelens.formats.recordings.profile import Profile
from gazelens.formats.user_table import UserTable
from gazelens.importing.options import Adding
from gazelens.options import spell
from gazelens.saving import OutputFile

_WITH_UNITS = ("time", "duration", *WORD_TIMES)


@dataclass
class ImportRequest:
    """The arguments of `import_recordings`, which describes them.

    `flags` has the settings that the user passed as options. `options` combines those with the
    settings of a profile's file.
    """

    sources: list[Any]
    options: RecordingOptions = field(default_factory=RecordingOptions)
    flags: Profile = field(default_factory=Profile)
    texts: list[Path | UserTable] = field(default_factory=list)
    marks: list[Path | UserTable] = field(default_factory=list)
    boxes: list[Path | UserTable] = field(default_factory=list)
    language: str | None = None
    adding: Adding = field(default_factory=Adding)
    save_profile: OutputFile | None = None

    def __post_init__(self) -> None:
        if not (
            self.sources or self.texts or self.marks or self.boxes or self.adding.correct_drift
        ):
            message = (
                "There is nothing to import. Pass at least one recording, or use "
                f"{spell('texts')}, {spell('marks')} or {spell('boxes')}."
            )
            if self.language:
                message += (
                    " To set the language of a study's texts, repeat the import that added them, "
                    f"with {spell('language', self.language)}."
                )
            raise GazelensError(message)
        for role in self.options.stated.time_units:
            if role not in _WITH_UNITS:
                raise GazelensError(
                    f"{spell('time_unit')} cannot be set for '{role}'. Choose one of the roles "
                    f"that are times: {', '.join(_WITH_UNITS)}."
                )


def name_of(table: Path | UserTable) -> str:
    return str(table if isinstance(table, Path) else table.path)


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)
