"""Tells a frozen reading from one that is steady because the plant is."""

import math

from pronc_control.config import Input
from pronc_control.state import Stateful, stored

MEMORY = 0.998
"""What is left of a record after each change of the reading."""
RECENT = 0.1
"""The weight of the latest change in the recent averages."""

NOISY_CHANGES = 30
NOISY_TURNS = 0.25
NOISY_QUANTA = 2.5
"""A noisy reading has changed this often, turns at this share of its changes, and moves by this
many times its resolution."""
LEAST_RUN, RUN_FACTOR = 12, 6
"""It is frozen after this many repeats, and this many times its longest run of them."""
LAG_STEPS = 3
"""A reading that stops within this many steps of an input has stopped because of it."""

LEAST_PUSH, PUSH_FACTOR = 2.0, 4
"""A reading should answer a push of this many ranges x steps, and times the most it needed."""
LEAST_WAIT, FIRST_WAIT = 20, 1000
"""The steps that it gets to do so. The less it has been seen to move, the more it gets."""


class Stillness(Stateful):
    """A reading is frozen if its noise has stopped, or if it ignores its own loop's actuator."""

    STATE = stored(
        *("last", "change", "changes", "run", "longest", "lowest", "highest"),
        *("turns", "size", "resolution", "restless", "explained"),
        *("anchor", "push", "hardest", "overdue", "frozen"),
    )

    def __init__(self, drivers: dict[int, Input]) -> None:
        """`drivers` are the inputs that are known to move this output, by position."""
        self._drivers = [(i, s.off, s.slack, s.span, bool(s.levels)) for i, s in drivers.items()]
        self.last = math.nan
        self.change = 0.0
        self.changes = 0
        self.run = 0
        """How often `last` has been repeated."""
        self.longest = 0.0
        self.lowest, self.highest = math.inf, -math.inf

        self.turns = self.size = 0.0
        """Of recent changes: the share that reversed the one before, and their mean size."""
        self.resolution = math.inf
        self.restless = False
        """Whether it has been seen to turn while every input stood still."""
        self.explained = False
        """Whether a sound sensor could have lost its noise as this one just did."""

        self.anchor: list[float] | None = None
        """Where the inputs stood when it last changed."""
        self.push = self.hardest = 0.0
        """How far, and for how long, they have moved since; and the most that it ever took."""
        self.overdue = 0
        self.frozen = False

    def see(self, value: float, applied: list[float] | None, held: list[int]) -> bool:
        """Take a reading, the inputs if known, and how long each has held. Return `frozen`."""
        if value != self.last:
            self._move(value, held)
            self.anchor = applied
            return False
        self.run += 1
        if self.run == 1:
            self.explained = self._is_explained(held)
        self.anchor = self.anchor or applied
        for i, off, slack, span, switched in self._drivers:
            # With its actuator off a plant may rest anywhere, as a battery or a tank does.
            if applied and self.anchor and abs(applied[i] - off) > slack:
                self.push += abs(applied[i] - (off if switched else self.anchor[i])) / span
        self.frozen = self._ignores_push() or self._lost_its_noise() or self.frozen
        return self.frozen

    def _move(self, value: float, held: list[int]) -> None:
        change, self.last = value - self.last, value
        if value < self.lowest:
            self.lowest = value
        if value > self.highest:
            self.highest = value
        if math.isnan(change):
            return
        size, turned = abs(change), change * self.change < 0
        self.longest *= MEMORY
        self.hardest *= MEMORY
        if self.run:
            # A reading that moves on by no more than usual had been sound, though it was named.
            if not self.frozen or (self.overdue and size <= 2 * self.size):
                self.longest = max(self.longest, self.run)
                self.hardest = max(self.hardest, self.push)
            self.run, self.push, self.overdue, self.frozen = 0, 0.0, 0, False
        self.change, self.changes = change, self.changes + 1
        self.turns += RECENT * (turned - self.turns)
        self.size += RECENT * (size - self.size)
        if size < self.resolution:
            self.resolution = size
        if turned and not self.restless:
            self.restless = min(held) > LAG_STEPS

    def _is_explained(self, held: list[int]) -> bool:
        """It is, at the end of its scale, or if its noise was only that of an input."""
        with_an_input = any(1 < steps <= 1 + LAG_STEPS for steps in held)
        if self.last in (self.lowest, self.highest):
            return with_an_input or not self._drivers or abs(self.change) <= 3 * self.size
        return with_an_input and not self.restless

    def _lost_its_noise(self) -> bool:
        return (
            self.run >= max(LEAST_RUN, RUN_FACTOR * self.longest)
            and not self.explained
            and self.changes >= NOISY_CHANGES
            and self.turns >= NOISY_TURNS
            and self.size >= NOISY_QUANTA * self.resolution
            and self.size >= 1e-6 * (self.highest - self.lowest)  # less is a simulator's rounding
        )

    def _ignores_push(self) -> bool:
        self.overdue += self.push > max(LEAST_PUSH, PUSH_FACTOR * self.hardest)
        wait = max(LEAST_WAIT + FIRST_WAIT / (1 + self.changes), self.longest, self.run / 5)
        return self.overdue > wait
