"""Lets the learner act as far as the measurements bear it out, and the baseline otherwise."""

import math

import numpy as np

from pronc_control.baseline import Baseline
from pronc_control.config import Config
from pronc_control.learner import Report, Sample
from pronc_control.state import Stateful, stored
from pronc_control.supervisor.account import Account
from pronc_control.supervisor.audit import Audit
from pronc_control.supervisor.logbook import BLOCK, COST, OUTSIDE, SEVERITY, Block, Logbook, Side
from pronc_control.supervisor.lookout import Lookout
from pronc_control.supervisor.outburst import Outburst
from pronc_control.supervisor.region import FIRST, LEAST, Region
from pronc_control.supervisor.tug import Tug
from pronc_control.supervisor.turn import Purpose, Turn
from pronc_control.supervisor.yardstick import Yardstick

NOTICED, RUNAWAY = 0.5, 2.0
"""In usual costs above the baseline's: a block that is not good, and one that trims the region."""
SLIGHT = 0.15
"""A departure below this share of the loops' correction is not the cause of a block's outcome."""
SWING = 0.2
"""An input that goes back on this share of its range in a mean step is oscillating."""
RETRY = 0.25
"""After a few strikes, a learner may lose only this share of what it first could."""


class Supervisor(Stateful):
    """Each step, `observe`. Then the baseline acts if there is an `objection`; else `confine`."""

    STATE = stored(
        *("logbook", "lookout", "yardstick", "account", "tug", "region", "turn", "audit"),
        *("outburst", "excess", "calm"),
    )

    def __init__(self, config: Config) -> None:
        self._config = config
        self._spans = [signal.span for signal in config.inputs]
        self._aided = aided = Baseline(config).has_feedback
        self.logbook, self.lookout = Logbook(config), Lookout(config, aided=aided)
        self.yardstick, self.account = Yardstick(self.logbook.size), Account(self.logbook.size)
        day, inputs = self.logbook.day, len(config.inputs)
        self.tug, self.turn = Tug(day, inputs), Turn(day, inputs)
        self.region, self.audit = Region(aided=aided), Audit()
        self.outburst = Outburst()
        self.excess = 0.0
        """That of the learner's last block."""
        self.calm = 0
        """The steps since danger last narrowed the region."""

    @property
    def trust(self) -> float:
        """How far the learner's action may be from the baseline's, as a share of each range."""
        return 0.0 if self.turn.left or self.lookout.urgent else self.region.radius

    @property
    def refuted(self) -> bool:
        """Whether the learner has lost again, so that what it learned must be wrong."""
        return self.turn.repeated

    @property
    def objection(self) -> str:
        """Why the baseline is to act. In the opening the learner has the say, and no room."""
        turn = self.turn
        return turn.reason if turn.left and turn.purpose != "opening" else ""

    def confine(self, proposal: list[float], baseline: list[float]) -> list[float]:
        trust = self.trust
        if trust >= 1:
            return proposal
        pairs = zip(proposal, baseline, self._spans, strict=True)
        return [min(max(u, b - trust * span), b + trust * span) for u, b, span in pairs]

    def report(self, learner: Report) -> Report:
        """Put the learner's report under what is measured."""
        turn, region = self.turn, self.region
        if turn.left:
            phase: str = turn.purpose if self.objection else "probing"
            return learner._replace(phase=phase, reason=turn.reason, authority=0.0)
        authority = min(1.0 if region.slack and self.trust else self.trust, learner.authority)
        if learner.phase != "active":
            return learner._replace(authority=authority)
        reason = region.reason or learner.reason
        if not region.reason and self.account.steps and self.account.scale:
            reason = self.account.describe(self.yardstick)
        phase = "active" if authority == 1 else "ramping"
        return learner._replace(phase=phase, reason=reason, authority=authority)

    def distrust(self) -> None:
        """Make another learner, or one put back to an earlier state, prove itself."""
        self.region.start_over()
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
        turn, held = self.turn, side is not None and not self.trust
        if side == "learner" and turn.left:
            side = "baseline"
        timid = side == "learner" and self.region.radius <= FIRST
        danger = self.lookout.see(sample, held=held or side == "baseline", timid=timid)
        self.calm += 1
        if side == "learner":
            turn.interrupt()
            self._react(sample, danger)
        if block := self.logbook.add(sample, None if side == "baseline" and turn.washout else side):
            self._weigh(block)
        if side == "baseline":
            if turn.recovery:
                turn.recover(self.logbook.correction(sample.y, sample.setpoint))
            elif turn.count_down() and turn.purpose == "resting":
                self._give_verdict()

    def _react(self, sample: Sample, danger: str) -> None:
        region = self.region
        usual = self.account.scale, max(region.departure, LEAST)
        if outburst := self.outburst.see(sample, self.logbook, *usual):
            self.calm = 0
            region.start_over(outburst)
        elif danger and self.calm >= BLOCK:
            self.calm = 0
            region.narrow(danger, blame=self.tug.opposed and region.tested)

    def _weigh(self, block: Block) -> None:
        yardstick, costed = self.yardstick, not math.isnan(block.cost)
        yardstick.see(block)
        if costed:
            self.account.see(block.cost)
        familiar = costed and yardstick.knows(block.circumstances)
        expected = yardstick.expected(block.circumstances)[COST] if familiar else math.nan
        self.tug.see(block, float(expected), self.account.scale)
        if self.logbook.side == "baseline":
            self._measure(block)
            return
        self._note_conduct(block)
        if costed and not familiar:
            self.region.widen(judged=False)
            self._hand_over("measuring", self.audit.unfamiliar(yardstick))
        elif block.departure >= SLIGHT * np.abs(block.correction).max():
            self._judge(block)

    def _measure(self, block: Block) -> None:
        if not math.isnan(block.cost):
            self.yardstick.measure(block)
        self.audit.measured()
        if not self._aided and block.outcome[OUTSIDE] == 1:
            self.turn.cut_short()  # standing still does not bring the plant back in range

    def _note_conduct(self, block: Block) -> None:
        region = self.region
        region.departure = block.departure
        if block.swing.max() > SWING:
            name, swing = self._config.inputs[block.swing.argmax()].name, block.swing.max()
            region.narrow(f"{name} swung back by {swing:.0%} of its range in a mean step")
        if self.tug.helping or self.account.banked or not region.tested:
            region.relent()

    def _judge(self, block: Block) -> None:
        yardstick, account, region, tug = self.yardstick, self.account, self.region, self.tug
        before, self.excess = self.excess, account.enter(block, yardstick)
        astray = block.outcome[SEVERITY] - yardstick.expected(block.circumstances)[SEVERITY]
        if tug.proven and self.excess > -NOTICED:
            self._rein_in(tug.conclude())
        elif region.tested and self.excess > max(RUNAWAY, before):
            region.trim()
        elif max(self.excess, astray) < NOTICED and self.calm >= BLOCK and not tug.costly:
            region.widen()
        if self.turn.left:
            return
        if account.used(yardstick).max() > 1:
            self._hand_over("resting", account.describe(yardstick))
        elif block.departure > LEAST and not math.isnan(block.cost):
            own, theirs = account.means(yardstick)
            if own[COST] < theirs[COST]:
                self.turn.forgive()
            self._hand_over("measuring", self.audit.judged(account, yardstick))

    def _rein_in(self, reason: str) -> None:
        """Take away the room that the learner was not using or, if it had none, rest it."""
        if self.region.tested:
            self.region.narrow(reason, blame=True)
            self.turn.strike(1 / 2)
            self._hand_over("resting", reason)
        else:
            self.region.take_in(reason)

    def _hand_over(self, purpose: Purpose, reason: str) -> None:
        if reason:
            self.turn.begin(purpose, reason, self.tug.denied)

    def _give_verdict(self) -> None:
        """The baseline has been measured afresh. If it paid as much, the plant was to blame."""
        used = self.account.used(self.yardstick)
        confirmed = used.max() > 1 - RETRY
        self.turn.strike(1 if confirmed else RETRY)
        if confirmed:
            self.region.narrow("", blame=True)
            self.audit.lost()
            self.account.reopen(np.minimum(used, (1 - RETRY) * min(self.turn.strikes / 2, 1.0)))
