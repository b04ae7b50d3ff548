"""The smallest plant that meets the poster's assumptions, so the soonest to show its rates.

    x' = u + xi_t,    y = x + e_t,    cost = y^2 + alpha_t (y^2 + u^2)

xi_t is a constant load plus noise. Every noise is a bounded random sign. One lag and a memory of
one step leave a policy that is one number, and nothing truncated.
"""

from typing import Any

import numpy as np

from pronc_control.arrays import Array
from pronc_simulators import patterns
from pronc_simulators.hindsight import best_policies
from pronc_simulators.plant import Comparator, Plant

LOAD, NOISE, SENSOR_NOISE = 1.0, 0.1, 0.05
LEAST, MOST = LOAD - NOISE - SENSOR_NOISE, LOAD + NOISE + SENSOR_NOISE
"""Bounds on Nature's y, n."""

CONSTANTS = (
    ("lags", 1),
    ("memory", 1),
    ("cost_bound", 9 * MOST**2),
    ("lipschitz", 10 * MOST**2),
)
"""For |M| <= 1, from the cost (1 + alpha) (n_t + M n_{t-1})^2 + alpha (M n_t)^2, alpha <= 1."""
CURVATURES = (("smoothness", 6 * MOST**2), ("excitation", 6 * LEAST**2))
"""That cost's second derivative in M is at most the first, and at least alpha times the second."""


class ScalarPlant(Plant):
    name = "scalar"
    DEFAULT_STEPS = 10_000

    def __init__(self, steps: int | None = None, seed: int = 0, *, cost: str = "quadratic") -> None:
        super().__init__(steps, seed)
        signs = self.random(0).choice((-1.0, 1.0), (self.steps, 2))
        self.nature: Array = LOAD + signs.dot((NOISE, SENSOR_NOISE))
        self.weights = patterns.cost_weights(cost, self.random(1), self.steps, 1, 1)
        self._last_action = 0.0

    def config(self) -> dict[str, Any]:
        return {
            "inputs": [{"name": "u", "low": -2 * MOST, "high": 2 * MOST, "safe": 0.0}],
            "outputs": [{"name": "y", "setpoint": 0.0}],
        }

    def model(self) -> dict[str, Any]:
        return {"A": [[0.0]], "B": [[1.0]], "C": [[1.0]]}

    def measure(self) -> Array:
        return np.array([self._output()])

    def cost(self, u: Array) -> float:
        on_y, on_u = self.weights.diagonal[self.t % self.steps].tolist()
        return float(on_y * self._output() ** 2 + on_u * u.item(0) ** 2)

    def curvature(self) -> float:
        return self.weights.curvature.item(self.t % self.steps)

    def comparators(self) -> dict[str, Comparator]:
        """Add the best disturbance-response policy of one lag, in hindsight."""
        one_stage, markov = np.zeros(self.steps, np.int64), np.ones((1, 1, 1))
        best, _ = best_policies(self.nature[:, None], markov, self.weights.diagonal, one_stage, 1)
        actions = best.item() * self.nature[:, None]
        fixed = Comparator(lambda t, y: actions[t % self.steps])
        return super().comparators() | {"best_fixed": fixed}

    def _move(self, u: Array) -> None:
        self._last_action = u.item(0)

    def _output(self) -> float:
        return self.nature.item(self.t % self.steps) + self._last_action
