"""A 200 kWh, 50 kW battery behind a site's meter, on a time-of-use tariff, for six weeks.

The bill is the whole meter's, plus the battery's wear.
"""

from dataclasses import dataclass

import numpy as np

from pronc_control.arrays import Array
from pronc_simulators.plant import Policy
from pronc_simulators.sites.linear import Linear
from pronc_simulators.sites.scenario import Tariff, daily, time_of_use, wander
from pronc_simulators.sites.site import Site

HOURS, DAY = 0.25, 96
MARGIN = 0.2
"""Points of charge that the reference stays inside the range, for the sensor's noise."""


@dataclass
class Battery(Site):
    """Today the battery stands idle."""

    capacity: float = 200.0
    """kWh."""
    power: float = 50.0
    """kW."""
    efficiency: float = 0.95
    """Each way."""
    wear: float = 0.02
    """EUR for each kWh in or out."""
    tariff: Tariff = time_of_use

    steps, period, horizon, penalty, cost_unit = 42 * DAY, 3600 * HOURS, DAY, 1.0, "EUR"
    outputs = ({"name": "charge", "unit": "%", "low": 2, "high": 98},)

    def __post_init__(self) -> None:
        limits = {"low": -self.power, "high": self.power, "safe": 0, "nominal": 0}
        self.inputs = [{"name": "power", "unit": "kW", **limits}]
        self.context_errors = {"price": 0.0, "load": 5.0}
        self._filling = 100 * HOURS / self.capacity * self.efficiency
        self._emptying = 100 * HOURS / self.capacity / self.efficiency
        """Points of charge that a kW moves in a step."""

    def reference(self) -> Policy:
        """The best in hindsight."""
        signs, prices, most = self._offers()
        effects = signs * np.where(signs > 0, self._filling, self._emptying)
        run, after = self._rest_of_run()
        plan = Linear(np.eye(1), effects[None]).cheapest(
            np.array([self._charge]),
            np.zeros((self.steps - self.t, 1)),
            HOURS * (self.wear + signs * prices[run]),
            most[run],
            (self.keep_low[after] + MARGIN, self.keep_high[after] - MARGIN),
            self.penalty,
        )
        return lambda t, y: plan[t - run.start, None] @ signs

    def _offers(self) -> tuple[Array, Array, Array]:
        """Return the ways to buy (+1) or sell (-1), and by step each one's price and most kW."""
        prices = self.context[:, [0, 0]]
        return np.array([1.0, -1.0]), prices, np.full(prices.shape, self.power)

    def _start(self, rng: np.random.Generator) -> None:
        load = 100 + 30 * daily(self.hour, 14) + wander(rng, len(self.hour), 0.9, 5)
        self.context = np.column_stack([self.tariff(self.elapsed), load])
        self.keep_low[:], self.keep_high[:], self._charge = 10.0, 90.0, 50.0

    def _advance(self, t: int, u: Array) -> float:
        self.applied = u.clip(-self._charge / self._emptying, (100 - self._charge) / self._filling)
        power, (price, load) = self.applied.item(), self.context[t]
        self._charge += power * (self._filling if power > 0 else self._emptying)
        return float(HOURS * (price * (load + power) + self.wear * abs(power)))

    def _measure(self) -> Array:
        return self._charge + self._noise.normal(0, 0.05, 1)
