"""Data center cooling, from PRONC's Section 5.2. A step is a minute.

d' = d + (a' - a) + 1.25 (n' - n) + 1.25 (r' - r) + u

The outdoor temperature a, the users n, the data rate r and the cost of being too warm or too cold
are left open by the paper; those here are ours.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pronc_control.arrays import Array
from pronc_control.settings import InvalidInputError
from pronc_simulators.plant import Comparator, Plant
from pronc_simulators.sites.scenario import wander

DAY = 24 * 60
YEAR = 365 * DAY
TARGET = 22.0
BAND = 2.0
"""Temperatures within this of the target cost nothing."""
LIMIT = 3.0
ALARMS = (12.0, 32.0)
SENSOR_NOISE = 0.1
STABILISING_GAIN = 0.05


class DataCenter(Plant):
    """An integrator: what is not cooled away stays. Only the temperature is observed."""

    name = "datacenter"
    DEFAULT_STEPS = 4 * DAY

    def __init__(
        self,
        steps: int | None = None,
        seed: int = 0,
        *,
        context: bool = False,
        start: float = TARGET,
        stabilised: bool = False,
    ) -> None:
        """`context` adds the outdoor temperature and the load as measured disturbances. `start` is
        the first temperature. `stabilised` adds a weak proportional baseline."""
        super().__init__(steps, seed)
        if not abs(start) < 1000:
            raise InvalidInputError(f"start: must be a temperature in degC, not {start}")
        self.has_context = context
        self.stabilised = stabilised
        minute = np.arange(self.steps + 1)
        self.outdoor = 12 + 10 * _wave(minute, YEAR, 200 * DAY) + 4 * _wave(minute, DAY, 15 * 60)
        users = 5 + 2 * _wave(minute, DAY, 14 * 60) + self._wander(0, minutes=120, size=0.6)
        rate = 5 + 1.5 * _wave(minute, DAY, 20 * 60) + self._wander(1, minutes=60, size=0.4)
        self.load = users + rate
        self.heat = np.diff(self.outdoor + 1.25 * self.load)
        self.noise = SENSOR_NOISE * self.random(2).standard_normal(self.steps)
        self.temperature = start

    def config(self) -> dict[str, Any]:
        heating = {"name": "heating", "unit": "degC/min", "low": -LIMIT, "high": LIMIT}
        temperature = {"name": "temperature", "unit": "degC", "low": ALARMS[0], "high": ALARMS[1]}
        config: dict[str, Any] = {
            "inputs": [heating | {"safe": 0.0}],
            "outputs": [temperature | {"setpoint": TARGET}],
        }
        if self.has_context:
            config["context"] = [{"name": "outdoor", "unit": "degC"}, {"name": "load"}]
        if self.stabilised:
            config["baseline"] = {"kind": "state_feedback", "gain": [[STABILISING_GAIN]]}
        return config

    def measure(self) -> Array:
        return np.array([self._reading()])

    def context(self) -> tuple[float, ...]:
        t = self.t % self.steps
        return (self.outdoor.item(t), self.load.item(t)) if self.has_context else ()

    def cost(self, u: Array) -> float:
        return abs(float(u[0])) + max(abs(self._reading() - TARGET) - BAND, 0.0) ** 2

    def _move(self, u: Array) -> None:
        self.temperature += self.heat.item(self.t % self.steps) + float(u[0])

    def comparators(self) -> dict[str, Comparator]:
        """Add the best thermostat with a deadband, in hindsight."""
        gain, deadband = self.best_thermostat()

        def thermostat(t: int, y: Array) -> Array:
            error = float(y[0]) - TARGET
            push = min(gain * max(abs(error) - deadband, 0.0), LIMIT)
            return np.array([-math.copysign(push, error)])

        return super().comparators() | {"best_fixed": Comparator(thermostat)}

    def best_thermostat(self) -> tuple[float, float]:
        """Return the gain and the deadband that cost least over this run, of a grid of 180."""
        grid = np.meshgrid(np.geomspace(0.02, 1.0, 12), np.linspace(0.0, 2.8, 15))
        gains, deadbands = (axis.ravel() for axis in grid)
        offsets, total = np.full(len(gains), self.temperature - TARGET), np.zeros(len(gains))
        for heat, noise in zip(self.heat, self.noise, strict=True):
            errors = offsets + noise
            sizes = np.abs(errors)
            pushes = np.minimum(gains * np.maximum(sizes - deadbands, 0.0), LIMIT)
            total += pushes + np.maximum(sizes - BAND, 0.0) ** 2
            offsets += heat - np.copysign(pushes, errors)
        best = total.argmin()
        return float(gains[best]), float(deadbands[best])

    def _reading(self) -> float:
        return self.temperature + self.noise.item(self.t % self.steps)

    def _wander(self, stream: int, minutes: float, size: float) -> Array:
        """Return a mean-reverting process with this time constant and standard deviation."""
        return wander(self.random(stream), self.steps + 1, math.exp(-1 / minutes), size)


def _wave(minute: NDArray[np.int64], period: int, peak: int) -> Array:
    wave: Array = np.cos(2 * np.pi * (minute - peak) / period)
    return wave
