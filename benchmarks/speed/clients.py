"""A step through each client, beside the round trip of a bare echo."""

import asyncio
import sys
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

import pronc
from benchmarks.rig import Server
from benchmarks.speed.figures import Figures, spread
from benchmarks.speed.load import WARM_STEPS, Stream, prepare, streams
from benchmarks.speed.plants import LoadPlant, OfSite, Tracking
from pronc_simulators.sites.house import House

STEPS = WARM_STEPS
"""In a block. The first block of each client is not counted."""

Block = Callable[[float], Awaitable[list[float]]]


async def one_step(folder: Path, blocks: int = 10, pause: float = 0.0) -> Figures:
    """Steps `pause` seconds apart, in blocks that take turns, so that all meet the same noise."""
    floor = Server(folder)
    floor.command = [sys.executable, "-m", "benchmarks.speed.echo", floor.address]
    with floor, Server(folder) as server, pronc.connect(server.address) as blocking:
        async with (
            streams(floor.address, 1) as [echo],
            streams(server.address, 1) as [generated],
            pronc.aio.connect(server.address) as client,
        ):
            await prepare(server.address, [plant := Tracking("generated")], 0)
            timed = Tracking("timed", period=1.0)
            runs = {
                "echo": _generated(echo, Tracking("echo")),
                "generated": _generated(generated, plant),
                "asyncio": await _asyncio(client, Tracking("asyncio")),
                "blocking": _blocking(blocking, Tracking("blocking")),
                "blocking, period": _blocking(blocking, timed),
                "blocking, mode off": _blocking(blocking, Tracking("off", mode="off")),
                "blocking, house": _blocking(blocking, OfSite("house", House())),
            }
            found = defaultdict(list)
            for turn in range(1 + blocks):
                for label, run in runs.items():
                    seconds = await run(pause if turn else 0.0)
                    found[label] += seconds if turn else []
    figures = {k: v for label, times in found.items() for k, v in spread(label, times).items()}
    for quantile in ("p50", "p99"):
        ratio = figures[f"blocking {quantile} ms"] / figures[f"echo {quantile} ms"]
        figures[f"blocking over echo, {quantile}"] = ratio
    return figures


def many_steps(folder: Path) -> Figures:
    """`step_many` of the blocking client on two workers, from the sessions' first steps on."""
    figures = {}
    with Server(folder, "--workers", "2") as server, pronc.connect(server.address) as client:
        for count, calls in ((10, 400), (100, 100), (1000, 20)):
            plants = [Tracking(f"{count}-{seed}", seed) for seed in range(count)]
            started = time.perf_counter()
            sessions = {client.open(plant.name, plant.config): plant for plant in plants}
            figures[f"open of {count}, each, ms"] = 1e3 * (time.perf_counter() - started) / count
            seconds = []
            for _ in range(calls):
                readings = {session: plant.reading() for session, plant in sessions.items()}
                started = time.perf_counter()
                actions = client.step_many(readings)
                seconds.append(time.perf_counter() - started)
                for session, plant in sessions.items():
                    plant.apply(actions[session].u.tolist())
            figures |= spread(f"step_many of {count}", seconds)
    return figures


def _rest(seconds: float) -> None:
    if seconds:
        time.sleep(seconds)


def _generated(stream: Stream, plant: LoadPlant) -> Block:
    async def run(pause: float) -> list[float]:
        seconds = []
        for _ in range(STEPS):
            seconds.append(await stream.step([plant]))
            _rest(pause)
        return seconds

    return run


def _blocking(client: pronc.Client, plant: LoadPlant) -> Block:
    session = client.open(plant.name, plant.config)

    def run(pause: float) -> list[float]:
        seconds = []
        for _ in range(STEPS):
            y, cost, details = plant.now()
            started = time.perf_counter()
            action = session.step(y, cost, **details)
            seconds.append(time.perf_counter() - started)
            plant.apply(action.u.tolist())
            _rest(pause)
        return seconds

    return partial(asyncio.to_thread, run)


async def _asyncio(client: pronc.aio.Client, plant: LoadPlant) -> Block:
    session = await client.open(plant.name, plant.config)

    async def run(pause: float) -> list[float]:
        seconds = []
        for _ in range(STEPS):
            y, cost, details = plant.now()
            started = time.perf_counter()
            action = await session.step(y, cost, **details)
            seconds.append(time.perf_counter() - started)
            plant.apply(action.u.tolist())
            _rest(pause)
        return seconds

    return run
