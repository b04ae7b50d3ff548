"""Tells a frozen reading from one that is steady because the plant is."""

import math
from collections.abc import Sequence

from pronc_control.config import Input
from pronc_control.sensors.loops import Loop
from pronc_control.state import Stateful, stored

MEMORY = 0.998
"""What is left of a record after each change of the reading."""
RECENT = 0.1
"""The weight of the latest change in the recent averages."""

LIVELY_CHANGES, LIVELY_QUANTA = 30, 2.5
"""A lively reading has changed this often, and moves by this many times its resolution."""
LEAST_RUN, RUN_FACTOR = 12, 6
"""It is frozen after this many repeats, and this many times its longest run of them."""
NOISY_TURNS = 0.25
"""A reading that turns at this share of its changes is noisy, and otherwise smooth."""
ROUNDING = 1e-6
"""A share of a signal's moves that only a simulator's arithmetic could resolve."""
LAG_STEPS, DEAD_TIME_STEPS = 3, 30
"""A noisy reading, and a smooth one, that stop so soon after an input have stopped with it."""

LEAST_PUSH, PUSH_FACTOR = 2.0, 4
"""A reading should answer a push of this many ranges x steps, and times the most it needed."""
UNFELT = 0.1
"""A move of this share of a range may not show in a reading. A PI loop's gain tells better."""
LEAST_WAIT, FIRST_WAIT = 20, 1000
"""The steps that it gets to do so. The less it has been seen to move, the more it gets."""


class Stillness(Stateful):
    """A reading is frozen if it was lively and stops short, or if it ignores its actuator."""

    STATE = stored(
        *("last", "change", "changes", "run", "longest", "aged", "lowest", "highest"),
        *("turns", "size", "resolution", "restless", "explained"),
        *("anchor", "push", "hardest", "overdue", "frozen"),
    )

    def __init__(self, loops: Sequence[Loop], inputs: Sequence[Input]) -> None:
        """`loops` are those of this output."""
        self._drivers = [(loop, inputs[loop.input]) for loop in loops]
        self.last = math.nan
        self.change = 0.0
        self.changes = 0
        self.run = 0
        """How often `last` has been repeated."""
        self.longest = 0.0
        self.aged = 0
        """The count of changes up to which `MEMORY` has been applied to the records."""
        self.lowest, self.highest = math.inf, -math.inf

        self.turns = self.size = 0.0
        """Of recent changes: the share that reversed the one before, and their mean size."""
        self.resolution = math.inf
        self.restless = False
        """Whether it has been seen to turn while every input stood still."""
        self.explained = False
        """Whether this run of repeats began as a sound sensor's might."""

        self.anchor: list[float] | None = None
        """Where the inputs went when it last changed."""
        self.push = self.hardest = 0.0
        """How far, and for how long, they have moved since; and the most that it ever took."""
        self.overdue = 0
        self.frozen = False

    def see(self, value: float, applied: list[float] | None, held: list[int]) -> bool:
        """Take a reading, the inputs if known, and how long each has held. Return `frozen`."""
        change = value - self.last
        if change == 0:
            return self._repeat(applied, held)
        self.last = value
        if not self.lowest <= value <= self.highest:
            self.lowest, self.highest = min(self.lowest, value), max(self.highest, value)
            if math.isnan(change):  # the first reading
                return False
        size = abs(change)
        if self.run:
            self._end_run(size)
        if change * self.change < 0:
            self.turns += RECENT * (1.0 - self.turns)
            self.restless = self.restless or (held[0] > LAG_STEPS and min(held) > LAG_STEPS)
        else:
            self.turns -= RECENT * self.turns
        self.change = change
        self.changes += 1
        self.size += RECENT * (size - self.size)
        if size < self.resolution:
            self.resolution = size
        return False

    def _repeat(self, applied: list[float] | None, held: list[int]) -> bool:
        self.run += 1
        if self.run == 1:
            self.explained, self.anchor = self._is_explained(held), applied
            kept, self.aged = MEMORY ** (self.changes - self.aged), self.changes
            self.longest, self.hardest = kept * self.longest, kept * self.hardest
        self.anchor = self.anchor or applied
        if applied and self.anchor:
            self._add_push(applied, self.anchor)
        self.frozen = self._ignores_push() or self._stopped_short() or self.frozen
        return self.frozen

    def _end_run(self, size: float) -> None:
        # A reading that moves on by no more than usual had been sound, though it was named.
        if not self.frozen or (self.overdue and size <= 2 * self.size):
            self.longest, self.hardest = max(self.longest, self.run), max(self.hardest, self.push)
        self.run, self.push, self.overdue, self.frozen = 0, 0.0, 0, False

    def _add_push(self, applied: list[float], anchor: list[float]) -> None:
        for loop, signal in self._drivers:
            position = applied[loop.input]
            # With its actuator off a plant may rest anywhere, as a battery or a tank does.
            if abs(position - signal.off) > signal.slack:
                start = signal.off if signal.levels else anchor[loop.input]
                unfelt = 2 * self.resolution / loop.band if loop.band < math.inf else UNFELT
                self.push += max(abs(position - start) / signal.span - min(unfelt, 0.5), 0.0)

    def _is_explained(self, held: list[int]) -> bool:
        """Whether a sound sensor could stop as this one just has."""
        last_move, noisy = abs(self.change), self.turns >= NOISY_TURNS
        if self.changes < LIVELY_CHANGES or self.size < LIVELY_QUANTA * self.resolution:
            return True
        least = ROUNDING * self.size if noisy else max(self.size / 2, 2 * self.resolution)
        if last_move < least or self.size < ROUNDING * (self.highest - self.lowest):
            return True  # it has come gently to rest
        lag = LAG_STEPS if noisy else DEAD_TIME_STEPS
        with_an_input = any(1 < steps <= 1 + lag for steps in held)
        if self.last in (self.lowest, self.highest):  # it may be at the end of its scale
            return with_an_input or not self._drivers or last_move <= 3 * self.size
        return with_an_input and not self.restless

    def _stopped_short(self) -> bool:
        return not self.explained and self.run >= max(LEAST_RUN, RUN_FACTOR * self.longest)

    def _ignores_push(self) -> bool:
        self.overdue += self.push > max(LEAST_PUSH, PUSH_FACTOR * self.hardest)
        wait = max(LEAST_WAIT + FIRST_WAIT / (1 + self.changes), self.longest, self.run / 5)
        return self.overdue > wait
