"""Identify a recording's person: by their id, their file's name, or gaze that the study has."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from gazelens.errors import GazelensError, some
from gazelens.formats.values import plain_name
from gazelens.importing.key import PseudonymKey
from gazelens.importing.loaded import LoadedRecording
from gazelens.options import spell


class People:
    """Finds each recording's pseudonym in the key, or adds one."""

    def __init__(self, key: PseudonymKey, recordings: Sequence[LoadedRecording]) -> None:
        self._key = key
        self._ids = {plain_name(r.recording.person) for r in recordings if r.recording.person}
        files = {(r.folder, plain_name(r.stem)) for r in recordings if not r.recording.person}
        self._folders_with = Counter(stem for _, stem in files)
        self._new_by_file: dict[str, str] = {}
        """For each file that was taken for a new person's, the name that identified them."""

    def known(self, loaded: LoadedRecording) -> str | None:
        """The pseudonym that the key has for this id or file."""
        people = self._key.people
        if loaded.recording.person:
            identity = plain_name(loaded.recording.person)
            return people.get(identity) or self._with_other_zeros(identity, loaded)
        if person := self._key.files.get(_location(loaded)):
            return person
        # A file of the same name in another folder is another person's.
        stem = plain_name(loaded.stem)
        if any(location.endswith(f"/{stem}") for location in self._key.files):
            return None
        return people.get(stem) if self._folders_with[stem] == 1 else None

    def _with_other_zeros(self, identity: str, loaded: LoadedRecording) -> str | None:
        """A spreadsheet turns 007 into 7. Both are the same person, unless this import has both."""
        if not identity.isdigit():
            return None
        alike = {
            other: person
            for other, person in self._key.people.items()
            if re.fullmatch(f"0*{identity.lstrip('0')}", other) and other not in self._ids
        }
        if len(set(alike.values())) > 1:
            raise GazelensError(
                f"{loaded.recording.place}: the id {identity} matches several earlier ids that "
                f"differ only in their leading zeros ({some(alike)}). Write the id in the file "
                "exactly as it was in the earlier import."
            )
        return next(iter(alike.values()), None)

    def remember(self, loaded: LoadedRecording, person: str | None, taken: Collection[str]) -> str:
        """Enter a recording's id or file for a person, or for a new one. Returns the pseudonym."""
        key = self._key
        if not (person or loaded.recording.person):
            self._new_by_file[loaded.file.name] = plain_name(loaded.stem)
        person = person or key.free_pseudonym(taken)
        identity = plain_name(loaded.recording.person or loaded.stem)
        if not loaded.recording.person:
            key.files.setdefault(_location(loaded), person)
            if self._folders_with[identity] > 1 or key.people.get(identity, person) != person:
                identity = f"{loaded.folder.rpartition('/')[2]}/{identity}"
            if key.people.get(plain_name(identity), person) != person:
                identity = _location(loaded)
        key.people.setdefault(plain_name(identity), person)
        return person

    def namesake_notes(self) -> list[str]:
        """Point out the new people whose files are named like another person's."""
        people_named: dict[str, set[str]] = defaultdict(set)
        for location, person in self._key.files.items():
            people_named[location.rpartition("/")[2]].add(person)
        files = [file for file, name in self._new_by_file.items() if len(people_named[name]) > 1]
        if not files:
            return []
        return [
            "Files that have the same name but are in different folders count as different people "
            f"({some(files)}). If such files belong to one person, import them into a new study, "
            f"one person at a time, with {spell('reader', 'ID')}."
        ]


def _location(loaded: LoadedRecording) -> str:
    return f"{loaded.folder}/{plain_name(loaded.stem)}"
