"""`pronc demo`: a throwaway service, and simulated plants as its remote clients."""

import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

import pronc
from pronc_cli.simulation_view import describe

PLANTS = {
    "hall": (14 * 288, "A data hall: the least power that keeps its inlets under 27 C."),
    "house": (56 * 96, "A house: the heat pump's least bill on a tariff, and warm by morning."),
}
"""Each plant's steps (its days, times the steps in a day), and its introduction."""
LIVE_PACE = 0.1
"""Seconds between steps once the results are out: a speed that the eye can follow."""


def demo(
    steps: Annotated[
        int | None, typer.Option(min=1, help="Each plant's steps before its results.")
    ] = None,
) -> None:
    """Start a service, run a data hall and a house on it, and show its page."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it too cleans up
    with _service() as (address, page):
        print(f"pronc serves plants at {address} and its page at {page}", flush=True)
        client = pronc.connect(address, wait=30, remember=False)
        try:
            runs = _compare(client, steps)
            if sys.stdout.isatty():
                print("\nA real plant has no copy to compare with. To measure as it would, run")
                print(f"  pronc trial start house --server {address}")
                print(f"\nWatch them at {page} until Ctrl-C.")
                _keep_running(runs)
            else:
                print("\nOn a terminal, the plants and the page keep running until Ctrl-C.")
        finally:
            client.close(leave=False)  # Ctrl-C has reached the service too


@contextmanager
def _service() -> Iterator[tuple[str, str]]:
    """Yield the addresses of a new service. Its ports are free ones, so no real plant finds it."""
    with tempfile.TemporaryDirectory(prefix="pronc-demo-") as name:
        log, store = Path(name, "server.log"), Path(name, "sessions.db")
        command = [sys.executable, "-m", "pronc_cli", "serve", "--store", str(store)]
        command += ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
        with (
            log.open("w") as errors,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as server,
        ):
            try:
                assert server.stdout is not None
                addresses = [word for word in server.stdout.readline().split() if ":" in word]
                if not addresses:
                    raise pronc.Error(f"the service did not start: {log.read_text().strip()}")
                yield addresses[0], addresses[1]
            finally:
                server.terminate()


def _compare(client: pronc.Client, steps: int | None) -> list[Iterator[int]]:
    """Run each plant beside its comparators, print the costs, and return the runs, unfinished."""
    from rich.console import Console
    from rich.progress import track

    from pronc_simulators.catalogue import make_plant
    from pronc_simulators.remote import Simulation

    print("pronc starts with no model, and its figures include the learning. Each other row is")
    print("measured on a copy of the plant, with the same weather and loads.")
    console, runs = Console(), []
    for name, (length, introduction) in PLANTS.items():
        print(f"\n{introduction}", flush=True)
        plant = make_plant(name, steps or length)
        simulation = Simulation(client, plant, session=name)
        runs.append(simulation.run(endless=True))
        run, quiet = islice(runs[-1], plant.steps), not console.is_terminal
        for _ in track(run, name, plant.steps, console=console, transient=True, disable=quiet):
            pass
        print(describe(simulation.summary(), name), flush=True)
    return runs


def _keep_running(runs: list[Iterator[int]]) -> None:
    with suppress(KeyboardInterrupt):
        for _ in zip(*runs, strict=True):
            time.sleep(LIVE_PACE)
