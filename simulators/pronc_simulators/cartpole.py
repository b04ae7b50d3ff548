"""The cartpole of PRONC's Section 5.2, in gusts, with Gym's constants.

It is unstable, so it comes with a stabilising baseline. A pole that falls, or a cart that leaves
the track, is set upright at the centre again, at a price.
"""

import math
from typing import Any

from pronc_control.arrays import Array
from pronc_simulators.plant import Plant

GRAVITY, CART_MASS, POLE_MASS, POLE_LENGTH, TAU = 9.8, 1.0, 0.1, 0.5, 0.02
FORCE = 10.0
"""Newtons at u = 1."""
TRACK, FALLEN = 2.4, 0.8
FALL_COST = 100.0
UPRIGHT = (0.0, 0.0, 0.0, 0.0)
STABILISING_GAIN = (-0.1, -0.15, -2.0, -0.3)


class CartPole(Plant):
    name = "cartpole"
    DEFAULT_STEPS = 10_000

    def __init__(self, steps: int | None = None, seed: int = 0) -> None:
        super().__init__(steps, seed)
        self.gusts = self.random(0).standard_normal(self.steps)
        self.noise = 0.001 * self.random(1).standard_normal((self.steps, 4))
        self.state = UPRIGHT

    def config(self) -> dict[str, Any]:
        return {
            "inputs": [{"name": "push", "low": -1.0, "high": 1.0, "safe": 0.0}],
            "outputs": [
                {"name": "position", "unit": "m", "setpoint": 0.0, "low": -2.0, "high": 2.0},
                {"name": "speed", "unit": "m/s", "setpoint": 0.0},
                {"name": "angle", "unit": "rad", "setpoint": 0.0, "low": -0.3, "high": 0.3},
                {"name": "rate", "unit": "rad/s", "setpoint": 0.0},
            ],
            "baseline": {"kind": "state_feedback", "gain": [list(STABILISING_GAIN)]},
        }

    def measure(self) -> Array:
        y: Array = self.noise[self.t % self.steps] + self.state
        return y

    def cost(self, u: Array) -> float:
        position, speed, angle, rate = self.state
        effort = 0.1 * (speed**2 + rate**2 + float(u[0]) ** 2)
        return position**2 + 10 * angle**2 + effort + FALL_COST * self._fallen()

    def _move(self, u: Array) -> None:
        position, speed, angle, rate = UPRIGHT if self._fallen() else self.state
        force = FORCE * float(u[0]) + self.gusts.item(self.t % self.steps)
        sin, cos, mass = math.sin(angle), math.cos(angle), CART_MASS + POLE_MASS
        thrust = (force + POLE_LENGTH * POLE_MASS * rate**2 * sin) / mass
        turn = (GRAVITY * sin - cos * thrust) / (POLE_LENGTH * (4 / 3 - POLE_MASS * cos**2 / mass))
        push = thrust - POLE_MASS * POLE_LENGTH * turn * cos / mass
        position, angle = position + TAU * speed, angle + TAU * rate
        self.state = (position, speed + TAU * push, angle, rate + TAU * turn)

    def _fallen(self) -> bool:
        return abs(self.state[0]) > TRACK or abs(self.state[2]) > FALLEN
