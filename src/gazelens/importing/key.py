"""The key from ids to pseudonyms. It is kept beside a study, so that it is not shared with it."""

import itertools
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from gazelens.errors import GazelensError, first_line
from gazelens.files import read_text
from gazelens.formats.values import plain_name
from gazelens.options import spell
from gazelens.saving import check_writable, writing
from gazelens.versions import check_version

FORMAT_VERSION = 1


class TrialNames(msgspec.Struct, omit_defaults=True):
    """What a trial's file called it and its stimulus, and the text of the page that it showed."""

    name: str | None = None
    stimulus: str | None = None
    page_text: str | None = None


class PseudonymKey(msgspec.Struct, omit_defaults=True):
    """The ids, and all free text that came with them, since any of that may name a person."""

    format_version: int
    people: dict[str, str]
    """The pseudonym of each id. Ids are normalised by `plain_name`."""
    files: dict[str, str] = {}
    """For files without an id: the path from the study's folder, and the person's pseudonym."""
    sittings: dict[str, str] = {}
    """For a reader, what their recording session was called."""
    trials: dict[str, TrialNames] = {}
    stimuli: dict[str, str] = {}
    """For a placeholder such as `stimulus-1`, the real name, which is kept out of the study."""
    columns: dict[str, list[str]] = {}
    """The columns that were used for readers and stimuli. Later files may be too small to tell."""
    strangers: list[str] = []
    """The people whose ids were lost with an earlier key."""
    gaze: dict[str, list[str]] = {}
    """For each reader that the study has had, digests of their trials. They tie the key to it."""
    sources: dict[str, str] = {}
    """For a reader who was imported without digests of their trials, a digest of their file."""

    @classmethod
    def new(cls) -> "PseudonymKey":
        return cls(FORMAT_VERSION, {})

    @staticmethod
    def path(study: Path) -> Path:
        return study.resolve().with_name(f"{study.resolve().name}.key.json")

    @classmethod
    def check_can_save(cls, study: Path) -> None:
        try:
            check_writable(cls.path(study).parent)
        except GazelensError as error:
            raise GazelensError(
                f"{error} The key file, which maps ids to pseudonyms, has to be written there, "
                f"beside the study. Try {spell('out', str(study / 'study'))}."
            ) from error

    @classmethod
    def load(cls, study: Path) -> "PseudonymKey":
        path = cls.path(study)
        try:
            key = msgspec.json.decode(read_text(path), type=cls) if path.exists() else cls.new()
        except (msgspec.DecodeError, RecursionError) as error:
            raise GazelensError(
                f"{path} should be the key file that maps this study's ids to pseudonyms, but it "
                f"cannot be read: {first_line(error)}. Restore it from a backup."
            ) from error
        check_version(path, key.format_version, FORMAT_VERSION)
        # A stored id may not be in the form that `plain_name` gives it.
        for identity, person in list(key.people.items()):
            key.people.setdefault(plain_name(identity), person)
        return key

    @contextmanager
    def saving(self, study: Path) -> Iterator[None]:
        """Save the key before the block saves the study, and take that back if the block fails."""
        path = self.path(study)
        stored = self.load(study)
        if self == stored:
            yield
            return
        before = path.read_bytes() if path.exists() else None
        # Gaze that is in the key and not in the study counts as removed, so that comes last.
        known = {reader: stored.gaze[reader] for reader in stored.gaze.keys() & self.gaze.keys()}
        early = msgspec.structs.replace(self, gaze=known)
        _write(path, msgspec.json.format(msgspec.json.encode(early)))
        manifest = _state_of(study)
        try:
            yield
        except BaseException:
            if _state_of(study) == manifest:
                path.unlink() if before is None else _write(path, before)
            raise
        _write(path, msgspec.json.format(msgspec.json.encode(self)))

    def pseudonym(self, identity: str, taken: Collection[str]) -> str:
        """A running number. Unlike a hash, it cannot be matched against a list of known ids."""
        if plain_name(identity) not in self.people:
            self.people[plain_name(identity)] = self.free_pseudonym(taken)
        return self.people[plain_name(identity)]

    def free_pseudonym(self, taken: Collection[str]) -> str:
        used = {*taken, *self.people.values()}
        names = (f"r{number:03}" for number in itertools.count(1))
        return next(name for name in names if name not in used)


def free_session(person: str, taken: Collection[str]) -> str:
    """A person's recording sessions are the readers `r001`, `r001-2`, `r001-3` and so on."""
    later = (f"{person}-{number}" for number in itertools.count(2))
    return next(name for name in itertools.chain([person], later) if name not in taken)


def _write(path: Path, content: bytes) -> None:
    with writing(path) as scratch:
        scratch.touch(0o600)
        scratch.write_bytes(content)


def _state_of(study: Path) -> dict[Path, int]:
    """A value that changes once any part of a new version of the study is in place."""
    return {file: file.stat().st_mtime_ns for file in study.rglob("*") if file.is_file()}
