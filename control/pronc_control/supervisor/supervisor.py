"""Lets the learner act as far as the measurements bear it out, and the baseline otherwise."""

import math
from typing import Literal

import numpy as np

from pronc_control.baseline import Baseline
from pronc_control.config import Config
from pronc_control.forecast import MAX_FORECAST
from pronc_control.learner import Report, Sample
from pronc_control.state import Stateful, stored
from pronc_control.supervisor.account import Account
from pronc_control.supervisor.logbook import BLOCK, COST, SEVERITY, Block, Logbook, Side
from pronc_control.supervisor.lookout import Lookout
from pronc_control.supervisor.yardstick import Yardstick

FIRST, LEAST = 0.02, 0.002
"""The trust region's first radius, and its least, as shares of each input's range."""
TESTED, UNTESTED = 1.3, 1.06
"""A good block widens it by so much, if the learner used half of it, and if not."""
SETBACK = 4.0
"""Danger, oscillation and a confirmed loss each narrow it by so much."""
NOTICED, RUNAWAY = 0.5, 2.0
"""In usual costs above the baseline's: a block that is not good, and one that narrows it."""
SWING = 0.2
"""An input that goes back on this share of its range in a mean step is oscillating."""
TURN = 40
"""The steps that the baseline gets when it is to be measured."""
BACKOFF, MOST_STRIKES = 3.0, 4
"""Each confirmed loss makes the next turn so many times as long, up to so many times."""
FORGIVING = 1000
"""The steps of saving in which strikes fade."""
RETRY = 0.25
"""After a few strikes, a learner may lose only this share of what it first could."""
FAMILIAR, UNJUDGED = 4.0, 16
"""A block whose leverage is above this is not judged. So many of those call for a turn."""
AUDIT, RARE_AUDIT = 512, 5000
"""The steps between turns while the saving is in doubt, and while it is clear."""
ERRORS, CLEAR = 1.5, 0.25
"""A saving is clear if it is so many standard errors, or this share of the baseline's cost."""

Purpose = Literal["opening", "measuring", "resting"]


class Supervisor(Stateful):
    """Each step, `observe`. Then the baseline acts if there is an `objection`; else `confine`."""

    STATE = stored(
        *("logbook", "lookout", "yardstick", "account", "radius", "turn", "washout", "purpose"),
        *("reason", "strikes", "unchecked", "unjudged", "excess", "departure", "calm"),
    )

    def __init__(self, config: Config) -> None:
        self._config = config
        self._spans = [signal.span for signal in config.inputs]
        self._aided = Baseline(config).has_feedback
        self.logbook, self.lookout = Logbook(config), Lookout(config)
        self.yardstick, self.account = Yardstick(self.logbook.size), Account(self.logbook.size)
        self.radius = FIRST
        self.turn = min(self.logbook.day, MAX_FORECAST) or TURN - BLOCK
        """The steps left of the baseline's turn."""
        self.washout = 0
        """Its first steps still show what the learner left behind, and are not measured."""
        self.purpose: Purpose = "opening"
        self.reason = f"the baseline is measured alone for its first {self.turn} steps"
        self.strikes = 0.0
        self.unchecked = self.unjudged = 0
        """The learner's steps since the baseline was measured, and its unfamiliar blocks."""
        self.excess = self.departure = 0.0
        """Those of the learner's last block."""
        self.calm = 0
        """The steps since the last danger."""

    @property
    def trust(self) -> float:
        """How far the learner's action may be from the baseline's, as a share of each range."""
        return 0.0 if self.turn else self.radius

    @property
    def refuted(self) -> bool:
        """Whether a rest for a repeated loss has just begun: what was learned must be wrong."""
        return self.purpose == "resting" and self.strikes >= 1 and self.turn == self._rest

    @property
    def _rest(self) -> int:
        return round(TURN * math.pow(BACKOFF, self.strikes))

    @property
    def objection(self) -> str:
        """Why the baseline is to act. In the opening the learner has the say, and no room."""
        return self.reason if self.turn and self.purpose != "opening" else ""

    def confine(self, proposal: list[float], baseline: list[float]) -> list[float]:
        trust = self.trust
        if trust >= 1:
            return proposal
        pairs = zip(proposal, baseline, self._spans, strict=True)
        return [min(max(u, b - trust * span), b + trust * span) for u, b, span in pairs]

    def report(self, learner: Report) -> Report:
        """Put the learner's report under what is measured."""
        if self.objection:
            return learner._replace(phase=self.purpose, reason=self.reason, authority=0.0)
        if self.turn:
            return learner._replace(phase="probing", reason=self.reason, authority=0.0)
        authority = min(self.radius, learner.authority)
        if learner.phase != "active":
            return learner._replace(authority=authority)
        reason = self.reason or learner.reason
        if not self.reason and self.account.steps and self.account.scale:
            reason = self.account.describe(self.yardstick)
        phase = "active" if authority == 1 else "ramping"
        return learner._replace(phase=phase, reason=reason, authority=authority)

    def distrust(self) -> None:
        """Make another learner, or one put back to an earlier state, prove itself."""
        self.radius = min(self.radius, FIRST)
        self.account.reopen(np.zeros_like(self.account.settled))

    def inherit(self, old: "Supervisor") -> None:
        """Go on from another config. What was measured holds only for the same baseline."""
        was, now = old._config, self._config
        if (was.baseline, was.context, was.period) != (now.baseline, now.context, now.period):
            return
        state = old.state()
        if [signal.name for signal in was.outputs] != [signal.name for signal in now.outputs]:
            state |= {"logbook": self.logbook.state(), "lookout": self.lookout.state()}
            state["logbook"]["origin"] = old.logbook.origin
        self.restore(state)

    def observe(self, sample: Sample, side: Side | None) -> None:
        """Take a step, and who drove it: None if neither side did, or it is not known."""
        if side == "learner" and self.turn:
            side = "baseline"
        held = side == "baseline" or (side == "learner" and self.radius <= FIRST)
        danger = self.lookout.see(sample, left_alone=held and not self._aided)
        self.calm += 1
        measured = None if side == "baseline" and self.washout else side
        if block := self.logbook.add(sample, measured):
            self._weigh(block)
        if side == "learner":
            self.washout = max(self.washout, BLOCK)
            if danger and self.calm >= BLOCK:
                self.calm = 0
                self._narrow(danger)
        elif side == "baseline":
            self.washout = max(self.washout - 1, 0)
            self._count_down()

    def _weigh(self, block: Block) -> None:
        costed = not math.isnan(block.outcome[COST])
        self.yardstick.see(block)
        if costed:
            self.account.see(float(block.outcome[COST]))
        if self.logbook.side == "learner":
            self._judge(block, costed=costed)
            return
        if costed:
            self.yardstick.measure(block)
        self.unchecked, self.unjudged = max(self.unchecked - AUDIT * BLOCK // (TURN - BLOCK), 0), 0
        if self.turn > TURN and not self._aided and block.outcome[-1] == 1:
            self.turn -= self.turn // 2  # standing still does not bring the plant back in range

    def _judge(self, block: Block, *, costed: bool) -> None:
        yardstick, account = self.yardstick, self.account
        self.departure = block.departure
        self.unchecked += BLOCK * (costed and block.departure > LEAST)
        if block.swing.max() > SWING:
            name, swing = self._config.inputs[block.swing.argmax()].name, block.swing.max()
            self._narrow(f"{name} swung back by {swing:.0%} of its range in a mean step")
        if costed and not self._is_familiar(block):
            self.radius, self.unjudged = min(self.radius * UNTESTED, 1.0), self.unjudged + 1
            if self.unjudged > UNJUDGED or not yardstick.blocks:
                self._hand_over("measuring", "these circumstances are new")
            return
        self.unjudged = max(self.unjudged - 1, 0)
        before, self.excess = self.excess, account.enter(block, yardstick)
        tested = block.departure > self.radius / 2
        astray = block.outcome[SEVERITY] - yardstick.expected(block.circumstances)[SEVERITY]
        if tested and self.excess > max(RUNAWAY, before):
            self.radius = max(self.radius / TESTED, LEAST)
        elif max(self.excess, astray) < NOTICED and self.calm >= BLOCK:
            self.radius, self.reason = min(self.radius * (TESTED if tested else UNTESTED), 1.0), ""
        if account.used(yardstick).max() > 1:
            self._hand_over("resting", account.describe(yardstick))
        elif costed:
            self._audit()

    def _is_familiar(self, block: Block) -> bool:
        yardstick = self.yardstick
        if not yardstick.blocks:
            return False
        if yardstick.leverage(block.circumstances) > FAMILIAR:
            yardstick.fit()  # its ridge may date from before such circumstances were ever seen
        return yardstick.leverage(block.circumstances) <= FAMILIAR

    def _audit(self) -> None:
        yardstick, account = self.yardstick, self.account
        own, theirs = (float(outcome[COST]) for outcome in account.means(yardstick))
        leverage = yardstick.leverage(account.circumstances / account.steps)
        error = float(yardstick.noise[COST]) * math.sqrt(leverage)
        if own < theirs:
            self.strikes *= 1 - BLOCK / FORGIVING
        clear = account.banked or theirs - own > min(ERRORS * error, CLEAR * abs(theirs))
        if self.unchecked > (RARE_AUDIT if clear else AUDIT):
            figures = f"the learner costs {own:.4g} a step against {theirs:.4g} ± {error:.2g}"
            self._hand_over("measuring", f"{figures} measured for the baseline")

    def _narrow(self, reason: str) -> None:
        # With no feedback to fall back on, a learner that cannot move protects nothing.
        least = LEAST if self._aided else FIRST
        self.radius = max(min(self.radius, 2 * self.departure) / SETBACK, min(least, self.radius))
        self.reason = reason

    def _hand_over(self, purpose: Purpose, reason: str) -> None:
        resting = purpose == "resting"
        self.turn = self._rest if resting else TURN
        self.washout = min(self.turn // (2 * BLOCK) * BLOCK, MAX_FORECAST) if resting else BLOCK
        self.purpose, self.reason = purpose, f"{reason}; the baseline has {self.turn} steps"

    def _count_down(self) -> None:
        if not self.turn:
            return
        self.turn -= 1
        if self.turn:
            return
        self.reason = ""
        if self.purpose != "resting":
            return
        # The baseline has now been measured afresh. If it paid as much, the plant was to blame.
        used = self.account.used(self.yardstick)
        confirmed = used.max() > 1 - RETRY
        self.strikes = min(self.strikes + (1 if confirmed else RETRY), MOST_STRIKES)
        if confirmed:
            self.radius = max(self.radius / SETBACK, FIRST / 2)
            self.account.reopen(np.minimum(used, (1 - RETRY) * min(self.strikes / 2, 1.0)))
