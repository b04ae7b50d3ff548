"""The little that the store needs from a database connection."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import chain
from typing import Any, ClassVar

Row = tuple[Any, ...]

ROWS_PER_INSERT = 64


class Database(ABC):
    """One connection, for one thread at a time. Every failure is a `StoreError`."""

    DIALECT: ClassVar[Mapping[str, str]]
    """The pieces of SQL in which the databases differ, by name."""

    @abstractmethod
    def execute(self, sql: str, *values: object) -> list[Row]:
        """Run one statement, with `?` for each value, and return its rows."""

    @abstractmethod
    def change(self, sql: str, *values: object) -> int:
        """Run one statement, and return how many rows it changed."""

    @abstractmethod
    def pages(self, sql: str, *values: object, size: int) -> Iterator[list[Row]]:
        """Within a transaction, run a query and yield its rows a few at a time."""

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        """Many rows to a statement: each statement costs a round trip, or a wait for the GIL."""
        for start in range(0, len(rows), ROWS_PER_INSERT):
            batch = rows[start : start + ROWS_PER_INSERT]
            marks = ",".join([f"({','.join('?' * len(batch[0]))})"] * len(batch))
            self.execute(
                f"{self.DIALECT['insert']} INTO {table} VALUES {marks}", *chain.from_iterable(batch)
            )

    def append(self, entries: Sequence[Row]) -> None:
        """Add rows to the journal, in whatever way is quickest."""
        self.insert("journal", entries)

    @abstractmethod
    def transaction(
        self, *, durable: bool = False, long: bool = False
    ) -> AbstractContextManager[None]:
        """Commit on leaving. A `durable` transaction is on the disk itself by then.

        A `long` one, whose work grows with the store, is spared the usual deadlines.
        """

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
