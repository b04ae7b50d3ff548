"""Weighs each block against what the baseline was measured to do, and sets the region by that."""

import math

import numpy as np

from pronc_control.state import Stateful, stored
from pronc_control.supervisor.account import CREDIT, Account
from pronc_control.supervisor.audit import RARELY, Audit
from pronc_control.supervisor.logbook import BLOCK, COST, OUTSIDE, SEVERITY, Block, Logbook
from pronc_control.supervisor.region import FIRST, LEAST, Region
from pronc_control.supervisor.tug import Tug
from pronc_control.supervisor.turn import BaselineTurn, Purpose
from pronc_control.supervisor.yardstick import Yardstick

NOTICED, RUNAWAY = 0.5, 2.0
"""In usual costs above the baseline's: a block that is not good, and one that trims the region."""
SLIGHT = 0.15
"""A departure below this share of the loops' correction is not the cause of a block's outcome."""
THIN = 24
"""Fewer blocks of the baseline's, if not a whole day's, may all have been in a lull."""
HEARING = 12
"""For so many blocks after a rest, a high cost narrows the region but brings no new rest."""
SETTLING = 0.4
"""In the opening, a block that costs less than this share of those before it starts it again."""
RETRY = 0.25
"""After a few strikes, a learner may lose only this share of what it first could."""


class Judge(Stateful):
    STATE = stored("yardstick", "account", "tug", "audit", "excess", "hearing", "adrift")

    def __init__(
        self, logbook: Logbook, region: Region, turn: BaselineTurn, *, aided: bool
    ) -> None:
        self._region, self._turn, self._aided, self._daily = region, turn, aided, logbook.day > 0
        self.yardstick = Yardstick(logbook.size)
        self.account = Account(logbook.size, daily=self._daily)
        self.tug, self.audit = Tug(logbook.day, len(logbook.baseline)), Audit(logbook.day)
        self.excess = 0.0
        """That of the learner's last block."""
        self.hearing = 0
        self.adrift = 0.0
        """What a step came to cost with the plant left alone, fading. Less than that is no loss."""

    def measure(self, block: Block) -> None:
        """Take a block of the baseline's."""
        self._see(block)
        if self._is_settling(block):
            self.yardstick.outdate(SETTLING**2)
            self.account.rescale()
            self._turn.prolong()
        if not math.isnan(block.cost):
            self.yardstick.measure(block)
            self.account.witness(block, self.yardstick)
        self.audit.measured()
        if not self._aided and block.outcome[OUTSIDE] == 1:
            self._turn.cut_short()  # standing still does not bring the plant back in range

    def weigh(self, block: Block, *, calm: bool) -> None:
        """Take a block of the learner's, which is `calm` if no step of it narrowed the region."""
        region, account = self._region, self.account
        familiar = self._see(block)
        if self._daily and not math.isnan(block.cost):
            self.yardstick.compare(block)
        if self._turn.left:
            return
        region.departure = block.departure
        if account.banked:
            self._turn.pardon()
        solvent = self._daily and account.used(self.yardstick).max() < 1 / 2
        if self.tug.helping or account.banked or solvent or not region.tested:
            region.relent()
        strange = not familiar and not math.isnan(block.cost)
        telling = not strange and block.departure >= SLIGHT * np.abs(block.correction).max()
        # What is paid at one hour is earned back at another, so no block of a day may be left out.
        judged = telling or (self._daily and self.yardstick.blocks > 0)
        if judged:
            self._resize(block, calm=calm)
        elif strange:
            region.widen(judged=False, saving=account.in_credit)
        if strange and not self._turn.left:
            self._hand_over("measuring", self.audit.unfamiliar(self.yardstick))
        elif judged and not self._turn.left:
            self._review(block)

    def rein_in(self, reason: str) -> None:
        """Take away the room that the learner was not using or, if it had none, rest it."""
        if self._region.tested:
            self._region.narrow(reason, blame=True)
            self._turn.strike(1 / 2)
            self._hand_over("resting", reason)
        else:
            self._region.take_in(reason)

    def give_verdict(self) -> bool:
        """After a rest, which has measured the baseline afresh, return whether a loss stands."""
        yardstick, account, turn = self.yardstick, self.account, self._turn
        used = account.used(yardstick)
        confirmed = bool(used.max() > 1 - RETRY)
        if changed := confirmed and account.matched(yardstick):
            yardstick.outdate(1 / 2)
        thin = not self._daily and yardstick.blocks < THIN
        gross = self._region.departure > 2 * FIRST and account.gross(yardstick)
        explained = self._is_explained()
        if changed or explained or (confirmed and thin and not gross):
            confirmed = False
            account.reopen(np.minimum(used, RETRY))
        turn.strike(1 if confirmed else 0 if changed or explained else RETRY)
        self.hearing = HEARING
        if confirmed:
            self._region.narrow("", blame=True)
            self.audit.lost()
            account.reopen(np.minimum(used, (1 - RETRY) * min(turn.strikes / 2, 1.0)))
        return confirmed

    def acquit(self, cost: float) -> None:
        """Clear the learner, as the baseline was cheap only for a while, and came to this cost."""
        self.account.reopen(-CREDIT)
        self._turn.acquit()
        self.hearing, self.adrift = HEARING, cost

    def _is_explained(self) -> bool:
        """Whether, after a whole day more of the baseline, a loss in cost is within its error."""
        account, yardstick = self.account, self.yardstick
        if not (self._daily and account.steps) or account.used(yardstick).argmax() != COST:
            return False
        own, theirs = account.means(yardstick)
        return bool(own[COST] - theirs[COST] < account.error(yardstick)) and self._turn.strikes < 1

    def describe(self) -> str:
        """Compare the two sides in figures, if there are any."""
        account = self.account
        return account.describe(self.yardstick) if account.steps and account.scale else ""

    def _is_settling(self, block: Block) -> bool:
        """Whether the opening has so far measured a start-up, beside which any harm looks cheap."""
        if self._daily or not (self._aided and self._turn.left and self._turn.purpose == "opening"):
            return False
        usual = self.yardstick.expected(block.circumstances)[COST]
        return 0 <= block.cost < SETTLING * usual and self.yardstick.seen < THIN

    def _see(self, block: Block) -> bool:
        """Take any block. Return whether its cost can be set against the baseline's."""
        yardstick, costed = self.yardstick, not math.isnan(block.cost)
        yardstick.see(block)
        if costed:
            self.account.see(block.cost)
        familiar = costed and yardstick.knows(block.circumstances)
        expected = yardstick.expected(block.circumstances)[COST] if familiar else math.nan
        self.tug.see(block, float(expected), self.account.scale)
        return familiar

    def _resize(self, block: Block, *, calm: bool) -> None:
        yardstick, region, tug = self.yardstick, self._region, self.tug
        before, self.excess = self.excess, self.account.enter(block, yardstick)
        astray = block.outcome[SEVERITY] - yardstick.expected(block.circumstances)[SEVERITY]
        # With no feedback to fall back on, a cost that wanders up is seldom the learner's doing.
        cheap = self.excess < (NOTICED if self._aided else RUNAWAY) and not tug.costly
        if self._daily:  # one block says little, as a plan pays now to save later
            self.excess, cheap = min(self.excess, NOTICED), self.account.used(yardstick)[COST] < 1
        if tug.proven and self.excess > -NOTICED:
            self.rein_in(tug.conclude())
        elif region.tested and self.excess > max(RUNAWAY, before):
            region.trim()
        elif cheap and calm and astray < NOTICED + yardstick.severity:
            region.widen(judged=True, saving=self.account.in_credit)

    def _review(self, block: Block) -> None:
        yardstick, account = self.yardstick, self.account
        self.hearing = max(self.hearing - 1, 0)
        cost, severity = account.used(yardstick)
        self.adrift *= 1 - BLOCK / RARELY
        excused = self.hearing or account.own_cost < self.adrift
        if severity > 1 or (cost > 1 and not excused):
            self._hand_over("resting", account.describe(yardstick))
        elif block.departure > LEAST and not math.isnan(block.cost):
            own, theirs = account.means(yardstick)
            if own[COST] < theirs[COST]:
                self._turn.forgive()
            self._hand_over("measuring", self.audit.judged(account, yardstick))

    def _hand_over(self, purpose: Purpose, reason: str) -> None:
        # Holding still is not measured again if that is known to leave the plant out of range.
        needless = purpose == "measuring" and not self._aided and self.yardstick.outside > 1 / 2
        if reason and not needless:
            self._turn.begin(purpose, reason, self.tug.denied)
