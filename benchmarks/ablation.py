"""What each of `auto`'s mechanisms is worth: `python -m benchmarks.ablation [MECHANISM ...]`.

Each is taken out by one constant, and tried where it is meant to act, on seed 0. A figure is the
cost over the site's conventional controller's, or over the plant's tuned loop's.
"""

import math
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache, partial
from statistics import geometric_mean
from unittest.mock import patch

from benchmarks.scorecard import loops, stress
from benchmarks.scorecard.plant import config_table
from benchmarks.scorecard.results import table
from benchmarks.scorecard.trial import drive, learning, run_learner, run_loop
from benchmarks.scorecard.trouble import changed
from benchmarks.sites import drive as sites
from benchmarks.sites.catalogue import SITES
from benchmarks.sites.comparators import comparators
from pronc_simulators.sites.site import Way


def site(name: str, way: Way = "declared") -> float:
    figures = sites.drive(SITES[name](), 0, way).trace.figures()
    return figures.score / comparators(name, 0).conventional.score


def tracking(*keys: str) -> float:
    cases = map(loops.load, keys)
    return geometric_mean(
        run_learner(plant, detuned, 0).whole / run_loop(plant, tuned, 0).whole
        for plant, tuned, detuned in cases
    )


def after_change(gain: float) -> float:
    plant, tuned, detuned = loops.load("tclab_heaters")
    other = changed(plant, stress.CHANGE, gain=gain)
    learned = drive(other, learning(config_table(plant, detuned)), 0)
    return learned.second_half / run_loop(other, tuned, 0).second_half


CASES: dict[str, Callable[[], float]] = {
    **{name: partial(site, name) for name in SITES},
    "house, no forecasts": partial(site, "house", "unforecast"),
    **{f"{name}, priced": partial(site, name, "priced") for name in ("house", "hall")},
    "six tracking plants": partial(tracking, "tclab_dead_time", "0", "4", "8", "15", "16"),
    "two inputs for one output": partial(tracking, "16", "17", "40", "41"),
    "the heaters' gain doubles": partial(after_change, gain=2.0),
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
    "restraint": ("datacenter_facility", {"plan.posing.RESTRAINT": 0}),
    "averaging of fits": ("datacenter_facility", {"model.plant.PACE": 1}),
    "probing around a plan": ("hall", {"probing.NUDGE": 0}),
    "ranges that cannot be kept": ("eastman", {"plan.margins.LAPSE": 0}),
    "unhurried plans": ("eastman", {"predictive.UNHURRIED": 1}),
    "setpoints bind only if priced": ("hall, priced", {"predictive.PRICED": 0}),
    "caution": ("six tracking plants", {"plan.posing.CAUTION": 0}),
    "warrant": ("six tracking plants", {"predictive.NARROWEST": 1}),
    "opposed inputs": ("two inputs for one output", {"plan.posing.OPPOSITION": 0}),
    "change of plant": ("the heaters' gain doubles", {"model.change.LEAD": math.inf}),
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
