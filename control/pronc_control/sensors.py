"""Which readings to believe, and where they stand against the alarm limits."""

import math
from collections.abc import Sequence

import numpy as np

from pronc_control.arrays import Array
from pronc_control.config import Output
from pronc_control.state import Stateful, stored
from pronc_control.steps import Reading

LARGEST = 1e100
"""No sensor or meter reads more; beyond it, squares of squares overflow."""

WILD = 10.0  # times the largest recent jump
WILD_FLOOR = 0.02  # of the alarm band, or of the reading where there is no band
JUMP_MEMORY = 0.999
SETTLING_STEPS = 8
NEAR = 0.1  # of the alarm band
RELEASE_STEPS = 5


def believable(values: Sequence[float], size: int) -> Array:
    """Return the values, or `size` NaNs if none are given, with NaN for what no sensor reads."""
    return np.array([v if abs(v) < LARGEST else math.nan for v in values] or [math.nan] * size)


class Sensors(Stateful):
    """Screens each step's outputs.

    A reading that jumps far more than any before it is withheld for one step. If the jump was
    real, the next reading says so and is believed.
    """

    STATE = stored("last", "jump", "seen", "gap", "inside", "fault", "alarm")

    def __init__(self, outputs: Sequence[Output]) -> None:
        self._names = [signal.name for signal in outputs]
        self._low = [-math.inf if signal.low is None else signal.low for signal in outputs]
        self._high = [math.inf if signal.high is None else signal.high for signal in outputs]
        self._band = [high - low for low, high in zip(self._low, self._high, strict=True)]
        self.last = [math.nan] * len(outputs)
        self.jump = [0.0] * len(outputs)
        self.seen = 0
        self.gap = 0
        """For how many steps in a row some reading has been unusable."""
        self.inside = RELEASE_STEPS
        """For how many steps in a row the believed readings have been within their limits."""
        self.fault = ""
        """What is wrong with this step's readings."""
        self.alarm = ""
        """Which of this step's readings is beyond a limit."""

    @property
    def tripped(self) -> bool:
        """Whether the plant is beyond a limit, or has only just come back."""
        return bool(self.alarm) or self.inside < RELEASE_STEPS

    def screen(self, reading: Reading) -> tuple[list[float], float]:
        """Return the outputs and the cost, with NaN for what cannot be believed."""
        gap_before = self.gap
        self.fault = self.alarm = ""
        self.seen += 1
        believed = []
        for j, value in enumerate(reading.y):
            if not -LARGEST < value < LARGEST:
                self.fault = f"the reading of {self._names[j]} is missing"
                believed.append(math.nan)
                continue
            if not self._low[j] <= value <= self._high[j]:
                side = "below its low" if value < self._low[j] else "above its high"
                self.alarm = f"{self._names[j]} is {side} alarm limit"
            believed.append(value if self._plausible(j, value) else math.nan)
        self.last = believed
        self.gap = self.gap + 1 if self.fault else 0
        if not self.fault:
            self.inside = 0 if self.alarm else self.inside + 1
        # A cost may have been computed from the outputs on either side of its action.
        priced = not gap_before and not self.gap and abs(reading.cost) < LARGEST
        return believed, reading.cost if priced else math.nan

    def forget(self) -> None:
        """After a pause, no jump is a surprise."""
        self.last = [math.nan] * len(self.last)

    def near_limit(self, setpoint: Sequence[float]) -> bool:
        """Whether the believed outputs are too close to a limit, or past it, for probing."""
        for j, value in enumerate(self.last):
            below, above = value - self._low[j], self._high[j] - value
            margin = NEAR * self._band[j]
            if below > margin and above > margin:
                continue
            room, limit = (below, self._low[j]) if below < above else (above, self._high[j])
            if not math.isnan(setpoint[j]):
                margin = min(margin, abs(limit - setpoint[j]) / 2)
            if room < (margin if margin < math.inf else 2 * self.jump[j]):
                return True
        return False

    def _plausible(self, j: int, value: float) -> bool:
        last, usual = self.last[j], self.jump[j]
        jump = abs(value - last)
        if jump > usual and self.seen > SETTLING_STEPS:
            scale = self._band[j] if self._band[j] < math.inf else abs(last)
            if jump > max(WILD * usual, WILD_FLOOR * scale):
                self.jump[j] = min(jump, max(2 * usual, WILD_FLOOR * scale / WILD))
                self.fault = f"the reading of {self._names[j]} jumped, and awaits confirmation"
                return False
        self.jump[j] = jump if jump > usual else JUMP_MEMORY * usual
        return True
