"""Runs a job on the worker that has the session, which may be this one."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Coroutine
from hashlib import blake2s
from typing import Any, Concatenate, ParamSpec, TypeVar

from pronc_server.fleet.fleet import Fleet
from pronc_server.workers.peer import Peer, worker_away

P = ParamSpec("P")
T = TypeVar("T")


class Crew:
    """A job is a module's function of a fleet. Its arguments and result must survive pickling."""

    def __init__(self, fleet: Fleet, index: int = 0, size: int = 1) -> None:
        self.fleet = fleet
        self.index = index
        self.size = size
        self._peers: dict[int, Peer] = {}

    def owner(self, name: str) -> int:
        """A checksum would not do: it gives names that end in 0 to 3 to the same one of two."""
        digest = blake2s(name.encode(errors="replace"), digest_size=4).digest()
        return int.from_bytes(digest) % self.size

    def ask(
        self,
        job: Callable[Concatenate[Fleet, str, P], Coroutine[Any, Any, T]],
        name: str,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> Awaitable[T]:
        """Run a job about the named session."""
        return self.ask_worker(self.owner(name), job, name, *args, **kwargs)

    def ask_worker(
        self,
        worker: int,
        job: Callable[Concatenate[Fleet, P], Coroutine[Any, Any, T]],
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> Awaitable[T]:
        """Another worker starts on a job at once. This one starts when it is awaited."""
        if worker == self.index:
            return job(self.fleet, *args, **kwargs)
        if peer := self._peers.get(worker):
            return peer.ask(job, args, kwargs)
        return worker_away()

    def meet(self, worker: int, link: socket.socket) -> None:
        """Take a new link to a worker, in place of any to its predecessor."""
        self._peers[worker] = Peer(self.fleet, link)

    async def part(self, seconds: float) -> None:
        """Take no more jobs, and give those in hand some time to finish."""
        await asyncio.gather(*(peer.part(seconds) for peer in self._peers.values()))
