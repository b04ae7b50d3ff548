"""Lets the learner act as far as the measurements bear it out, and the baseline otherwise.

each step  -> lookout, outburst, swings                       -> region
each block -> logbook -> judge: yardstick, account, tug, audit -> region, turn
"""

import numpy as np

from pronc_control.baseline import Baseline
from pronc_control.config import Config
from pronc_control.learner import Report, Sample
from pronc_control.state import Stateful, stored
from pronc_control.supervisor.judge import Judge
from pronc_control.supervisor.logbook import BLOCK, Logbook, Side
from pronc_control.supervisor.lookout import Lookout
from pronc_control.supervisor.outburst import Outburst
from pronc_control.supervisor.region import FIRST, LEAST, Region
from pronc_control.supervisor.swings import Swings
from pronc_control.supervisor.turn import BaselineTurn

UPHEAVAL = 3.0
"""While a setpoint has lately moved by so many usual moves, a high cost is to be expected."""
ADRIFT = 10.0
"""With no feedback, a turn ends when a step costs so many times what the learner's did."""


class Supervisor(Stateful):
    """Each step, `observe`. Then the baseline acts if there is an `objection`; else `confine`."""

    STATE = stored("logbook", "region", "turn", "judge", "lookout", "outburst", "swings", "calm")

    def __init__(self, config: Config) -> None:
        self._config = config
        baseline = Baseline(config)
        self._aided = aided = baseline.has_feedback
        self.logbook = Logbook(config)
        self.region = Region(config.inputs, aided=aided)
        self.turn = BaselineTurn(self.logbook.day, len(config.inputs))
        self.judge = Judge(self.logbook, self.region, self.turn, aided=aided)
        self.lookout = Lookout(config, aided=aided)
        self.outburst = Outburst(opaque=aided and not baseline.gain.any())
        self.swings = Swings(config.inputs, daily=self.logbook.day > 0)
        self.calm = 0
        """The steps since danger or an outburst last narrowed the region."""
        self.refuted = False
        """Whether this step has confirmed a repeated loss, so that what it learned is wrong."""

    @property
    def urgent(self) -> bool:
        """Whether an output is closing in on an alarm limit, so that the baseline cannot wait."""
        return self.lookout.urgent

    @property
    def trust(self) -> float:
        """How far the learner's action may be from the baseline's, as a share of each range."""
        return max(
            0.0 if self.turn.left or self.urgent else self.region.radius, self.region.retreat
        )

    @property
    def objection(self) -> str:
        """Why the baseline is to act. In the opening the learner has the say, and no room."""
        turn = self.turn
        return turn.reason if turn.left and turn.purpose != "opening" and not self.trust else ""

    def confine(self, proposal: list[float], baseline: list[float]) -> list[float]:
        return self.region.confine(proposal, baseline, self.trust)

    def report(self, learner: Report) -> Report:
        """Put the learner's report under what is measured."""
        turn, region = self.turn, self.region
        if turn.left:
            phase: str = turn.purpose if self.objection else "probing"
            return learner._replace(phase=phase, reason=turn.reason, authority=0.0)
        authority = min(1.0 if region.slack and self.trust else self.trust, learner.authority)
        if learner.phase != "active":
            return learner._replace(authority=authority)
        reason = region.reason or self.judge.describe() or learner.reason
        phase = "active" if authority == 1 else "ramping"
        return learner._replace(phase=phase, reason=reason, authority=authority)

    def distrust(self) -> None:
        """Make another learner, or one put back to an earlier state, prove itself."""
        self.region.start_over()
        self.judge.account.reopen(0.0)

    def inherit(self, old: "Supervisor") -> None:
        """Go on from another config. What was measured holds only for the same baseline."""
        was, now = old._config, self._config
        if _comparator(was) != _comparator(now):
            return
        state = old.state()
        if [signal.name for signal in was.outputs] != [signal.name for signal in now.outputs]:
            state |= {"logbook": self.logbook.state(), "lookout": self.lookout.state()}
            state["logbook"]["origin"] = old.logbook.origin
        self.restore(state)

    def observe(self, sample: Sample, side: Side | None, commanded: list[float]) -> None:
        """Take a step, and who drove it: None if neither side did, or it is not known.

        A side answers for what it `commanded`: what an actuator makes of that is not its doing.
        """
        turn, self.refuted = self.turn, False
        self.logbook.commanded = commanded
        if side == "learner" and turn.left:
            side = None if self.region.retreat else "baseline"
        self.region.give_way(self._departure() if sample.driver == "learner" else 0.0)
        danger = self._look_out(sample, side)
        self.calm += 1
        if side == "learner":
            turn.interrupt()
            self._react(sample, danger)
            self._damp(sample)
        if block := self.logbook.add(sample, None if side == "baseline" and turn.washout else side):
            if side == "baseline":
                self.judge.measure(block)
            else:
                self.judge.weigh(block, calm=self.calm >= BLOCK)
        if side == "baseline":
            self._count_down(sample)

    def _look_out(self, sample: Sample, side: Side | None) -> str:
        held = timid = False
        if side and not self._aided and self.lookout.limited:
            held = self._departure() < LEAST / 2
            timid = side == "baseline" or self.region.radius <= FIRST
        return self.lookout.see(sample, held=held, timid=timid)

    def _react(self, sample: Sample, danger: str) -> None:
        region, logbook, account = self.region, self.logbook, self.judge.account
        outburst = self.outburst.see(sample, logbook, account.scale, max(region.departure, FIRST))
        if outburst and not (account.in_credit and logbook.surge > UPHEAVAL):
            self.calm = 0
            region.start_over(outburst)
        elif danger and (self.calm >= BLOCK or self._relapsed()):
            self.calm = 0
            region.note(self._departure())
            if self._aided and region.tested and not logbook.day:
                # Its saving may be against a plant that still rang from it. Only a long rest tells.
                account.forfeit()
                self.judge.rein_in(danger)
            else:
                region.narrow(danger, blame=region.tested and self.judge.tug.opposed)
        if not danger:
            region.barred = []
        elif self.urgent and not self._aided and self._departure():
            region.barred = np.sign(logbook.offset()).tolist()

    def _relapsed(self) -> bool:
        """Whether the learner, given the plant back, has at once sent it towards a limit again."""
        return self._aided and self.urgent and self._departure() > FIRST

    def _damp(self, sample: Sample) -> None:
        swings, region, logbook = self.swings, self.region, self.logbook
        swinging = swings.see(logbook.commanded, sample.applied.tolist(), logbook.baseline.tolist())
        # A learner that has all the room it wants is swinging no more than its task calls for.
        if not swinging or (swings.offended and not region.tested):
            return
        if swings.offended:
            self.judge.rein_in(swinging)
        else:
            region.narrow(swinging)
        swings.tighten(region.departure)

    def _count_down(self, sample: Sample) -> None:
        """Take a step of the baseline's. Holding still ends early if it lets the plant drift."""
        turn = self.turn
        dear = ADRIFT * self.judge.account.own_cost
        holding = not self._aided and turn.left and turn.purpose != "opening"
        if holding and not self.logbook.day and sample.cost > dear > 0:
            self.judge.acquit(dear)
            turn.call_off()
        elif holding and turn.purpose == "measuring" and turn.washout and _is_outside(sample):
            turn.call_off()
        elif turn.recovery:
            turn.recover(self.logbook.correction(sample.y, sample.setpoint))
        elif turn.count_down() and turn.purpose == "resting" and self.judge.give_verdict():
            self.refuted = turn.convict()

    def _departure(self) -> float:
        return float(np.abs(self.logbook.offset()).max())


def _is_outside(sample: Sample) -> bool:
    return bool(np.any((sample.y < sample.keep_low) | (sample.y > sample.keep_high)))


def _comparator(config: Config) -> tuple[object, ...]:
    """Return all that decides what the baseline does, and how that is measured."""
    loops = Baseline(config).integrating
    fixed = [s.operating_point for i, s in enumerate(config.inputs) if i not in loops]
    return config.baseline, config.context, config.period, fixed
