"""The baseline's turn: why it has one, for how long, and from when it is a fair measure."""

import math
from typing import Literal

import numpy as np

from pronc_control.arrays import Array
from pronc_control.forecast import MAX_FORECAST
from pronc_control.state import Stateful, stored
from pronc_control.supervisor.logbook import BLOCK

SHORTEST = 40
STORED = 96
"""Heat or charge that a plan stored is taken to last for a day, or at most so many steps."""
BACKOFF, MOST_STRIKES = 3.0, 4
"""Each confirmed loss makes the next rest so many times as long, up to so many times."""
FORGIVING = 1000
"""The steps of saving in which strikes fade."""
CLEARED = 0.25
"""The loops have recovered when they have this share left of the correction they were denied."""

Purpose = Literal["opening", "measuring", "resting"]


class BaselineTurn(Stateful):
    STATE = stored(
        "left", "washout", "purpose", "reason", "strikes", "lost", "needed", "denied", "recovery"
    )

    def __init__(self, day: int, inputs: int) -> None:
        self._day = min(day, MAX_FORECAST)
        self._stored = min(day, STORED)
        self.left = self._day or SHORTEST - BLOCK
        self.washout = BLOCK
        """The baseline's first steps still show what came before, and are not measured."""
        self.purpose: Purpose = "opening"
        self.reason = f"the baseline is measured alone for its first {self.left} steps"
        self.strikes = 0.0
        self.lost = False
        """Whether a confirmed loss stands against what the learner has learned."""
        self.needed = False
        """Whether the plant has been seen to drift away without the learner."""
        self.denied, self.recovery = np.zeros(inputs), 0
        """The correction that the learner was cancelling, and the most steps left to make it."""

    def begin(self, purpose: Purpose, reason: str, denied: Array | None) -> None:
        resting = purpose == "resting"
        self.left = round(SHORTEST * math.pow(BACKOFF, self.strikes)) if resting else SHORTEST
        self.washout = min(self.left // (2 * BLOCK) * BLOCK, MAX_FORECAST) if resting else BLOCK
        # A verdict on part of a day would be one on that time of day.
        self.washout = max(self.washout, self._stored)
        self.left = max(self.left, self.washout + self._day)
        self.purpose, self.reason = purpose, f"{reason}; the baseline has {self.left} steps"
        if denied is not None:
            self.denied, self.recovery = denied, MAX_FORECAST

    def recover(self, correction: Array) -> None:
        """Take a step that does not count yet, or the learner's harm would be the baseline's."""
        cleared = correction @ self.denied <= CLEARED * self.denied @ self.denied
        self.recovery = 0 if cleared else self.recovery - 1

    def count_down(self) -> bool:
        """Take any other step of the baseline's. Return whether it was the last of a turn."""
        self.washout = max(self.washout - 1, 0)
        last, self.left = self.left == 1, max(self.left - 1, 0)
        return last

    def interrupt(self) -> None:
        """Take a step of the learner's, which the baseline's next will still show."""
        self.washout = max(self.washout, BLOCK, self._stored)

    def prolong(self) -> None:
        self.left = max(self.left, 2 * BLOCK + 1)

    def call_off(self) -> None:
        self.left = 0

    def cut_short(self) -> None:
        if self.left > SHORTEST:
            self.left -= self.left // 2

    def strike(self, weight: float) -> None:
        self.strikes = min(self.strikes + weight, MOST_STRIKES)

    def convict(self) -> bool:
        """Take a confirmed loss. Return whether it is the second of a pair, and so conclusive.

        It never is with a time of day, as weeks of learning are too dear to stake on that, nor if
        the plant would drift away while the learner began again.
        """
        self.lost = not self.lost
        return not (self.lost or self._day or self.needed)

    def acquit(self) -> None:
        self.strikes, self.needed = 0.0, True

    def pardon(self) -> None:
        self.lost = False

    def forgive(self) -> None:
        """Take a block in which the learner was saving."""
        self.strikes *= 1 - BLOCK / FORGIVING
