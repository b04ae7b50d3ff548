"""Many sessions at their own pace on two workers, while the page and the metrics are watched."""

import asyncio
import time
from pathlib import Path

from benchmarks.rig import Server
from benchmarks.speed.copies import populate
from benchmarks.speed.figures import Figures, cpu_seconds, resident_mb, spread
from benchmarks.speed.load import WARM_STEPS, streams
from benchmarks.speed.plants import LoadPlant, OfSite, Tracking
from pronc_simulators.sites.house import House

FLEET, SLOW_FLEET = 1000, 5000
ORIGINALS = 32
"""The sessions that are warmed up. A fleet is copies of these."""
PAGE_POLLS = {"/metrics": 5.0, "/api/sessions": 2.0, "/api/session?session=fleet-0&span=2000": 1.0}
"""Seconds between polls: those of the page's two views, and a third of the shipped Prometheus's."""


async def every_second(folder: Path) -> Figures:
    """Tracking plants for a minute. All are of one age, so their refits fall due together."""
    originals = [Tracking("", seed, period=1.0) for seed in range(ORIGINALS)]
    ages = [WARM_STEPS] * ORIGINALS
    server = Server(folder, "--workers", "2")
    return await _run(server, populate(server.store, originals, ages, FLEET), period=1.0, steps=60)


async def every_minute(folder: Path) -> Figures:
    """Houses in their second week, for two minutes. A step is still a quarter hour to them."""
    originals = [OfSite("", House(), seed) for seed in range(ORIGINALS)]
    server = Server(folder, "--workers", "2")
    plants = populate(server.store, originals, _ages(700), SLOW_FLEET)
    return await _run(server, plants, period=60.0, steps=2)


async def recovery(folder: Path) -> Figures:
    """Seconds from the start of a new server, after `kill -9`, with half a journal to replay."""
    originals = [Tracking("", seed, period=1.0) for seed in range(ORIGINALS)]
    server = Server(folder, "--workers", "2")
    plants = populate(server.store, originals, _ages(WARM_STEPS), FLEET)
    with server:
        async with streams(server.address, 1) as [stream]:
            await stream.flat_out(plants, 128)
    started, answered = time.perf_counter(), []
    with server:
        async with streams(server.address, FLEET) as opened:
            for step in asyncio.as_completed(
                [stream.step([plant]) for stream, plant in zip(opened, plants, strict=True)]
            ):
                await step
                answered.append(time.perf_counter() - started)
    return {"first answer s": answered[0], "last answer s": answered[-1]}


def _ages(least: int) -> list[int]:
    """Spread over the longest wait between two refits, and over the steps of a block."""
    return [least + 37 * index % 128 for index in range(ORIGINALS)]


async def _run(server: Server, plants: list[LoadPlant], period: float, steps: int) -> Figures:
    """Each plant has a connection of its own, and its own moment in the period."""
    with server:
        empty, count = resident_mb(server), len(plants)
        async with streams(server.address, count) as opened:
            pairs = [*zip(opened, plants, strict=True)]
            await asyncio.gather(*(stream.step([plant]) for stream, plant in pairs))
            watchers = [asyncio.create_task(_poll(server, *poll)) for poll in PAGE_POLLS.items()]
            runs = [
                stream.paced(plant, period, steps, delay=1 + period * index / count)
                for index, (stream, plant) in enumerate(pairs)
            ]
            before = cpu_seconds(server)
            latencies = [seconds for run in await asyncio.gather(*runs) for seconds in run]
            cpu, memory = cpu_seconds(server) - before, resident_mb(server) - empty
            for watcher in watchers:
                if watcher.done():
                    watcher.result()
                watcher.cancel()
    return spread("step", latencies) | {
        "deadlines missed": sum(seconds > period / 2 for seconds in latencies),
        "the learner's share": sum(s.learners_steps for s in opened) / (count + len(latencies)),
        "CPU ms, watchers included": 1e3 * cpu / len(latencies),
        "MB for each session": memory / count,
    }


async def _poll(server: Server, path: str, period: float) -> None:
    while True:
        await asyncio.to_thread(server.get, path)
        await asyncio.sleep(period)
