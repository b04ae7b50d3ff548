"""CPU for a step in this process: learning, planning, supervisor and guards, but no server."""

import importlib.util
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

from benchmarks.sites.catalogue import SITES
from benchmarks.speed.figures import Figures, spread
from benchmarks.speed.plants import Largest, LoadPlant, OfSite, Tracking
from pronc_api.convert import reading_from_wire
from pronc_control.controller import Controller
from pronc_control.kinds import build_learner
from pronc_simulators.sites.house import House

PEER_ROUNDS, PEER_STEPS = 8, 48


def timed_steps(plant: LoadPlant) -> Iterator[tuple[float, bool]]:
    """Yield each step's CPU seconds, its learning included, and whether a plan decided it."""
    controller = Controller(plant.config, build_learner)
    while True:
        reading = reading_from_wire(plant.message(), float(plant.number))
        started = time.thread_time()
        controller.check(reading)
        decision = controller.step(reading)
        controller.recovery.catch_up()
        spent = time.thread_time() - started
        plant.apply(decision.u)
        learner = controller.recovery.learner
        yield spent, decision.source == "learner" and learner.report().phase == "active"


def house() -> Figures:
    """All eight weeks, in turns with do-mpc if that is installed, so both meet the same noise."""
    steps, ours, theirs, peer = timed_steps(OfSite("house", House())), [], [], iter(())
    if importlib.util.find_spec("do_mpc"):
        from benchmarks.speed.peer import timed_plans

        peer = timed_plans(House())
    for _ in range(PEER_ROUNDS):
        ours += islice(steps, House.steps // PEER_ROUNDS)
        theirs += islice(peer, PEER_STEPS)
    figures = _planned("house", ours)
    if theirs:
        figures["do-mpc mean ms"] = 1e3 * statistics.mean(theirs)
        figures["times faster"] = figures["do-mpc mean ms"] / figures["house mean ms"]
    return figures


def sites() -> Figures:
    """These need `make sites`."""
    figures = {}
    for name in ("office", "eastman"):
        with closing(SITES[name]()) as site:
            figures |= _planned(name, [*islice(timed_steps(OfSite(name, site)), site.steps)])
    return figures


def sizes() -> Figures:
    plants = [Tracking(f"{n} x {n}", size=n) for n in (2, 8, 16)] + [Largest("the limit")]
    figures = {}
    for plant in plants:
        figures |= _planned(plant.name, [*islice(timed_steps(plant), 2500)])
    return figures


def _planned(label: str, steps: list[tuple[float, bool]]) -> Figures:
    seconds = [spent for spent, planned in steps if planned]
    return {
        f"{label} planned steps": len(seconds),
        f"{label} mean ms": 1e3 * statistics.mean(seconds),
        **spread(label, seconds),
    }
