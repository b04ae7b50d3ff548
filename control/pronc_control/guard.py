"""The actuators' limits. Every action, from every source, passes through here last."""

import math
from collections.abc import Container, Sequence

from pronc_control.config import Input
from pronc_control.config.signals import RESOLUTION
from pronc_control.state import Stateful, stored

NEVER = 2**40
"""A count of steps longer than any run."""
WILD_SPANS = 10
"""A readback this many ranges outside its actuator's range is a fault, not a position."""


def nearest(levels: Sequence[float], value: float) -> float:
    return min(levels, key=lambda level: abs(level - value))


class Limits:
    """One actuator's. They rank: range and levels, max_rate, the times, deadband."""

    def __init__(self, signal: Input) -> None:
        self.low, self.high = signal.ends
        self.levels, self.safe, self.slack = signal.levels, signal.safe, signal.slack
        self.reach = WILD_SPANS * signal.span
        self.timed = bool(signal.min_on_steps or signal.min_off_steps)
        self._rate = signal.max_rate or math.inf
        self._hold_steps, self._deadband = signal.hold_steps, signal.deadband
        self._least_steps = (signal.min_off_steps, signal.min_on_steps)
        self._off = signal.off
        self._idle = 0.0 if signal.levels else min(0.01 * signal.span, self._rate / 4)
        """A readback this near to off is off, so no command is put there."""

    def is_on(self, value: float) -> bool:
        return abs(value - self._off) > self._idle

    def towards(self, target: float, last: float) -> float:
        """Return the nearest value to `target` that one step can reach."""
        if self.levels:
            last, reach = nearest(self.levels, last), self._rate * (1 + RESOLUTION)
            reachable = [level for level in self.levels if abs(level - last) <= reach]
            return min(reachable, key=lambda level: (abs(level - target), abs(level - last)))
        if abs(target - last) > self._rate:
            target = last + math.copysign(self._rate, target - last)
        return self.low if target < self.low else self.high if target > self.high else target

    def allow(self, target: float, last: float, held: int, run: int) -> float:
        """Apply every limit, after `held` steps at `last` and `run` steps of being on, or off."""
        target = self.low if target < self.low else self.high if target > self.high else target
        if self.levels:
            target = self.towards(target, last)
        elif self.timed and not self.is_on(target):
            target = self._off
        # A target that is not a number fails this test too.
        if not (held >= self._hold_steps and abs(target - last) >= self._deadband):
            return self.towards(last, last)
        u = self.towards(target, last)
        if self.timed:
            if u != target and not self.is_on(u):
                u = self._off + math.copysign(2 * self._idle, last - self._off)
            on = self.is_on(last)
            if self.is_on(u) != on and run < self._least_steps[on]:
                return self.towards(last, last)
        return u


class Guard(Stateful):
    """Holds each action to its `Limits`, measured from the last applied value."""

    STATE = stored("applied", "held", "run")

    def __init__(self, inputs: Sequence[Input]) -> None:
        self._limits = [Limits(signal) for signal in inputs]
        self.applied = [
            nearest(s.levels, s.operating_point) if s.levels else s.operating_point for s in inputs
        ]
        self.held = [NEVER] * len(inputs)
        """For how many steps each input has stood at its applied value."""
        self.run = [NEVER] * len(inputs)
        """For how many steps each input that has minimum times has been on, or off."""

    def place(self, applied: Sequence[float], *, just_moved: bool = False) -> None:
        """Take these for where the actuators stand, knowing nothing of how they came there."""
        self.applied = list(applied)
        if just_moved:
            self.held, self.run = [0] * len(applied), [0] * len(applied)

    def read_back(
        self, reported: Sequence[float], commanded: list[float]
    ) -> tuple[list[float], bool]:
        """Return the positions, the command standing in for a bad one, and whether all are good."""
        applied, good = list(map(float, reported)), True
        for i, limits in enumerate(self._limits):
            if not self.is_position(i, applied[i]):
                applied[i], good = commanded[i], False
            elif limits.levels:
                applied[i] = nearest(limits.levels, applied[i])
        return applied, good

    def is_position(self, i: int, readback: float) -> bool:
        limits = self._limits[i]
        return limits.low - limits.reach <= readback <= limits.high + limits.reach

    def record(self, commanded: list[float], applied: list[float]) -> None:
        """Close a step. A move counts whether it was commanded or made by someone else."""
        for i, limits in enumerate(self._limits):
            before = self.applied[i]
            moved = commanded[i] != before or abs(applied[i] - before) > limits.slack
            self.held[i] = 1 if moved else self.held[i] + 1
            if limits.timed:
                switched = limits.is_on(applied[i]) != limits.is_on(before)
                self.run[i] = 1 if switched else self.run[i] + 1
        self.applied = applied

    def strayed_from(self, commanded: list[float]) -> bool:
        """Whether any actuator stands clearly elsewhere than it was told to."""
        misses = zip(self.applied, commanded, self._limits, strict=True)
        return any(abs(applied - u) > limits.slack for applied, u, limits in misses)

    def limit(self, wanted: Sequence[float], safe: Container[int] = ()) -> list[float]:
        """Return the allowed action nearest to `wanted`, but send the inputs in `safe` there.

        A move to the safe value waits for nothing: only the range, levels and rate hold.
        """
        action = []
        for i, limits in enumerate(self._limits):
            last = self.applied[i]
            if i in safe:
                action.append(limits.towards(last if limits.safe == "hold" else limits.safe, last))
            else:
                action.append(limits.allow(wanted[i], last, self.held[i], self.run[i]))
        return action

    def safe(self) -> list[float]:
        """Return the next action on the way to the safe values."""
        return self.limit(self.applied, range(len(self.applied)))
