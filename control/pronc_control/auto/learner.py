"""The default controller: fit the plant, fit the cost, plan with caution, and supervise."""

import math

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.algebra import minimise_in_box
from pronc_control.auto.hindsight import Hindsight, Lesson
from pronc_control.auto.options import AutoOptions
from pronc_control.auto.parts import Parts
from pronc_control.auto.supervisor import REASONS
from pronc_control.config import Config
from pronc_control.learner import Learner, Proposal, Report, Sample
from pronc_control.state import stored

RESPONSE_STEPS = 256


class AutoLearner(Learner):
    """Keeps up with the plant, and acts on the plan. `Hindsight` does the learning."""

    VERSION = 3
    STATE = stored("parts", "hindsight", "reading_log")

    def __init__(self, config: Config) -> None:
        self._config = config
        self._limits = [(s.low, s.high, s.max_rate or math.inf, s.deadband) for s in config.inputs]
        self.reading_log = False
        self._start()

    def observe(self, sample: Sample) -> None:
        self.catch_up()
        if self.reading_log and sample.driver != "log" and self.parts.plant.contradicts_signs:
            self._start()  # the baseline runs this plant, so it is the log that is wrong
        self.reading_log = sample.driver == "log"
        parts, driving = self.parts, sample.driver == "learner"
        before = parts.history.priced
        row = parts.history.advance(sample, parts.plant.coefficients)
        y, applied = sample.y.tolist(), sample.applied.tolist()
        if driving and sample.learn and parts.supervisor.authority:
            self._check_action(y, applied)
        if sample.skipped and not driving:
            parts.baseline.start_over()
        self._run_baseline(y, applied, driving=driving)
        compared = driving and not sample.skipped
        if not compared:
            parts.twin.rejoin(parts.baseline)
        if sample.learn:
            parts.probe.advance()
        self.hindsight.take(
            Lesson(row, before, sample.cost, sample.setpoint, sample.driver, compared, sample.learn)
        )

    def catch_up(self) -> None:
        self.hindsight.catch_up()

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
        regret = self.parts.ledger.estimate() if self.hindsight.refit.identified else None
        return Report(supervisor.phase, REASONS[supervisor.phase], supervisor.authority, regret)

    def step_response(self) -> Array | None:
        if not self.hindsight.refit.identified:
            return None
        return self.parts.bank.step_response(self.parts.plant.coefficients, RESPONSE_STEPS)

    def _start(self) -> None:
        assert isinstance(self._config.controller, AutoOptions)
        self.parts = Parts(self._config, self._config.controller)
        self.hindsight = Hindsight(self.parts)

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
        elif taut and parts.fence.is_nearing(parts.history.y, self.hindsight.refit.setpoint):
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
