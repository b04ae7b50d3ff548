"""Run a controller on a plant in this process, with no server."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from pronc_control.arrays import Array
from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.forecast import Forecast
from pronc_control.kinds import build_learner
from pronc_control.learner import Learner, Sample
from pronc_control.steps import PlainReading
from pronc_simulators.plant import Plant


class LocalRun(NamedTuple):
    """A run, with a row for each step."""

    y: Array
    u: Array
    cost: Array


def configure(plant: Plant, controller: Mapping[str, Any] | None = None, seed: int = 0) -> Config:
    """Return the plant's config with this `[controller]` table."""
    return Config.parse({**plant.config(), "controller": dict(controller or {}), "seed": seed})


def run(plant: Plant, config: Config | None = None) -> LocalRun:
    """Run a clone of the plant under what a session runs: a learner inside the guards."""
    config = config or configure(plant)
    controller, plant = Controller(config, build_learner), plant.clone()
    y, u = (np.empty((plant.steps, len(signals))) for signals in (config.outputs, config.inputs))
    costs, cost, curvature = np.empty(plant.steps), math.nan, 0.0
    for t in range(plant.steps):
        y[t] = plant.measure()
        details = plant.details()
        if "forecast" in details:
            details["forecast"] = Forecast(**details["forecast"])
        reading = PlainReading(y[t].tolist(), cost=cost, curvature=curvature, **details)
        u[t] = controller.step(reading).u
        costs[t] = cost = plant.cost(u[t])
        curvature = plant.curvature()
        plant.advance(u[t])
    return LocalRun(y, u, costs)


def run_bare(plant: Plant, config: Config, learner: Learner, *, curvature: bool = True) -> Array:
    """Return a learner's cost at each step of a clone of the plant, with no guards or modes.

    This is the papers' setting. `curvature` says whether the learner is told each cost's.
    """
    plant, costs = plant.clone(), np.empty(plant.steps)
    nominal = np.array([signal.operating_point for signal in config.inputs])
    low, high = np.array([(signal.low, signal.high) for signal in config.inputs]).T
    setpoint, context = np.array(config.setpoint), np.array(plant.context())
    sample = Sample(
        plant.measure(), setpoint, context, nominal, math.nan, driver="other", skipped=1
    )
    for t in range(plant.steps):
        learner.observe(sample)
        u = np.minimum(np.maximum(learner.propose(1.0).u, low), high)
        costs[t] = cost = plant.cost(u)
        alpha = plant.curvature() if curvature else 0.0
        plant.advance(u)
        context = np.array(plant.context()) if config.context else context
        sample = Sample(plant.measure(), setpoint, context, u, cost, alpha)
    return costs
