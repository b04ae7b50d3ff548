"""Collects cyclic garbage on a schedule that keeps steps from waiting.

Python's own schedule counts the objects that survive. Each step replaces some of its session's, so
with many sessions it would walk all of them every few seconds, and find nothing.
"""

import gc
import sys
from collections.abc import Sized


class Collector:
    """Takes over from Python's schedule, for the whole process."""

    def __init__(self, sessions: Sized) -> None:
        gc.disable()
        gc.freeze()  # full collections then skip the imported libraries
        self._sessions = sessions
        self._most_sessions = 0
        self._needed_blocks = self._blocks = sys.getallocatedblocks()

    async def collect_young(self) -> None:
        """Call this often: its time grows with the objects made since the last call."""
        gc.collect(0)

    async def collect_all_if_due(self) -> None:
        """It is due once the heap has doubled, new sessions aside, or over half of them left."""
        blocks, sessions = sys.getallocatedblocks(), len(self._sessions)
        if sessions > self._most_sessions:
            self._needed_blocks += blocks - self._blocks
            self._most_sessions = sessions
        if blocks > 2 * self._needed_blocks or 2 * sessions < self._most_sessions:
            gc.collect()
            self._needed_blocks = blocks = sys.getallocatedblocks()
            self._most_sessions = sessions
        self._blocks, self._needed_blocks = blocks, min(self._needed_blocks, blocks)
