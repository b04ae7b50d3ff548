"""What is learned from each step. Most of it can wait until the action has been given."""

import math
from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.parts import Parts
from pronc_control.auto.refit import Refit
from pronc_control.learner import Driver
from pronc_control.state import State, Stateful, stored

BLOCK = 16
"""The plant model takes its rows this many at a time."""
UPSET, ASTRAY = 4.0, 0.1
"""In mean excess costs: a cost, or a guess at one never seen, that calls for a refit now."""


class Lesson(NamedTuple):
    """What the history does not keep of the latest sample."""

    row: Array | None
    """The regressors and the outputs' change, if they are fit to learn from."""
    before: Array
    """The priced signals of the sample before."""
    cost: float
    setpoint: Array
    driver: Driver
    compared: bool
    """Whether the baseline's twin has the same step to take."""
    learn: bool


class Hindsight(Stateful):
    """A step that ends a block compares or absorbs it. Any other does a job of the refit."""

    STATE = stored("lesson", "refit", "rows", "filled")

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._outputs = outputs = parts.bank.outputs
        self._inputs = slice(outputs, outputs + parts.bank.inputs)
        self.lesson: Lesson | None = None
        self.refit = Refit(parts)
        self.rows = np.zeros((BLOCK, parts.bank.size + outputs))
        self.filled = 0

    def restore(self, state: State) -> None:
        super().restore(state)
        self.lesson = self.lesson and Lesson(*self.lesson)

    def take(self, lesson: Lesson) -> None:
        """Learn the lesson now if that could change this step's action, and otherwise later."""
        self.lesson = lesson
        judges = lesson.compared and self._parts.twin.ends_block_next
        teaches = lesson.learn and lesson.row is not None
        if judges or (teaches and (self.filled == BLOCK - 1 or self.refit.is_pressing)):
            self.catch_up()

    def catch_up(self) -> None:
        parts, lesson, self.lesson = self._parts, self.lesson, None
        if lesson is None:
            return
        busy = lesson.compared and parts.twin.advance(parts.history)
        if busy:
            self._compare(learn=lesson.learn)
        if lesson.row is None or not lesson.learn:
            return
        if math.isfinite(lesson.cost):
            change = lesson.row[-self._outputs :]
            parts.cost.add(lesson.before, change, parts.history.priced, lesson.cost)
        self.rows[self.filled] = lesson.row
        self.filled = (self.filled + 1) % BLOCK
        if not self.filled:
            self._absorb(driving=lesson.driver == "learner")
        elif parts.plant.count > BLOCK and not busy:
            self.refit.work(lesson.setpoint, lesson.driver)

    def _absorb(self, *, driving: bool) -> None:
        parts = self._parts
        if parts.plant.absorb(self.rows):
            self.refit.hurry()
            parts.supervisor.doubt()
        elif parts.plant.follow_gains():
            self.refit.hurry()
        if not parts.supervisor.authority:
            parts.leash.start_from(parts.probe.size[-1].tolist())
        parts.supervisor.advance(BLOCK, self.refit.warrant, parts.planner.rise, driving=driving)

    def _compare(self, *, learn: bool) -> None:
        """Set the last block of steps beside the twin's."""
        parts, model = self._parts, self._parts.cost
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
        if learn:
            self._judge(actual, twin, cost, baseline)

    def _judge(self, actual: Array, twin: Array, cost: float, baseline: float) -> None:
        """Take a block's priced signals and its mean excess cost, and the same of the twin."""
        parts, model = self._parts, self._parts.cost
        if parts.supervisor.authority:
            parts.coasting.record(actual[:, self._inputs], cost, model.usual_excess)
        if parts.supervisor.authority > 0.5:
            parts.wear.record(actual[:, self._inputs], twin[:, self._inputs], cost, baseline)
        astray = model.unknown(actual[-1:, : self._outputs]) > ASTRAY * model.excess
        if astray or cost > UPSET * model.excess or model.surprises:
            self.refit.hurry()
        parts.supervisor.watch(cost, parts.ledger.measured, len(actual))
        if not parts.baseline.has_feedback:
            errors = twin[:, : self._outputs]
            if parts.fence.breached((errors[-1] + parts.history.target).tolist()):
                return  # standing still would trip an alarm, however cheap it may be
            baseline += model.unknown(errors)
        parts.supervisor.judge(cost, baseline, model.excess, len(actual))
