"""Which pseudonym stands for whom. The key is kept beside a study, so it is not shared with it."""

import itertools
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from gazelens.errors import GazelensError, first_line
from gazelens.files import read_text
from gazelens.formats.values import plain_name
from gazelens.saving import check_writable, writing
from gazelens.versions import check_version

FORMAT_VERSION = 1


@dataclass
class PseudonymKey:
    format_version: int = FORMAT_VERSION
    people: dict[str, str] = field(default_factory=dict)
    """The pseudonym of each id. Ids are normalised by `plain_name`."""
    sources: dict[str, str] = field(default_factory=dict)
    """For each reader, a digest of the file that it came from and its number in that file."""

    @staticmethod
    def path(study: Path) -> Path:
        return study.resolve().with_name(f"{study.resolve().name}.key.json")

    @classmethod
    def check_can_save(cls, study: Path) -> None:
        try:
            check_writable(cls.path(study).parent)
        except GazelensError as error:
            raise GazelensError(
                f"{error} The key to pseudonyms goes there, beside the study. Try --out "
                f"{study / 'study'}."
            ) from error

    @classmethod
    def load(cls, study: Path) -> "PseudonymKey":
        path = cls.path(study)
        try:
            key = msgspec.json.decode(read_text(path), type=cls) if path.exists() else cls()
        except (msgspec.DecodeError, RecursionError) as error:
            raise GazelensError(
                f"{path} is not a key to pseudonyms: {first_line(error)}."
            ) from error
        check_version(path, key.format_version, FORMAT_VERSION)
        # A stored id may not be in the form that `plain_name` gives it.
        for identity, person in list(key.people.items()):
            key.people.setdefault(plain_name(identity), person)
        return key

    def save(self, study: Path) -> None:
        with writing(self.path(study)) as scratch:
            scratch.touch(0o600)
            scratch.write_bytes(msgspec.json.format(msgspec.json.encode(self)))

    def pseudonym(self, identity: str, taken: Collection[str]) -> str:
        """A running number. Unlike a hash, it cannot be matched against a list of known ids."""
        if plain_name(identity) not in self.people:
            used = {*taken, *self.people.values()}
            names = (f"r{number:03}" for number in itertools.count(1))
            self.people[plain_name(identity)] = next(name for name in names if name not in used)
        return self.people[plain_name(identity)]
