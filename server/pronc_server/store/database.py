"""The little that the store needs from a database connection."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar

Row = tuple[Any, ...]


class Database(ABC):
    """One connection, for one thread at a time. Every failure is a `StoreError`."""

    DIALECT: ClassVar[Mapping[str, str]]
    """The SQL for `key`, `bytes` and `clustered` in a table, and for `lock` after a query."""

    @abstractmethod
    def execute(self, sql: str, *values: object) -> list[Row]:
        """Run one statement, with `?` for each value, and return its rows."""

    @abstractmethod
    def insert(self, table: str, rows: Sequence[Row]) -> None: ...

    @abstractmethod
    def transaction(self, *, durable: bool = False) -> AbstractContextManager[None]:
        """Commit on leaving. A `durable` transaction is on the disk itself by then."""

    @abstractmethod
    def tables(self) -> set[str]: ...

    @abstractmethod
    def lock_schema(self) -> None:
        """Keep other servers from creating the tables until this transaction ends."""

    @abstractmethod
    def adopt(self) -> None:
        """Make any lasting settings, now that the database is known to be a pronc store."""

    @abstractmethod
    def close(self) -> None: ...
