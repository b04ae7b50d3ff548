"""The house with its heat pump on a heated slab: slow, and less efficient with warmer water."""

import numpy as np

from pronc_control.arrays import Array
from pronc_simulators.plant import Policy
from pronc_simulators.sites.house import HOURS, MARGIN, House
from pronc_simulators.sites.linear import Linear

LEAD = 10.0
"""Kelvin by which the water is warmer than the slab at full power."""
USUAL_WATER = 32.0


class Floor(House):
    """The input is the water's setpoint. A slab allows no setback, so a PI loop holds 21 C."""

    def __post_init__(self) -> None:
        super().__post_init__()
        water = {"name": "water", "unit": "degC", "low": 20, "high": 45, "safe": 20}
        self.inputs = [water | {"nominal": 28}]
        self.loops = [{"input": "water", "output": "air", "kp": 5, "ti_steps": 96}]

    def reference(self) -> Policy:
        """The best in hindsight if the water's temperature cost nothing."""
        run, after = self._rest_of_run()
        drift = np.column_stack([self._gains, self.context[:, 0]])[run] @ self._model.b[:, 1:].T
        keep = self.keep_low[after] + MARGIN, self.keep_high[after] - MARGIN
        prices = self._price(USUAL_WATER, run)[:, None]
        plan = self._model.cheapest(self._x, drift, prices, self.most_heat, keep, self.penalty)
        return lambda t, y: self._x[1] + LEAD * plan[t - run.start] / self.most_heat

    def _price(self, water: float, when: int | slice) -> Array:
        """Return what a kW of heat costs for a step."""
        outdoor, _, price = self.context[when].T
        return HOURS * price * (water + 10 - outdoor) / (0.45 * (water + 278))

    def _start(self, rng: np.random.Generator) -> None:
        super()._start(rng)
        self.keep_low[:] = self.keep_low.clip(18.5, 20)
        self.setpoint[:] = 21.0
        flows = [
            [-self.inward - self.outward, self.inward, 0, 1, self.outward],
            [self.inward, -self.inward, 1, 0, 0],
        ]
        self._model = Linear.sampled(np.divide(flows, [[self.air], [self.fabric]]), HOURS)
        self._x = np.array([21.0, 24.0])

    def _advance(self, t: int, u: Array) -> float:
        heat = self.most_heat * np.clip((u[0] - self._x[1]) / LEAD, 0, 1)
        a, b = self._model
        self._x = a @ self._x + b @ [heat, self._gains[t], self.context[t, 0]]
        return float(self._price(u[0], t) * heat)
