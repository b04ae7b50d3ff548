"""The default controller: fit the plant, fit the cost, plan with caution, and supervise."""

import math

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.algebra import minimise_in_box
from pronc_control.auto.options import AutoOptions
from pronc_control.auto.parts import Parts
from pronc_control.auto.refit import Refit
from pronc_control.auto.supervisor import REASONS
from pronc_control.config import Config
from pronc_control.learner import Learner, Proposal, Report, Sample

BLOCK = 16
"""The plant model takes its rows this many at a time."""
RESPONSE_STEPS = 256
UPSET, ASTRAY = 4.0, 0.1
"""In mean excess costs: a cost, or a guess at one never seen, that calls for a refit now."""


class AutoLearner(Learner):
    """Each step does a little: keep up with the plant, and one job of the refitting cycle."""

    VERSION = 2
    STATE = ("parts", "refit", "rows", "filled")

    def __init__(self, config: Config) -> None:
        self._config = config
        self._limits = [(s.low, s.high, s.max_rate or math.inf, s.deadband) for s in config.inputs]
        self._outputs = len(config.outputs)
        self._inputs = slice(self._outputs, self._outputs + len(config.inputs))
        self._start()

    def observe(self, sample: Sample) -> None:
        only_logs = sample.driver != "log" and not self.refit.live_steps
        if only_logs and self.parts.plant.count and self.parts.plant.contradicts_signs:
            self._start()  # the baseline runs this plant, so it is the log that is wrong
        parts, driving = self.parts, sample.driver == "learner"
        before = parts.history.priced
        row = parts.history.advance(sample, parts.plant.coefficients)
        y, applied = sample.y.tolist(), sample.applied.tolist()
        if driving and sample.learn and parts.supervisor.authority:
            self._check_action(y, applied)
        if sample.skipped and not driving:
            parts.baseline.start_over()
        self._run_baseline(y, applied, driving=driving)

        busy = False
        if not driving or sample.skipped:
            parts.twin.rejoin(parts.baseline)
        elif busy := parts.twin.advance(parts.history):
            self._compare(learn=sample.learn)
        if sample.learn:
            parts.probe.advance()
            if row is not None:
                self._learn(sample, row, before, busy=busy)

    def propose(self, probing: float) -> Proposal:
        parts, authority = self.parts, self.parts.supervisor.authority
        if parts.supervisor.rest:
            return Proposal(np.array(parts.baseline.action()), REASONS["resting"])
        dither, nudge = parts.probe.now()
        if not authority:
            action = [u + probing * d for u, d in zip(parts.baseline.action(), dither, strict=True)]
        elif parts.coasting.engaged and parts.coasting.suffices(parts.history):
            action = parts.coasting.rest.tolist()
        else:
            action = self._follow_plan(nudge, probing)
        if authority and parts.loop.tightness > 0.5 and parts.cost.is_strange(parts.history.priced):
            # The cost model has not been here, and a tight baseline has.
            action = parts.leash.hold(action, 0.0)
        elif 0 < authority < 1:
            action = parts.leash.hold(action, authority)
        limits = zip(action, self._limits, strict=True)
        return Proposal(np.array([min(max(u, low), high) for u, (low, high, _, _) in limits]))

    def report(self) -> Report:
        supervisor = self.parts.supervisor
        regret = self.parts.ledger.estimate() if self.refit.identified else None
        return Report(supervisor.phase, REASONS[supervisor.phase], supervisor.authority, regret)

    def step_response(self) -> Array | None:
        if not self.refit.identified:
            return None
        return self.parts.bank.step_response(self.parts.plant.coefficients, RESPONSE_STEPS)

    def _start(self) -> None:
        assert isinstance(self._config.controller, AutoOptions)
        self.parts = Parts(self._config, self._config.controller)
        self.refit = Refit(self.parts)
        self.rows = np.zeros((BLOCK, self.parts.bank.size + self._outputs))
        self.filled = 0

    def _follow_plan(self, nudge: list[float], probing: float) -> list[float]:
        parts, policy = self.parts, self.parts.planner.policy
        best, curvature = parts.fence.steer(policy, *policy.consult(parts.history))
        now = parts.history.u.tolist()
        bounds = [
            (max(low - u, -rate), min(high - u, rate))
            for u, (low, high, rate, _) in zip(now, self._limits, strict=True)
        ]
        moves = minimise_in_box(curvature, best.tolist(), bounds)
        action = []
        for u, planned, extra, (*_, deadband) in zip(now, moves, nudge, self._limits, strict=True):
            move = planned + probing * extra
            if deadband / 2 < abs(move) < deadband:  # the nearest move that the actuator will make
                move = math.copysign(deadband * (1 + 1e-9), move)
            action.append(u + move)
        return action

    def _check_action(self, y: list[float], applied: list[float]) -> None:
        parts, supervisor = self.parts, self.parts.supervisor
        taut = supervisor.authority < 1 and parts.leash.is_taut(applied, supervisor.authority)
        supervisor.taut |= taut
        if not parts.baseline.has_feedback:
            return
        if parts.fence.breached(y):
            supervisor.alarm(blamed=not parts.fence.breached((y + parts.twin.y_offset).tolist()))
        elif taut and parts.fence.is_nearing(parts.history.y, self.refit.setpoint):
            supervisor.rein_in()

    def _run_baseline(self, y: list[float], applied: list[float], *, driving: bool) -> None:
        baseline, authority = self.parts.baseline, self.parts.supervisor.authority
        if not driving or authority == 1:
            baseline.follow(applied)
        elif authority:  # as the leash's anchor, it must not be dragged along by the plan
            baseline.advance(baseline.action())
        else:
            dither, _ = self.parts.probe.now()
            baseline.advance([u - d for u, d in zip(applied, dither, strict=True)])
        baseline.see(y, self.parts.history.target)

    def _learn(self, sample: Sample, row: Array, before: Array, *, busy: bool) -> None:
        parts = self.parts
        if math.isfinite(sample.cost):
            parts.cost.add(before, row[-self._outputs :], parts.history.priced, sample.cost)
        self.rows[self.filled] = row
        self.filled = (self.filled + 1) % BLOCK
        if not self.filled:
            if parts.plant.absorb(self.rows):
                self.refit.hurry()
                if parts.baseline.has_feedback:
                    parts.supervisor.doubt()
            elif parts.plant.follow_gains():
                self.refit.hurry()
            if not parts.supervisor.authority:
                parts.leash.start_from(parts.probe.size[-1].tolist())
            driving = sample.driver == "learner"
            delay = 0.0 if parts.baseline.has_feedback else parts.planner.rise
            parts.supervisor.advance(BLOCK, self.refit.warrant, delay, driving=driving)
        elif parts.plant.count > BLOCK and not busy:
            self.refit.work(sample)

    def _compare(self, *, learn: bool) -> None:
        """Set the last block of steps beside the twin's."""
        parts, model = self.parts, self.parts.cost
        if parts.twin.is_lost(parts.plant):
            parts.twin.rejoin(parts.baseline)
            return
        if not model.excess:
            return
        actual, twin = parts.twin.block()
        cost, baseline = model.mean_excess(actual, twin)
        parts.ledger.note(cost, model.excess, planning=parts.supervisor.authority > 0)
        if parts.baseline.has_feedback and parts.ledger.is_absurd(baseline):
            parts.twin.rejoin(parts.baseline)
        evidence = float(parts.plant.evidence.mean())
        parts.ledger.enter(cost, baseline, len(actual), evidence=evidence, data=parts.plant.count)
        if not learn:
            return
        if parts.supervisor.authority:
            parts.coasting.record(actual[:, self._inputs], cost, model.usual_excess)
        if parts.supervisor.authority > 0.5:
            parts.wear.record(actual[:, self._inputs], twin[:, self._inputs], cost, baseline)
        astray = model.unknown(actual[-1:, : self._outputs]) > ASTRAY * model.excess
        if astray or cost > UPSET * model.excess or model.surprises:
            self.refit.hurry()
        errors = twin[:, : self._outputs]
        usual = parts.ledger.measured if parts.baseline.has_feedback else math.inf
        parts.supervisor.watch(cost, usual, len(actual))
        if not parts.baseline.has_feedback:
            if parts.fence.breached((errors[-1] + parts.history.target).tolist()):
                return  # standing still would trip an alarm, however cheap it may be
            baseline += model.unknown(errors)
        parts.supervisor.judge(cost, baseline, model.excess, len(actual))
