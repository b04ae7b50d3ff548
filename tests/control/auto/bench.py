"""A first-order plant, and a loop that runs it under the default controller."""

import math
from dataclasses import dataclass, field

import numpy as np

from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.kinds import build_learner
from pronc_control.steps import PlainReading

TARGET = 45.0


def table(*, kp=1.0, heater=None, sensor=None, **more):
    """A heater of 0 to 100 and a thermometer. With `kp=None` there is no baseline."""
    config = {
        "inputs": [{"name": "u", "low": 0, "high": 100, "safe": 40} | (heater or {})],
        "outputs": [{"name": "y"} | ({"setpoint": TARGET} if sensor is None else sensor)],
    }
    if kp is not None:
        loop = {"input": "u", "output": "y", "kp": kp, "ti_steps": 30}
        config["baseline"] = {"kind": "pi", "loops": [loop]}
    return config | more


def learning(**settings):
    return Controller(Config.parse(table(**settings)), build_learner)


def loop_alone(**settings):
    return Controller(Config.parse(table(**settings)))


def squared_error(t, y, u):
    return (y - TARGET) ** 2


@dataclass
class Tank:
    """Settles at 20 plus `gain` for each unit of input, plus a wandering load."""

    gain: float = 0.6
    noise: float = 0.02
    wander: float = 0.2
    y: float = 44.0
    load: float = 0.0
    cost: float = math.nan
    t: int = 0
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def apply(self, u):
        self.y += 0.1 * (20 + self.gain * u + self.load - self.y) + self.noise * self.rng.normal()
        self.load = 0.98 * self.load + self.wander * self.rng.normal()
        self.t += 1


def run(controller, tank, steps, cost=squared_error, reading=None):
    """Return y, u and the squared error, by step. `reading` may replace what the tank reports."""
    rows = []
    for _ in range(steps):
        (u,) = controller.step(reading(tank) if reading else PlainReading([tank.y], tank.cost)).u
        rows.append((tank.y, u, squared_error(tank.t, tank.y, u)))
        tank.cost = cost(tank.t, tank.y, u)
        tank.apply(u)
    assert controller.recovery is None or controller.recovery.failures == 0
    return np.array(rows).T
