"""Learns the plant and the cost, and plans ahead on the two."""

import math
import zlib

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.cost import quadratic
from pronc_control.auto.cost.objective import Objective
from pronc_control.auto.cost.samples import BLOCK
from pronc_control.auto.model.filters import filter_bank
from pronc_control.auto.model.history import History
from pronc_control.auto.model.outlook import Coming, Outlook
from pronc_control.auto.model.plant import LASTING, Dynamics, PlantModel
from pronc_control.auto.options import AutoOptions
from pronc_control.auto.plan.display import display
from pronc_control.auto.plan.margins import Bounds, Margins
from pronc_control.auto.plan.planner import Planner, Situation, Trajectory
from pronc_control.auto.plan.posing import Posing
from pronc_control.auto.plan.problem import Problem
from pronc_control.auto.probing import MOST, Probe
from pronc_control.auto.warrant import NARROWEST, is_established, warranted
from pronc_control.baseline import Baseline
from pronc_control.config import Config, Output
from pronc_control.forecast import MAX_FORECAST
from pronc_control.learner import Learner, Plan, Proposal, Report, Sample
from pronc_control.state import State, stored

REFITS, LONGEST_WAIT = 6, 128
"""The models are refitted when they have a sixth more data, and at least this often."""
BRISK = 60.0
"""With a period of fewer seconds, a fleet's refits would not all fit between two of its steps."""
UNHURRIED = 0.25
"""With a bill and no feedback baseline, other loops hold the plant, and a plan only moves it on.
It uses this share of each `max_rate`, so that they can follow."""


class Predictive(Learner):
    """`observe` only takes note. All learning is in `catch_up`, and counts from the next step."""

    STATE = stored(
        *("history", "outlook", "plant", "objective", "probe", "margins", "posing", "problem"),
        *("rows", "filled", "waited", "warrant", "driver", "baseline", "trust", "rescuing"),
        "refit_at",
    )

    def __init__(self, config: Config) -> None:
        self._config = config
        self._bank = filter_bank(len(config.outputs), len(config.inputs), len(config.context))
        self._low, self._high = np.array([(s.low, s.high) for s in config.inputs]).T
        self._staged = sum(bool(signal.levels) for signal in config.inputs)
        baseline = Baseline(config)
        self._aided = baseline.has_feedback
        # The baseline has been running this plant, so its integrals cannot have the wrong sign.
        self._signs = np.sign(baseline.gain.T * baseline.reset_rate)
        # The context moves an output's level about, and so shows it, unless a quick loop holds it.
        held = (baseline.gain.T * np.greater(baseline.reset_rate, 1 / LASTING)).any(axis=1)
        self._roaming = ~held & bool(config.context)
        self._start()

    def _start(self) -> None:
        config, bank, options = self._config, self._bank, self._config.controller
        assert isinstance(options, AutoOptions)
        self.history = History(bank)
        self.outlook = Outlook(bank.context, bank.outputs, config.period)
        self.plant = PlantModel(bank, self._signs)
        self.objective = Objective(config)
        self.probe = Probe(config, options.probing, bank)
        self.margins = Margins(config.outputs)
        self.posing = Posing(bank, config.inputs, options.wear)
        self.problem: Problem | None = None
        self.rows = np.zeros((BLOCK, bank.size + bank.outputs))
        self.filled = self.waited = 0
        self.refit_at: int | None = None
        """How far into this block a refit is to be made, if one is."""
        self.warrant = 0.0
        """How far from the baseline's action the evidence lets a plan go. Zero while probing."""
        self.rescuing = False
        """Whether the plant, with no cost and no feedback to help it, has been beyond a limit."""
        self.driver, self.trust = "other", 0.0
        self.baseline = np.array([signal.operating_point for signal in config.inputs])
        self._planner: tuple[Planner, Bounds] | None = None

    def restore(self, state: State) -> None:
        super().restore(state)
        self.problem, self._planner = self.problem and Problem(*self.problem), None
        if np.any(self.plant.signs * self._signs < 0):  # as at the change from heating to cooling
            self._start()

    def observe(self, sample: Sample) -> None:
        self.catch_up()
        if self.driver == "log" != sample.driver and np.any(self.plant.gains * self._signs < 0):
            self._start()  # the baseline runs this plant, so it is the log that is wrong
        elif sample.refuted and sample.learn:
            outlook = self.outlook
            self._start()
            self.outlook = outlook
        history, before, earlier = self.history, self.history.priced, self.baseline
        row = history.advance(sample, self.plant.coefficients)
        self.outlook.advance(history.context, sample)
        self.driver, self.baseline, self.trust = sample.driver, sample.baseline, sample.trust
        if not sample.learn:
            return
        self.probe.advance()
        if row is None:
            return
        if self.problem and self.warrant and sample.driver == "learner":
            _, _, low, high = self._coming()
            self.margins.adapt(sample.y, low[0], high[0], self.problem.noise)
        if self.warrant and self._backed and self.plant.is_belied(row) and self._opposes(earlier):
            self.warrant = NARROWEST
        if math.isfinite(sample.cost):
            self._learn_cost(sample, before, row)
        self.rows[self.filled] = row
        self.filled += 1

    def catch_up(self) -> None:
        if self.filled == BLOCK:
            self._absorb()
        if self.filled == self.refit_at:
            self._refit()
            self.waited, self.refit_at = 0, None
            if self.warrant:
                self._planning()[0].prediction.expect(self.outlook.coming.changes())

    def propose(self, probing: float) -> Proposal:
        if not self.warrant:
            u = self.baseline + probing * self.probe.around_baseline(self.trust)
        elif plan := self._solve():
            u = self._planning()[0].action(plan) + probing * self.probe.around_plan()
        else:
            return Proposal(self.baseline, "the solver found no plan", unsolved=True)
        return Proposal(np.minimum(np.maximum(u, self._low), self._high))

    def plan(self) -> Plan | None:
        if not self.warrant or (plan := self._solve()) is None:
            return None
        coming, lost = self._coming().ahead(), self.history.lost
        return display(self._config, self._planning()[0], plan, coming, lost)

    def report(self) -> Report:
        if self.warrant:
            return Report("active", "the plan is in control", self.warrant)
        return Report("probing", "the effect of the inputs on the cost is not established yet", 0.0)

    def step_response(self) -> Array | None:
        if not self.warrant:
            return None
        return self._bank.step_response(self.plant.coefficients, MAX_FORECAST)

    @property
    def _backed(self) -> bool:
        """Whether the plan only tracks setpoints, so that the baseline's loops share its aim."""
        return self._aided and self.problem is not None and not self.problem.tail

    def _opposes(self, earlier: Array) -> bool:
        """Whether the plan moves against a marked move that the baseline has just made.

        After a step that the model cannot explain, the loops are the likelier to be right.
        """
        span = self._high - self._low
        reaction = (self.baseline - earlier) / span
        reaction[np.abs(reaction) < NARROWEST] = 0.0
        return bool(reaction.any() and (self.propose(0.0).u - self.history.u) / span @ reaction < 0)

    def _learn_cost(self, sample: Sample, before: Array, row: Array) -> None:
        """`before` holds the priced signals as they were when the action was chosen."""
        history, bank = self.history, self._bank
        self.objective.modifier.add(sample.cost, history.u, before[bank.outputs + bank.inputs :])
        if not self._is_idle(sample, row):
            self.objective.model.add(before, row[bank.size :], history.priced, sample.cost)

    def _is_idle(self, sample: Sample, row: Array) -> bool:
        """Whether a step's cost says nothing of what an action is worth.

        Days of standing still under another driver would crowd out all that the plan has seen. The
        errors of a plant that is flat out would make every other error, and any probe, seem free.
        """
        if self.problem is None:
            return False
        if self.warrant and sample.driver != "learner" and not row[self._bank.moves].any():
            return True
        at_an_end = (sample.baseline <= self._low) | (sample.baseline >= self._high)
        agreed = np.abs(sample.applied - sample.baseline) < MOST * (self._high - self._low)
        return self._backed and not self._staged and bool(np.all(at_an_end & agreed))

    def _absorb(self) -> None:
        self.filled, self.waited = 0, self.waited + BLOCK
        changed = self.plant.absorb(self.rows)
        if self.warrant and self.driver == "learner":
            self.posing.record(self.rows[:, self._bank.moves])
        age, cost = self.plant.age, self.objective.model
        if cost.ready and not self.warrant:  # after a log, it is costs that are wanting
            age = min(age, cost.samples.costs.size)
        due = self.waited >= min(age / REFITS, LONGEST_WAIT)
        pressing = self.objective.surprised() or changed
        if (pressing or due) and self.plant.age > BLOCK:
            self.refit_at = 0 if pressing else self._leeway()

    def _leeway(self) -> int:
        """Return the steps by which a routine refit waits, so that plants of one age take turns.

        It comes from the signs of the outputs' changes, which differ even under one config.
        """
        if (self._config.period or math.inf) >= BRISK:
            return 0
        return zlib.crc32((self.rows[:, self._bank.size :] > 0).tobytes()) % BLOCK

    def _refit(self) -> None:
        ranged, objective = self.outlook.ranged, self.objective
        plant = self.plant.fit(may_settle=ranged | self._roaming)
        aimed = np.isfinite(self.outlook.coming.setpoint[0])
        tracked = objective.fit(
            aimed & ~ranged, ranged, self.outlook.setback.scheduled, plant.noise
        )
        billed = bool((ranged | objective.banded).any() or self._bank.context) and not tracked.any()
        if objective.model.excess:
            stage: quadratic.StageCost | None = objective.stage_cost(tracked, ranged, plant.final)
        else:
            stage = self._rescue(plant)
        if stage is None:
            self.warrant = 0.0
            if objective.model.ready:
                self.probe.pause()
            return
        first = self.problem is None
        home = self._home(stage.centre[: len(tracked)])
        self.problem = self.posing.pose(plant, stage, tracked, home, billed=billed)
        self._planner = None
        regulator = self._planning()[0].regulator
        self.posing.follow(regulator.sensitivity)
        sure = is_established(plant, planning=self.warrant > 0)
        # The first plan is made without caution, which takes its weights from the one before.
        ready = sure and not first and (self.warrant or self.rescuing or objective.model.explains)
        earned = warranted(plant, self.warrant, self.waited, aided=self._aided)
        self.warrant = earned if ready else 0.0
        excess = stage.usual_excess if sure else stage.excess
        room = self.margins.room(self.outlook.coming.setpoint[0], plant.noise)
        self.probe.price(plant, self.problem, room, excess, sure=sure)
        stiffness = None if billed else regulator.stiffness / excess
        self.probe.price_nudge(plant.age, stiffness, stage.effort / excess, self._pace(billed))

    def _coming(self) -> Coming:
        """Return the outlook, with each free band as a range that is clear of the alarm limits."""
        coming, banded = self.outlook.coming, self.objective.banded
        if not banded.any():
            return coming
        banded &= ~self.outlook.ranged
        clear = self._planning()[1]
        ends = np.nan_to_num(coming.setpoint) + self.objective.band[:, None]
        low, high = np.where(banded, ends.clip(clear.low, clear.high), (coming.low, coming.high))
        return coming._replace(low=low, high=high)

    def _pace(self, billed: bool) -> float:
        return UNHURRIED if billed and not self._aided else 1.0

    def _rescue(self, plant: Dynamics) -> quadratic.StageCost | None:
        """With no cost, make one up if nothing else would bring an output back from a limit."""
        y, outputs = self.history.y, self._config.outputs
        self.rescuing |= not self._aided and any(map(_is_beyond, y.tolist(), outputs))
        if not self.rescuing:
            return None
        low, high, firmness = self.margins.clearance(self._home(y), plant.noise)
        centre = self.history.priced
        centre[: len(y)] += np.clip(self._home(y), low[0], high[0]) - y
        return quadratic.assumed(centre, firmness, self._bank.inputs, self._staged)

    def _home(self, usual: Array) -> Array:
        setpoint = self.outlook.coming.setpoint[0]
        return np.where(np.isnan(setpoint), usual, setpoint)

    def _planning(self) -> tuple[Planner, Bounds]:
        """Return the planner and the alarm limits' bounds, which both follow from the problem."""
        if self._planner is None:
            problem = self.problem
            assert problem is not None
            pace = self._pace(problem.tail)
            planner = Planner(self._bank, problem, self._config.inputs, self.outlook.horizon, pace)
            self._planner = planner, self.margins.clearance(problem.home, problem.noise)
        return self._planner

    def _solve(self) -> Trajectory | None:
        (planner, bounds), history, coming = self._planning(), self.history, self._coming()
        problem, priced, ahead = planner.problem, history.priced, coming.ahead()
        low, high, firmness = self.margins.within(
            bounds, history.y, ahead.low, ahead.high, problem.noise
        )
        target = np.where(np.isnan(ahead.setpoint), 0.0, ahead.setpoint)
        low, high = low - target, high - target
        if (lost := history.lost).any():  # nothing that the plan does will be seen to move these
            low[:, lost], high[:, lost] = -np.inf, np.inf
            priced[: len(lost)] = np.where(lost, problem.centre[: len(lost)], priced[: len(lost)])
        radius = min(self.trust, self.warrant) * (self._high - self._low)
        region = np.array((self.baseline - radius, self.baseline + radius))
        if self.margins.limited:
            gains = problem.coefficients @ self._bank.from_inputs
            region = region.clip(*(history.u + self.margins.strides(history.y, gains)))
        bounds = Bounds(low, high, firmness)
        return planner.solve(Situation(history.filtered, priced, coming.changes(), bounds, region))


def _is_beyond(value: float, signal: Output) -> bool:
    low, high = signal.limits
    return not low <= value <= high
