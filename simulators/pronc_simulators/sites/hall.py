"""A 500 kW data hall for four weeks. The inputs are the setpoints of its cooling units' own loops.

Fan power is cubic, the chiller likes warm water, and hot air recirculates when the servers draw
more than the fans give. The cheapest point lies on the hottest inlet's limit.
"""

from dataclasses import dataclass

import numpy as np

from pronc_control.arrays import Array
from pronc_simulators.plant import Policy
from pronc_simulators.sites.scenario import daily, wander
from pronc_simulators.sites.site import Site

DAY, LIMIT = 288, 27.0
RISE = 12
"""Kelvin by which the servers warm their air."""
MARGIN = 0.25
"""Kelvin that the reference stays under the limit, for the sensor's noise and the lags."""


@dataclass
class Hall(Site):
    """Today the supply air is at 20 C, and a PI loop on the fans holds the inlet at 25.5 C."""

    load: float = 420.0
    fan_power: float = 60.0
    """kW: the servers' mean, and the fans' at full speed."""
    wet_bulb: float = 16.0
    """The season's mean."""
    response: float = 0.4
    """The share of the way to its steady state that the inlet goes in a step."""

    steps, period, horizon, penalty, cost_unit = 28 * DAY, 300.0, 24, 100.0, "kW"
    inputs = (
        {"name": "supply", "low": 16, "high": 25, "safe": 18, "nominal": 20, "max_rate": 0.5},
        {"name": "fan", "low": 40, "high": 100, "safe": 100, "nominal": 70, "max_rate": 10},
    )
    outputs = ({"name": "inlet", "unit": "degC", "setpoint": 25.5, "high": 29},)
    loops = ({"input": "fan", "output": "inlet", "kp": -3, "ti_steps": 3},)

    def __post_init__(self) -> None:
        self.context_errors = {"load": None, "wet_bulb": 0.3}

    def steady(self, supply: Array, fan: Array, t: int) -> tuple[Array, Array]:
        """Return the hottest inlet, and the power of fans and chiller, at step t's context."""
        load, wet_bulb = self.context[t, :2]
        air_ratio = 0.55 * fan / (load / RISE)  # what the fans give, over what the servers draw
        recirculated = 0.10 + 0.12 * np.logaddexp(0, (1.05 - air_ratio) / 0.12)
        inlet = supply + RISE * recirculated / (1 - np.minimum(recirculated, 0.7))
        fans = self.fan_power * (fan / 100) ** 3
        return inlet, fans + (load + fans) / self._efficiency(supply - 8, wet_bulb)

    def reference(self) -> Policy:
        """The cheapest steady state for each step's load and weather, or else the coolest."""
        supply, fan = np.linspace(16, 25, 46), np.linspace(40, 100, 61)

        def control(t: int, y: Array) -> Array:
            inlet, power = self.steady(supply, fan[:, None], t)
            allowed = inlet <= max(LIMIT - MARGIN, inlet.min())
            row, place = divmod(np.where(allowed, power, np.inf).argmin(), len(supply))
            return np.array([supply[place], fan[row]])

        return control

    def _efficiency(self, water: Array, wet_bulb: float) -> Array:
        """Return the heat removed for each kW of the chiller's, at 45% of Carnot's efficiency."""
        return 0.45 * (water + 270) / (max(wet_bulb + 12, 26) - water + 6)

    def _start(self, rng: np.random.Generator) -> None:
        rows = len(self.hour)
        jobs = 50.0 * np.repeat(rng.random(rows // 24 + 1) < 0.15, 24)[:rows]
        load = self.load + 50 * daily(self.hour, 14.4) + jobs + wander(rng, rows, 0.95, 10)
        wet_bulb = self.wet_bulb + 3 * daily(self.hour, 14.88) + wander(rng, rows, 0.998, 2.5)
        self.context = np.column_stack([load, wet_bulb])
        self.keep_high[:] = LIMIT
        self._supply, self._inlet = 20.0, 24.0

    def _advance(self, t: int, u: Array) -> float:
        self._supply += 0.7 * (u[0] - self._supply)
        inlet, power = self.steady(np.asarray(self._supply), u[1], t)
        self._inlet += self.response * (float(inlet) - self._inlet)
        return float(power)

    def _measure(self) -> Array:
        return self._inlet + self._noise.normal(0, 0.08, 1)
