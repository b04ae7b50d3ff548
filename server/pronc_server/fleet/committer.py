"""Group commit: changes that arrive together are one transaction, and a lone one does not wait."""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence

from pronc_server import metrics
from pronc_server.fleet.checkpoints import take_write
from pronc_server.loop import aside
from pronc_server.refusal import MovedError, RefusedError, as_refusal
from pronc_server.sessions.session import Session
from pronc_server.store import writes
from pronc_server.store.store import Store

log = logging.getLogger(__name__)

BUSY_SECONDS = 0.001
"""A change this soon after a commit probably has others right behind it."""


class Committer:
    """A session whose write is not stored is given to `discard`, before anyone is woken."""

    def __init__(self, store: Store, discard: Callable[[Session, RefusedError], None]) -> None:
        self._store = store
        self._discard = discard
        self._dirty: dict[Session, bool] = {}
        """The next group. Once it is stored, it says which sessions were passed over as busy."""
        self._waiting: list[asyncio.Future[None]] = []
        self._flusher: asyncio.Task[None] | None = None
        self._last_commit = 0.0
        self._failing = False

    async def commit(self, sessions: Sequence[Session]) -> None:
        """Wait until each is stored or discarded. One with no changes has its lease checked."""
        group = self._dirty
        await self._join(group, sessions)
        for session in filter(group.get, sessions):
            await aside.free(session)
            await self.commit([session])

    async def _join(self, group: dict[Session, bool], sessions: Sequence[Session]) -> None:
        busy = bool(group) or time.monotonic() - self._last_commit < BUSY_SECONDS
        for session in sessions:
            group[session] = False
        if self._store.shared:
            # The write waits for the network, so it gets a task that no caller's end can cancel.
            self._flusher = self._flusher or asyncio.create_task(self._flush_for_waiters())
            self._waiting.append(done := asyncio.get_running_loop().create_future())
            await done
            return
        try:
            if busy:
                await asyncio.sleep(0)
        finally:  # the first of a group to wake stores it all, and SQLite never makes it wait
            if self._dirty is group:
                await self._flush()

    async def _flush_for_waiters(self) -> None:
        while self._waiting:
            waiting, self._waiting = self._waiting, []
            await self._flush()
            for done in waiting:
                if not done.cancelled():
                    done.set_result(None)
        self._flusher = None

    async def _flush(self) -> None:
        sessions, self._dirty = self._dirty, {}
        batch = {}
        for session in sessions:
            try:
                if session.busy:
                    sessions[session] = True
                elif session.fault:
                    self._discard(session, session.fault)
                else:
                    batch[session] = take_write(session)
            except Exception as error:
                self._discard(session, as_refusal(error))
        if not batch:
            return
        try:
            standing = await self._store.write(writes.commit, list(batch.values()))
        except Exception as error:
            refusal = as_refusal(error)
            metrics.STORE_FAILURES.inc()
            if not self._failing:
                log.error("%s", refusal.message)
            self._failing = True
            for session in batch:
                self._discard(session, refusal)
            return
        self._failing, self._last_commit = False, time.monotonic()
        for session in batch:
            if session.lease not in standing:
                self._discard(session, MovedError())
