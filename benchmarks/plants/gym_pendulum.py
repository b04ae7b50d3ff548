"""Gymnasium's Pendulum-v1 balanced upright in gusts, 50 ms a step.

Unstable. Beyond about 0.4 rad the motor cannot hold the weight, and nobody stands it up again.
"""

import gymnasium
import numpy as np

from benchmarks.plants.plant import SimulatedPlant, disturbance
from benchmarks.scorecard.plant import Case, Gains
from pronc_control.arrays import Array

TUNED: Gains = {"kind": "state_feedback", "K": [[37.0, 4.07]]}
DETUNED: Gains = {"kind": "state_feedback", "K": [[9.0, 1.0]]}


class UprightPendulum(SimulatedPlant):
    """Cost: quadratic in angle, rate and torque."""

    name = "gym_pendulum"
    steps = 4000
    outputs = ("angle", "rate")  # rad from upright, rad/s
    inputs = ("torque",)  # N m
    u_low = np.array([-2.0])
    u_high = np.array([2.0])
    u_nominal = np.array([0.0])
    y_low = np.array([-0.35, -2.0])
    y_high = np.array([0.35, 2.0])
    stable = False

    def setpoint(self, t: int) -> Array:
        return np.array([0.0, np.nan])

    def cost(self, t: int, y: Array, u: Array) -> float:
        return float(100 * y[0] ** 2 + 10 * y[1] ** 2 + 0.1 * u[0] ** 2)

    def _start(self, rng: np.random.Generator) -> None:
        self._env = gymnasium.make("Pendulum-v1").unwrapped
        self._env.reset(seed=int(rng.integers(2**31)), options={"x_init": 0.05, "y_init": 0.05})
        wind = disturbance(rng, self.steps, wave=0.15, period=70, jump=0.15, hold=60, drift=0.1)
        self._gust = wind + rng.normal(0.0, 0.05, self.steps)  # N m

    def _advance(self, t: int, u: Array) -> None:
        env = self._env
        # A gust acts as an impulse, so it does not count against the motor's torque limit.
        env.state[1] += self._gust[t] * env.dt / (env.m * env.l**2 / 3)
        env.step(u)

    def _measure(self) -> Array:
        angle, rate = self._env.state
        wrapped = (angle + np.pi) % (2 * np.pi) - np.pi
        return np.array([wrapped, rate]) + self._noise.normal(0.0, (0.002, 0.01))


def case() -> Case:
    return Case(UprightPendulum(), TUNED, DETUNED)
