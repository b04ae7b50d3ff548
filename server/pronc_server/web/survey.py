"""Looks over the whole fleet, slowly enough that no step notices."""

import time
from operator import itemgetter

from pronc_server.loop.slices import gently
from pronc_server.sessions.status import Status
from pronc_server.sessions.trouble import TroubleStanding


async def survey(statuses: list[Status]) -> list[TroubleStanding]:
    """Return each session's standing, trouble first."""
    now, ranked = time.time(), []
    async for status in gently(statuses):
        standing = TroubleStanding.of(status, now)
        ranked.append((standing.rank(), standing))
    return [standing for _, standing in sorted(ranked, key=itemgetter(0))]
