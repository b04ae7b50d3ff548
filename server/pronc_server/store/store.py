"""Runs the store's queries and transactions without holding up the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from typing import Concatenate, ParamSpec, TypeVar

from pronc_server.store import schema
from pronc_server.store.database import Database
from pronc_server.store.records import StoreError
from pronc_server.store.sqlite import SQLite, reserve

P = ParamSpec("P")
T = TypeVar("T")

READERS = 3
MOST_WAL_PAGES = 32_768
"""Starting the log again holds the steps up for a few flushes of the disk, so it is rare."""


def is_url(location: str) -> bool:
    return "://" in location


def connector(location: str) -> Callable[[], Database]:
    """Return what connects to a SQLite file's path or to a `postgresql://` URL."""
    if not is_url(location):
        return partial(SQLite, Path(location).expanduser())
    if not location.startswith(("postgresql://", "postgres://")):
        raise StoreError("a store is a file's path or a postgresql:// URL")
    try:
        from pronc_server.store.postgresql import PostgreSQL
    except ImportError:
        raise StoreError('PostgreSQL needs an extra: pip install ".[postgresql]"') from None
    return partial(PostgreSQL, location)


class Store:
    """Writes happen one at a time, in the order asked. Reads run beside them, in threads."""

    def __init__(self, location: str) -> None:
        self.shared = is_url(location)
        """Whether other replicas may use it too."""
        connect = connector(location)
        with ExitStack() as stack:
            if not self.shared:
                stack.enter_context(closing(reserve(Path(location).expanduser())))
            self._writer = stack.enter_context(closing(connect()))
            schema.prepare(self._writer)
            self._readers: SimpleQueue[Database] = SimpleQueue()
            for _ in range(READERS):
                self._readers.put(stack.enter_context(closing(connect())))
            self._write_thread = stack.enter_context(ThreadPoolExecutor(1, "store-write"))
            self._read_threads = stack.enter_context(ThreadPoolExecutor(READERS, "store-read"))
            self.close = stack.pop_all().close

    async def write(
        self, change: Callable[Concatenate[Database, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        if not self.shared:
            # A SQLite commit is a write to the page cache: quicker than a hop to a thread.
            return change(self._writer, *args, **kwargs)
        job = partial(change, self._writer, *args, **kwargs)
        return await asyncio.get_running_loop().run_in_executor(self._write_thread, job)

    async def read(
        self, query: Callable[Concatenate[Database, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def run() -> T:
            database = self._readers.get()
            try:
                return query(database, *args, **kwargs)
            except StoreError:  # an idle connection learns of a restart only by failing
                return query(database, *args, **kwargs)
            finally:
                self._readers.put(database)

        return await asyncio.get_running_loop().run_in_executor(self._read_threads, run)

    async def tidy(self) -> None:
        """Move SQLite's write-ahead log into its file. Call this often."""
        if not self.shared and await self.read(_drain_log) > MOST_WAL_PAGES:
            # The log restarts only once it is wholly moved, which takes a pause in the writes.
            await self.read(_drain_log)
            await self.write(_drain_log)


def _drain_log(database: Database) -> int:
    return int(database.execute("PRAGMA wal_checkpoint(PASSIVE)")[0][1])
