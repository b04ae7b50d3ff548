"""Where the believed readings stand against their alarm limits."""

import math
from collections.abc import Sequence

from pronc_control.conditions import Conditions
from pronc_control.config import Output
from pronc_control.sensors.jumps import Jumps
from pronc_control.state import Stateful, stored

NEAR = 0.1
"""Of the alarm band: how close to a limit probing stops."""
RELEASE_STEPS = 5
"""Within the limits, after which an alarm is over."""


class Alarms(Stateful):
    STATE = stored("inside")

    def __init__(self, outputs: Sequence[Output]) -> None:
        self._limited = [
            (j, signal.name, *signal.limits)
            for j, signal in enumerate(outputs)
            if signal.low is not None or signal.high is not None
        ]
        self.inside = RELEASE_STEPS
        """For how many steps in a row no reading has been beyond a limit."""
        self.beyond: dict[int, str] = {}
        """What is wrong with each output that is beyond one now."""

    @property
    def tripped(self) -> str:
        """If the plant is beyond a limit, or has only just come back, a sentence that says so."""
        if self.beyond:
            return "; ".join(self.beyond.values())
        return "an alarm has just cleared" if self.inside < RELEASE_STEPS else ""

    def see(self, y: list[float], conditions: Conditions, *, complete: bool) -> None:
        self.beyond = {}
        for j, name, low, high in self._limited:
            if y[j] < low or y[j] > high:
                side = "below its low" if y[j] < low else "above its high"
                self.beyond[j] = f"{name} is {side} alarm limit"
                conditions.note("alarm", name, self.beyond[j], RELEASE_STEPS - 1)
        self.inside = 0 if self.beyond else self.inside + complete

    def near(self, y: list[float], setpoint: list[float], jumps: Sequence[Jumps]) -> bool:
        """Whether the outputs are too close to a limit, or past it, for probing."""
        for j, _, low, high in self._limited:
            below, above = y[j] - low, high - y[j]
            margin = NEAR * (high - low)
            if below > margin and above > margin:
                continue
            room, limit = (below, low) if below < above else (above, high)
            if not math.isnan(setpoint[j]):
                margin = min(margin, abs(limit - setpoint[j]) / 2)
            if room < (margin if margin < math.inf else 2 * jumps[j].usual):
                return True
        return False
