"""A deadline for blocking calls that have none of their own."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Lock, Thread

LOOK_SECONDS = 0.25


class Watchdog:
    """One thread watches every call, as starting a timer for each would cost a step dearly."""

    def __init__(self, interrupt: Callable[[], None]) -> None:
        self._interrupt = interrupt
        self._deadline = math.inf
        self._expired = False
        self._lock = Lock()
        self._stopped = Event()
        self.stop = self._stopped.set
        Thread(target=self._watch, name="store-watchdog", daemon=True).start()

    @contextmanager
    def watching(self, seconds: float) -> Iterator[None]:
        """Interrupt a block that takes too long, and raise `TimeoutError` however it then ends."""
        self._deadline, self._expired = time.monotonic() + seconds, False
        try:
            yield
        finally:
            with self._lock:
                self._deadline = math.inf
            if self._expired:
                raise TimeoutError

    def _watch(self) -> None:
        while not self._stopped.wait(LOOK_SECONDS):
            with self._lock:
                if time.monotonic() > self._deadline:
                    self._deadline, self._expired = math.inf, True
                    self._interrupt()
