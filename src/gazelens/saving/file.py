"""One file of results, which a user names as `out`."""

import glob
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from gazelens.errors import GazelensError
from gazelens.options import spell
from gazelens.saving.atomic import scratch_path
from gazelens.saving.checks import check_not_input, check_writable
from gazelens.saving.folders import FolderLayout, OutputFolder


@dataclass
class OutputFile:
    """A command replaces this file only if it wrote it, and nobody has changed it since."""

    path: Path
    command: str
    overwrite: bool = False
    """Whether to replace any file, apart from the `inputs`."""
    inputs: Sequence[object] = ()

    def check(self) -> None:
        """Raise if the command could not write the file."""
        check_writable(self.path.parent)
        try:
            if self.path.is_dir():
                raise GazelensError(f"Cannot write {self.path}: it is a folder.")
            has_content = self.path.exists() and self.path.stat().st_size > 0
        except OSError as error:
            raise GazelensError(f"Cannot write {self.path}: {error.strerror}.") from error
        check_not_input(self.path, self.inputs)
        if has_content and not self.overwrite and not self._folder().unchanged_files():
            raise GazelensError(
                f"{self.path} already exists and would be overwritten. Either this gazelens "
                "command did not write it, or it was changed since. Choose another name, or pass "
                f"{spell('overwrite', True)}."
            )

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """Yield a path with the same name, whose file then takes this one's place."""
        target = self.path.resolve()
        with scratch_path(target, self.path) as scratch:
            scratch.mkdir()
            yield scratch / self.path.name
            self.check()
            with self._folder().writing() as folder:
                (scratch / self.path.name).replace(folder / target.name)

    def _folder(self) -> OutputFolder:
        """Each output file has its own entry in the folder's list, so none replaces another."""
        target = self.path.resolve()
        layout = FolderLayout(f"{self.command} {target.name}", [glob.escape(target.name)])
        return OutputFolder(target.parent, layout, overwrite=True)
