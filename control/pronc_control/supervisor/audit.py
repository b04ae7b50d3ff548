"""When the baseline must be measured again, though the learner has not lost."""

import math

from pronc_control.state import Stateful, stored
from pronc_control.supervisor.account import Account
from pronc_control.supervisor.logbook import BLOCK, COST
from pronc_control.supervisor.yardstick import Yardstick

OFTEN, RARELY = 512, 5000
"""The steps between turns while the saving is first in doubt, and while it is clear."""
DAYS = 10
"""The first is at least so many days, where a turn takes a day and its washout."""
TURN_BLOCKS = 4
UNJUDGED = 16
"""So many blocks in unfamiliar circumstances call for a turn."""
ERRORS, CLEAR = 1.5, 0.25
"""A saving is clear if it is so many standard errors, or this share of the baseline's cost."""


class Audit(Stateful):
    """Each method that takes a block of the learner's says why a turn is due, if one is."""

    STATE = stored("unchecked", "unjudged", "interval")

    def __init__(self, day: int) -> None:
        self._often = max(OFTEN, DAYS * day)
        self.unchecked = self.unjudged = 0
        """The learner's steps since the baseline was measured, and its unfamiliar blocks."""
        self.interval = self._often
        """It doubles at each turn that comes due with the learner ahead."""

    def measured(self) -> None:
        """Take a block of the baseline's, whatever gave it the turn."""
        self.unchecked, self.unjudged = max(self.unchecked - OFTEN // TURN_BLOCKS, 0), 0

    def lost(self) -> None:
        self.interval = self._often

    def unfamiliar(self, yardstick: Yardstick) -> str:
        self.unchecked, self.unjudged = self.unchecked + BLOCK, self.unjudged + 1
        if not yardstick.blocks:
            return "the baseline's cost has not been measured"
        if self.unjudged > UNJUDGED:
            steps = self.unjudged * BLOCK
            return f"the baseline was never measured in the circumstances of the last {steps} steps"
        return ""

    def judged(self, account: Account, yardstick: Yardstick) -> str:
        self.unchecked, self.unjudged = self.unchecked + BLOCK, max(self.unjudged - 1, 0)
        if self.unchecked <= self.interval:
            return ""
        own, theirs = (float(outcome[COST]) for outcome in account.means(yardstick))
        leverage = yardstick.leverage(account.circumstances / account.steps)
        error = float(yardstick.noise[COST]) * math.sqrt(leverage)
        clear = account.banked or theirs - own > min(ERRORS * error, CLEAR * abs(theirs))
        if clear and self.unchecked <= RARELY:
            return ""
        self.unchecked = 0
        if own < theirs:
            self.interval = min(2 * self.interval, RARELY)
        else:
            account.forfeit()  # what it seemed to save may have been the yardstick's error
        return (
            f"the learner costs {own:.4g} a step against {theirs:.4g} ± {error:.2g} "
            "measured for the baseline"
        )
