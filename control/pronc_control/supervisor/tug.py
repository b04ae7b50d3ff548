"""Whether the learner pulls against the baseline's loops, and what that costs.

A slow plant's cost wanders too much for a few turns to tell who is cheaper. But its loops say at
every step which way they would correct. So the cost can be compared between the times when the
learner cancels that correction and the times when it does not.
"""

import math

import numpy as np

from pronc_control.arrays import Array
from pronc_control.state import Stateful, stored
from pronc_control.supervisor.account import WILDEST
from pronc_control.supervisor.logbook import BLOCK, Block

RECENT, EASE_MEMORY, RECORD = 5, 24, 48
"""In blocks."""
MARKED = 0.3
"""The share of the corrections that the learner must cancel, or go along with, for it to count."""
DEARER, PATIENCE = 0.25, 3
"""A tug does harm if it adds this share of the usual cost, in so many blocks in a row."""


class Tug(Stateful):
    STATE = stored("correction", "recent", "record", "ease", "eased", "premium", "streak")

    def __init__(self, day: int, inputs: int) -> None:
        # Where there is a time of day, what is paid now may be earned back later in it.
        self._patience = max(PATIENCE, day // BLOCK)
        self.correction = np.zeros(inputs)
        self.recent, self.record = np.zeros((2, 2))
        """Fading sums of the corrections that were cancelled, or gone along with, and of all."""
        self.ease, self.eased = 0.0, 0
        """The mean cost beyond the yardstick's in the blocks with no tug, and their number."""
        self.premium = 0.0
        """By how much the last block's was above that, in usual costs."""
        self.streak = 0
        """The blocks in a row in which the learner has pulled against the loops, at a price."""

    @property
    def opposed(self) -> bool:
        return bool(self.recent[0] > MARKED * self.recent[1])

    @property
    def helping(self) -> bool:
        return bool(self.record[0] > MARKED * self.record[1])

    @property
    def costly(self) -> bool:
        return self.opposed and self.premium > 0

    @property
    def proven(self) -> bool:
        return self.streak >= self._patience

    @property
    def denied(self) -> Array | None:
        """The correction that the learner is keeping the loops from making, if any."""
        return self.correction if self.opposed else None

    def see(self, block: Block, expected: float, usual: float) -> None:
        """Take any block, with the baseline's cost in its place, or NaN if that is not known."""
        self.correction = correction = block.correction
        cancelled, along = -block.offset @ correction, np.sign(block.offset) @ correction
        self.recent += np.array([cancelled, correction @ correction]) - self.recent / RECENT
        self.record += np.array([along, np.abs(correction).sum()]) - self.record / RECORD
        excess = block.cost - expected
        if math.isnan(excess) or not usual:
            self.premium, self.streak = 0.0, 0
            return
        self.premium = (excess - self.ease) / usual
        if not self.opposed:
            self.eased = min(self.eased + 1, EASE_MEMORY)
            self.ease += min(max(self.premium, -WILDEST), 1.0) * usual / self.eased
        harmful = self.opposed and cancelled > 0 and self.premium > DEARER
        self.streak = self.streak + 1 if harmful else 0

    def conclude(self) -> str:
        """Say what has been proven, and start again."""
        steps, self.streak = self.streak * BLOCK, 0
        return (
            f"the learner pulled against the baseline's loops for {steps} steps, "
            f"and the cost rose by {self.premium:.0%} of the usual"
        )
