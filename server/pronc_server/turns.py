"""Shares the event loop between sessions while one of them has a long job."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from time import perf_counter
from typing import TypeVar

T = TypeVar("T")

TURN_SECONDS = 0.002


async def in_turns(items: Iterable[T]) -> AsyncIterator[T]:
    """Yield the items, letting other work run whenever theirs has taken a whole turn."""
    end = perf_counter() + TURN_SECONDS
    for item in items:
        if perf_counter() > end:
            await asyncio.sleep(0)
            end = perf_counter() + TURN_SECONDS
        yield item
