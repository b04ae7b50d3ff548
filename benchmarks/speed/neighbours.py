"""How long a small session waits for one at the size limit, on the same worker."""

import asyncio
from pathlib import Path

from benchmarks.rig import Server
from benchmarks.speed.figures import Figures, spread
from benchmarks.speed.load import prepare, streams
from benchmarks.speed.plants import Largest, Tracking

STEPS = 2000
PERIOD = 0.01


async def beside_the_largest(folder: Path) -> Figures:
    """The large one is opened and stepped flat out, through probing, refits and checkpoints."""
    large, small, waits = Largest("large"), Tracking("small", mode="off"), []
    with Server(folder) as server:
        await prepare(server.address, [small], 1)
        async with streams(server.address, 2) as [one, other]:

            async def run() -> list[float]:
                await one.open(large)
                return await one.flat_out([large], STEPS)

            running = asyncio.create_task(run())
            while not running.done():
                waits.append(await other.step([small]))
                await asyncio.sleep(PERIOD)
    return spread("the large one", running.result()) | spread("its neighbour", waits)
