"""The collection: who came, what they were given, and all that they sent."""

import hashlib
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gazelens.collect.counterbalancing import Assignment
from gazelens.collect.refusal import Refusal
from gazelens.collect.schema import MIGRATIONS
from gazelens.errors import GazelensError
from gazelens.versions import check_version

FORMAT_VERSION = len(MIGRATIONS)
ABSENT_SECONDS = 3600
"""After this long, the items that a reader has not read are offered to others."""
MOST_VALIDATIONS = 200
LAST_VALIDATION = "last"
_HAS_READ = (
    "reader IN (SELECT reader FROM trials WHERE upload IS NOT NULL OR first_showing IS NOT NULL)"
)


def pseudonym(reader: int) -> str:
    return f"r{reader:03}"


def database_path(study: Path) -> Path:
    """Beside the study, so that it is not shared with it."""
    return study.resolve().with_name(f"{study.resolve().name}.collection.sqlite")


class Database:
    """Each method is one transaction, and is on the disk when it returns."""

    def __init__(self, path: Path | None) -> None:
        """Without a path, it lasts only as long as the process."""
        self._lock = threading.Lock()
        try:
            if path:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.touch(0o600)
            self._link = link = sqlite3.connect(path or ":memory:", 60, check_same_thread=False)
            link.row_factory = sqlite3.Row
            link.executescript(
                "PRAGMA foreign_keys = ON; PRAGMA synchronous = EXTRA; PRAGMA secure_delete = ON"
            )
            (version,) = link.execute("PRAGMA user_version").fetchone()
            if path:
                check_version(path, version, FORMAT_VERSION)
            if version < FORMAT_VERSION:
                steps = "".join(MIGRATIONS[version:])
                link.executescript(f"BEGIN; {steps} PRAGMA user_version = {FORMAT_VERSION};")
                if not version:
                    names = secrets.token_hex(8), secrets.token_urlsafe(32)
                    link.execute("INSERT INTO collection VALUES (?, ?, 0, NULL)", names)
                link.commit()
            self.name, self.token = link.execute("SELECT name, token FROM collection").fetchone()
        except (OSError, sqlite3.Error) as error:
            raise GazelensError(f"Cannot open {path}: {error}.") from error

    def close(self) -> None:
        self._link.close()

    @contextmanager
    def _transaction(self, *, changes: bool = False) -> Iterator[sqlite3.Connection]:
        with self._lock, self._link as link:
            link.execute("BEGIN IMMEDIATE" if changes else "BEGIN")
            yield link
            if changes:
                link.execute("UPDATE collection SET revision = revision + 1")

    def rows(self, query: str, *values: object) -> list[sqlite3.Row]:
        with self._transaction() as link:
            return link.execute(query, values).fetchall()

    @property
    def revision(self) -> int:
        """Rises with every change, by whichever process."""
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
        with self._transaction(changes=True) as link:
            link.execute("UPDATE collection SET design = ?", [design])

    def admit(
        self,
        token: str,
        platform_id: str | None,
        consent: str,
        most: int,
        share: Callable[[dict[str, int], dict[int, int]], Assignment],
    ) -> None:
        """`share` takes the number of readers of each item and of each list.

        Only a visit that has shown a text holds a seat, or binds its id to one browser.
        """
        now = time.time()
        since = now - ABSENT_SECONDS
        with self._transaction(changes=True) as link:
            if _count(link, "readers WHERE token_hash = ?", _hashed(token)):
                return
            if _count(link, "readers WHERE platform_id = ? AND finished", platform_id):
                raise Refusal(409, "finished_elsewhere", "This id has finished with another token.")
            if _count(link, f"readers WHERE platform_id = ? AND {_HAS_READ}", platform_id):
                raise Refusal(409, "begun_elsewhere", "This id has begun with another token.")
            if _count(link, f"readers WHERE finished OR (seen > ? AND {_HAS_READ})", since) >= most:
                raise Refusal(403, "full", f"The study has its {most} readers.")
            if link.execute(
                "UPDATE readers SET token_hash = ?, seen = ?, consent_text = ?, consented = ?, "
                "screened_out = nullif(screened_out, 'no_camera') WHERE platform_id = ?",
                [_hashed(token), now, consent, now, platform_id],
            ).rowcount:
                return
            expected = "seen > ? AND screened_out IS NULL"
            of_item = link.execute(
                "SELECT item, count() FROM trials JOIN readers USING (reader) "
                f"WHERE upload IS NOT NULL OR ({expected}) GROUP BY item",
                [since],
            )
            of_list = link.execute(
                f"SELECT list, count() FROM readers WHERE finished OR ({expected}) GROUP BY list",
                [since],
            )
            given = share(dict(map(tuple, of_item)), dict(map(tuple, of_list)))
            reader = link.execute(
                "INSERT INTO readers "
                "(token_hash, platform_id, consent_text, consented, seen, list) "
                "VALUES (?, ?, ?, ?, ?, ?)",
                [_hashed(token), platform_id, consent, now, now, given.list_number],
            ).lastrowid
            link.executemany(
                "INSERT INTO trials (reader, position, item, digest) VALUES (?, ?, ?, ?)",
                [(reader, position, *item) for position, item in enumerate(given.items.items())],
            )

    def visit(self, reader: int) -> sqlite3.Row:
        last = "SELECT reader FROM validations WHERE name = ?"
        query = f"SELECT *, reader IN ({last}) AS validated FROM readers WHERE reader = ?"
        if rows := self.rows(query, LAST_VALIDATION, reader):
            return rows[0]
        raise Refusal(401, "unknown", "This reader was erased.")

    def assigned(self, reader: int) -> list[sqlite3.Row]:
        columns = "position, item, digest, first_showing, upload IS NOT NULL AS done"
        return self.rows(f"SELECT {columns} FROM trials WHERE reader = ? ORDER BY position", reader)

    def store_showing(self, reader: int, position: int, showing: str) -> bool:
        """Note that a text is about to show. Returns whether that is for the first time."""
        with self._transaction(changes=True) as link:
            _touch(link, reader)
            (stored,) = link.execute(
                "UPDATE trials SET first_showing = coalesce(first_showing, ?) WHERE reader = ? "
                "AND position = ? AND upload IS NULL RETURNING first_showing",
                [showing, reader, position],
            ).fetchall() or [[None]]
            return bool(stored[0] == showing)

    def store_about(self, reader: int, about: bytes) -> None:
        with self._transaction(changes=True) as link:
            _touch(link, reader)
            link.execute("UPDATE readers SET about = ? WHERE reader = ?", [about, reader])

    def screen_out(self, reader: int, reason: str) -> None:
        with self._transaction(changes=True) as link:
            if _count(link, f"readers WHERE reader = ? AND {_HAS_READ}", reader):
                raise Refusal(409, "failed", "A reader who has begun to read is not screened out.")
            link.execute("UPDATE readers SET screened_out = ? WHERE reader = ?", [reason, reader])

    def store_trial(self, reader: int, position: int, upload: bytes) -> None:
        with self._transaction(changes=True) as link:
            _touch(link, reader)
            (stored,) = link.execute(
                "UPDATE trials SET upload = coalesce(upload, ?) WHERE reader = ? AND position = ? "
                "RETURNING upload",
                [upload, reader, position],
            ).fetchall()
            if stored["upload"] != upload:
                raise Refusal(
                    409, "stored", "Another recording of this trial is stored, and stays."
                )

    def store_validation(self, reader: int, name: str, upload: bytes) -> None:
        with self._transaction(changes=True) as link:
            _touch(link, reader)
            link.execute(
                "INSERT OR IGNORE INTO validations VALUES (?, ?, ?)", [reader, name, upload]
            )
            if _count(link, "validations WHERE reader = ?", reader) > MOST_VALIDATIONS:
                raise Refusal(403, "failed", f"The limit is {MOST_VALIDATIONS} validations.")

    def finish(self, reader: int) -> None:
        with self._transaction(changes=True) as link:
            if _count(link, "trials WHERE reader = ? AND upload IS NULL", reader):
                raise Refusal(409, "failed", "Some trials are not done.")
            link.execute("UPDATE readers SET finished = 1 WHERE reader = ?", [reader])

    def erase(self, name: str) -> str:
        """By a pseudonym, which is returned and never given out again, or by a platform's id."""
        with self._transaction(changes=True) as link:
            readers = link.execute("SELECT reader, platform_id FROM readers").fetchall()
            wanted = name.strip().casefold()
            found = [reader for reader, _ in readers if pseudonym(reader) == wanted]
            found += [reader for reader, own in readers if own and own.casefold() == wanted]
            if not found:
                raise Refusal(404, "unknown", f"There is no reader '{name}'.")
            link.execute("DELETE FROM readers WHERE reader = ?", found[:1])
            return pseudonym(found[0])

    def everything(self) -> tuple[list[sqlite3.Row], list[sqlite3.Row]]:
        """The readers, each with their last `validation`, and the trials that are done."""
        with self._transaction() as link:
            readers = link.execute(
                "SELECT *, (SELECT upload FROM validations WHERE reader = "
                "readers.reader ORDER BY rowid DESC) AS validation FROM readers ORDER BY reader"
            ).fetchall()
            done = "SELECT * FROM trials WHERE upload IS NOT NULL ORDER BY reader, position"
            return readers, link.execute(done).fetchall()


def _count(link: sqlite3.Connection, rows: str, value: object) -> int:
    return int(link.execute(f"SELECT count() FROM {rows}", [value]).fetchone()[0])


def _touch(link: sqlite3.Connection, reader: int) -> None:
    if not link.execute(
        "UPDATE readers SET seen = ? WHERE reader = ?", [time.time(), reader]
    ).rowcount:
        raise Refusal(401, "unknown", "This reader was erased.")


def _hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
