"""The status of every session, fresh from whichever worker runs it."""

import asyncio
from contextlib import suppress

from pronc_server.fleet.fleet import Fleet, stored_status
from pronc_server.loop.slices import gently
from pronc_server.refusal import RefusedError
from pronc_server.sessions.status import Status
from pronc_server.store.records import Lease, Listing
from pronc_server.workers.crew import Crew

STATUSES_AT_ONCE = 32
PATIENCE = 2.0
"""Seconds. The sessions of a worker that takes longer to answer are shown as last stored."""


async def statuses(crew: Crew, listings: list[Listing]) -> list[Status]:
    fresh = await running(crew)
    return [fresh.get(entry.lease) or stored_status(entry) async for entry in gently(listings)]


async def running(crew: Crew) -> dict[Lease, Status]:
    """Describe the sessions in this server's memory."""
    found: dict[Lease, Status] = {}

    async def count_in(worker: int) -> None:
        with suppress(RefusedError, TimeoutError):
            async with asyncio.timeout(PATIENCE):
                names = await crew.ask_worker(worker, _names)
            async for start in gently(range(0, len(names), STATUSES_AT_ONCE)):
                some = names[start : start + STATUSES_AT_ONCE]
                async with asyncio.timeout(PATIENCE):
                    found.update(await crew.ask_worker(worker, _statuses, some))

    await asyncio.gather(*map(count_in, range(crew.size)))
    return found


async def _names(fleet: Fleet) -> list[str]:
    return [*fleet.resident]


async def _statuses(fleet: Fleet, names: list[str]) -> dict[Lease, Status]:
    sessions = filter(None, map(fleet.resident.get, names))
    return {session.lease: session.status() for session in sessions}
