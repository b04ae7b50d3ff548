"""The measures. Each returns named figures."""

import asyncio
import statistics
import time
from itertools import product
from pathlib import Path

import numpy as np

import pronc
from benchmarks.rig import Server
from benchmarks.speed.copies import multiply
from benchmarks.speed.load import Plant, prepare, streams
from benchmarks.speed.timed import Timed
from benchmarks.tanks import Tanks, tanks_config
from pronc_control.config import MAX_INPUTS
from pronc_server.sessions.journal import TIMED_CHECKPOINT_ENTRIES
from pronc_server.store.snapshot import encode

Figures = dict[str, float]

KINDS = ("combine", "auto")
WARM_STEPS = 400
PAGE_POLLS = {"/metrics": 5.0, "/api/sessions": 2.0, "/api/session?session=fleet-0&span=2000": 1.0}
"""Seconds between polls: those of the page's two views, and a third of the shipped Prometheus's."""


def cpu_seconds(server: Server) -> float:
    threads = Path(f"/proc/{server.process.pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def resident_mb(server: Server) -> float:
    return int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[1]) * 4096 / 1e6


def _quantiles(latencies: list[float]) -> Figures:
    p50, p99, worst = 1e3 * np.quantile(latencies, [0.5, 0.99, 1])
    return {"p50 ms": p50, "p99 ms": p99, "worst ms": worst}


async def one_stream(floor: Server, server: Server) -> Figures:
    """200 steps a second, in alternating blocks so that both servers meet the same noise."""
    latencies: dict[str, list[float]] = {"floor": [], "pronc": []}
    [plant] = await prepare(server.address, "one", 1, WARM_STEPS)
    async with streams(floor.address, 1) as [bare], streams(server.address, 1) as [full]:
        for _ in range(10):
            latencies["floor"] += await bare.paced(Plant("one-0", 0), 0.005, 400)
            latencies["pronc"] += await full.paced(plant, 0.005, 400)
    return {f"{k} {q}": v for k, found in latencies.items() for q, v in _quantiles(found).items()}


async def throughput(floor: Server, server: Server) -> Figures:
    """100 plants flat out: each on its own stream, and then all in each message."""
    loads = {
        "floor": (floor, [Plant(f"off-{seed}", seed) for seed in range(100)]),
        "off": (server, await prepare(server.address, "off", 100, 1, mode="off")),
        "learning": (server, await prepare(server.address, "on", 100, WARM_STEPS)),
    }
    found: dict[str, list[float]] = {}
    for _ in range(3):
        for label, (target, plants) in loads.items():
            for shape, groups in (("streams", [[p] for p in plants]), ("batch", [plants])):
                rate, cpu = await _flat_out(target, groups)
                found.setdefault(f"{shape} {label} steps/s", []).append(rate)
                found.setdefault(f"{shape} {label} CPU us", []).append(cpu)
    return {name: statistics.median(values) for name, values in sorted(found.items())}


async def _flat_out(server: Server, groups: list[list[Plant]]) -> tuple[float, float]:
    async with streams(server.address, len(groups)) as opened:
        started, cpu = time.perf_counter(), cpu_seconds(server)
        runs = [stream.flat_out(group, 3) for stream, group in zip(opened, groups, strict=True)]
        steps = sum(await asyncio.gather(*runs))
        return steps / (time.perf_counter() - started), 1e6 * (cpu_seconds(server) - cpu) / steps


async def fleet(_floor: Server, server: Server, count: int) -> Figures:
    """Sessions at 1 Hz while watched; then their recovery from `kill -9`."""
    empty = resident_mb(server)
    originals = TIMED_CHECKPOINT_ENTRIES
    plants = await prepare(server.address, "fleet", originals, WARM_STEPS, period=1.0)
    server.kill()
    plants = multiply(server.store, plants, count)
    server.start()
    async with streams(server.address, count) as opened:
        await asyncio.gather(*(s.step([p]) for s, p in zip(opened, plants, strict=True)))
        watchers = [asyncio.create_task(_poll(server, *poll)) for poll in PAGE_POLLS.items()]
        runs = [
            stream.paced(plant, 1.0, 60, delay=1 + index / count)
            for index, (stream, plant) in enumerate(zip(opened, plants, strict=True))
        ]
        before = cpu_seconds(server)
        latencies = [seconds for run in await asyncio.gather(*runs) for seconds in run]
        cpu = (cpu_seconds(server) - before) / len(latencies)
        memory = (resident_mb(server) - empty) / count
    for watcher in watchers:
        if watcher.done():
            watcher.result()
        watcher.cancel()

    server.kill()
    started = time.perf_counter()
    server.start()
    async with streams(server.address, count) as opened:
        steps = [stream.step([plant]) for stream, plant in zip(opened, plants, strict=True)]
        answered = []
        for step in asyncio.as_completed(steps):
            await step
            answered.append(time.perf_counter() - started)
    return _quantiles(latencies) | {
        "deadlines missed": sum(seconds > 0.5 for seconds in latencies),
        "CPU us, watchers included": 1e6 * cpu,
        "MB per session": memory,
        "recovery, first answer s": answered[0],
        "recovery, last answer s": answered[-1],
    }


async def _poll(server: Server, path: str, period: float) -> None:
    while True:
        await asyncio.to_thread(server.get, path)
        await asyncio.sleep(period)


async def soak(_floor: Server, server: Server) -> Figures:
    """One session for a million steps: the server's memory, and the store's size."""
    [plant], figures = await prepare(server.address, "soak", 1, 0), {}
    async with streams(server.address, 1) as [stream]:
        for mark in (10_000, 100_000, 500_000, 1_000_000):
            while plant.number < mark:
                await stream.step([plant])
            figures[f"MB at step {mark}"] = resident_mb(server)
    server.stop()
    return figures | {"stored bytes per step": Path(server.store).stat().st_size / plant.number}


async def python_client(_floor: Server, server: Server) -> Figures:
    """A whole `session.step` of the blocking client, one after another."""

    def run() -> list[float]:
        with pronc.connect(server.address) as client:
            session, tanks, latencies = client.open("python", tanks_config()), Tanks(0), []
            for _ in range(WARM_STEPS + 4000):
                started = time.perf_counter()
                action = session.step(tanks.y, cost=tanks.cost)
                latencies.append(time.perf_counter() - started)
                tanks.apply(action.u.tolist())
        return latencies[WARM_STEPS:]

    return _quantiles(await asyncio.to_thread(run))


async def controllers(floor: Server, _server: Server) -> Figures:
    """CPU time of a step in process, in turns with the floor's, so that all meet the same noise."""
    plants = [[Plant(f"off-{seed}", seed)] for seed in range(100)]
    runs = {kind: Timed(kind, 2) for kind in KINDS}
    found: dict[str, list[float]] = {}
    for _ in range(7):
        found.setdefault("floor CPU us", []).append((await _flat_out(floor, plants))[1])
        for kind, run in runs.items():
            found.setdefault(f"{kind} us", []).append(1e6 * statistics.mean(run.steps(4000)))
    return {name: statistics.median(values) for name, values in found.items()}


async def sizes(_floor: Server, _server: Server) -> Figures:
    """The same time for larger plants, up to the limit."""
    figures = {}
    for kind, size in product(KINDS, (2, 8, MAX_INPUTS)):
        run, label = Timed(kind, size), f"{kind} {size} x {size}"
        spent = run.steps(4000)
        figures[f"{label} mean us"] = 1e6 * statistics.mean(spent)
        figures[f"{label} worst us"] = 1e6 * max(spent)
        figures[f"{label} snapshot KB"] = len(encode(run.controller.state())) / 1e3
    return figures
