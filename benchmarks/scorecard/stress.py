"""The third-party plants when things go wrong, or change, or stay the same for very long."""

from collections.abc import Callable, Iterator
from statistics import fmean
from typing import Any, cast

import numpy as np

from benchmarks import plants
from benchmarks.scorecard.loops import SEEDS
from benchmarks.scorecard.plant import TrackingPlant, config_table
from benchmarks.scorecard.results import Results, table
from benchmarks.scorecard.trial import drive, learning, run_learner, run_loop
from benchmarks.scorecard.trouble import changed, meters, other_cost
from benchmarks.scorecard.tuning import tune_any
from pronc_control.arrays import Array
from pronc_control.steps import PlainReading
from pronc_control.warm_start import warm_start

CHANGE, SETTLED = 2000, slice(2500, 3000)
LOG_STEPS = 500
QUIET_STEPS = 100_000
TCLAB = plants.NAMES[:2]
Figures = dict[str, float]


def misreported(name: str) -> Figures:
    """Return the second half's true cost under each meter, over that under an honest one."""
    plant, _, detuned = plants.load(name)
    honest = run_learner(plant, detuned, seed=0)
    return {
        kind: run_learner(plant, detuned, 0, meter).second_half / honest.second_half
        for kind, meter in meters(plant, honest.whole, seed=0).items()
    }


def preview(name: str) -> Figures:
    """Return the cost with the coming setpoints sent as a forecast, over that without."""
    plant, tuned, _ = plants.load(name)
    without, told = (
        [
            drive(plant, learning(config_table(plant, tuned, seed)), seed, preview=sent)
            for seed in SEEDS
        ]
        for sent in (False, True)
    )
    return {
        "whole run": sum(t.whole for t in told) / sum(t.whole for t in without),
        "second half": sum(t.second_half for t in told) / sum(t.second_half for t in without),
    }


def change(name: str) -> Figures:
    """Return the cost 500 to 1,000 steps after a change, over a learner's that began with it."""
    plant, tuned, detuned = plants.load(name)
    setpoints = np.array([plant.setpoint(t) for t in range(plant.steps)])
    errors = np.abs(run_loop(plant, tuned, seed=0).y - setpoints).mean(axis=0)
    changes: dict[str, dict[str, Any]] = {
        "gain doubles": {"gain": 2.0},
        "gain halves": {"gain": 0.5},
        "cost changes shape": {"cost": other_cost(plant, errors)},
    }

    def settled(at: int, how: dict[str, Any]) -> float:
        # The pendulum's detuned loop cannot hold it up with half the gain.
        start = detuned if plant.stable else tuned
        controllers = (learning(config_table(plant, start, seed)) for seed in SEEDS)
        return fmean(
            drive(changed(plant, at, **how), controller, seed, steps=SETTLED.stop)
            .cost[SETTLED]
            .mean()
            for seed, controller in zip(SEEDS, controllers, strict=True)
        )

    return {kind: settled(CHANGE, how) / settled(0, how) for kind, how in changes.items()}


def quiet(name: str) -> Figures:
    """Return a run's cost after a long spell with a constant setpoint, over that before it.

    Disturbances stand still too, so only sensor noise is left.
    """
    plant, _, detuned = plants.load(name)
    controller = learning(config_table(plant, detuned))
    drive(plant, controller, seed=1)
    before = drive(plant, controller, seed=0).second_half
    drive(cast(TrackingPlant, _Quiet(plant)), controller, seed=2, steps=QUIET_STEPS)
    after = drive(plant, controller, seed=0)
    return {"second half, after / before": after.second_half / before}


def warm(name: str) -> Figures:
    """Return the first 500 steps' cost above the tuned loop's, as a share of it, by kind of log."""
    plant, tuned, detuned = plants.load(name)
    first: dict[str, float] = {"no log": 0.0, "own log": 0.0, "wrong log": 0.0}
    reference = later = later_reference = 0.0
    for seed in SEEDS:
        log = _bump_test(plant, seed + 20)
        reversed_log = [r._replace(applied=(2 * plant.u_nominal - r.applied).tolist()) for r in log]
        for kind, readings in zip(first, ([], log, reversed_log), strict=True):
            controller = learning(config_table(plant, detuned, seed))
            assert controller.recovery is not None
            warm_start(controller.recovery, controller.config, readings)
            trace = drive(plant, controller, seed, steps=None if kind == "wrong log" else LOG_STEPS)
            first[kind] += trace.cost[:LOG_STEPS].sum()
        loop = run_loop(plant, tuned, seed)
        reference += loop.cost[:LOG_STEPS].sum()
        later, later_reference = later + trace.second_half, later_reference + loop.second_half
    figures = {kind: cost / reference - 1 for kind, cost in first.items()}
    return figures | {"wrong log, second half / tuned": later / later_reference}


def optimiser(name: str) -> Figures:
    """Return the cost of the loop that our optimiser finds from the detuned, over the tuned's."""
    plant, tuned, detuned = plants.load(name)
    found, given = (
        fmean(run_loop(plant, gains, seed).whole for seed in SEEDS)
        for gains in (tune_any(plant, detuned), tuned)
    )
    return {"optimiser's loop / tuned": found / given}


STUDIES: dict[str, tuple[Callable[[str], Figures], tuple[str, ...]]] = {
    "preview": (preview, (*TCLAB, "gem_dc_motor")),
    "misreported": (misreported, plants.NAMES),
    "change": (change, plants.NAMES),
    "quiet": (quiet, TCLAB),
    "warm": (warm, TCLAB),
    "optimiser": (optimiser, (*TCLAB, "gem_dc_motor")),
}


def report(results: Results, study: str) -> Iterator[str]:
    task, names = STUDIES[study]
    figures = results.map(task, names)
    rows = [
        [name, *(f"{x:.2f}" for x in row.values())]
        for name, row in zip(names, figures, strict=True)
    ]
    yield table([study, *figures[0]], rows)


class _Quiet:
    """A plant that stays at step zero of its scenario: same setpoint, same disturbance."""

    def __init__(self, plant: Any) -> None:
        self._plant = plant

    def __getattr__(self, name: str) -> Any:
        return getattr(self._plant, name)

    def setpoint(self, t: int) -> Array:
        return np.asarray(self._plant.setpoint(0))

    def cost(self, t: int, y: Array, u: Array) -> float:
        return float(self._plant.cost(0, y, u))

    def step(self, u: Array) -> Array:
        self._plant._t = 0
        return np.asarray(self._plant.step(u))


def _bump_test(plant: TrackingPlant, seed: int) -> list[PlainReading]:
    """Return a log of random steps of each input, with no costs or setpoints."""
    rng, y, u = np.random.default_rng(seed), plant.reset(seed), plant.u_nominal
    log = []
    for _ in range(LOG_STEPS):
        log.append(PlainReading(y.tolist(), applied=u.tolist()))
        bumped = plant.u_nominal + 0.2 * (plant.u_high - plant.u_low) * rng.uniform(-1, 1, len(u))
        u = np.where(rng.random(len(u)) < 1 / 20, bumped, u)
        y = plant.step(u)
    return log
