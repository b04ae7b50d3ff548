"""Gives each session that lacks its learner a new one, while its baseline runs the plant."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence

from pronc_control.state import State
from pronc_server.fleet import checkpoints, relearning
from pronc_server.loop import aside
from pronc_server.sessions.session import Session
from pronc_server.store import reads, snapshot
from pronc_server.store.records import StoreError
from pronc_server.store.store import Store

log = logging.getLogger(__name__)

MOST_WAIT = 4.0
"""Seconds that a request waits for a study, so that a short one costs the plant no step."""
WAIT_SHARE = 0.25
"""Of the plant's deadline, if it has one."""
RETRY_SECONDS = 1.0


class Studies:
    def __init__(
        self, store: Store, commit: Callable[[Sequence[Session]], Awaitable[None]]
    ) -> None:
        self._store = store
        self._commit = commit
        self._tasks: dict[Session, asyncio.Task[None]] = {}
        self._turn = asyncio.Lock()
        """One at a time, so that after an upgrade the first plants have their learners soon."""

    async def begin(self, session: Session) -> None:
        """Start a session's study if it wants one, and wait a little for its end."""
        if not session.journal.wants_relearning or session.fault:
            return
        session.controller.await_learner()
        queued = bool(self._tasks)
        if session not in self._tasks:
            task = self._tasks[session] = asyncio.create_task(self._study(session))
            task.add_done_callback(lambda _: self._tasks.pop(session))
        if not queued:
            deadline = session.config.deadline or session.config.period
            seconds = min(MOST_WAIT, WAIT_SHARE * deadline) if deadline else MOST_WAIT
            await asyncio.wait([self._tasks[session]], timeout=seconds)

    def drop(self, session: Session) -> None:
        if task := self._tasks.get(session):
            task.cancel()

    async def _study(self, session: Session) -> None:
        journal = session.journal
        async with self._turn:
            while journal.wants_relearning:  # a rollback may bring a learner first
                config = session.config
                try:
                    learner = await self._learn(session)
                except StoreError as error:
                    log.error("cannot read the history of %r: %s", session.name, error)
                    await asyncio.sleep(RETRY_SECONDS)
                    continue
                await aside.free(session)
                if journal.wants_relearning and session.config is config:
                    session.controller.roll_back(learner)
                    journal.wants_relearning = False
                    checkpoints.keep_restore_point(session)
                    session.note_change("config", "a new learner learned from the history")
        await self._commit([session])

    async def _learn(self, session: Session) -> State:
        """Go on from the restore point that the learner descends from, or else start anew."""
        key, config, (step, since) = session.lease.key, session.config, session.journal.lineage
        point, start = await self._store.read(reads.restore_point, key, step), None
        if point and point.step == step and point.body:
            start = checkpoints.usable_learner(config, snapshot.decode(point.body))
        first = since if start else 0
        readings = await relearning.recent_log(self._store, key, config, first, session.next_step)
        return await relearning.learn(config, readings, start)
