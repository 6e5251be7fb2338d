"""An experiment's database, and the study folder that is kept up to date with it."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from gazelens.collecting.assembly import assemble
from gazelens.collecting.counterbalancing import Counterbalancing, Needs
from gazelens.collecting.database import Database
from gazelens.collecting.design import Design
from gazelens.collecting.progress import Overview, overview
from gazelens.collecting.review import Review, note_recruiting, review
from gazelens.collecting.stored_design import decode_design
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

    def __init__(self, design: Design, database: Database, out: Path | None) -> None:
        self.counterbalancing = Counterbalancing(design)
        self.database = database
        self.out = out
        self._stored_design = database.design
        self._outside_changes: int | None = None
        self._following = threading.Lock()
        self._publishing = threading.Lock()
        self._reviewed = Review(), Needs()
        self._published: tuple[int, int] | None = None
        self._problem = ""

    @property
    def design(self) -> Design:
        return self.counterbalancing.design

    @property
    def name(self) -> str:
        return self.out.resolve().name if self.out else "preview"

    def follow_stored_design(self) -> None:
        """Switch to a design that another process has stored, such as one with new answers."""
        with self._following:
            if (changes := self.database.outside_changes) == self._outside_changes:
                return
            stored = self.database.design
            if stored is not None and stored != self._stored_design:
                design, _ = decode_design(stored)
                counterbalancing = Counterbalancing(design)
                counterbalancing.needs = self.counterbalancing.needs
                self.counterbalancing = counterbalancing
            self._stored_design, self._outside_changes = stored, changes

    def study(self) -> Study:
        self.follow_stored_design()
        counterbalancing = self.counterbalancing  # Another thread may replace it.
        study = assemble(self.name, counterbalancing.design, self.database)
        note_recruiting(study, counterbalancing, self.database.assignments())
        return study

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
        """Write the study, and review it for the researcher's page and for assigning items."""
        with self._publishing:
            state = self._state()
            done = {(r["reader"], r["item"]) for r in self.database.assignments() if r["done"]}
            step = "The study folder cannot be written."
            try:
                study = self.write_study()
                step = "The recordings cannot be checked."
                found = review(study)
            except Exception as error:
                self._problem = f"{step} {first_line(error)}"
                raise
            self.counterbalancing.needs = Needs(found.recruitment.wanted, done)
            self._reviewed = found, self.counterbalancing.needs
            self._published, self._problem = state, ""
        return study

    def _state(self) -> tuple[int, int]:
        """The study changes with the database, and when someone turns out to have left."""
        revision = self.database.revision
        return revision, sum(row["active"] for row in self.database.reader_progress())

    @contextmanager
    def publishing(self) -> Iterator[None]:
        """Keep the study up to date during the block, spending at most a fifth of the time."""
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
        known = self._problem
        try:
            if self._problem or self._state() != self._published:
                self.publish()
        except Exception as error:  # Readers must go on, and the database loses nothing.
            self._problem = self._problem or first_line(error)
            if self._problem != known:
                _logger.error(self._problem)

    def progress(self) -> Overview:
        """For the researcher's page."""
        if self._published is None:
            self._publish_any_changes()
        return overview(self.name, self.design, self.database, *self._reviewed, self._problem)


def _check_all_readers_were_collected(out: Path) -> None:
    """Only a collected reader has a value in the column `finished`."""
    path = out / "readers.parquet"
    readers = storage.read_parquet(path) if path.exists() else pl.DataFrame()
    if readers.height and ("finished" not in readers or readers["finished"].has_nulls()):
        raise GazelensError(
            f"{out} contains readers who were not collected here, and they would be lost when the "
            "study is rewritten from the collection's database. Move that folder elsewhere, and "
            "gazelens will write a new one with only the collected readers."
        )
