"""Jobs and their results, both ways over a socket between two workers.

The socket is one of a pair that the foreman made. It has no address, so only a worker's own pickles
can arrive on it.
"""

import asyncio
import pickle
import socket
import struct
from collections.abc import Callable, Coroutine
from itertools import count
from typing import Any, TypeVar, cast

from grpc import StatusCode

from pronc_server.fleet.fleet import Fleet
from pronc_server.refusal import RefusedError, as_refusal

T = TypeVar("T")
Job = Callable[..., Coroutine[Any, Any, T]]

HEAD = struct.Struct("<IQB")
"""A frame's length, the number of its job, and its kind."""
JOB, RESULT, REFUSAL = range(3)


class Peer(asyncio.Protocol):
    """A job runs to its end even if its caller gives up."""

    def __init__(self, fleet: Fleet, link: socket.socket) -> None:
        self._fleet = fleet
        self._loop = asyncio.get_running_loop()
        self._numbers = count()
        self._waiting: dict[int, asyncio.Future[Any]] = {}
        self._running: set[asyncio.Task[None]] = set()
        self._received = bytearray()
        self._unsent: list[bytes] = []
        self._transport: asyncio.Transport | None = None
        self._parted = False
        self._connecting = asyncio.create_task(
            self._loop.create_connection(lambda: self, sock=link)
        )

    def ask(self, job: Job[T], args: tuple[Any, ...], kwargs: dict[str, Any]) -> asyncio.Future[T]:
        if self._parted:
            return worker_away()
        number = next(self._numbers)
        self._send(number, JOB, (job, args, kwargs))
        result = self._waiting[number] = self._loop.create_future()
        return result

    async def part(self, seconds: float) -> None:
        self._parted = True
        if self._running:
            await asyncio.wait(self._running, timeout=seconds)
        for task in self._running:
            task.cancel()
        if self._transport:
            self._transport.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        self._transport.write(b"".join(self._unsent))
        self._unsent.clear()

    def connection_lost(self, _error: Exception | None) -> None:
        self._parted = True
        for number in list(self._waiting):
            self._take(number, REFUSAL, _away())

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        while len(received) >= HEAD.size:
            length, number, kind = HEAD.unpack_from(received)
            if len(received) < (end := HEAD.size + length):
                return
            body = received[HEAD.size : end]
            del received[:end]
            if kind != JOB:
                self._take(number, kind, pickle.loads(body))
            elif self._parted:
                self._send(number, REFUSAL, _away())
            else:
                self._running.add(self._loop.create_task(self._run(number, body)))

    async def _run(self, number: int, body: bytearray) -> None:
        try:
            job, args, kwargs = pickle.loads(body)
            self._send(number, RESULT, await job(self._fleet, *args, **kwargs))
        except Exception as error:
            self._send(number, REFUSAL, as_refusal(error))
        finally:
            self._running.discard(cast(asyncio.Task[None], asyncio.current_task()))

    def _take(self, number: int, kind: int, value: Any) -> None:
        result = self._waiting.pop(number)
        if result.cancelled():
            return
        if kind == RESULT:
            result.set_result(value)
        else:
            result.set_exception(value)

    def _send(self, number: int, kind: int, value: object) -> None:
        body = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        frame = HEAD.pack(len(body), number, kind) + body
        if self._transport is None:
            self._unsent.append(frame)
        elif not self._transport.is_closing():
            self._transport.write(frame)


def worker_away() -> asyncio.Future[Any]:
    """Return the result of a job whose worker cannot be reached."""
    result: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
    result.set_exception(_away())
    return result


def _away() -> RefusedError:
    message = "the session's worker has stopped; send the request again"
    return RefusedError(StatusCode.UNAVAILABLE, message)
