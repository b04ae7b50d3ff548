"""A belt oven under a cautious PI loop: an ordinary plant to rehearse on."""

from typing import Any

import numpy as np
from scipy.signal import lfilter

from pronc_control.arrays import Array
from pronc_simulators.plant import Plant

TARGET = 180.0
NOMINAL = 50.0
GAIN = 1.5
"""degC for each % of heater."""
CHAMBER_LAG, ELEMENT_LAG, DEAD_TIME = 25.0, 4.0, 2
"""Steps."""
BATCH = 120
"""Steps from one batch of cold product to the next."""
SENSOR_NOISE = 0.05
ENERGY_PRICE = 0.002


class Oven(Plant):
    """The cost is the squared error of the temperature, plus a price on the heater."""

    name = "oven"
    DEFAULT_STEPS = 20 * BATCH

    def __init__(self, steps: int | None = None, seed: int = 0) -> None:
        super().__init__(steps, seed)
        batches = 3.0 * np.sin(2 * np.pi * np.arange(self.steps) / BATCH)
        draughts = lfilter([0.1], [1.0, -0.99], self.random(0).standard_normal(self.steps))
        self.load = batches + draughts
        self.noise = SENSOR_NOISE * self.random(1).standard_normal(self.steps)
        self.under_way = (NOMINAL,) * DEAD_TIME
        self.element, self.temperature = NOMINAL, TARGET

    def config(self) -> dict[str, Any]:
        heater = {"name": "heater", "unit": "%", "low": 0, "high": 100, "safe": 0}
        temperature = {"name": "temperature", "unit": "degC", "low": 140, "high": 220}
        loop = {"input": "heater", "output": "temperature", "kp": 0.7, "ti_steps": 30}
        return {
            "inputs": [heater | {"nominal": NOMINAL}],
            "outputs": [temperature | {"setpoint": TARGET}],
            "baseline": {"kind": "pi", "loops": [loop]},
        }

    def measure(self) -> Array:
        return np.array([self.temperature + self.noise[self.t % self.steps]])

    def cost(self, u: Array) -> float:
        return float((self.measure()[0] - TARGET) ** 2 + ENERGY_PRICE * u[0])

    def _move(self, u: Array) -> None:
        arriving, *rest = (*self.under_way, float(u[0]))
        self.under_way = tuple(rest)
        self.element += (arriving - self.element) / ELEMENT_LAG
        heading = TARGET + GAIN * (self.element - NOMINAL) - self.load[self.t % self.steps]
        self.temperature += (heading - self.temperature) / CHAMBER_LAG
