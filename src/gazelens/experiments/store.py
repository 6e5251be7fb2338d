"""Runs, and the folder that keeps their results."""

import hashlib
import json
import platform
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from gazelens.errors import GazelensError
from gazelens.files import read_json
from gazelens.saving import writing
from gazelens.versions import check_version

FORMAT_VERSION = 1
PACKED = "runs.jsonl"
KEPT = "kept"
"""In a run's work folder, what other runs use. All else there is deleted when it ends."""
_LIBRARIES = ("gazelens", "torch", "transformers", "numpy", "polars")

REVISIONS = {"generator": 1, "classifier": 1, "answering": 1, "audit": 2, "description": 2}
REVISIONS |= {"states": 1, "screened": 1}
"""Raise a kind's number with any change to the code that changes its results. Its stored runs, and
all that need them, are then stale: they are still reported, and no longer count as done."""

Result = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Run:
    name: str
    kind: str
    """Which of `tasks.TASKS` does the work."""
    config: dict[str, Any]
    data: str
    """A digest of what it reads."""
    needs: tuple["Run", ...] = ()
    """Runs whose files it uses."""
    operations: float = 0.0
    """A rough count of floating-point operations, for estimates of time."""
    waits_for: tuple["Run", ...] = ()
    """Runs of a search that must end before its `config` is known."""
    places: dict[str, Any] = field(default_factory=dict)
    """Its texts, or where things lie on this machine. They are not in the key, and not stored."""

    @cached_property
    def key(self) -> str:
        identity = [self.kind, self.config, self.data, [run.key for run in self.needs]]
        return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]

    @property
    def code(self) -> dict[str, int]:
        """The revisions past the first of its own kind, and of all that it needs."""
        revisions = {kind: n for run in self.needs for kind, n in run.code.items()}
        revisions[self.kind] = REVISIONS.get(self.kind, 1)
        return {kind: revisions[kind] for kind in sorted(revisions) if revisions[kind] > 1}


class RunStore:
    """`results/` has a small file for each finished run. `work/` has models, and may be deleted.

    `pack` gathers those files into `runs.jsonl`. A run's own file wins over its line there.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self._cache: dict[str, dict[str, Any]] = {}

    def record(self, run: Run) -> dict[str, Any] | None:
        """What is stored of a run that is done, and not stale."""
        return None if self.is_stale(run) else self._stored(run)

    def is_stale(self, run: Run) -> bool:
        stored = self._stored(run)
        return stored is not None and stored.get("code", {}) != run.code

    @cached_property
    def _packed(self) -> dict[str, dict[str, Any]]:
        """The records of `runs.jsonl`, by their runs' keys."""
        path = self.folder / PACKED
        records = {}
        lines = path.read_text("utf-8").split("\n") if path.exists() else []
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    record = json.loads(line)
                    records[record["key"]] = record
            except (ValueError, KeyError, TypeError) as error:
                raise GazelensError(
                    f"{path}, line {number}: this line is not the record of a run."
                ) from error
        return records

    def pack(self) -> None:
        """Move every run's file into `runs.jsonl`. Nothing else may be running in the folder."""
        files = sorted(self.folder.glob("results/*.json"))
        self._packed.update({file.stem: {"key": file.stem} | read_json(file) for file in files})
        records = sorted(self._packed.values(), key=lambda record: (record["name"], record["key"]))
        with writing(self.folder / PACKED) as scratch:
            lines = [json.dumps(record, ensure_ascii=False) + "\n" for record in records]
            scratch.write_text("".join(lines), encoding="utf-8", newline="\n")
        for file in files:
            file.unlink()

    def _stored(self, run: Run) -> dict[str, Any] | None:
        if run.waits_for:
            return None
        if run.key in self._cache:
            return self._cache[run.key]
        if (path := self._path(run)).exists():
            record = read_json(path)
        elif run.key in self._packed:
            path, record = self.folder / PACKED, self._packed[run.key]
        else:
            return None
        stored_version = record.get("format_version") if isinstance(record, dict) else None
        if not isinstance(stored_version, int) or "result" not in record:
            raise GazelensError(
                f"{path} does not contain the result of a run. Delete it to do that run again."
            )
        check_version(path, stored_version, FORMAT_VERSION)
        # A stale record is not remembered, since another process may be about to replace it.
        if record.get("code", {}) == run.code:
            self._cache[run.key] = record
        return dict(record)

    def result(self, run: Run) -> Result | None:
        """Even if it is stale."""
        record = self._stored(run)
        return None if record is None else dict(record["result"])

    def records_behind(self, runs: Iterable[Run]) -> list[dict[str, Any]]:
        """What is stored of the runs that are done, even if stale, and of all that they needed."""
        records = {}
        waiting = list(runs)
        for run in waiting:
            if not run.waits_for and run.key not in records and (record := self._stored(run)):
                records[run.key] = record
                waiting += run.needs
        return list(records.values())

    def unfinished(self, runs: Iterable[Run]) -> tuple[Run, ...]:
        return tuple(run for run in runs if self.record(run) is None)

    def save(self, run: Run, result: Result, **circumstances: Any) -> None:
        versions = {name: version(name) for name in _LIBRARIES}
        record = {"format_version": FORMAT_VERSION, "name": run.name, "kind": run.kind}
        record |= {"config": run.config, "data": run.data, "needs": [n.key for n in run.needs]}
        record |= {"code": run.code}
        record |= {"versions": versions | {"python": platform.python_version()}} | circumstances
        with writing(self._path(run)) as scratch:
            text = json.dumps(_rounded(record | {"result": result}), ensure_ascii=False)
            scratch.write_text(text + "\n", encoding="utf-8")
        self._cache.pop(run.key, None)

    def work(self, run: Run) -> Path:
        """Each revision has its own folder, so that no stale model or checkpoint is taken up."""
        suffix = "".join(f"-{kind}{revision}" for kind, revision in run.code.items())
        return self.folder / "work" / f"{run.key}{suffix}"

    def failure(self, run: Run) -> Path:
        return self.folder / "failures" / f"{run.key}.txt"

    def _path(self, run: Run) -> Path:
        return self.folder / "results" / f"{run.key}.json"


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(member) for member in value]
    return float(f"{value:.6g}") if isinstance(value, float) else value
