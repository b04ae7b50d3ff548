"""Steps a second, with 100 planning sessions sent flat out."""

import asyncio
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

from benchmarks.rig import PostgreSQL, Server
from benchmarks.speed.copies import populate
from benchmarks.speed.figures import Figures
from benchmarks.speed.load import WARM_STEPS, streams
from benchmarks.speed.plants import LoadPlant, Tracking

SESSIONS, ORIGINALS = 100, 8
ROUNDS, STEPS = 4, 32
"""Each session takes enough steps in all for one refit, and half of them for a checkpoint."""


async def on_sqlite(folder: Path) -> Figures:
    return await _compare(folder, {n: str(folder / f"{n}.db") for n in (1, 2)})


async def on_postgresql(folder: Path) -> Figures:
    """One replica. The database has its default settings, and shares the replica's cores."""
    with PostgreSQL() as cluster:
        return await _compare(folder, {n: cluster.new_database() for n in (1, 2)})


async def _compare(folder: Path, stores: dict[int, str]) -> Figures:
    """Servers with each number of workers take turns."""
    seconds: Counter[str] = Counter()
    with ExitStack() as stack:
        loads = {}
        for workers, store in stores.items():
            originals = [Tracking("", seed) for seed in range(ORIGINALS)]
            plants = populate(store, originals, [2 * WARM_STEPS] * ORIGINALS, 2 * SESSIONS)
            server = stack.enter_context(Server(folder, "--workers", str(workers), store=store))
            await _flat_out(server, [plants], 1)
            loads[f"100 to a message, {workers}"] = server, [plants[:SESSIONS]]
            loads[f"100 streams, {workers}"] = server, [[plant] for plant in plants[SESSIONS:]]
        for _ in range(ROUNDS):
            for label, load in loads.items():
                seconds[label] += await _flat_out(*load, STEPS)
    figures = {
        f"{label} worker(s), steps/s": ROUNDS * STEPS * SESSIONS / seconds[label]
        for label in sorted(seconds)
    }
    for shape in ("100 to a message", "100 streams"):
        figures[f"{shape}, two over one"] = seconds[f"{shape}, 1"] / seconds[f"{shape}, 2"]
    return figures


async def _flat_out(server: Server, groups: list[list[LoadPlant]], messages: int) -> float:
    async with streams(server.address, len(groups)) as opened:
        started = time.perf_counter()
        await asyncio.gather(
            *(s.flat_out(g, messages) for s, g in zip(opened, groups, strict=True))
        )
        return time.perf_counter() - started
