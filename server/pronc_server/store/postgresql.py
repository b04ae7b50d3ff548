"""PostgreSQL: one database, for any number of replicas."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import ClassVar

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from pronc_server.store.database import Database, Row
from pronc_server.store.records import StoreError

CONNECTION_DEFAULTS = {
    "connect_timeout": "3",
    "tcp_user_timeout": "5000",
    "keepalives_idle": "2",
    "keepalives_interval": "1",
}
PAUSED_REPLICA_TIMEOUT = "1s"
"""The database ends a transaction left open this long, so a paused replica cannot hold a lock."""


class PostgreSQL(Database):
    """Connects when first used, and again after a connection is lost."""

    DIALECT: ClassVar[Mapping[str, str]] = {
        "key": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
        "bytes": "BYTEA",
        "clustered": "",
        "insert": "INSERT",
        "lock": "FOR UPDATE",
        "json_rows": "json_agg(json_build_array({}))::text",
    }

    def __init__(self, url: str) -> None:
        try:
            self._target = make_conninfo("", **(CONNECTION_DEFAULTS | conninfo_to_dict(url)))
        except psycopg.Error:  # its message would repeat the password
            raise StoreError("the URL is not of the form postgresql://USER@HOST/NAME") from None
        self._connection: psycopg.Connection[Row] | None = None
        self._in_transaction = False

    def execute(self, sql: str, *values: object) -> list[Row]:
        cursor = self._run(sql, values)
        return cursor.fetchall() if cursor.description else []

    def change(self, sql: str, *values: object) -> int:
        return self._run(sql, values).rowcount

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[None]:
        """Every commit is durable, unless the database's owner has chosen otherwise."""
        self.execute("BEGIN")
        self._in_transaction = True
        try:
            yield
            self.execute("COMMIT")
        except BaseException:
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
        if self._connection is not None:
            self._connection.close()

    def _run(self, sql: str, values: Row) -> psycopg.Cursor[Row]:
        try:
            return self._connected().execute(sql.replace("?", "%s").encode(), values or None)
        except psycopg.Error as error:
            raise StoreError(str(error).partition("\n")[0]) from error

    def _connected(self) -> psycopg.Connection[Row]:
        if self._connection is None or (self._connection.closed and not self._in_transaction):
            # A client-side cursor sends each statement as one message. Between the messages of
            # the extended protocol, the timeout below would not run.
            self._connection = psycopg.connect(
                self._target, autocommit=True, cursor_factory=psycopg.ClientCursor
            )
            self.execute(f"SET idle_in_transaction_session_timeout = '{PAUSED_REPLICA_TIMEOUT}'")
        return self._connection
