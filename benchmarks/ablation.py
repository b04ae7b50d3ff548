"""What each of `auto`'s mechanisms is worth: `python -m benchmarks.ablation [MECHANISM ...]`.

Each is taken out by one patch, and tried where it is meant to act. A figure is the cost over
the site's conventional controller's, the plant's tuned loop's, or the best thermostat's.
"""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache, partial
from statistics import geometric_mean
from unittest.mock import patch

from benchmarks.scorecard import loops
from benchmarks.scorecard.results import table
from benchmarks.scorecard.simulated import datacenter
from benchmarks.scorecard.stress import CHANGE
from benchmarks.scorecard.trial import run_learner, run_loop
from benchmarks.scorecard.trouble import changed
from benchmarks.sites import drive as sites
from benchmarks.sites.catalogue import SITES
from benchmarks.sites.comparators import comparators
from pronc_simulators.sites.site import Way


def site(name: str, way: Way = "declared", seed: int = 0) -> float:
    figures = sites.drive(SITES[name](), seed, way).trace.figures()
    return figures.score / comparators(name, seed).conventional.score


def chaotic(*names: str, way: Way = "declared") -> float:
    """One run of these says little."""
    return geometric_mean(site(name, way, seed) for name in names for seed in (0, 1))


def tracking(*keys: str, start: str = "detuned", seed: int = 0) -> float:
    return geometric_mean(
        run_learner(case.plant, getattr(case, start), seed).whole
        / run_loop(case.plant, case.tuned, seed).whole
        for case in map(loops.load, keys)
    )


def doubling() -> float:
    plant, tuned, _ = loops.load("gem_dc_motor")
    plant = changed(plant, CHANGE, gain=2.0)
    return run_learner(plant, tuned, seed=0).whole / run_loop(plant, tuned, seed=0).whole


CENTERS = ("facility", "cooling", "thermostat", "sydney")
CASES: dict[str, Callable[[], float]] = {
    **{name: partial(site, name) for name in SITES},
    "four data centers": partial(chaotic, *(f"datacenter_{name}" for name in CENTERS)),
    "eastman": partial(chaotic, "eastman"),
    "house, no forecasts": partial(site, "house", "unforecast"),
    **{f"{name}, priced": partial(site, name, "priced") for name in ("house", "hall")},
    **{f"{name}, priced": partial(chaotic, name, way="priced") for name in ("floor_1", "summer_1")},
    "the papers' data center": lambda: datacenter("plain") / datacenter("thermostat"),
    "a gain that doubles": doubling,
    "two inputs for one output": partial(tracking, "16", "17", "40", "41"),
    "a resonance, from detuned": partial(tracking, "6", "31", seed=2),
    "a resonance, from tuned": partial(tracking, "6", start="tuned"),
}
MECHANISMS: dict[str, tuple[str, dict[str, object]]] = {
    "levels in the plant model": ("house", {"model.plant.SETTLES": 0}),
    "ranges kept beyond the horizon": ("house", {"plan.prediction.TAIL": ()}),
    "long foresight for a bill": ("house", {"plan.posing.BILL_FORESIGHT": 100}),
    "ranged outputs seldom priced": ("house", {"cost.shape.RANGED_RIDGE": 0}),
    "daily and weekly patterns": ("house, no forecasts", {"model.outlook.SLOTS": 0}),
    "inner loops": ("thermostat_1", {"inner_loops.CLEARLY": 0}),
    "optimum start": ("office", {"optimum_start.SHUT": math.inf}),
    "a setback is a range": ("house, priced", {"model.setback.ENOUGH": math.inf}),
    "margins that adapt": ("hall", {"plan.margins.PACE": 0}),
    "young models keep inputs near their past": ("summer_1, priced", {"plan.posing.RESTRAINT": 0}),
    "each fit is averaged with the last": ("floor_1, priced", {"model.plant.PACE": 1}),
    "a meter's long-run prices": ("four data centers", {"cost.objective.METERED": math.inf}),
    "a free band is a range": ("the papers' data center", {"cost.band.ROOMY": math.inf}),
    "the loops win after a surprise": (
        "a gain that doubles",
        {"model.plant.PlantModel.is_belied": lambda *_: False},
    ),
    "probing around a plan": ("hall", {"probing.NUDGE": 0}),
    "a quarter of `max_rate` with no feedback": ("eastman", {"predictive.UNHURRIED": 1}),
    "setpoints bind only if priced": ("hall, priced", {"cost.objective.PRICED": 0}),
    "caution": ("summer_1, priced", {"plan.posing.CAUTION": 0}),
    "thin evidence keeps a plan near the baseline": (
        "a resonance, from tuned",
        {"warrant.NARROWEST": 1},
    ),
    "a charge on inputs that cancel": ("two inputs for one output", {"plan.posing.OPPOSITION": 0}),
    "change of plant": ("battery", {"model.change.LEAD": math.inf}),
    "probes kept from the limits": ("a resonance, from detuned", {"probing.SWAY": math.inf}),
    "short moves near a limit": ("four data centers", {"plan.margins.STRIDE": math.inf}),
}


def rows(names: list[str]) -> Iterator[list[str]]:
    whole = cache(lambda case: CASES[case]())
    for name in names:
        case, constants = MECHANISMS[name]
        with ExitStack() as stack:
            for constant, value in constants.items():
                stack.enter_context(patch(f"pronc_control.auto.{constant}", value))
            without = CASES[case]()
        yield [name, case, f"{whole(case):.3f}", f"{without:.3f}"]


if __name__ == "__main__":
    print(table(["mechanism", "on", "with", "without"], [*rows(sys.argv[1:] or [*MECHANISMS])]))
