"""A load generator that treats the floor and pronc alike: generated stubs, and nothing more."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

import grpc

from benchmarks.tanks import Tanks, tanks_config
from pronc_api.convert import config_to_wire
from pronc_api.v1 import control_pb2 as wire
from pronc_api.v1.control_pb2_grpc import ControlServiceStub
from pronc_control.config import Config

WRITER = "benchmark"


class Plant:
    def __init__(self, name: str, seed: int) -> None:
        self.name, self.seed = name, seed
        self.tanks = Tanks(seed)
        self.number = 0


class Stream:
    def __init__(self, channel: grpc.aio.Channel) -> None:
        self._call = ControlServiceStub(channel).Control(wait_for_ready=True)

    async def open(self, plant: Plant, **settings: object) -> None:
        config = config_to_wire(Config.parse(tanks_config(seed=plant.seed, **settings)))
        await self._call.write(
            wire.ControlRequest(writer=WRITER, open={"session": plant.name, "config": config})
        )
        _check((await self._call.read()).error)

    async def step(self, plants: Sequence[Plant]) -> float:
        """Step the plants in one message. Return the round trip in seconds."""
        request = wire.ControlRequest(writer=WRITER)
        for plant in plants:
            y, cost = plant.tanks.y, plant.tanks.cost
            request.steps.steps.add(session=plant.name, number=plant.number, y=y, cost=cost)
        sent = time.perf_counter()
        await self._call.write(request)
        response = await self._call.read()
        seconds = time.perf_counter() - sent
        for plant, outcome in zip(plants, response.outcomes.outcomes, strict=True):
            _check(outcome.error)
            plant.tanks.apply(outcome.action.u[:])
            plant.number += 1
        return seconds

    async def paced(self, plant: Plant, period: float, steps: int, delay: float = 0) -> list[float]:
        """Step at a fixed rate. A step that a stall kept from being sent counts that wait too."""
        due, latencies, late = time.perf_counter() + delay, [], 0.0
        for _ in range(steps):
            await asyncio.sleep(max(due - time.perf_counter(), 0))
            latencies.append(late + await self.step([plant]))
            late = max(latencies[-1] - period, 0)
            due += period
        return latencies

    async def flat_out(self, plants: Sequence[Plant], seconds: float) -> int:
        end, steps = time.perf_counter() + seconds, 0
        while time.perf_counter() < end:
            await self.step(plants)
            steps += len(plants)
        return steps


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


async def prepare(
    address: str, prefix: str, count: int, steps: int, **settings: object
) -> list[Plant]:
    """Open sessions, and run each for some steps so that its learner is past its first probing."""
    plants = [Plant(f"{prefix}-{seed}", seed) for seed in range(count)]
    async with streams(address, 1) as [stream]:
        for plant in plants:
            await stream.open(plant, **settings)
        for _ in range(steps):
            await stream.step(plants)
    return plants


def _check(error: wire.Error) -> None:
    if error.code:
        raise RuntimeError(error.message)
