"""A hot-water store with an element that is either on or off, for six weeks.

The water is drawn mostly in the morning and the evening, and nobody meters it. A start costs a
cent, and a kelvin hour out of range 0.5 EUR.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from pronc_control.arrays import Array
from pronc_simulators.plant import Policy
from pronc_simulators.sites.linear import Linear
from pronc_simulators.sites.scenario import Tariff, daily, time_of_use, wander
from pronc_simulators.sites.site import Site

HOURS, DAY = 0.25, 96
LOSS, ROOM = 0.008, 15.0  # kW/K, degC
START = 0.01


@dataclass
class Tank(Site):
    """Today a thermostat keeps it between 55 and 60 C."""

    capacity: float = 1.2
    """kWh/K."""
    power: float = 6.0
    draw: float = 1.5
    """kW: the element's, and the mean that leaves with the water."""
    tariff: Tariff = time_of_use

    steps, period, horizon, penalty, cost_unit = 42 * DAY, 3600 * HOURS, DAY, 0.5 * HOURS, "EUR"
    inputs = ({"name": "element", "low": 0, "high": 1, "safe": 0, "nominal": 0, "levels": [0, 1]},)
    outputs = ({"name": "water", "unit": "degC", "low": 40, "high": 85},)
    baseline_kind = "thermostat"
    loops = ({"input": "element", "output": "water", "stages": [{"on": 55, "off": 60}]},)
    context_errors: ClassVar = {"price": 0.0}

    def reference(self) -> Policy:
        """Switch so as to follow the temperatures that a modulating element would best reach."""
        a, b = self._model
        swing, (run, after) = b.item(0), self._rest_of_run()
        keep = self.keep_low[after] + swing, self.keep_high[after] - swing
        drift, prices = self._drift[run], HOURS * self.power * self.context[run]
        plan = self._model.cheapest(self._x, drift, prices, 1.0, keep, self.penalty)
        ideal = self._x

        def control(t: int, y: Array) -> Array:
            nonlocal ideal
            ideal = a @ ideal + swing * plan[t - run.start] + self._drift[t]
            shortfall = (ideal - a @ y - self._drift[t]) / swing
            return (shortfall > 0.9 - 0.8 * self.applied).astype(float)

        return control

    def _start(self, rng: np.random.Generator) -> None:
        pattern = 1 + 0.6 * daily(2 * self.hour, 2 * 7.5) + 0.4 * daily(self.hour, 14)
        drawn = self.draw * (pattern * (1 + wander(rng, len(pattern), 0.7, 0.4))).clip(min=0)
        self.context = self.tariff(self.elapsed)[:, None]
        self.keep_low[:], self.keep_high[:] = 52.0, 75.0
        self._model = Linear.sampled(np.array([[-LOSS, self.power, 1]]) / self.capacity, HOURS)
        self._drift = np.outer(LOSS * ROOM - drawn, self._model.b[:, 1])
        self._x, self._on = np.array([57.0]), 0.0

    def _advance(self, t: int, u: Array) -> float:
        self.applied = u.round()
        was_on, self._on = self._on, self.applied.item()
        self._x = self._model.a @ self._x + self._model.b[:, 0] * self._on + self._drift[t]
        return HOURS * self.power * self.context[t, 0] * self._on + START * (self._on > was_on)

    def _measure(self) -> Array:
        return self._noise.normal(self._x, 0.1)
