"""The default controller: a predictive one, which sees inner loops' setpoints by their effect."""

import math
from dataclasses import replace

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.inner_loops import InnerLoops
from pronc_control.auto.optimum_start import OptimumStart
from pronc_control.auto.predictive import LONGEST_WAIT, Predictive
from pronc_control.config import Config
from pronc_control.learner import Learner, Plan, Proposal, Report, Sample
from pronc_control.state import State, stored

KEPT = 768
"""The latest steps, from which inner loops are found, and the models learned again if one is."""


class AutoLearner(Learner):
    """A plant with no input in the unit of an output has no inner loops, and keeps no steps."""

    VERSION = 5
    STATE = stored("loops", "start", "predictive", "kept", "count", "due", "y", "baseline")

    def __init__(self, config: Config) -> None:
        self._ranges = np.array([(signal.low, signal.high) for signal in config.inputs]).T
        outputs, inputs = len(config.outputs), len(config.inputs)
        self._edges = np.cumsum([outputs, outputs, outputs, outputs, len(config.context), inputs])
        self.loops, self.start = InnerLoops(config), OptimumStart(config)
        self.predictive = Predictive(config)
        self.kept = np.zeros((KEPT * bool(self.loops.candidates), self._edges[-1] + 2))
        self.count, self.due = 0, False
        self.y = np.zeros(outputs)
        """The last known outputs."""
        self.baseline = np.zeros(inputs)

    def restore(self, state: State) -> None:
        self.loops.restore(state["loops"])
        self.predictive = Predictive(self.loops.config)
        super().restore(state)

    def observe(self, sample: Sample) -> None:
        if not len(self.kept):
            self.predictive.observe(sample)
            return
        self.catch_up()
        if sample.learn:
            signals = sample.y, sample.setpoint, sample.keep_low, sample.keep_high, sample.context
            row = np.concatenate((*signals, sample.applied, (sample.cost, sample.time)))
            if sample.skipped:
                row[: len(sample.y)] = math.nan
            self.kept[self.count % KEPT], self.count = row, self.count + 1
            self.due = self.count % LONGEST_WAIT == 0
        if self.start.sides.any():
            self.start.adapt(sample)
        self._show(sample)

    @property
    def has_long_work(self) -> bool:
        return self.due and any(self.loops.outputs[i] < 0 for i, _ in self.loops.candidates)

    def catch_up(self) -> None:
        self.predictive.catch_up()
        if not self.due:
            return
        self.due = False
        rows = np.roll(self.kept[: self.count], -self.count, axis=0)
        y, setpoint, low, high, context, applied, rest = np.hsplit(rows, self._edges)
        self.start.find(applied, y, rest[:, 0])
        found = self.loops.fit(y[:-1], applied[1:], np.nan_to_num(context[:-1]))
        if max(self.loops.outputs) < 0:
            return
        state, self.predictive = self.predictive.state(), Predictive(self.loops.config)
        if not found:
            self.predictive.restore(state)
            return
        self.predictive.outlook.restore(state["outlook"])
        for k, (cost, _) in enumerate(rest.tolist()):
            signals = y[k], setpoint[k], context[k], applied[k]
            ranges = {"keep_low": low[k], "keep_high": high[k], "baseline": applied[k]}
            self._show(Sample(*signals, cost, driver="other", **ranges))

    def propose(self, probing: float) -> Proposal:
        if not len(self.kept):
            return self.predictive.propose(probing)
        u = self._dials()
        if np.isnan(u).any():
            proposal = self.predictive.propose(probing)
            if proposal.deferral:
                return proposal._replace(u=self.baseline)
            u = np.where(np.isnan(u), self.loops.command(proposal.u, self.y), u)
        return Proposal(u.clip(*self._ranges))

    def plan(self) -> Plan | None:
        if (plan := self.predictive.plan()) is None:
            return None
        held = self.loops.held(np.vstack([self.y, plan.y[:-1]]))
        plan = plan._replace(u=(plan.u + held).clip(*self._ranges))
        return self.start.amend(plan, self.predictive.outlook.coming.ahead())

    def report(self) -> Report:
        if not np.isnan(self._dials()).any():
            return Report("active", "the inner loops keep the cheap ends of their ranges", 1.0)
        return self.predictive.report()

    def step_response(self) -> Array | None:
        return self.predictive.step_response()

    def _dials(self) -> Array:
        """Return the inputs that stiff loops settle, and NaN for those that the plan does."""
        if not self.start.sides.any():
            return np.full(len(self.baseline), np.nan)
        return np.asarray(self.start.dials(self.predictive.outlook.coming.ahead())[0])

    def _show(self, sample: Sample) -> None:
        """Pass a sample on, with gaps in place of setpoints."""
        before, self.baseline = self.y, sample.baseline
        self.y = np.where(np.isnan(sample.y), before, sample.y)
        if max(self.loops.outputs) >= 0:
            applied = self.loops.gaps(sample.applied, before)
            sample = replace(
                sample, applied=applied, baseline=self.loops.gaps(self.baseline, self.y)
            )
        self.predictive.observe(sample)
