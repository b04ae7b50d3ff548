"""The battery at a site with solar panels, whose exports earn far less than its imports cost."""

from dataclasses import dataclass

import numpy as np

from pronc_control.arrays import Array
from pronc_simulators.sites.battery import HOURS, Battery
from pronc_simulators.sites.scenario import sunshine

EXPORT = 0.02  # EUR/kWh


@dataclass
class SolarBattery(Battery):
    """The context's load is net of the panels, so the bill has a corner that moves with it."""

    panels: float = 300.0
    """kW at a clear noon."""

    def _offers(self) -> tuple[Array, Array, Array]:
        """Charge from the surplus or from the grid; discharge into the load."""
        price, load = self.context.T
        surplus = (-load).clip(0, self.power)
        prices = np.column_stack([np.full(len(price), EXPORT), price, price])
        most = np.column_stack([surplus, self.power - surplus, load.clip(0, self.power)])
        return np.array([1.0, 1.0, -1.0]), prices, most

    def _start(self, rng: np.random.Generator) -> None:
        super()._start(rng)
        self.context[:, 1] -= self.panels * sunshine(rng, self.elapsed, daylight=14)

    def _advance(self, t: int, u: Array) -> float:
        at_one_price = super()._advance(t, u)
        price, load = self.context[t]
        return at_one_price + HOURS * (price - EXPORT) * max(-load - self.applied.item(), 0.0)
