"""An experiment's database, and the study folder that follows it."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from gazelens.collecting.assembly import assemble
from gazelens.collecting.counterbalancing import Counterbalancing
from gazelens.collecting.database import Database
from gazelens.collecting.design import Design
from gazelens.collecting.progress import Overview, reader_statuses, recruitment
from gazelens.collecting.review import Review, review
from gazelens.errors import GazelensError, first_line
from gazelens.files import locked
from gazelens.study import Study, storage
from gazelens.study.study import parts_of

PAUSE_SECONDS = 2
# After writing the study, wait at least this many times as long as that took.
_PAUSE_FACTOR = 4

_logger = logging.getLogger(__name__)


class Experiment:
    """A running experiment. Without `out` it is a preview, and writes nothing."""

    def __init__(
        self,
        design: Design,
        counterbalancing: Counterbalancing,
        database: Database,
        out: Path | None,
    ) -> None:
        self.design = design
        self.counterbalancing = counterbalancing
        self.database = database
        self.out = out
        self._review = Review()
        self._published_revision: int | None = None
        self._problem = ""

    @property
    def name(self) -> str:
        return self.out.resolve().name if self.out else "preview"

    def study(self) -> Study:
        return assemble(self.name, self.design, self.database)

    def write_study(self) -> Study:
        """Write the study anew, from the database."""
        if self.out is None:
            return self.study()
        with locked(self.out):
            study = self.study()
            if (self.out / storage.MANIFEST).exists():
                _check_all_readers_were_collected(self.out)
                storage.update_folder(self.out, *parts_of(study))
            else:
                storage.write_folder(self.out, *parts_of(study))
        return study

    def publish(self) -> Study:
        """Write the study, and review its gaze for the researcher's page."""
        revision = self.database.revision
        study = self.write_study()
        if self.out is not None:
            self._review = review(study, self._review)
            self._published_revision = revision
            self._problem = ""
        return study

    @contextmanager
    def publishing(self) -> Iterator[None]:
        """Keep the study up to date while the block lasts, in at most a fifth of the time."""
        stop = threading.Event()

        def keep_up() -> None:
            seconds = 0.0
            while not stop.wait(max(PAUSE_SECONDS, _PAUSE_FACTOR * seconds)):
                start = time.monotonic()
                self._publish_any_changes()
                seconds = time.monotonic() - start

        thread = threading.Thread(target=keep_up)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def _publish_any_changes(self) -> None:
        try:
            if self.database.revision != self._published_revision:
                self.publish()
        except Exception as error:  # Readers must go on, and the database loses nothing.
            problem = first_line(error)
            if problem != self._problem:
                _logger.error(f"The study is out of date. {problem}")
            self._problem = problem

    def progress(self) -> Overview:
        """For the researcher's page."""
        uploads = self.database.uploads_per_item()
        readers_per_item = [uploads.get(item, 0) for item in self.design.study.items["item"]]
        return Overview(
            study=self.name,
            problem=self._problem,
            items=len(readers_per_item),
            fewest=min(readers_per_item),
            most=max(readers_per_item),
            course=recruitment(self.design, self._review),
            readers=reader_statuses(self.database, self._review),
        )


def _check_all_readers_were_collected(out: Path) -> None:
    """Only a collected reader has a value in the column `finished`."""
    path = out / "readers.parquet"
    readers = storage.read_parquet(path) if path.exists() else pl.DataFrame()
    if readers.height and ("finished" not in readers or readers["finished"].has_nulls()):
        raise GazelensError(
            f"{out} holds readers who were not collected here, and writing it anew would lose "
            "them. Move that folder elsewhere; it is then made again without them."
        )
