"""SQLite: one file, for one server."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

from pronc_server.store.database import Database, Row
from pronc_server.store.records import StoreError

CROWD = 8
"""A commit of this many entries goes through the inbox."""
INBOX_ROWS = 2048


class SQLite(Database):
    DIALECT: ClassVar[Mapping[str, str]] = {
        "key": "INTEGER PRIMARY KEY AUTOINCREMENT",
        "bytes": "BLOB",
        "clustered": "WITHOUT ROWID",
        "insert": "INSERT OR FAIL",  # a plain one copies each page, so as to undo itself alone
        "lock": "",
        "json_rows": "json_group_array(json_array({}))",
    }

    def __init__(self, path: Path) -> None:
        try:
            self._connection = sqlite3.connect(
                path, isolation_level=None, check_same_thread=False, cached_statements=512
            )
        except sqlite3.Error as error:
            raise StoreError(str(error)) from error
        self.execute("PRAGMA synchronous = NORMAL")
        self.execute("PRAGMA wal_autocheckpoint = 0")  # `Store.tidy` does it, off the steps' path
        self.execute("PRAGMA secure_delete = FAST")
        self.execute("PRAGMA cache_size = -16000")
        self.execute(f"PRAGMA journal_size_limit = {160 * 2**20}")  # over `MOST_WAL_PAGES`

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
        """Run a query, and yield its rows a few at a time."""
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
    def transaction(self, *, durable: bool = False) -> Iterator[None]:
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
