"""SQLite: one file, for one server."""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, ClassVar

from pronc_server.store.database import Database, Row
from pronc_server.store.records import StoreError

CROWD = 8
"""A commit of this many entries goes through the inbox."""
INBOX_ROWS = 2048
WAL_PAGES = 4096
"""At this size a commit moves the write-ahead log into the file, which holds the steps up briefly.

Only a commit does so, holding the lock: in SQLite before 3.51.3 a checkpoint that overlaps another
connection's commit can corrupt the file (https://sqlite.org/wal.html, "The WAL-Reset Bug").
"""
OLDEST_SQLITE = (3, 28)
HEADER_BYTES = 100
_SIDE_FILES = ("wal", "shm", "journal")


class SQLite(Database):
    DIALECT: ClassVar[Mapping[str, str]] = {
        "key": "INTEGER PRIMARY KEY AUTOINCREMENT",
        "bytes": "BLOB",
        "clustered": "WITHOUT ROWID",
        "insert": "INSERT OR FAIL",  # a plain one copies each page, so as to undo itself alone
        "lock": "",
    }

    def __init__(self, path: Path) -> None:
        if sqlite3.sqlite_version_info < OLDEST_SQLITE:
            oldest = ".".join(map(str, OLDEST_SQLITE))
            raise StoreError(f"it needs SQLite {oldest}, and Python has {sqlite3.sqlite_version}")
        try:
            self._connection = sqlite3.connect(
                path, isolation_level=None, check_same_thread=False, cached_statements=512
            )
        except sqlite3.Error as error:
            raise StoreError(str(error)) from error
        # Damaged text must reach its checksum, and not fail a query about every session.
        self._connection.text_factory = partial(str, encoding="utf-8", errors="replace")
        self.execute("PRAGMA synchronous = NORMAL")
        self.execute("PRAGMA fullfsync = ON")  # on macOS a plain flush stops at the drive's cache
        self.execute(f"PRAGMA wal_autocheckpoint = {WAL_PAGES}")
        self.execute("PRAGMA secure_delete = FAST")
        self.execute("PRAGMA cache_size = -16000")  # in KiB
        self.execute(f"PRAGMA journal_size_limit = {32 * 2**20}")  # over `WAL_PAGES`

    def execute(self, sql: str, *values: object) -> list[Row]:
        try:
            return self._connection.execute(sql, values).fetchall()
        except sqlite3.Error as error:
            raise StoreError(str(error)) from error

    def change(self, sql: str, *values: object) -> int:
        try:
            return self._connection.execute(sql, values).rowcount
        except sqlite3.Error as error:
            raise StoreError(str(error)) from error

    def pages(self, sql: str, *values: object, size: int) -> Iterator[list[Row]]:
        try:
            cursor = self._connection.execute(sql, values)
            while page := cursor.fetchmany(size):
                yield page
        except sqlite3.Error as error:
            raise StoreError(str(error)) from error

    def append(self, entries: Sequence[Row]) -> None:
        """Send a crowd through the inbox.

        In the journal each session's entry dirties a page of its own, which is most of a step's
        cost. The inbox takes them end to end, and passes them on many to a page.
        """
        if len(entries) < CROWD:
            self.insert("journal", entries)
            return
        self.insert("inbox", entries)
        if self.execute("SELECT max(rowid) FROM inbox")[0][0] >= INBOX_ROWS:
            self.empty_inbox()

    def empty_inbox(self) -> None:
        self.execute("INSERT OR FAIL INTO journal SELECT * FROM inbox")
        self.execute("DELETE FROM inbox")

    @contextmanager
    def transaction(self, *, durable: bool = False, long: bool = False) -> Iterator[None]:
        if durable:
            self.execute("PRAGMA synchronous = FULL")
        try:
            self.execute("BEGIN IMMEDIATE")
            yield
            self.execute("COMMIT")
        finally:
            if self._connection.in_transaction:
                self.execute("ROLLBACK")
            if durable:
                self.execute("PRAGMA synchronous = NORMAL")

    def tables(self) -> set[str]:
        return {name for (name,) in self.execute("SELECT tbl_name FROM sqlite_master")}

    def lock_schema(self) -> None:
        """A write transaction is exclusive already."""

    def adopt(self) -> None:
        self.execute("PRAGMA journal_mode = WAL")
        with self.transaction():
            self.empty_inbox()

    def close(self) -> None:
        self._connection.close()


class WriteLock:
    """Lets forked processes write one at a time. The kernel frees the lock of one that dies.

    SQLite's own lock would not do: it leaves checkpoints out, and its waiters sleep and try again.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file.fileno()

    def __enter__(self) -> None:
        while True:
            with suppress(InterruptedError):  # Python does not repeat this call after a signal
                return os.lockf(self._file, os.F_LOCK, 0)

    def __exit__(self, *_: object) -> None:
        os.lockf(self._file, os.F_ULOCK, 0)


def refuse_if_emptied(path: Path) -> None:
    """SQLite takes an emptied file for a new database, in which no plant would be off."""
    if path.is_file() and (size := path.stat().st_size) < HEADER_BYTES:
        raise StoreError(
            f"the file has {size} bytes, so its sessions are lost: "
            "restore a backup, or delete the file to start with none"
        )


@contextmanager
def drafting(path: Path) -> Iterator[Path]:
    """Yield a file to fill, which gets the name `path` only once it is whole and on the disk."""
    draft = path.with_name(f"{path.name}.pronc-draft")
    leftovers = [draft, *(Path(f"{file}-{end}") for file in (draft, path) for end in _SIDE_FILES)]
    try:
        for file in leftovers:  # SQLite would apply a dead store's log to the new one
            file.unlink(missing_ok=True)
        try:
            yield draft
            _flush(draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise StoreError(str(error)) from error


def flush_log(path: Path) -> None:
    """Put the latest commits on the disk. SQLite locks nothing in this file, so any thread may."""
    try:
        _flush(Path(f"{path}-wal"))
    except OSError as error:
        raise StoreError(str(error)) from error


def _flush(path: Path) -> None:
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def reserve(path: Path) -> sqlite3.Connection:
    """Lock a store against other servers, until the result is closed or the process dies."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock = sqlite3.connect(f"{path.resolve()}-lock", timeout=1, isolation_level=None)
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except (OSError, sqlite3.Error) as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            raise StoreError("another pronc server is using it: stop that one first") from None
        raise StoreError(str(error)) from error
    return lock
