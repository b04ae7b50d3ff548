"""A house with a modulating heat pump, night setback and a time-of-use tariff, for eight weeks.

Air and fabric are a heat capacity each. The pump's efficiency falls with the outdoor temperature.
A kelvin hour out of range costs 1 EUR.
"""

from dataclasses import dataclass

import numpy as np

from pronc_control.arrays import Array
from pronc_simulators.plant import Policy
from pronc_simulators.sites.linear import Linear
from pronc_simulators.sites.scenario import Tariff, daily, sunshine, time_of_use, wander
from pronc_simulators.sites.site import Site

HOURS, DAY = 0.25, 96
MARGIN = 0.1
"""Kelvin that the reference stays inside the range, for the sensor's noise."""


@dataclass
class House(Site):
    """Today a PI loop holds 21 C by day and 17 C by night."""

    air: float = 2.0
    fabric: float = 20.0
    """Heat capacities, in kWh/K."""
    inward: float = 1.2
    outward: float = 0.25
    """Conductances from the air to the fabric and to the outdoors, in kW/K."""
    most_heat: float = 12.0
    usual_heat: float = 3.5
    sun: float = 2.5
    """kW. The sun's is at a clear noon."""
    outdoor: float = 3.0
    warming: float = 0.0
    """The season's mean temperature, and by how much it rises over the run."""
    preheat: float = 1.5
    """Hours before morning at which the setback ends."""
    tariff: Tariff = time_of_use

    steps, period, horizon, penalty, cost_unit = 56 * DAY, 3600 * HOURS, DAY, HOURS, "EUR"
    outputs = ({"name": "air", "unit": "degC", "setpoint": 21, "low": 12, "high": 28},)

    def __post_init__(self) -> None:
        heat = {"name": "heat", "unit": "kW", "low": 0, "high": self.most_heat, "safe": 0}
        self.inputs = [heat | {"nominal": self.usual_heat}]
        self.loops = [{"input": "heat", "output": "air", "kp": 2 * self.air, "ti_steps": 8}]
        self.context_errors = {"outdoor": 1.5, "sun": 0.2, "price": 0.0}

    def reference(self) -> Policy:
        """The best in hindsight."""
        run, after = self._rest_of_run()
        drift = np.column_stack([self._gains, self.context[:, 0]])[run] @ self._model.b.T
        keep = self.keep_low[after] + MARGIN, self.keep_high[after] - MARGIN
        prices = self._heat_price[run, None]
        plan = self._model.cheapest(self._x, drift, prices, self.most_heat, keep, self.penalty)
        return lambda t, y: plan[t - run.start]

    def _start(self, rng: np.random.Generator) -> None:
        hour, rows, price = self.hour, len(self.hour), self.tariff(self.elapsed)
        season = self.outdoor + self.warming * np.linspace(-0.5, 0.5, rows)
        outdoor = season + 4 * daily(hour, 15) + wander(rng, rows, 0.997, 3.5)
        sun = self.sun * sunshine(rng, self.elapsed, daylight=8)
        self.context = np.column_stack([outdoor, sun, price])
        awake = (hour >= 6) & (hour < 22)
        self._gains = sun + np.where(awake, 0.5, 0.2) + wander(rng, rows, 0.8, 0.1)
        # The pump lifts heat to water at 45 C, which is 318 K, at 45% of Carnot's efficiency.
        self._heat_price = HOURS * price * (45 - outdoor) / (0.45 * 318)
        self.keep_low[:, 0], self.keep_high[:, 0] = np.where(awake, 20.5, 16.5), 24.0
        self.setpoint[:, 0] = np.where((hour >= 6 - self.preheat) & (hour < 22), 21.0, 17.0)
        flows = [
            [-self.inward - self.outward, self.inward, 1, self.outward],
            [self.inward, -self.inward, 0, 0],
        ]
        self._model = Linear.sampled(np.divide(flows, [[self.air], [self.fabric]]), HOURS)
        self._x = np.array([20.0, 19.5])

    def _advance(self, t: int, u: Array) -> float:
        a, b = self._model
        self._x = a @ self._x + b @ [u[0] + self._gains[t], self.context[t, 0]]
        return float(self._heat_price[t] * u[0])

    def _measure(self) -> Array:
        return self._noise.normal(self._x[0], 0.05, 1)
