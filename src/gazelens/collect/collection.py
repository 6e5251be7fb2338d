"""An experiment's database, and the study folder that follows it."""

import math
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from gazelens.collect.assembly import assemble
from gazelens.collect.database import Database, database_path, pseudonym
from gazelens.collect.design import Design
from gazelens.errors import GazelensError, first_line, some
from gazelens.files import locked
from gazelens.gaze.advice import judge_readers
from gazelens.gaze.quality import trial_quality
from gazelens.saving import check_new
from gazelens.study import Study, storage
from gazelens.study.study import parts_of

PAUSE_SECONDS = 2


class Collection:
    def __init__(self, design: Design, out: Path) -> None:
        self.design, self.out = design, out
        if not database_path(out).exists():
            check_new(out)
        self.database = Database(database_path(out))
        self._quality: dict[str, dict[str, Any]] = {}
        self._published, self._problem = -1, ""
        if changed := [
            item
            for item, digest in self.database.rows("SELECT DISTINCT item, digest FROM trials")
            if item not in design.passages or design.digest(item) != digest
        ]:
            raise GazelensError(
                f"Readers of {out} were given items that are now gone, or have another text, "
                f"question or task: {some(changed)}. Restore them, or choose a new --out."
            )

    def publish(self) -> Study:
        """Write the study anew, from the database."""
        with locked(self.out):
            revision = self.database.revision
            study = assemble(self.out.resolve().name, self.design, self.database)
            if (self.out / storage.MANIFEST).exists():
                self._check_ours()
                storage.update_folder(self.out, *parts_of(study))
            else:
                storage.write_folder(self.out, *parts_of(study))
        self._quality, self._published, self._problem = _quality(study), revision, ""
        return study

    @contextmanager
    def publishing(self) -> Iterator[None]:
        """Keep the study up to date while the block lasts, in at most a fifth of the time."""
        over = threading.Event()

        def keep_up() -> None:
            took = 0.0
            while not over.wait(max(PAUSE_SECONDS, 4 * took)):
                start = time.monotonic()
                try:
                    if self.database.revision != self._published:
                        self.publish()
                except Exception as error:  # Readers must go on, and the database loses nothing.
                    if (problem := first_line(error)) != self._problem:
                        print(f"Error: The study is out of date. {problem}", file=sys.stderr)
                    self._problem = problem
                took = time.monotonic() - start

        thread = threading.Thread(target=keep_up)
        thread.start()
        try:
            yield
        finally:
            over.set()
            thread.join()

    def progress(self) -> dict[str, Any]:
        """For the researcher's page."""
        readers = self.database.rows(
            "SELECT reader, platform_id, seen, finished, count() AS given, "
            "sum(upload IS NOT NULL) AS done FROM readers JOIN trials USING (reader) "
            "GROUP BY reader ORDER BY reader DESC"
        )
        read = Counter(
            row["item"]
            for row in self.database.rows("SELECT item FROM trials WHERE upload NOT NULL")
        )
        per_item = [read[item] for item in self.design.passages]
        return {
            "study": self.out.resolve().name,
            "problem": self._problem,
            "items": len(per_item),
            "fewest": min(per_item),
            "most": max(per_item),
            "readers": [
                dict(row)
                | {"reader": pseudonym(row["reader"])}
                | {"quality": self._quality.get(pseudonym(row["reader"]))}
                for row in readers
            ],
        }

    def _check_ours(self) -> None:
        path = self.out / "readers.parquet"
        readers = storage.read_parquet(path) if path.exists() else pl.DataFrame()
        if readers.height and ("finished" not in readers or readers["finished"].has_nulls()):
            raise GazelensError(
                f"{self.out} holds readers who were not collected here, and writing it anew would "
                "lose them. Move that folder elsewhere; it is then made again without them."
            )


def _quality(study: Study) -> dict[str, dict[str, Any]]:
    if study.readers.is_empty():
        return {}
    right = study.trials.group_by("reader").agg(pl.mean("correct"))
    readers = judge_readers(study, trial_quality(study)).join(right, on="reader")
    return {
        row["reader"]: {
            name: None if isinstance(value, float) and not math.isfinite(value) else value
            for name, value in row.items()
        }
        for row in readers.to_dicts()
    }
