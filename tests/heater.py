"""The heater of the field cases: one input, one output, a PI baseline, and a plant to match."""

import math
import random

from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.kinds import build_learner
from pronc_control.steps import PlainReading

KINDS = ("auto", "combine", "select", "curvature", "bgd", "pbgd")
LOOP = {"input": "heater", "output": "temperature", "kp": 2.5, "ti_steps": 30}


def heater_config(kind="auto", *, heater=None, temperature=None, **settings):
    """Passing `baseline=None` leaves the baseline out."""
    table = {
        "controller": {"kind": kind},
        "inputs": [
            {"name": "heater", "unit": "%", "low": 0, "high": 100, "safe": 0, "nominal": 35}
            | (heater or {})
        ],
        "outputs": [
            {"name": "temperature", "unit": "degC", "setpoint": 45, "low": 5, "high": 90}
            | (temperature or {})
        ],
        "baseline": {"kind": "pi", "loops": [LOOP]},
    }
    return {key: value for key, value in (table | settings).items() if value is not None}


def heater_controller(kind="auto", **settings):
    return Controller(Config.parse(heater_config(kind, **settings)), build_learner)


class Oven:
    """Settles at 20 degC plus 0.6 for each % of power, under a wandering draught."""

    def __init__(self, seed=0, y=45.0):
        self._gauss = random.Random(seed).gauss
        self._draught = 0.0
        self.y = y
        self.cost = math.nan

    def apply(self, u):
        self.cost = (self.y - 45) ** 2 + 1e-3 * (u - 40) ** 2
        self._draught = 0.98 * self._draught + self._gauss(0, 0.2)
        self.y += 0.1 * (20 + 0.6 * u + self._draught - self.y) + self._gauss(0, 0.02)


def run(controller, oven, steps):
    """Close the loop in process, and return the decisions."""
    decisions = []
    for _ in range(steps):
        decisions.append(controller.step(PlainReading([oven.y], oven.cost)))
        oven.apply(decisions[-1].u[0])
    return decisions


def drive(session, oven, steps, **details):
    """Close the loop through a client's session, and return the actions."""
    actions = []
    for _ in range(steps):
        actions.append(session.step([oven.y], cost=oven.cost, **details))
        oven.apply(actions[-1].u[0])
    return actions


def powers(actions):
    return [float(action.u[0]) for action in actions]
