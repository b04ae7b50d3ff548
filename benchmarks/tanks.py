"""A cheap plant of any size, as load for the service: a ring of tanks that leak into each other."""

import copy
import random
from typing import Any, Self


def tanks_config(size: int = 2, **settings: object) -> dict[str, Any]:
    pumps, levels = [f"pump_{i}" for i in range(size)], [f"level_{i}" for i in range(size)]
    loops = [
        {"input": pump, "output": level, "kp": 2.0, "ti_steps": 30}
        for pump, level in zip(pumps, levels, strict=True)
    ]
    return {
        "inputs": [{"name": n, "low": 0, "high": 100, "safe": 0, "nominal": 50} for n in pumps],
        "outputs": [{"name": n, "setpoint": 50, "low": 10, "high": 90} for n in levels],
        "baseline": {"kind": "pi", "loops": loops},
        **settings,
    }


class Tanks:
    """`y` and `cost` are what the next step reports. The seed fixes the disturbances."""

    def __init__(self, seed: int, size: int = 2) -> None:
        self._gauss = random.Random(seed).gauss
        self._inflow = [0.0] * size
        self.y = [50.0] * size
        self.cost: float | None = None

    def branch(self, seed: str) -> Self:
        """Return tanks in the same state, with other disturbances to come."""
        other = copy.copy(self)
        other._gauss = random.Random(seed).gauss
        return other

    def apply(self, u: list[float]) -> None:
        y = self.y
        self.cost = sum((level - 50) ** 2 for level in y) + sum(0.01 * (p - 50) ** 2 for p in u)
        self._inflow = [0.98 * flow + self._gauss(0, 0.05) for flow in self._inflow]
        self.y = [
            0.85 * y[i] + 0.05 * y[i - 1] + 0.1 * u[i] + self._inflow[i] for i in range(len(y))
        ]
