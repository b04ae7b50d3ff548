"""The actuators' limits. Every action, from every source, passes through here last."""

import math
from collections.abc import Sequence

from pronc_control.config import Input
from pronc_control.state import Stateful, stored

NEVER = 2**40
"""A count of steps longer than any run."""
WILD_SPANS = 10
"""A readback this many ranges outside its actuator's range is a fault, not a position."""


class Guard(Stateful):
    """Measures from the last applied value, and ranks: range, max_rate, hold_steps, deadband."""

    STATE = stored("applied", "held")

    def __init__(self, inputs: Sequence[Input]) -> None:
        self._limits = [
            (s.low, s.high, s.max_rate or math.inf, s.hold_steps, s.deadband) for s in inputs
        ]
        self._slack = [signal.slack for signal in inputs]
        self._safe = [signal.safe for signal in inputs]
        self.applied = [signal.operating_point for signal in inputs]
        self.held = [NEVER] * len(inputs)
        """For how many steps each input has stood at its applied value."""

    def read_back(
        self, reported: Sequence[float], commanded: list[float]
    ) -> tuple[list[float], bool]:
        """Return the positions, the command standing in for a bad one, and whether all are good."""
        applied, good = list(reported), True
        for i, (low, high, *_) in enumerate(self._limits):
            reach = WILD_SPANS * (high - low)
            if not low - reach <= applied[i] <= high + reach:
                applied[i], good = commanded[i], False
        return applied, good

    def record(self, commanded: list[float], applied: list[float]) -> None:
        """Close a step. A move counts whether it was commanded or made by someone else."""
        for i, before in enumerate(self.applied):
            moved = commanded[i] != before or abs(applied[i] - before) > self._slack[i]
            self.held[i] = 1 if moved else self.held[i] + 1
        self.applied = applied

    def strayed_from(self, commanded: list[float]) -> bool:
        """Whether any actuator stands clearly elsewhere than it was told to."""
        misses = zip(self.applied, commanded, self._slack, strict=True)
        return any(abs(applied - u) > slack for applied, u, slack in misses)

    def limit(self, wanted: Sequence[float], *, urgent: bool = False) -> list[float]:
        """Return the allowed action nearest to `wanted`. If urgent, only range and rate hold."""
        action = []
        for target, last, held, (low, high, rate, hold_steps, deadband) in zip(
            wanted, self.applied, self.held, self._limits, strict=True
        ):
            u = low if target < low else high if target > high else target
            distance = abs(u - last)
            if not urgent and (held < hold_steps or distance < deadband):
                u = last
            elif distance > rate:
                u = last + math.copysign(rate, u - last)
            action.append(low if u < low else high if u > high else u)
        return action

    def safe(self) -> list[float]:
        """Return the next action on the way to the safe values."""
        pairs = zip(self._safe, self.applied, strict=True)
        return self.limit([last if safe == "hold" else safe for safe, last in pairs], urgent=True)
