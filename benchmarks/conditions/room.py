"""A radiator in a room, in five-minute steps."""

import math
import random
from typing import Any

DAY = 288


class Room:
    """The radiator lags by 20 minutes and the room by 3 hours. 52% holds 21 degC at 8 outdoors."""

    def __init__(
        self, seed: int = 0, outdoor: float = 8.0, weather: float = 1.0, noise: float = 0.03
    ) -> None:
        self._gauss, self._weather, self._noise = random.Random(seed).gauss, weather, noise
        self.outdoor, self.temperature = outdoor, 21.0
        self._heat, self._drift, self._step = min(max(4 * (21 - outdoor), 0), 100), 0.0, 0

    def read(self) -> float:
        return self.temperature + self._gauss(0, self._noise)

    def heat(self, power: float) -> None:
        self._step += 1
        self._drift = 0.97 * self._drift + self._gauss(0, 0.2)
        swing = 3 * math.sin(2 * math.pi * self._step / DAY) + self._drift
        self._heat += (power - self._heat) / 4
        heading = self.outdoor + self._weather * swing + 0.25 * self._heat
        self.temperature += (heading - self.temperature) / 36


def room_config(nominal: float = 50.0) -> dict[str, Any]:
    loop = {"input": "valve", "output": "air", "kp": 12, "ti_steps": 40}
    return {
        "inputs": [{"name": "valve", "low": 0, "high": 100, "safe": 0, "nominal": nominal}],
        "outputs": [{"name": "air", "setpoint": 21, "low": 10, "high": 30}],
        "baseline": {"kind": "pi", "loops": [loop]},
    }
