"""How long a small session waits for others that have long work, on the same worker."""

import asyncio
from pathlib import Path

from benchmarks.rig import Server
from benchmarks.speed.figures import Figures, spread
from benchmarks.speed.load import Stream, prepare, streams
from benchmarks.speed.plants import Dials, Largest, LoadPlant, Tracking
from pronc_server.sessions.session import MOST_SMALL_SIGNALS

PERIOD = 0.01


async def beside_the_largest(folder: Path) -> Figures:
    return await _beside(folder, [Largest("large")], 2000)


async def beside_inner_loops(folder: Path, count: int = 1) -> Figures:
    """The largest of the small sessions finds inner loops, and learns its kept steps again."""
    plants = [Dials(f"dials-{seed}", seed, MOST_SMALL_SIGNALS // 2) for seed in range(count)]
    return await _beside(folder, plants, 2 * Dials.IDLE_STEPS)


async def _beside(folder: Path, plants: list[LoadPlant], steps: int) -> Figures:
    """The plants are opened and stepped flat out, through probing, refits and checkpoints."""

    async def run(stream: Stream, plant: LoadPlant) -> list[float]:
        await stream.open(plant)
        return await stream.flat_out([plant], steps)

    small, waits = Tracking("small", mode="off"), []
    with Server(folder) as server:
        await prepare(server.address, [small], 1)
        async with streams(server.address, 1 + len(plants)) as [own, *others]:
            running = asyncio.gather(*map(run, others, plants))
            while not running.done():
                waits.append(await own.step([small]))
                await asyncio.sleep(PERIOD)
    theirs = [seconds for run in running.result() for seconds in run]
    return spread("their steps", theirs) | spread("their neighbour", waits)
