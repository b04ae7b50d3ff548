"""Requests to stop a bridge, from signals and from a console that is being closed."""

import asyncio
import signal
import sys
import threading
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

T = TypeVar("T")

LONGEST_NAP = 0.1
"""Seconds, which bounds how long a request goes unnoticed."""
SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")
CTRL_CLOSE_EVENT, CTRL_SHUTDOWN_EVENT = 2, 6


class Stop:
    """The first request ends the work. A second asks to go safe without regard to `max_rate`."""

    def __init__(self) -> None:
        self.requests = 0
        self._over = threading.Event()

    def request(self, *_: object) -> None:
        """This takes no lock, so a signal handler may call it."""
        self.requests += 1

    def on_console_event(self, event: int) -> bool:
        """Windows ends the process when this returns, or after 5 s. So hurry, and do not return."""
        if event not in (CTRL_CLOSE_EVENT, CTRL_SHUTDOWN_EVENT):
            return False
        self.requests += 2
        return self._over.wait()

    async def nap(self, seconds: float, *, ignoring: int = 0) -> None:
        """Sleep, but wake at a request to stop after the first `ignoring`."""
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0 and self.requests <= ignoring:
            await asyncio.sleep(min(left, LONGEST_NAP))

    async def unless_requested(self, work: Coroutine[Any, Any, T]) -> T | None:
        """Return the work's result, or cancel it on a request and return None."""
        task = asyncio.create_task(work)
        while not task.done() and not self.requests:
            await asyncio.wait([task], timeout=LONGEST_NAP)
        task.cancel()
        await asyncio.wait([task])
        return None if task.cancelled() else task.result()

    @contextmanager
    def listening(self) -> Iterator[None]:
        for number in (getattr(signal, name) for name in SIGNALS if hasattr(signal, name)):
            # Under nohup, SIGHUP must stay ignored. A shell ignores a job's SIGINT unasked.
            if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self.request)
        if sys.platform == "win32":
            import ctypes

            self._handler = ctypes.WINFUNCTYPE(ctypes.c_int, ctypes.c_uint)(self.on_console_event)
            ctypes.windll.kernel32.SetConsoleCtrlHandler(self._handler, True)
        try:
            yield
        finally:
            self._over.set()
