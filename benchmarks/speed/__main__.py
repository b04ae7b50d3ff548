"""`python -m benchmarks.speed [MEASURE ...]`. Linux only; the machine should be otherwise idle."""

import asyncio
import gc
import resource
import sys
import tempfile
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from benchmarks.rig import Server
from benchmarks.speed import measures

MEASURES: dict[str, Callable[[Server, Server], Awaitable[measures.Figures]]] = {
    "one_stream": measures.one_stream,
    "throughput": measures.throughput,
    "controllers": measures.controllers,
    "sizes": measures.sizes,
    "python_client": measures.python_client,
    **{f"fleet_{count}": partial(measures.fleet, count=count) for count in (500, 700, 1000)},
    "soak": measures.soak,
}


async def main(names: list[str]) -> None:
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            floor = Server(Path(scratch))
            floor.command = [sys.executable, "-m", "benchmarks.speed.echo", floor.address]
            with floor, Server(Path(scratch)) as server:
                figures = await MEASURES[name](floor, server)
        print(name)
        for label, value in figures.items():
            print(f"  {label:32} {value:10.5g}", flush=True)


if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(MEASURES):
        sys.exit(f"unknown measures {sorted(unknown)}: choose from {[*MEASURES]}")
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    gc.freeze()
    gc.set_threshold(1_000_000)  # the generator's own pauses are not the server's latency
    asyncio.run(main(sys.argv[1:] or [*MEASURES]))
