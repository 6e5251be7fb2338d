"""Keep a corpus that is slow to parse in the cache, as a study."""

import hashlib
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from gazelens.errors import GazelensError
from gazelens.files import cache_folder, digest_of
from gazelens.study import Study
from gazelens.study.study import open_study

_CODE = ("datasets", "formats", "study")
"""The subpackages whose code decides what a file is parsed to."""


def parsed_once(name: str, files: Sequence[Path], parse: Callable[[], Study]) -> Study:
    """What `parse` makes of the files. It runs again only if they or our code have changed."""
    package = Path(__file__).parents[1]
    code = [digest_of(path) for part in _CODE for path in sorted((package / part).glob("*.py"))]
    states = [
        (file.resolve(), file.stat().st_size, file.stat().st_mtime_ns)
        for file in files
        if file.exists()
    ]
    version = hashlib.sha256(repr((code, states)).encode()).hexdigest()[:12]
    folder = cache_folder() / "studies" / name / version
    with suppress(GazelensError):
        return open_study(folder)
    study = parse()
    shutil.rmtree(folder.parent, ignore_errors=True)
    with suppress(GazelensError, OSError):  # A cache that cannot be written only costs time.
        study.save(folder)
    return study
