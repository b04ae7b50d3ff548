"""Two heated zones with a loop each, a sensor that no loop uses, and a damper that has no loop."""

import numpy as np

from benchmarks.conditions.scripted import scripted, trusting
from pronc_control.config import Config
from pronc_control.steps import PlainReading

ASKED = [70.0, 70.0, 70.0]


def zones_config(outputs=("east", "west", "attic"), optional=(), **settings):
    heaters = [f"{zone}_heater" for zone in ("east", "west")]
    limits = {"setpoint": 21, "low": 10, "high": 30}
    loops = [
        {"input": f"{zone}_heater", "output": zone, "kp": 5, "ti_steps": 20}
        for zone in ("east", "west")
    ]
    table = {
        "inputs": [
            {"name": name, "low": 0, "high": 100, "safe": 0, "nominal": 40}
            for name in (*heaters, "damper")
        ],
        "outputs": [{"name": name, "optional": name in optional} | limits for name in outputs],
        "baseline": {"kind": "pi", "loops": loops},
    }
    return Config.parse(table | settings)


def zones(**settings):
    """Return a controller whose learner always proposes `ASKED`, and is always trusted."""
    return trusting(scripted(zones_config(**settings), lambda sample: np.array(ASKED)))


def steps(controller, count, y=(21, 21, 21), cost=1.0, **details):
    """Take the same checked reading several times, and return the decisions."""
    reading, decisions = PlainReading(y, cost, **details), []
    for _ in range(count):
        controller.check(reading)
        decisions.append(controller.step(reading))
    return decisions


def sample(controller):
    return controller.recovery.learner.sample


def named(controller):
    return [(condition.kind, condition.signal) for condition in controller.conditions]
