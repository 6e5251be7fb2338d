"""A collection's database: its readers, the items that they were given, and their uploads."""

import hashlib
import secrets
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from gazelens.collecting.counterbalancing import Assignment, Counterbalancing
from gazelens.collecting.refusal import Refusal
from gazelens.collecting.schema import MIGRATIONS
from gazelens.errors import GazelensError, count
from gazelens.options import spell
from gazelens.versions import check_version

FORMAT_VERSION = len(MIGRATIONS)
ABSENT_SECONDS = 3600
"""After this long, the items that a reader has not read are offered to others."""
MAX_VALIDATIONS = 200
LAST_VALIDATION = "last"
_BUSY_TIMEOUT_SECONDS = 60
# A condition on a row of `readers`: they have been shown a text.
_HAS_READ = (
    "EXISTS (SELECT 1 FROM trials WHERE trials.reader = readers.reader "
    "AND (upload IS NOT NULL OR first_showing IS NOT NULL))"
)
# Another, with a time as its parameter: they may still be reading. They have left if they were last
# seen before then, or before the arrival of someone who has since done a whole visit.
_IS_ACTIVE = (
    "(NOT finished AND screened_out IS NULL AND seen > ? "
    "AND seen >= (SELECT coalesce(max(consented), 0) FROM readers WHERE finished))"
)
# Another with the same parameter: they take up one of the `max_readers` places.
_HAS_PLACE = f"(finished OR (seen > ? AND {_HAS_READ}))"
_OLDEST_SQLITE = (3, 35)
"""The first with RETURNING."""


def pseudonym(reader: int) -> str:
    return f"r{reader:03}"


def database_path(study: Path) -> Path:
    """The database lies beside the study's folder, so that sharing the folder does not share it."""
    return study.resolve().with_name(f"{study.resolve().name}.collection.sqlite")


class Database:
    """Each method is one transaction, and is on the disk when it returns."""

    def __init__(self, path: Path | None) -> None:
        """Without a path, it lasts only as long as the process."""
        self._lock = threading.Lock()
        try:
            self._connection = _connect(path)
            _migrate(self._connection, path)
            row = self._connection.execute("SELECT name, token FROM collection").fetchone()
        except (OSError, sqlite3.Error) as error:
            raise GazelensError(f"The database {path} cannot be opened: {error}.") from error
        self.name: str = row["name"]
        """A random name, by which a browser tells collections apart."""
        self.token: str = row["token"]
        """The secret that opens the researcher's page."""

    def close(self) -> None:
        with self._lock:
            self._connection.close()

    @contextmanager
    def _transaction(self, *, changes: bool = False) -> Iterator[sqlite3.Connection]:
        with self._lock, self._connection as connection:
            connection.execute("BEGIN IMMEDIATE" if changes else "BEGIN")
            yield connection
            if changes:
                connection.execute("UPDATE collection SET revision = revision + 1")

    def rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self._transaction() as connection:
            return connection.execute(query, values).fetchall()

    @property
    def revision(self) -> int:
        """A number that rises with every change, whichever process makes it."""
        return int(self.rows("SELECT revision FROM collection")[0][0])

    def reader_of(self, token: str) -> int:
        if rows := self.rows("SELECT reader FROM readers WHERE token_hash = ?", _hashed(token)):
            return int(rows[0][0])
        raise Refusal(401, "unknown", "This token belongs to no reader.")

    @property
    def design(self) -> bytes | None:
        stored: bytes | None = self.rows("SELECT design FROM collection")[0][0]
        return stored

    def store_design(self, design: bytes) -> None:
        with self._transaction(changes=True) as connection:
            connection.execute("UPDATE collection SET design = ?", [design])

    def admit(
        self,
        token: str,
        platform_id: str | None,
        consent: str,
        max_readers: int,
        counterbalancing: Counterbalancing,
    ) -> None:
        """Add a reader and assign their items, unless this token has come before.

        Only a visit that has shown a text counts towards `max_readers`, or binds its id to one
        browser. Until then, the same id with a new token takes the visit over. If that visit was
        screened out, it stays so.
        """
        now = time.time()
        active_since = now - ABSENT_SECONDS
        with self._transaction(changes=True) as connection:
            if _count(connection, "readers WHERE token_hash = ?", _hashed(token)):
                return
            _check_may_join(connection, platform_id, max_readers, active_since)
            taken_over = connection.execute(
                "UPDATE readers SET token_hash = ?, seen = ?, consent_text = ?, consented = ? "
                "WHERE platform_id = ?",
                [_hashed(token), now, consent, now, platform_id],
            )
            if taken_over.rowcount:
                return
            assignment = _assign(connection, counterbalancing, active_since)
            reader = connection.execute(
                "INSERT INTO readers "
                "(token_hash, platform_id, consent_text, consented, seen, list) "
                "VALUES (?, ?, ?, ?, ?, ?)",
                [_hashed(token), platform_id, consent, now, now, assignment.list_number],
            ).lastrowid
            connection.executemany(
                "INSERT INTO trials (reader, position, item, digest) VALUES (?, ?, ?, ?)",
                [
                    (reader, position, item, digest)
                    for position, (item, digest) in enumerate(assignment.items.items())
                ],
            )

    def check_may_join(self, platform_id: str | None, max_readers: int) -> None:
        """Raise what `admit` would raise, so that nobody is asked for consent in vain."""
        with self._transaction() as connection:
            _check_may_join(connection, platform_id, max_readers, time.time() - ABSENT_SECONDS)

    def add_consent(self, reader: int, text: str) -> None:
        """Note a further text that the reader has agreed to."""
        with self._transaction(changes=True) as connection:
            _mark_seen(connection, reader)
            connection.execute(
                "UPDATE readers SET consent_text = consent_text || ? "
                "WHERE reader = ? AND NOT instr(consent_text, ?)",
                [f"\n\n{text}", reader, text],
            )

    def visit(self, reader: int) -> sqlite3.Row:
        """The reader's row, with `has_read`, and `validated` for the last validation."""
        validated = "reader IN (SELECT reader FROM validations WHERE name = ?)"
        columns = f"*, {validated} AS validated, {_HAS_READ} AS has_read"
        query = f"SELECT {columns} FROM readers WHERE reader = ?"
        if rows := self.rows(query, LAST_VALIDATION, reader):
            return rows[0]
        raise Refusal(401, "unknown", "This reader was erased.")

    def assigned_trials(self, reader: int) -> list[sqlite3.Row]:
        columns = "position, item, digest, first_showing, upload IS NOT NULL AS done"
        return self.rows(f"SELECT {columns} FROM trials WHERE reader = ? ORDER BY position", reader)

    def store_showing(self, reader: int, position: int, showing: str) -> bool:
        """Note that a text is about to show. Returns whether that is for the first time."""
        with self._transaction(changes=True) as connection:
            _mark_seen(connection, reader)
            rows = connection.execute(
                "UPDATE trials SET first_showing = coalesce(first_showing, ?) WHERE reader = ? "
                "AND position = ? AND upload IS NULL RETURNING first_showing",
                [showing, reader, position],
            ).fetchall()
            return bool(rows) and rows[0]["first_showing"] == showing

    def store_demographics(self, reader: int, answers: bytes) -> None:
        with self._transaction(changes=True) as connection:
            _mark_seen(connection, reader)
            connection.execute("UPDATE readers SET about = ? WHERE reader = ?", [answers, reader])

    def screen_out(self, reader: int, reason: str) -> None:
        with self._transaction(changes=True) as connection:
            if _count(connection, f"readers WHERE reader = ? AND {_HAS_READ}", reader):
                raise Refusal(
                    409, "failed", "A reader who has begun to read cannot be screened out."
                )
            connection.execute(
                "UPDATE readers SET screened_out = ? WHERE reader = ?", [reason, reader]
            )

    def store_trial(self, reader: int, position: int, upload: bytes) -> None:
        with self._transaction(changes=True) as connection:
            _mark_seen(connection, reader)
            (stored,) = connection.execute(
                "UPDATE trials SET upload = coalesce(upload, ?) WHERE reader = ? AND position = ? "
                "RETURNING upload",
                [upload, reader, position],
            ).fetchall()
            if stored["upload"] != upload:
                raise Refusal(
                    409, "stored", "Another recording of this trial is already stored, and is kept."
                )

    def store_validation(self, reader: int, name: str, upload: bytes) -> None:
        with self._transaction(changes=True) as connection:
            _mark_seen(connection, reader)
            connection.execute(
                "INSERT OR IGNORE INTO validations VALUES (?, ?, ?)", [reader, name, upload]
            )
            if _count(connection, "validations WHERE reader = ?", reader) > MAX_VALIDATIONS:
                raise Refusal(
                    403, "failed", f"A reader may send at most {MAX_VALIDATIONS} validations."
                )

    def finish(self, reader: int) -> None:
        with self._transaction(changes=True) as connection:
            if _count(connection, "trials WHERE reader = ? AND upload IS NULL", reader):
                raise Refusal(409, "failed", "This reader has not finished all of their trials.")
            connection.execute("UPDATE readers SET finished = 1 WHERE reader = ?", [reader])

    def erase(self, name: str) -> str:
        """Erase a reader by pseudonym or platform id. Returns the pseudonym, which is never reused.

        The prefix `pseudonym/` or `id/` says which of the two a name is. No id contains a slash.
        """
        with self._transaction(changes=True) as connection:
            wanted = name.strip().casefold()
            by_pseudonym, by_id = None, None
            for reader, given in connection.execute("SELECT reader, platform_id FROM readers"):
                if pseudonym(reader) == wanted.removeprefix("pseudonym/"):
                    by_pseudonym = reader
                if given and given.casefold() == wanted.removeprefix("id/"):
                    by_id = reader
            if by_pseudonym and by_id and by_pseudonym != by_id:
                raise Refusal(
                    409,
                    "failed",
                    f"'{name}' is one reader's pseudonym, and also the platform id of reader "
                    f"{pseudonym(by_id)}, so neither was erased. Pass "
                    f"{spell('erase', f'pseudonym/{wanted}')} or {spell('erase', f'id/{wanted}')} "
                    "instead.",
                )
            if (reader := by_pseudonym or by_id) is None:
                raise Refusal(
                    404,
                    "unknown",
                    f"There is no reader '{name}'. The researcher's page lists every reader's "
                    "pseudonym and platform id.",
                )
            connection.execute("DELETE FROM readers WHERE reader = ?", [reader])
            return pseudonym(reader)

    def assigned_digests(self) -> list[tuple[str, str]]:
        """Each item that some reader was assigned, with the digest that it had then."""
        rows = self.rows("SELECT DISTINCT item, digest FROM trials")
        return [(row["item"], row["digest"]) for row in rows]

    def reader_progress(self) -> list[sqlite3.Row]:
        """A row for each reader, the newest first, with `has_read`, `active` and `has_place`."""
        since = time.time() - ABSENT_SECONDS
        stored = "reader, platform_id, seen, finished, screened_out"
        derived = f"{_HAS_READ} AS has_read, {_IS_ACTIVE} AS active, {_HAS_PLACE} AS has_place"
        query = f"SELECT {stored}, {derived} FROM readers ORDER BY reader DESC"
        return self.rows(query, since, since)

    def assignments(self) -> list[sqlite3.Row]:
        """Each `reader` and `item` that they were given: is it `done`, and are they `active`?"""
        with self._transaction() as connection:
            return _assignments(connection, time.time() - ABSENT_SECONDS)

    @property
    def outside_changes(self) -> int:
        """A number that changes whenever another connection has written."""
        return int(self.rows("PRAGMA data_version")[0][0])

    def uploads_of(self, name: str) -> list[sqlite3.Row]:
        """The trials that the reader with this pseudonym has done."""
        query = "SELECT * FROM trials WHERE reader = ? AND upload IS NOT NULL ORDER BY position"
        for (reader,) in self.rows("SELECT reader FROM readers"):
            if pseudonym(reader) == name:
                return self.rows(query, reader)
        raise Refusal(404, "unknown", f"There is no reader '{name}'.")

    def readers_and_uploads(self) -> tuple[list[sqlite3.Row], list[sqlite3.Row]]:
        """The readers, each with their last `validation`, and the trials that are done."""
        with self._transaction() as connection:
            readers = connection.execute(
                "SELECT *, (SELECT upload FROM validations WHERE reader = "
                "readers.reader ORDER BY rowid DESC) AS validation FROM readers ORDER BY reader"
            ).fetchall()
            done = "SELECT * FROM trials WHERE upload IS NOT NULL ORDER BY reader, position"
            return readers, connection.execute(done).fetchall()


def _connect(path: Path | None) -> sqlite3.Connection:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise GazelensError(
            f"Collecting needs SQLite {'.'.join(map(str, _OLDEST_SQLITE))} or newer, and this "
            f"Python has {'.'.join(map(str, sqlite3.sqlite_version_info))}. Use a Python from "
            "python.org, conda or uv, which come with a newer SQLite."
        )
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600)
    connection = sqlite3.connect(
        path or ":memory:", timeout=_BUSY_TIMEOUT_SECONDS, check_same_thread=False
    )
    connection.row_factory = sqlite3.Row
    connection.executescript(
        "PRAGMA foreign_keys = ON; PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON"
    )
    return connection


def _migrate(connection: sqlite3.Connection, path: Path | None) -> None:
    """Bring the tables to the current version, in one transaction. A new file has version 0."""
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if path:
        check_version(path, version, FORMAT_VERSION)
    if version >= FORMAT_VERSION:
        return
    steps = "".join(MIGRATIONS[version:])
    connection.executescript(f"BEGIN; {steps} PRAGMA user_version = {FORMAT_VERSION};")
    if version == 0:
        name, token = secrets.token_hex(8), secrets.token_urlsafe(32)
        connection.execute("INSERT INTO collection VALUES (?, ?, 0, NULL)", [name, token])
    connection.commit()


def _check_may_join(
    connection: sqlite3.Connection, platform_id: str | None, max_readers: int, active_since: float
) -> None:
    if _count(connection, "readers WHERE platform_id = ? AND finished", platform_id):
        raise Refusal(409, "finished_elsewhere", "This id has already finished in another browser.")
    if _count(connection, f"readers WHERE platform_id = ? AND {_HAS_READ}", platform_id):
        raise Refusal(409, "begun_elsewhere", "This id has already started in another browser.")
    if _count(connection, "readers WHERE platform_id = ? AND screened_out NOT NULL", platform_id):
        return  # Showing them their code again takes up no place.
    if _count(connection, f"readers WHERE {_HAS_PLACE}", active_since) >= max_readers:
        raise Refusal(
            403, "full", f"The study has reached its limit of {count(max_readers, 'reader')}."
        )


def _assign(
    connection: sqlite3.Connection, counterbalancing: Counterbalancing, active_since: float
) -> Assignment:
    """A trial is expected if it is done, or is assigned to a reader who is active."""
    expected = [
        (row["reader"], row["item"])
        for row in _assignments(connection, active_since)
        if row["done"] or row["active"]
    ]
    per_list = connection.execute(
        f"SELECT list, count() FROM readers WHERE finished OR {_IS_ACTIVE} GROUP BY list",
        [active_since],
    )
    return counterbalancing.assign(expected, dict(map(tuple, per_list)))


def _assignments(connection: sqlite3.Connection, active_since: float) -> list[sqlite3.Row]:
    active = f"reader IN (SELECT reader FROM readers WHERE {_IS_ACTIVE}) AS active"
    query = f"SELECT reader, item, upload IS NOT NULL AS done, {active} FROM trials"
    return connection.execute(query, [active_since]).fetchall()


def _count(connection: sqlite3.Connection, table_where: str, value: object) -> int:
    return int(connection.execute(f"SELECT count() FROM {table_where}", [value]).fetchone()[0])


def _mark_seen(connection: sqlite3.Connection, reader: int) -> None:
    query = "UPDATE readers SET seen = ? WHERE reader = ?"
    if connection.execute(query, [time.time(), reader]).rowcount == 0:
        raise Refusal(401, "unknown", "This reader was erased.")


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
