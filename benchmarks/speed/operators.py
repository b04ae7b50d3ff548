"""The commands and the page's data, on small and large fleets and histories. In seconds."""

import statistics
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.rig import Server
from benchmarks.speed.copies import populate
from benchmarks.speed.figures import Figures, command_seconds
from benchmarks.speed.load import prepare, streams
from benchmarks.speed.plants import OfSite, Tracking
from pronc_api.limits import MAX_STEPS_PER_MESSAGE
from pronc_simulators.sites.house import House


async def on_fleets(folder: Path) -> Figures:
    """Every session is in memory. Its kind is one whose state is small, to spare the disk."""
    figures = {"pronc --help": _median(partial(command_seconds, "--help"))}
    for count in (100, 1000, 10_000):
        server = Server(folder, "--workers", "2", store=str(folder / f"{count}.db"))
        plants = populate(server.store, [Tracking("", controller={"kind": "bgd"})], [10], count)
        with server:
            async with streams(server.address, 1) as [stream]:
                for start in range(0, count, MAX_STEPS_PER_MESSAGE):
                    await stream.step(plants[start : start + MAX_STEPS_PER_MESSAGE])
            listing = partial(command_seconds, "sessions", "list", "--server", server.address)
            figures[f"{count} sessions: sessions list"] = _median(listing)
            for path in ("/metrics", "/api/sessions"):
                figures[f"{count} sessions: {path}"] = _median(partial(server.get, path))
    return figures


async def on_histories(folder: Path) -> Figures:
    """A house under a trial, after its usual eight weeks and after ten times as long."""
    site, figures = House(), {}
    site.steps *= 10
    plant = OfSite("house", site)
    with Server(folder, "--workers", "2") as server:
        at = "--server", server.address
        await prepare(server.address, [plant], 0)
        command_seconds("trial", "start", "house", "--block", "2d", "--washout", "1d", *at)
        for steps in (House.steps, site.steps):
            async with streams(server.address, 1) as [stream]:
                await stream.flat_out([plant], steps - plant.number)
            commands = {
                "sessions show": ("house", *at),
                "sessions plan": ("house", *at),
                "sessions mode": ("house", "learning", "--no-wait", *at),
                "sessions export": ("house", *at),
                "savings": ("house", *at),
            }
            for name, arguments in commands.items():
                run = partial(command_seconds, *name.split(), *arguments)
                figures[f"{steps} steps: {name}"] = _median(run)
            backup = "store", "backup", str(folder / f"{steps}.db"), "--store", server.store
            figures[f"{steps} steps: store backup"] = command_seconds(*backup)
            for path in ("/api/session", "/report"):
                get = partial(server.get, f"{path}?session=house")
                figures[f"{steps} steps: {path}"] = _median(get)
        for name, arguments in {
            "trial stop": ("house", *at),
            "trial start": ("house", *at),
            "sessions rollback": ("house", "--step", "1000", *at),
            "store copy": (str(folder / f"{steps}.db"), str(folder / "copy.db")),
            "sessions prune": ("house", "--keep-days", "0", *at),
            "sessions delete": ("house", "--force", *at),
        }.items():
            figures[f"{steps} steps: {name}"] = command_seconds(*name.split(), *arguments)
    return figures


def _median(work: Callable[[], object]) -> float:
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)
