"""The phrases that readers see, in English or in the user's translation."""

import hashlib
import re
import tomllib
import warnings
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from gazelens.errors import GazelensError, count, some
from gazelens.files import read_toml
from gazelens.study.languages import is_right_to_left, language_code

ENGLISH = files(__package__).joinpath("wording.toml").read_text("utf-8")
_DEFAULTS = tomllib.loads(files(__package__).joinpath("wording_digests.toml").read_text("utf-8"))
_FIELD = re.compile(r"{\w+}")


def english() -> dict[str, str]:
    return tomllib.loads(ENGLISH)


def digest(phrase: str) -> str:
    return hashlib.sha256(phrase.encode()).hexdigest()[:12]


def is_default(key: str, phrase: str) -> bool:
    """Whether this is the English phrase that gazelens has now, or had in an earlier release.

    A user's file starts as a copy of all phrases, and those that they leave alone are not edits.
    """
    return digest(phrase) in _DEFAULTS[key]


def with_translation(changed: Mapping[str, str], path: Path) -> dict[str, str]:
    """Add a file's phrases to those already changed. A default never replaces a changed phrase."""
    defaults = english()
    return dict(changed) | {
        key: phrase
        for key, phrase in read_wording(path).items()
        if phrase != defaults[key] and not (key in changed and is_default(key, phrase))
    }


def whole_wording(changed: Mapping[str, str]) -> dict[str, str]:
    """All phrases, with these changed. A right-to-left language also sets the direction."""
    wording = english() | dict(changed)
    if "language" in changed and is_right_to_left(language_code(changed["language"])):
        wording["direction"] = "rtl"
    return wording


def read_wording(path: Path | None) -> dict[str, str]:
    """All phrases: those in the file, and the English ones for any that it lacks."""
    wording = english()
    if path is None:
        return wording
    translation = read_toml(path)
    for key, text in translation.items():
        if key not in wording:
            raise GazelensError(
                f"{path}: there is no phrase named '{key}'. Keep the names on the left of the "
                "equals signs as they are in the English wording."
            )
        if not isinstance(text, str) or not text.strip():
            raise GazelensError(
                f"{path}: the phrase '{key}' must be text in quotes, and not empty."
            )
        fields = set(_FIELD.findall(wording[key]))
        if set(_FIELD.findall(text)) != fields:
            needed = " and ".join(sorted(fields))
            rule = f"contain {needed}, and no other" if fields else "not contain a"
            raise GazelensError(f"{path}: the phrase '{key}' must {rule} word in braces.")
    if translation.get("direction", "ltr") not in ("ltr", "rtl"):
        raise GazelensError(
            f"{path}: 'direction' must be ltr (left to right) or rtl (right to left)."
        )
    if missing := [key for key in wording if key not in translation and key != "direction"]:
        warnings.warn(
            f"{path} lacks {count(len(missing), 'phrase')}, which will be shown in English: "
            f"{some(missing, 25)}.",
            stacklevel=2,
        )
    return wording | translation
