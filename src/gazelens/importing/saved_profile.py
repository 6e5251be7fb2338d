"""The profile that `save_profile` writes."""

from msgspec.structs import replace

from gazelens.errors import GazelensError
from gazelens.formats.recordings.profile import Profile
from gazelens.importing.loaded import LoadedFile


def profile_of_files(stated: Profile, files: list[LoadedFile]) -> Profile:
    """The settings that read the recordings, with the user's columns for texts and boxes."""
    profiles = []
    for file in files:
        origin = None if file.profile.rows == "words" else file.profile.origin or "top-left"
        profiles.append(replace(Profile(columns=stated.columns) | file.profile, origin=origin))
    merged = profiles[0] if profiles else stated
    for profile in profiles:
        merged |= profile
    for file, profile in zip(files, profiles, strict=True):
        if merged | profile != merged:
            raise GazelensError(
                f"{file.name} needs different settings from other files in this import, so one "
                "profile cannot describe them all. Nothing was imported. Import each kind of file "
                "separately, and save a profile for each."
            )
    return merged
