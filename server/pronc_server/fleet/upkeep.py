"""The server's periodic chores. Each works a little at a time, so that no step waits long."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from grpc import StatusCode

from pronc_server import metrics
from pronc_server.fleet.fleet import Fleet
from pronc_server.refusal import RefusedError
from pronc_server.sessions.session import Session
from pronc_server.store import reads, writes
from pronc_server.store.records import StoreError

log = logging.getLogger(__name__)

SESSIONS_AT_ONCE = 16
IDLE_PERIODS = 3
PRUNE_REST_SECONDS = 0.005


async def repeat(seconds: float, chore: Callable[[], Awaitable[None]]) -> None:
    """Do a chore for ever. No failure of one round stops the next."""
    while True:
        try:
            await chore()
        except StoreError as error:
            metrics.STORE_FAILURES.inc()
            log.error("the store failed: %s", error)
        except Exception:
            log.exception("a chore failed")
        await asyncio.sleep(seconds)


async def sweep(fleet: Fleet, idle_seconds: float, spread: float) -> None:
    """Store each changed status, for other replicas to show, and drop idle sessions from memory.

    The work is spread over `spread` seconds.
    """
    groups = _groups(fleet)
    for group in groups:
        changed = []
        for session in group:
            if session.busy:
                continue
            session.notice_silence(time.time())
            if session.journal.unpublished:
                session.journal.wants_status = True
                changed.append(session)
            elif _is_idle(session, idle_seconds):
                fleet.discard(session, RefusedError(StatusCode.UNAVAILABLE, "the session was idle"))
        if changed:
            await fleet.committer.commit(changed)
        await asyncio.sleep(spread / len(groups))


async def prune(fleet: Fleet, key: int, before: float) -> int:
    """Delete one session's history from before a time. Return how many steps went."""
    total = 0
    while steps := await fleet.store.write(writes.prune, key, before):
        total += steps
        await asyncio.sleep(0)
    return total


async def retain(fleet: Fleet, seconds: float) -> None:
    for listing in await fleet.store.read(reads.listings):
        await prune(fleet, listing.lease.key, time.time() - seconds)
        await asyncio.sleep(PRUNE_REST_SECONDS)


async def checkpoint_all(fleet: Fleet) -> None:
    """Checkpoint every session, so that the next server has nothing to replay."""
    for group in _groups(fleet):
        for session in group:
            session.journal.wants_checkpoint |= bool(session.journal.rows)
        await fleet.committer.commit(group)


def _groups(fleet: Fleet) -> list[list[Session]]:
    sessions = list(fleet.resident.values())
    return [sessions[i : i + SESSIONS_AT_ONCE] for i in range(0, len(sessions), SESSIONS_AT_ONCE)]


def _is_idle(session: Session, idle_seconds: float) -> bool:
    quiet = time.monotonic() - session.touched
    expected = IDLE_PERIODS * (session.config.period or 0) if session.writer else 0
    return quiet > max(idle_seconds, expected)
