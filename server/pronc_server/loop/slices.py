"""Cuts a long job into time slices, so that steps share the event loop with it."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from time import monotonic, perf_counter
from typing import TypeVar

T = TypeVar("T")

SLICE_SECONDS = 0.002
WORK_SECONDS = 0.0005
REST_SECONDS = 0.001


async def in_slices(items: Iterable[T]) -> AsyncIterator[T]:
    """Yield the items, letting other work run whenever theirs has taken a whole slice."""
    end = monotonic() + SLICE_SECONDS
    for item in items:
        if monotonic() > end:
            end = await next_slice()
        yield item


async def gently(items: Iterable[T]) -> AsyncIterator[T]:
    """Yield the items, with rests in which a step can go all the way through.

    `in_slices` lets the loop go round once, and a step needs several rounds. Unlike a plant, a
    page or a scrape can wait.
    """
    end = perf_counter() + WORK_SECONDS
    for item in items:
        yield item
        if perf_counter() > end:
            await asyncio.sleep(REST_SECONDS)
            end = perf_counter() + WORK_SECONDS


async def next_slice() -> float:
    """Let other work run. Return when the new slice ends."""
    await asyncio.sleep(0)
    return monotonic() + SLICE_SECONDS
