"""A load generator that treats the floor and pronc alike: generated stubs, and nothing more."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

import grpc

from benchmarks.speed.plants import LoadPlant
from pronc_api.convert import config_to_wire
from pronc_api.v1 import control_pb2 as wire
from pronc_api.v1.control_pb2_grpc import ControlServiceStub

WRITER = "benchmark"
WARM_STEPS = 400
"""By this age a tracking plant's learner has ended its first probing, and plans."""


class Stream:
    def __init__(self, channel: grpc.aio.Channel) -> None:
        self._call = ControlServiceStub(channel).Control(wait_for_ready=True)
        self.learners_steps = 0

    async def open(self, plant: LoadPlant) -> None:
        opening = {"session": plant.name, "config": config_to_wire(plant.config)}
        await self._call.write(wire.ControlRequest(writer=WRITER, open=opening))
        _check((await self._call.read()).error)

    async def step(self, plants: Sequence[LoadPlant]) -> float:
        """Step the plants in one message. Return the round trip in seconds."""
        request = wire.ControlRequest(writer=WRITER)
        request.steps.steps.extend([plant.message() for plant in plants])
        sent = time.perf_counter()
        await self._call.write(request)
        response = await self._call.read()
        seconds = time.perf_counter() - sent
        for plant, outcome in zip(plants, response.outcomes.outcomes, strict=True):
            _check(outcome.error)
            plant.apply(outcome.action.u[:])
            self.learners_steps += outcome.action.source == wire.SOURCE_LEARNER
        return seconds

    async def paced(
        self, plant: LoadPlant, period: float, steps: int, delay: float = 0
    ) -> list[float]:
        """Step at a fixed rate. A step that a stall kept from being sent counts that wait too."""
        due, latencies, late = time.perf_counter() + delay, [], 0.0
        for _ in range(steps):
            await asyncio.sleep(max(due - time.perf_counter(), 0))
            latencies.append(late + await self.step([plant]))
            late = max(latencies[-1] - period, 0)
            due += period
        return latencies

    async def flat_out(self, plants: Sequence[LoadPlant], messages: int) -> list[float]:
        return [await self.step(plants) for _ in range(messages)]


@asynccontextmanager
async def streams(address: str, count: int) -> AsyncIterator[list[Stream]]:
    """Open streams, each on a connection of its own."""
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
    async with AsyncExitStack() as stack:
        channels = [grpc.aio.insecure_channel(address, options) for _ in range(count)]
        for channel in channels:
            await stack.enter_async_context(channel)
            await channel.channel_ready()
        yield [Stream(channel) for channel in channels]


async def prepare(address: str, plants: Sequence[LoadPlant], steps: int) -> None:
    """Open the plants' sessions, and run them for some steps."""
    async with streams(address, 1) as [stream]:
        for plant in plants:
            await stream.open(plant)
        await stream.flat_out(plants, steps)


def _check(error: wire.Error) -> None:
    if error.code:
        raise RuntimeError(error.message)
