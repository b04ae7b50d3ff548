"""Group commit: whatever the sessions did in one turn of the loop is one transaction."""

import asyncio
import logging
from collections.abc import Callable

from grpc import StatusCode

from pronc_server import metrics
from pronc_server.refusal import RefusedError, as_refusal
from pronc_server.session import Session
from pronc_server.store import writes
from pronc_server.store.store import Store

log = logging.getLogger(__name__)


class Committer:
    """A session whose write is not stored is given to `discard`, before anyone is woken."""

    def __init__(self, store: Store, discard: Callable[[Session, RefusedError], None]) -> None:
        self._store = store
        self._discard = discard
        self._dirty: dict[Session, None] = {}
        self._waiting: list[asyncio.Future[None]] = []
        self._flusher: asyncio.Task[None] | None = None
        self._failing = False

    def mark(self, session: Session) -> None:
        """Have a session's changes stored, and its lease checked even if it has none."""
        self._dirty[session] = None
        if self._flusher is None:
            self._flusher = asyncio.create_task(self._flush())

    async def settled(self) -> None:
        """Wait until each session marked so far is either stored or discarded."""
        if self._flusher is not None:
            self._waiting.append(done := asyncio.get_running_loop().create_future())
            await done

    async def _flush(self) -> None:
        while self._dirty or self._waiting:
            sessions = [session for session in self._dirty if session.fault is None]
            waiting, self._waiting, self._dirty = self._waiting, [], {}
            if sessions:
                await self._commit(sessions)
            for done in waiting:
                if not done.cancelled():
                    done.set_result(None)
        self._flusher = None

    async def _commit(self, sessions: list[Session]) -> None:
        batch = {}
        for session in sessions:
            try:
                batch[session] = session.take_write()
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
        self._failing = False
        for session in batch:
            if session.lease not in standing:
                moved = "another replica took the session over; send the request again"
                self._discard(session, RefusedError(StatusCode.UNAVAILABLE, moved))
