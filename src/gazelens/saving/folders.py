"""A folder of results, which may also hold the user's own files.

A hidden list names each file that a command wrote, with a digest of its content. Only those are
replaced, and only by the same command.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from gazelens.errors import GazelensError, some
from gazelens.files import digest_of, locked
from gazelens.options import spell
from gazelens.saving.atomic import remove_leftovers, scratch_path, writing
from gazelens.saving.checks import check_not_input, check_writable
from gazelens.versions import check_version

FORMAT_VERSION = 1
LIST = ".gazelens-files.json"


@dataclass(frozen=True)
class FolderLayout:
    """What a command writes."""

    command: str
    patterns: Sequence[str]
    """Globs for all its files. The first is the main report, if there is one."""


@dataclass
class _FileList:
    format_version: int = FORMAT_VERSION
    commands: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    """For each command and file, the digests that it may have: two while it is being replaced."""


@dataclass
class OutputFolder:
    """The folder into which one command writes its results."""

    path: Path
    layout: FolderLayout
    overwrite: bool = False
    """Whether to replace files that the command did not write, or that were edited since."""
    inputs: Sequence[object] = ()
    """What the command reads. These files are never replaced."""

    def check(self) -> None:
        """Raise if the command could not write its files."""
        check_writable(self.path)
        existing = [file for pattern in self.layout.patterns for file in self.path.glob(pattern)]
        self._check_files([file.relative_to(self.path).as_posix() for file in existing])
        for subfolder in {Path(pattern).parent for pattern in self.layout.patterns}:
            check_writable(self.path / subfolder)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield an empty folder, whose files then replace those that the command wrote earlier.

        All old files are deleted before any new one is moved in. The main report is deleted first
        and moved in last, so even a killed process never leaves a report beside another run's
        tables.
        """
        check_writable(self.path)
        with locked(self.path), scratch_path(self.path / "new", self.path) as scratch:
            scratch.mkdir()
            yield scratch
            files = [file for file in scratch.rglob("*") if file.is_file()]
            new = {file.relative_to(scratch).as_posix(): [digest_of(file)] for file in files}
            self._check_files([name for name in new if (self.path / name).exists()])
            old = self.unchanged_files()
            for name in old:
                check_not_input(self.path / name, self.inputs)

            self._save_list({name: old.get(name, []) + new.get(name, []) for name in old | new})
            report = self.layout.patterns[0]
            for name in sorted(old | new, key=lambda name: name != report):
                (self.path / name).unlink(missing_ok=True)
                remove_leftovers(self.path / name)
            for name in sorted(new, key=lambda name: name == report):
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (scratch / name).replace(self.path / name)
            self._save_list(new)

    def _check_files(self, names: list[str]) -> None:
        for name in names:
            check_not_input(self.path / name, self.inputs)
            if (self.path / name).is_dir():
                raise GazelensError(f"Cannot write {self.path / name}: it is a folder.")
        if not self.overwrite and (foreign := sorted(set(names) - set(self.unchanged_files()))):
            them, were = ("it", "it was") if len(foreign) == 1 else ("them", "they were")
            raise GazelensError(
                f"{self.path} already contains {some(foreign)}, which would be overwritten. Either "
                f"this gazelens command did not write {them}, or {were} changed since. Choose "
                f"another folder, or pass {spell('overwrite', True)}."
            )

    def unchanged_files(self) -> dict[str, list[str]]:
        """The files that the command wrote and nobody has changed since, with their digests."""
        listed = self._load_list().commands.get(self.layout.command, {})
        if not listed:
            return {}
        # Anyone may have written the list, so ignore its entries outside the layout.
        possible = {file for pattern in self.layout.patterns for file in self.path.glob(pattern)}
        files = {name: self.path / name for name in listed if self.path / name in possible}
        digests = {name: digest_of(file) for name, file in files.items() if file.is_file()}
        return {name: [digest] for name, digest in digests.items() if digest in listed[name]}

    def _load_list(self) -> _FileList:
        """Without a readable list, no file is known to be ours."""
        file_list = _FileList()
        with suppress(OSError, RecursionError, msgspec.DecodeError):
            file_list = msgspec.json.decode((self.path / LIST).read_bytes(), type=_FileList)
        check_version(self.path / LIST, file_list.format_version, FORMAT_VERSION)
        return file_list

    def _save_list(self, files: dict[str, list[str]]) -> None:
        file_list = self._load_list()
        file_list.commands[self.layout.command] = files
        with writing(self.path / LIST) as scratch:
            scratch.write_bytes(msgspec.json.encode(file_list))
