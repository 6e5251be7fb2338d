"""What a file's path says about a recording that names neither its reader nor its text."""

import re
from collections.abc import Collection
from pathlib import Path

from gazelens.files import unzipped
from gazelens.formats.recordings.recording import Recording
from gazelens.formats.values import plain_name
from gazelens.study.schema import PAUSE

_PART_OF_A_SESSION = r"(?:trial|block|run|item|text|page)[ _-]?\d+"


def person_in_path(path: Path, recording: Recording, stimuli: Collection[str]) -> tuple[str, Path]:
    """The name that identifies the person, and the folder within which it identifies them.

    This is the file's name without its text, trial or block, or else the name of its folder.
    A single trial that names no stimulus gets the one that its file or folder is named after.
    """
    stem, folder = plain_name(unzipped(path).stem), path.parent
    trials = [trial for trial in recording.trials if trial.task != PAUSE]
    own = {trial.stimulus for trial in trials}
    candidates = stimuli if own == {None} and len(trials) == 1 else own if len(own) == 1 else ()
    names = sorted((name for name in candidates if name and not name.isdigit()), key=len)
    for name in reversed(names):
        rest = _without(re.escape(plain_name(name)), stem)
        is_the_folder = plain_name(folder.name) == plain_name(name)
        if rest != stem or is_the_folder:
            trials[0].stimulus = trials[0].stimulus or name
            stem, folder = rest, folder.parent if is_the_folder else folder
            break
    stem = _without(_PART_OF_A_SESSION, stem)
    return (stem, folder) if stem else (folder.name, folder.parent)


def _without(pattern: str, stem: str) -> str:
    """A name without the whole words that match."""
    parts = re.split(rf"(?<![^\W_]){pattern}(?![^\W_])", stem)
    return "_".join(filter(None, (part.strip(" _-.") for part in parts))) if parts[1:] else stem
