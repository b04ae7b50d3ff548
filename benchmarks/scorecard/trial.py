"""One closed-loop run through `Controller`, which is what a session gives its plant."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmarks.scorecard.plant import Gains, TrackingPlant, config_table
from pronc_control.arrays import Array
from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.forecast import Forecast
from pronc_control.kinds import build_learner
from pronc_control.steps import PlainReading

PREVIEW = 48
Meter = Callable[[int, Array, Array, Array], float]
"""The cost that is reported for (t, y, u, next y), where that differs from the true one."""


class Trace(NamedTuple):
    y: Array
    u: Array
    cost: Array

    @property
    def whole(self) -> float:
        return float(self.cost.mean())

    @property
    def second_half(self) -> float:
        return float(self.cost[len(self.cost) // 2 :].mean())

    def travel(self, plant: TrackingPlant) -> float:
        """Return the second half's moves, summed as shares of each input's range."""
        moves = np.abs(np.diff(self.u[len(self.u) // 2 :], axis=0))
        return float((moves / (plant.u_high - plant.u_low)).sum())

    def crossings(self, plant: TrackingPlant) -> int:
        """Count the times that an output goes from inside its alarm limits to outside."""
        outside = (self.y < plant.y_low) | (self.y > plant.y_high)
        return int(outside[0].sum() + (outside[1:] & ~outside[:-1]).sum())


def learning(table: dict[str, Any]) -> Controller:
    return Controller(Config.parse(table), build_learner)


def run_learner(
    plant: TrackingPlant, gains: Gains | None, seed: int, meter: Meter | None = None
) -> Trace:
    """Run the default controller, starting from a loop or from no baseline."""
    return drive(plant, learning(config_table(plant, gains, seed)), seed, meter)


def run_loop(plant: TrackingPlant, gains: Gains | None, seed: int) -> Trace:
    """Run a reference loop alone, or hold the nominal inputs, which are also the safe ones."""
    return drive(plant, Controller(Config.parse(config_table(plant, gains))), seed)


def drive(
    plant: TrackingPlant,
    controller: Controller,
    seed: int,
    meter: Meter | None = None,
    steps: int | None = None,
    *,
    preview: bool = False,
) -> Trace:
    """Run a plant to its end, or for `steps`. With `preview` it sends its coming setpoints."""
    ys: list[Array] = []
    us: list[Sequence[float]] = []
    costs = []
    y, reported = plant.reset(seed), math.nan
    setpoints = np.array([plant.setpoint(t) for t in range(plant.steps * preview)])
    for t in range(steps or plant.steps):
        reading = PlainReading(y.tolist(), reported, setpoint=plant.setpoint(t).tolist())
        if preview:
            reading = reading._replace(
                forecast=Forecast(setpoint=setpoints[t + 1 : t + 1 + PREVIEW])
            )
        us.append(controller.step(reading).u)
        u = np.array(us[-1])
        ys.append(y)
        costs.append(plant.cost(t, y, u))
        y = plant.step(u)
        reported = meter(t, ys[-1], u, y) if meter else costs[-1]
    return Trace(np.array(ys), np.array(us), np.array(costs))
