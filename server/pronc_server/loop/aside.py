"""Takes a session's heavy work off the event loop, where it would hold up every step.

While a thread has a session, nothing else may touch it. So whoever changes one or uses its learner
does that through `run`, or straight after `free`. Only its status can be asked for at any time.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from pronc_server.sessions.session import Session

T = TypeVar("T")

THREADS = 8

_threads = ThreadPoolExecutor(THREADS, "heavy-session")


async def free(session: Session) -> None:
    while session.busy:
        await asyncio.wait([session.busy])


async def run(session: Session, work: Callable[[], T]) -> T:
    """Do light work at once. Work that has started goes on if the caller gives up."""
    if not session.heavy:
        return work()
    await free(session)
    return await asyncio.shield(start(session, work))


def start(session: Session, work: Callable[[], T]) -> asyncio.Future[T]:
    """Give a free session to a thread."""

    def release(_: object) -> None:
        assert session.busy is not None
        session.busy.set_result(None)
        session.busy = None

    loop = asyncio.get_running_loop()
    session.held_status, session.busy = session.status(), loop.create_future()
    result = loop.run_in_executor(_threads, work)
    result.add_done_callback(release)
    return result
