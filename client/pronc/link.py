"""The connection to a server: its channel, its streams, and retries."""

import asyncio
import time
import uuid
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, TypeVar

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from pronc import errors
from pronc.forks import refuse_forked_child
from pronc.target import Target, advice
from pronc_api.limits import MAX_MESSAGE_BYTES
from pronc_api.v1.control_pb2 import ControlRequest, ControlResponse
from pronc_api.v1.control_pb2_grpc import ControlServiceStub

T = TypeVar("T")
Stream = grpc.aio.StreamStreamCall[ControlRequest, ControlResponse]


POLL_SECONDS = 0.02
"""The longest pause of a caller that waits for its courier."""
ONE_TRY_SECONDS = 0.5
"""With no time to wait for a server to appear, one that is there must still get to answer."""
WRITER_BYTES = 100
"""Room in a message for its writer's name, which is added last."""


def pauses(longest: float = 0.1) -> Iterator[float]:
    """Seconds between tries: the first follow quickly, since most troubles are brief."""
    pause = 0.001
    while True:
        yield pause
        pause = min(2 * pause, longest)


def fits(request: ControlRequest) -> bool:
    return request.ByteSize() < MAX_MESSAGE_BYTES - WRITER_BYTES


class Link:
    """Each request has a stream to itself while it waits, so no session waits for another.

    A request that is given up takes its stream with it: a late reply has nowhere to arrive.
    """

    def __init__(self, target: Target, timeout: float) -> None:
        if not 0 < timeout < float("inf"):
            raise errors.InvalidArgumentError(f"timeout: must be a positive number, not {timeout}")
        refuse_forked_child()
        self.timeout = timeout
        self.away = False
        """Whether the server was waited for in vain, and has not answered since."""
        self.offset: float | None = None
        """The server's clock less this computer's, if anything too low."""
        self._target = target
        self._channel = target.async_channel()
        self._control = ControlServiceStub(self._channel).Control
        self._idle: list[Stream] = []
        self._writer = uuid.uuid4().hex
        self._closed = False

    def clock(self) -> float:
        """Return the time on the server's clock."""
        return time.time() + (self.offset or 0.0)

    async def greet(self, seconds: float) -> None:
        """Wait for a server to answer at the address."""
        health: Any = health_pb2_grpc.HealthStub(self._channel)  # its type stubs lack the methods

        async def check() -> None:
            try:
                await health.Check(health_pb2.HealthCheckRequest())
            except grpc.aio.AioRpcError as error:
                raise errors.UnavailableError(error.details()) from None

        try:
            await self.persist(check, ONE_TRY_SECONDS if seconds == 0 else seconds)
        except errors.UnavailableError as error:
            self.away = True
            raise errors.UnavailableError(f"{error}. {advice(str(error))}") from None

    async def persist(self, attempt: Callable[[], Awaitable[T]], seconds: float) -> T:
        """Try again after each passing trouble, until the time is up."""
        trouble, waits = "", pauses()
        try:
            async with asyncio.timeout(seconds):
                while True:
                    try:
                        return await attempt()
                    except errors.UnavailableError as error:
                        trouble = str(error)
                    await asyncio.sleep(next(waits))
        except TimeoutError:
            raise self.silence(seconds, trouble) from None

    def silence(self, seconds: float, trouble: str) -> errors.UnavailableError:
        message = f"no answer from a pronc server at {self._target.address} within {seconds:g} s"
        return errors.UnavailableError(f"{message} ({trouble})" if trouble else message)

    async def call(self, request: ControlRequest) -> ControlResponse:
        """Send one request, once."""
        refuse_forked_child()
        if self._closed:
            raise errors.Error("the client is closed: connect again")
        request.writer, sent = self._writer, time.time()
        stream = self._idle.pop() if self._idle else self._control(metadata=self._target.metadata)
        try:
            response = await _exchange(stream, request)
        except BaseException:
            stream.cancel()
            raise
        if response is None:
            self._forget_streams()  # they shared the connection
            failure = errors.from_code((await stream.code()).value[0], await stream.details())
            if isinstance(failure, errors.LimitError) and not request.HasField("open"):
                raise errors.UnavailableError(str(failure))  # a stream may soon be free
            raise failure
        self.away = False
        # The server read its clock at some time during the call, so a quicker call told more.
        least, most = response.clock - time.time(), response.clock - sent
        if self.offset is None or not least <= self.offset <= most:
            self.offset = least
        self._idle.append(stream)
        if response.HasField("error"):
            raise errors.from_code(response.error.code, response.error.message)
        return response

    async def close(self) -> None:
        self._closed = True
        self._forget_streams()
        await self._channel.close()

    def _forget_streams(self) -> None:
        while self._idle:
            self._idle.pop().cancel()


async def _exchange(stream: Stream, request: ControlRequest) -> ControlResponse | None:
    """Return the response, or None if the stream has ended."""
    try:
        await stream.write(request)
        response = await stream.read()
    except (grpc.aio.AioRpcError, asyncio.InvalidStateError):
        return None
    except asyncio.CancelledError:
        task = asyncio.current_task()
        if task and task.cancelling():
            raise
        return None  # gRPC's way of saying that the call was cancelled, not this task
    return response if isinstance(response, ControlResponse) else None
