"""Runs the store's queries and transactions without holding up the event loop."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryFile
from typing import Concatenate, ParamSpec, TypeVar

from pronc_server.store import schema, writes
from pronc_server.store.database import Database
from pronc_server.store.records import DamageError, StalledError, StoreError
from pronc_server.store.sqlite import (
    SQLite,
    WriteLock,
    drafting,
    flush_log,
    refuse_if_emptied,
    reserve,
)

P = ParamSpec("P")
T = TypeVar("T")

READERS = 3


def is_url(location: str) -> bool:
    return "://" in location


def file_of(location: str) -> Path:
    return Path(location).expanduser().resolve()


def connector(location: str) -> Callable[[], Database]:
    """Return what connects to a SQLite file's path or to a `postgresql://` URL."""
    if not is_url(location):
        return partial(SQLite, file_of(location))
    if not location.startswith(("postgresql://", "postgres://")):
        raise StoreError("a store is a file's path or a postgresql:// URL")
    try:
        from pronc_server.store.postgresql import PostgreSQL
    except ImportError:
        raise StoreError('PostgreSQL needs an extra: pip install ".[postgresql]"') from None
    return partial(PostgreSQL, location)


@contextmanager
def prepared(location: str, writers: int = 1) -> Iterator[AbstractContextManager[None]]:
    """Create or upgrade a store, and keep other servers from a file. Yield the write lock.

    No connection to the store stays open, so the writers may be forked.
    """
    with ExitStack() as stack:
        write_lock: AbstractContextManager[None] = nullcontext()
        if not is_url(location):
            stack.enter_context(closing(reserve(path := file_of(location))))
            refuse_if_emptied(path)
            if not path.exists():
                with drafting(path) as draft, closing(SQLite(draft)) as new:
                    schema.prepare(new)
            if writers > 1:
                write_lock = WriteLock(stack.enter_context(TemporaryFile(dir=path.parent)))
        with closing(connector(location)()) as database:
            schema.prepare(database)
        yield write_lock


@contextmanager
def opened(location: str) -> Iterator[Database]:
    """Yield the only connection that writes, to a store that is created or upgraded if need be."""
    with prepared(location), closing(connector(location)()) as database:
        yield database


class Store:
    """Writes happen one at a time, in the order asked. Reads run beside them, in threads."""

    def __init__(
        self, location: str, write_lock: AbstractContextManager[None] | None = None
    ) -> None:
        """With a `write_lock`, the store has been `prepared` already."""
        self.shared = is_url(location)
        """Whether other replicas may use it too."""
        self.stalled = False
        """Whether a write has missed its deadline, and none has been answered since."""
        self._location = location
        connect = connector(location)
        with ExitStack() as stack:
            self._write_lock = write_lock or stack.enter_context(prepared(location))
            # Closing may checkpoint. The stack unwinds in reverse: lock, close the writer, unlock.
            stack.push(self._write_lock.__exit__)
            self._writer = stack.enter_context(closing(connect()))
            stack.callback(self._write_lock.__enter__)
            with self._write_lock:
                self._writer.adopt()
            self._readers: SimpleQueue[Database] = SimpleQueue()
            for _ in range(READERS):
                self._readers.put(stack.enter_context(closing(connect())))
            self._write_thread = ThreadPoolExecutor(1, "store-write")
            self._read_threads = ThreadPoolExecutor(READERS, "store-read")
            for threads in (self._write_thread, self._read_threads):
                stack.callback(threads.shutdown, cancel_futures=True)
            self.close = stack.pop_all().close

    async def write(
        self, change: Callable[Concatenate[Database, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        if not self.shared:
            # A SQLite commit is a write to the page cache: quicker than a hop to a thread.
            with self._write_lock:
                return change(self._writer, *args, **kwargs)
        self._refuse_if_stalled()
        job = partial(self._write_or_stall, partial(change, self._writer, *args, **kwargs))
        return await asyncio.get_running_loop().run_in_executor(self._write_thread, job)

    async def read(
        self, query: Callable[Concatenate[Database, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        def run() -> T:
            database = self._readers.get()
            try:
                return query(database, *args, **kwargs)
            except (StalledError, DamageError):
                raise
            except StoreError:  # an idle connection learns of a restart only by failing
                return query(database, *args, **kwargs)
            finally:
                self._readers.put(database)

        return await asyncio.get_running_loop().run_in_executor(self._read_threads, run)

    async def tidy(self) -> None:
        """Flush SQLite's latest commits, or see whether PostgreSQL commits again. Call it often."""
        loop = asyncio.get_running_loop()
        if not self.shared:
            await loop.run_in_executor(self._write_thread, flush_log, file_of(self._location))
        elif self.stalled:
            await loop.run_in_executor(self._write_thread, writes.probe, self._writer)
            self.stalled = False

    def _write_or_stall(self, job: Callable[[], T]) -> T:
        self._refuse_if_stalled()
        try:
            return job()
        except StalledError:
            self.stalled = True
            raise

    def _refuse_if_stalled(self) -> None:
        """Writes that each waited out the deadline in turn would hold up a stop for minutes."""
        if self.stalled:
            raise StalledError("PostgreSQL does not commit: is it, or a synchronous standby, down?")
