"""Looks over the whole fleet, slowly enough that no step notices."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable
from operator import itemgetter
from typing import TypeVar

from pronc_server.sessions.status import Status
from pronc_server.sessions.trouble import Standing

T = TypeVar("T")

WORK_SECONDS = 0.0005
REST_SECONDS = 0.001


async def gently(items: Iterable[T]) -> AsyncIterator[T]:
    """Yield the items, with rests in which a step can go all the way through.

    `in_turns` lets the loop go round once, and a step needs several rounds. Unlike a plant, a
    watcher can wait.
    """
    end = time.perf_counter() + WORK_SECONDS
    for item in items:
        yield item
        if time.perf_counter() > end:
            await asyncio.sleep(REST_SECONDS)
            end = time.perf_counter() + WORK_SECONDS


async def survey(statuses: Iterable[Status]) -> list[Standing]:
    """Return each session's standing, trouble first. Pass an iterator, to spread its work too."""
    now, ranked = time.time(), []
    async for status in gently(statuses):
        standing = Standing.of(status, now)
        ranked.append((standing.rank(), standing))
    return [standing for _, standing in sorted(ranked, key=itemgetter(0))]
