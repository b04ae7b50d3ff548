"""Shares the event loop between sessions while one of them has a long job."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from time import monotonic
from typing import TypeVar

T = TypeVar("T")

TURN_SECONDS = 0.002


async def in_turns(items: Iterable[T]) -> AsyncIterator[T]:
    """Yield the items, letting other work run whenever theirs has taken a whole turn."""
    end = monotonic() + TURN_SECONDS
    for item in items:
        if monotonic() > end:
            end = await next_turn()
        yield item


async def next_turn() -> float:
    """Let other work run. Return when the new turn ends."""
    await asyncio.sleep(0)
    return monotonic() + TURN_SECONDS
