"""PostgreSQL: one database, for any number of replicas."""

import socket
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import ClassVar, NamedTuple

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from pronc_server.store.database import Database, Row
from pronc_server.store.records import StalledError, StoreError
from pronc_server.store.watchdog import Watchdog

CONNECTION_DEFAULTS = {
    "connect_timeout": "3",
    "tcp_user_timeout": "5000",
    "keepalives_idle": "2",
    "keepalives_interval": "1",
}


class Patience(NamedTuple):
    """In seconds."""

    answer: float
    """How long a statement may take. A commit waits for ever for a lost synchronous standby."""
    idle: int
    """After this the database ends an open transaction, so a paused replica cannot hold a lock."""


USUAL = Patience(answer=5, idle=1)
LONG = Patience(answer=3600, idle=60)


class PostgreSQL(Database):
    """Connects when first used, and again after a connection is lost."""

    DIALECT: ClassVar[Mapping[str, str]] = {
        "key": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
        "bytes": "BYTEA",
        "clustered": "",
        "insert": "INSERT",
        "lock": "FOR UPDATE",
    }

    def __init__(self, url: str) -> None:
        try:
            settings = CONNECTION_DEFAULTS | conninfo_to_dict(url) | {"client_encoding": "UTF8"}
            self._target = make_conninfo("", **settings)
        except psycopg.Error:  # its message would repeat the password
            raise StoreError("the URL is not of the form postgresql://USER@HOST/NAME") from None
        self._connection: psycopg.Connection[Row] | None = None
        self._in_transaction = False
        self._patience = USUAL
        self._watchdog = Watchdog(self._hang_up)

    def execute(self, sql: str, *values: object) -> list[Row]:
        cursor = self._run(sql, values)
        return cursor.fetchall() if cursor.description else []

    def change(self, sql: str, *values: object) -> int:
        return self._run(sql, values).rowcount

    def pages(self, sql: str, *values: object, size: int) -> Iterator[list[Row]]:
        self.execute(f"DECLARE pages NO SCROLL CURSOR FOR {sql}", *values)
        while page := self.execute(f"FETCH {size} FROM pages"):
            yield page
        self.execute("CLOSE pages")

    @contextmanager
    def transaction(self, *, durable: bool = False, long: bool = False) -> Iterator[None]:
        """Every commit is durable, unless the database's owner has chosen otherwise."""
        patience = LONG if long else USUAL
        # A setting for the whole connection would not outlast a transaction behind PgBouncer.
        self.execute(f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = '{patience.idle}s'")
        self._in_transaction, self._patience = True, patience
        try:
            yield
            self._patience = USUAL
            self.execute("COMMIT")
        except BaseException:
            self._patience = USUAL
            with suppress(StoreError):
                self.execute("ROLLBACK")
            raise
        finally:
            self._in_transaction = False

    def tables(self) -> set[str]:
        query = "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
        return {name for (name,) in self.execute(query)}

    def lock_schema(self) -> None:
        self.execute("SELECT pg_advisory_xact_lock(hashtext('pronc'))")

    def adopt(self) -> None:
        """The database's settings are its owner's."""

    def close(self) -> None:
        self._watchdog.stop()
        if self._connection is not None:
            self._connection.close()

    def _run(self, sql: str, values: Row) -> psycopg.Cursor[Row]:
        try:
            connection = self._connected()
            with self._watchdog.watching(self._patience.answer):
                return connection.execute(sql.replace("?", "%s").encode(), values or None)
        except TimeoutError:
            connection.close()
            message = f"PostgreSQL did not answer in {self._patience.answer:g} s"
            raise StalledError(f"{message}: is it, or a synchronous standby, down?") from None
        except psycopg.Error as error:
            # A crash can break a statement off, yet leave its connection open, and busy for ever.
            if self._connection and self._connection.info.transaction_status.name == "ACTIVE":
                self._connection.close()
            raise StoreError(str(error).partition("\n")[0]) from error

    def _connected(self) -> psycopg.Connection[Row]:
        if self._connection is None or (self._connection.closed and not self._in_transaction):
            # A client-side cursor sends each statement as one message. Between the messages of
            # the extended protocol, the timeout on an idle transaction would not run.
            self._connection = psycopg.connect(
                self._target, autocommit=True, cursor_factory=psycopg.ClientCursor
            )
        return self._connection

    def _hang_up(self) -> None:
        """End the statement under way: there, so that it frees its locks, and here in any case."""
        assert self._connection is not None
        with suppress(psycopg.Error):
            self._connection.cancel_safe(timeout=1)
        with (
            suppress(psycopg.Error, OSError),
            socket.socket(fileno=socket.dup(self._connection.fileno())) as link,
        ):
            link.shutdown(socket.SHUT_RDWR)
