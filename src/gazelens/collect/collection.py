"""An experiment's database, and the study folder that follows it."""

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
from gazelens.collect.counterbalancing import Counterbalancing
from gazelens.collect.database import Database, pseudonym
from gazelens.collect.design import Design
from gazelens.collect.review import Review, course, decision, review
from gazelens.errors import GazelensError, first_line
from gazelens.files import locked
from gazelens.study import Study, storage
from gazelens.study.study import parts_of

PAUSE_SECONDS = 2


class Collection:
    def __init__(self, design: Design, out: Path | None, database: Database) -> None:
        """Without `out` it is a preview, and writes nothing."""
        self.design, self.out, self.database = design, out, database
        self.sharing = Counterbalancing(design)
        self._review = Review()
        self._published, self._problem = -1, ""

    def publish(self) -> Study:
        """Write the study anew, from the database."""
        if self.out is None:
            return assemble("preview", self.design, self.database)
        with locked(self.out):
            revision = self.database.revision
            study = assemble(self.out.resolve().name, self.design, self.database)
            if (self.out / storage.MANIFEST).exists():
                _check_ours(self.out)
                storage.update_folder(self.out, *parts_of(study))
            else:
                storage.write_folder(self.out, *parts_of(study))
        self._review, self._published, self._problem = review(study, self._review), revision, ""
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
        rows = self.database.rows(
            "SELECT reader, platform_id, seen, finished, screened_out, count() AS given, "
            "sum(upload IS NOT NULL) AS done FROM readers JOIN trials USING (reader) "
            "GROUP BY reader ORDER BY reader DESC"
        )
        readers = [dict(row) | {"reader": pseudonym(row["reader"])} for row in rows]
        readers = [own | {"quality": self._review.quality.get(own["reader"])} for own in readers]
        done = self.database.rows("SELECT item FROM trials WHERE upload NOT NULL")
        read = Counter(row["item"] for row in done)
        per_item = [read[item] for item in self.design.study.items["item"]]
        return {
            "study": self.out.resolve().name if self.out else "preview",
            "problem": self._problem,
            "items": len(per_item),
            "fewest": min(per_item),
            "most": max(per_item),
            "course": course(self.design, self._review),
            "readers": [reader | decision(reader) for reader in readers],
        }


def _check_ours(out: Path) -> None:
    path = out / "readers.parquet"
    readers = storage.read_parquet(path) if path.exists() else pl.DataFrame()
    if readers.height and ("finished" not in readers or readers["finished"].has_nulls()):
        raise GazelensError(
            f"{out} holds readers who were not collected here, and writing it anew would lose "
            "them. Move that folder elsewhere; it is then made again without them."
        )
