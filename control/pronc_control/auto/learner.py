"""The default controller: fit the plant, fit the cost, plan with caution, and supervise."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.algebra import TINY, minimise_in_box
from pronc_control.auto.cost_model import CostModel
from pronc_control.auto.filters import FilterBank
from pronc_control.auto.history import History
from pronc_control.auto.planner import DOUBLINGS, Planner
from pronc_control.auto.plant_model import PlantModel
from pronc_control.auto.probe import Probe
from pronc_control.auto.supervisor import REASONS, Supervisor
from pronc_control.auto.twin import Twin
from pronc_control.baseline import Baseline
from pronc_control.config import Config
from pronc_control.learner import Learner, Proposal, Report, Sample

BLOCK = 16
EVIDENCE = 30.0
CAUTION = 2.0
WEAR = 0.05
PROBE_SHARE, PROBE_FLOOR = 0.25, 0.01
RESPONSE_STEPS = 256


class AutoLearner(Learner):
    STATE = (
        *("history", "plant", "cost", "planner", "probe", "twin", "supervisor", "baseline"),
        *("rows", "filled", "compared", "comparisons", "caution", "travel", "has_setpoint"),
        *("age", "cursor", "regret"),
    )

    def __init__(self, config: Config) -> None:
        outputs, inputs, context = len(config.outputs), len(config.inputs), len(config.context)
        self._bank = bank = FilterBank(outputs, inputs, context)
        self._span = np.array([signal.span for signal in config.inputs])
        self._low = np.array([signal.low for signal in config.inputs])
        self._high = np.array([signal.high for signal in config.inputs])
        self._anchors = np.array(
            [0.0] * outputs
            + [0.0 if s.low < 0 < s.high else s.operating_point for s in config.inputs]
        )
        self.baseline = Baseline(config)
        self.history = History(bank)
        self.plant = PlantModel(bank)
        self.cost = CostModel(outputs, inputs, context)
        hold = min(max(1, *(signal.hold_steps for signal in config.inputs)), 16)
        self.planner = Planner(self.plant, hold)
        self.probe = Probe(inputs, config.seed)
        self.twin = Twin(config, bank)
        self.supervisor = Supervisor()
        self.rows = np.zeros((BLOCK, bank.size + outputs))
        self.filled = 0
        self.compared = np.zeros((2, 8, outputs + inputs + context))
        self.comparisons = 0
        self.caution = np.zeros((bank.size, bank.size))
        self.travel = (0.02 * self._span) ** 2
        self.has_setpoint = np.zeros(outputs)
        self.age = 0
        self.cursor = 0
        self.regret = 0.0
        self._jobs: list[Callable[[], None]] = [
            *(
                partial(self._fit_plant, range(i, min(i + 2, outputs)))
                for i in range(0, outputs, 2)
            ),
            self.plant.review,
            self._fit_cost,
            self._align_cost,
            self._approximate_cost,
            self._begin_plan,
            *[self._double] * (DOUBLINGS // 2),
            self._finish_plan,
        ]

    def observe(self, sample: Sample) -> None:
        history = self.history
        y, u, target, context = history.y, history.u, history.target, history.context
        row = history.advance(sample, self.plant.coefficients)
        own = sample.driver == "learner"
        applied = sample.applied.tolist()
        if own and not self.supervisor.authority:
            self.baseline.advance((sample.applied - self._dither()).tolist())
        else:
            self.baseline.follow(applied)
        self.baseline.see(sample.y.tolist(), sample.setpoint.tolist())
        if own and not sample.skipped:
            self.twin.advance(history, self.plant.coefficients)
            self._compare(sample.learn)
        else:
            self.twin.rejoin(self.baseline)
        if not sample.learn:
            return
        self.probe.advance(4.0)
        if row is None:
            return
        self.age += 1
        self.rows[self.filled] = np.concatenate(row)
        self.filled = (self.filled + 1) % BLOCK
        if math.isfinite(sample.cost):
            errors = (y - target, history.y - target, history.y - history.target)
            self.cost.add(np.concatenate((*errors, history.u, context, (sample.cost,))))
        if self.supervisor.authority and own:
            self.travel += ((history.u - u) ** 2 - self.travel) / min(self.age, 500)
        if not self.filled:
            self.plant.absorb(self.rows)
        elif self.age > 2 * BLOCK:
            self.has_setpoint = np.isfinite(sample.setpoint) * 1.0
            self._work()
        self.supervisor.advance(self._supported())

    def propose(self, probing: float) -> Proposal:
        authority = self.supervisor.authority
        u = self.history.u
        action = np.array(self.baseline.action())
        if not authority:
            if self.supervisor.rest:
                return Proposal(action, REASONS["resting"])
            return Proposal(np.clip(action + probing * self._dither(), self._low, self._high))
        move = minimise_in_box(
            self.planner.curvature.tolist(),
            self.planner.move(self.history).tolist(),
            (self._low - u).tolist(),
            (self._high - u).tolist(),
        )
        planned = u + move + probing * self.probe.planned_size * self._span * self.probe.sign
        if authority < 1:
            planned += (1 - authority) * (action + probing * self._dither() - planned)
        return Proposal(np.minimum(np.maximum(planned, self._low), self._high))

    def report(self) -> Report:
        phase = self.supervisor.phase
        return Report(phase, REASONS[phase], self.supervisor.authority)

    def step_response(self) -> Array | None:
        if self.plant.evidence.max() < EVIDENCE:
            return None
        return self._bank.step_response(self.plant.coefficients, RESPONSE_STEPS)

    def _dither(self) -> Array:
        return np.asarray(self.probe.size * self._span * self.probe.sign)

    def _supported(self) -> bool:
        evidence = sum(min(value, 2 * EVIDENCE) for value in self.plant.evidence.tolist())
        needed = EVIDENCE * self._bank.inputs * (0.3 if self.supervisor.authority else 1)
        return self.planner.plans > 1 and evidence > needed

    def _compare(self, learn: bool) -> None:
        priced = self.history.priced
        self.compared[0, self.comparisons] = priced
        priced[: self._bank.outputs] += self.twin.y_offset
        priced[self._bank.outputs : self.cost.shape.steered] += self.twin.u_offset
        self.compared[1, self.comparisons] = priced
        self.comparisons = (self.comparisons + 1) % 8
        if self.comparisons:
            return
        if (np.abs(self.twin.y_offset) > 1e4 * self.plant.sizes[self._bank.size :]).any():
            self.twin.rejoin(self.baseline)
        elif self.cost.excess:
            actual, twin = (
                self.cost.shape(self.compared.reshape(16, -1).T).reshape(2, 8).sum(axis=1)
            )
            self.regret += float(actual - twin)
            if learn:
                self.supervisor.judge(float(actual - twin), self.cost.excess, 8)

    def _work(self) -> None:
        if self.cursor < len(self._jobs):
            self._jobs[self.cursor]()
        self.cursor += 1
        if self.cursor >= max(len(self._jobs), min(self.age // 16, 60)):
            self.cursor = 0

    def _fit_plant(self, outputs: range) -> None:
        if outputs.start == 0:
            self.caution = np.zeros_like(self.caution)
        for output in outputs:
            most = 10 * self.cost.excess / (self.plant.noise[output] + TINY)
            weight = CAUTION * min(self.planner.sensitivity[output], most)
            self.caution += weight * self.plant.fit(output)

    def _fit_cost(self) -> None:
        if self.cost.samples.stored >= 2:
            self.cost.fit(self._anchors)

    def _align_cost(self) -> None:
        if self.cost.samples.stored >= 2 and self.cost.shape.unexplained > 1e-4:
            self.cost.try_another_alignment(self._anchors)

    def _approximate_cost(self) -> None:
        if self.cost.samples.stored >= 2:
            self.cost.approximate(self.has_setpoint)

    def _begin_plan(self) -> None:
        if self.cost.excess:
            wear = WEAR * 3**self.supervisor.wariness * self.cost.excess / self._bank.inputs
            travel = self.travel + (1e-4 * self._span) ** 2
            self.planner.begin(self.plant, self.cost, self.caution, wear / travel)

    def _double(self) -> None:
        if self.planner.value.size:
            self.planner.double()
            self.planner.double()

    def _finish_plan(self) -> None:
        if not self.planner.value.size:
            return
        self.planner.finish(self.plant)
        outputs, steered = self._bank.outputs, self.cost.shape.steered
        share = max(PROBE_SHARE * min(1.0, 150 / self.plant.count), PROBE_FLOOR)
        budget = share * self.cost.usual_excess / self._bank.inputs
        response = self._bank.step_response(self.plant.coefficients, 33)
        pulse = ((response[4:] - response[:-4]) ** 2).sum(axis=0) + (response[:4] ** 2).sum(axis=0)
        own = self.cost.curvature.diagonal() / 2
        price = own[:outputs] @ pulse / 4 + own[outputs:steered]
        self.probe.resize(
            np.sqrt(budget / price) / self._span,
            np.sqrt(budget / self.planner.curvature.diagonal()) / self._span,
        )
