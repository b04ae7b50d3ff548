"""`python -m benchmarks.speed [MEASURE ...]`. Linux only; the machine should be otherwise idle."""

import asyncio
import gc
import inspect
import resource
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.speed import (
    bridges,
    clients,
    fleets,
    logs,
    neighbours,
    operators,
    planning,
    rates,
    simulations,
    storage,
)

MEASURES: dict[str, Callable[[Path], Any]] = {
    "one_step": clients.one_step,
    "paced_step": partial(clients.one_step, blocks=4, pause=0.005),
    "many_steps": clients.many_steps,
    "house": lambda _: planning.house(),
    "sites": lambda _: planning.sites(),
    "sizes": lambda _: planning.sizes(),
    "neighbour": neighbours.beside_the_largest,
    "inner_loops": neighbours.beside_inner_loops,
    "four_inner_loops": partial(neighbours.beside_inner_loops, count=4),
    "workers": rates.on_sqlite,
    "postgresql": rates.on_postgresql,
    "fleet": fleets.every_second,
    "slow_fleet": fleets.every_minute,
    "recovery": fleets.recovery,
    "bytes": storage.house_bytes,
    "bridges": bridges.each_protocol,
    "large_fleets": operators.on_fleets,
    "long_histories": operators.on_histories,
    "logs": logs.identify,
    "simulations": simulations.short_and_long,
}


async def main(names: list[str]) -> None:
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            if inspect.isawaitable(figures := MEASURES[name](Path(scratch))):
                figures = await figures
        print(name)
        for label, value in figures.items():
            print(f"  {label:44} {value:10.5g}", flush=True)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(MEASURES):
        sys.exit(f"unknown measures {sorted(unknown)}: choose from {[*MEASURES]}")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    gc.freeze()
    gc.set_threshold(1_000_000)  # the generator's own pauses are not the server's latency
    asyncio.run(main(sys.argv[1:] or [*MEASURES]))
