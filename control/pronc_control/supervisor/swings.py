"""Sees a learner that throws its actuators to and fro."""

from collections.abc import Sequence

from pronc_control.config import Input
from pronc_control.state import Stateful, stored

WIDEST, NARROWEST = 0.5, 0.02
"""The share of its range that an input must go back by for a swing: at first, and at the least."""
TIGHTENING, EASING = 3.0, 1.0005
"""That shrinks so many times at each offence, and grows so many times in a step."""
OFTEN, MEMORY = 3.5, 64
"""So many swings, fading over so many steps, are an oscillation."""


class Swings(Stateful):
    STATE = stored("size", "extreme", "direction", "count", "miss")

    def __init__(self, inputs: Sequence[Input], *, daily: bool) -> None:
        self._often = 2 * OFTEN if daily else OFTEN  # a tariff calls for a few swings a day
        # An input with levels can only move in swings, and has its minimum times to spare it.
        self._watched = [(i, s.name, s.span) for i, s in enumerate(inputs) if not s.levels]
        self.size = WIDEST
        self.extreme = [signal.operating_point for signal in inputs]
        self.direction = [1] * len(inputs)
        self.count = [0.0] * len(inputs)
        self.miss = [0.0] * len(inputs)
        """How far each has lately been from its command. One that jumps swings more easily."""

    @property
    def offended(self) -> bool:
        """Whether it has oscillated lately."""
        return self.size < WIDEST

    def see(self, commanded: list[float], applied: list[float], baseline: list[float]) -> str:
        """Take a step of the learner's. Describe any oscillation that it completes."""
        self.size = min(self.size * EASING, WIDEST)
        for i, name, span in self._watched:
            self.count[i] *= 1 - 1 / MEMORY
            u, direction = commanded[i], self.direction[i]
            self.miss[i] = max(self.miss[i] * (1 - 1 / MEMORY), abs(applied[i] - u) / span)
            size = max(self.size - self.miss[i], self.size / 2)
            back = direction * (self.extreme[i] - u) / span
            if back < 0:
                self.extreme[i] = u
            elif back > size:
                self.extreme[i], self.direction[i] = u, -direction
                self.count[i] += direction * (baseline[i] - u) / span > size / 4
                if self.count[i] > self._often:
                    self.count = [0.0] * len(self.count)
                    return f"{name} keeps swinging to and fro by over {size:.0%} of its range"
        return ""

    def tighten(self, departure: float) -> None:
        """Note that departures of this size did harm."""
        self.size = max(min(self.size, 2 * departure) / TIGHTENING, NARROWEST)
