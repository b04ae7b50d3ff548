"""The frictionless hanging pendulum of PRONC's Section 5.2, in gusts.

rate' = rate + tau (3 g sin(angle + pi) / (2 l) + 3 u / (m l^2)),    angle' = angle + tau rate'

The paper moves the angle with the old rate, which feeds energy into a frictionless pendulum until
it spins; the new rate keeps it stable, as the paper says it is. The constants are Gym's.
"""

import math
from typing import Any

from pronc_control.arrays import Array
from pronc_simulators.plant import Plant

GRAVITY, LENGTH, MASS, TAU = 10.0, 1.0, 1.0, 0.05
LIMIT = 2.0
DAMPING = 0.15
"""The baseline's gain on the rate. Without it nothing would take the gusts' energy out."""


class Pendulum(Plant):
    name = "pendulum"
    DEFAULT_STEPS = 10_000

    def __init__(self, steps: int | None = None, seed: int = 0) -> None:
        super().__init__(steps, seed)
        self.gusts = 0.5 * self.random(0).standard_normal(self.steps)
        self.noise = 0.005 * self.random(1).standard_normal((self.steps, 2))
        self.state = (0.5, 0.0)

    def config(self) -> dict[str, Any]:
        return {
            "inputs": [{"name": "torque", "unit": "N m", "low": -LIMIT, "high": LIMIT, "safe": 0}],
            "outputs": [
                {"name": "angle", "unit": "rad", "setpoint": 0.0},
                {"name": "rate", "unit": "rad/s", "setpoint": 0.0},
            ],
            "baseline": {"kind": "state_feedback", "gain": [[0.0, DAMPING]]},
        }

    def measure(self) -> Array:
        y: Array = self.noise[self.t % self.steps] + self.state
        return y

    def cost(self, u: Array) -> float:
        angle, rate = self.state
        return angle**2 + 0.1 * rate**2 + 0.1 * float(u[0]) ** 2

    def _move(self, u: Array) -> None:
        angle, rate = self.state
        torque = float(u[0]) + self.gusts.item(self.t % self.steps)
        gravity = 3 * GRAVITY * math.sin(angle + math.pi) / (2 * LENGTH)
        rate += TAU * (gravity + 3 * torque / (MASS * LENGTH**2))
        self.state = (math.remainder(angle + TAU * rate, math.tau), rate)
