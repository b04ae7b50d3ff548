"""`pronc demo`: a throwaway service, and two simulated plants as its remote clients."""

import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

import typer

import pronc

PLANTS = ("datacenter", "lds")
LIVE_PACE = 0.1
"""Seconds between steps once the results are out: a speed that the eye can follow."""


def demo(
    steps: Annotated[
        int, typer.Option(min=1, help="Each plant's steps before the results.")
    ] = 3000,
) -> None:
    """Start a service, drive the data center and the LDS through it, and show the live page."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it too cleans up
    with _service() as (address, page):
        print(f"pronc serves plants at {address} and its page at {page}", flush=True)
        client = pronc.connect(address, wait=30)
        try:
            runs = _compare(client, steps)
            if sys.stdout.isatty():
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


def _compare(client: pronc.Client, steps: int) -> list[Iterator[int]]:
    """Run each plant beside its comparators, print the costs, and return the runs, unfinished."""
    from rich.console import Console
    from rich.progress import track

    from pronc_simulators.catalogue import make_plant
    from pronc_simulators.remote import Simulation

    print("The learner is told the sensors and one cost for each step, and nothing of the plant.")
    console, runs = Console(), []
    for name in PLANTS:
        simulation = Simulation(client, make_plant(name, steps), session=name)
        runs.append(simulation.run(endless=True))
        run, quiet = islice(runs[-1], steps), not console.is_terminal
        for _ in track(run, name, steps, console=console, transient=True, disable=quiet):
            pass
        print(_describe(simulation.summary()), flush=True)
    return runs


def _describe(summary: dict[str, Any]) -> str:
    heading = f"{summary['plant']}, {summary['steps']:,} steps"
    lines = [
        f"\n{heading:28}{'mean cost':>10}{'measured regret against it':>30}",
        f"  {'pronc':26}{summary['mean_cost']:10.4g}",
    ]
    for name, figures in summary["comparators"].items():
        lines.append(f"  {name:26}{figures['mean_cost']:10.4g}{figures['regret']:+30,.1f}")
    return "\n".join(lines)


def _keep_running(runs: list[Iterator[int]]) -> None:
    with suppress(KeyboardInterrupt):
        for _ in zip(*runs, strict=True):
            time.sleep(LIVE_PACE)
