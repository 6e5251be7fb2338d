"""The check that every stored format makes of its version."""

from pathlib import Path

from gazelens.errors import GazelensError


def check_version(path: Path, version: object, newest: int) -> None:
    """Refuse a file that names no version, or one from a later release."""
    if not isinstance(version, int):
        raise GazelensError(
            f"{path} has no format_version, or it is not a whole number. The current version of "
            f"this format is {newest}."
        )
    if version > newest:
        raise GazelensError(
            f"{path} has format version {version}, but this release of gazelens reads only "
            f"versions up to {newest}. Upgrade gazelens."
        )
