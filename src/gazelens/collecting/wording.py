"""The words of the readers' interface."""

import re
import tomllib
import warnings
from importlib.resources import files
from pathlib import Path

from gazelens.errors import GazelensError, some
from gazelens.files import read_toml

ENGLISH = files(__package__).joinpath("wording.toml").read_text("utf-8")
_FIELD = re.compile(r"{\w+}")


def english() -> dict[str, str]:
    return tomllib.loads(ENGLISH)


def read_wording(path: Path | None) -> dict[str, str]:
    """The English wording, with a translation laid over it."""
    wording = english()
    if path is None:
        return wording
    translation = read_toml(path)
    for key, text in translation.items():
        if key not in wording:
            raise GazelensError(f"{path}: '{key}' is not a key of the English wording.")
        if not isinstance(text, str) or not text.strip():
            raise GazelensError(f"{path}: '{key}' must be a text in quotes.")
        fields = set(_FIELD.findall(wording[key]))
        if set(_FIELD.findall(text)) != fields:
            raise GazelensError(f"{path}: '{key}' takes {some(sorted(fields)) or 'no braces'}.")
    if translation.get("direction", "ltr") not in ("ltr", "rtl"):
        raise GazelensError(f"{path}: 'direction' must be ltr or rtl.")
    if missing := [key for key in wording if key not in translation and key != "direction"]:
        warnings.warn(f"{path} leaves these in English: {some(missing)}.", stacklevel=2)
    return wording | translation
