"""The check that every stored format makes of its version."""

from pathlib import Path

from gazelens.errors import GazelensError


def check_version(path: Path, version: object, newest: int) -> None:
    """Refuse a file that names no version, or one from a later release."""
    if not isinstance(version, int):
        raise GazelensError(f"{path} names no format_version. It is {newest} today.")
    if version > newest:
        raise GazelensError(
            f"{path} has format version {version}, and this gazelens reads up to {newest}. "
            "Upgrade gazelens."
        )
