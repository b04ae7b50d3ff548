"""One step's plan: the cheapest trajectory within the actuators' limits and the outputs' ranges."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.model.filters import FilterBank
from pronc_control.auto.plan.margins import Bounds
from pronc_control.auto.plan.posing import LEAST_MOVE
from pronc_control.auto.plan.prediction import Prediction
from pronc_control.auto.plan.problem import Problem
from pronc_control.auto.plan.qp import least_distance
from pronc_control.auto.plan.regulator import Regulator
from pronc_control.config import Input


class Situation(NamedTuple):
    """What a plan starts from, and must respect."""

    filtered: Array
    priced: Array
    changes: Array | None
    """Row k is how the context and the setpoints change after step k; None if they do not."""
    bounds: Bounds
    """On the outputs' errors."""
    region: Array
    """The trust region of this step's action: a row of least values, and one of greatest."""


class Trajectory(NamedTuple):
    signals: Array
    """The errors and the inputs, with a row for each block."""
    cost: float
    """In stakes, above that of the best with no limits."""
    pressure: Array | None
    """How hard each bound holds it: above zero for a high one. None if none does."""


class Planner:
    """Its rows are each block's errors and inputs, then moves that have a rate, then efforts."""

    def __init__(
        self, bank: FilterBank, problem: Problem, inputs: Sequence[Input], horizon: int, pace: float
    ) -> None:
        """`pace` is the share of each `max_rate` that a plan may use."""
        self.problem, self._inputs, self._outputs = problem, inputs, bank.outputs
        self.regulator = Regulator(bank, problem)
        self.prediction = Prediction(self.regulator, problem, horizon)
        by_choice, ends = self.prediction.by_choice, self.prediction.ends
        blocks, signals, choices = by_choice.shape
        self._centre = problem.centre[:signals]
        self._ranges = np.array([(signal.low, signal.high) for signal in inputs]).T
        self._rate = pace * np.array([signal.max_rate or math.inf for signal in inputs])
        span = self._ranges[1] - self._ranges[0]
        self._bounds = np.zeros((2, blocks, signals))
        self._bounds[..., bank.outputs :] = self._ranges[:, None]
        self._give = 1 / np.outer(2 * self.prediction.weights, problem.noise**2)

        # The further rows pick from a trajectory, as shares of each input's range.
        shares = np.eye(blocks * signals).reshape(blocks, signals, -1)[:, bank.outputs :]
        shares = shares / span[:, None]
        slow, kinked = self._rate < span, problem.effort > 0
        moves, efforts = np.diff(shares[:, slow], axis=0), shares[:, kinked]
        self._picks = np.vstack([rows.reshape(-1, blocks * signals) for rows in (moves, efforts)])
        reach = np.outer(np.diff(ends), (self._rate / span)[slow]).ravel()
        rest = np.tile((problem.rest / span)[kinked], blocks)
        self._further = np.hstack([(-reach, reach), (rest - LEAST_MOVE**2, rest + LEAST_MOVE**2)])
        tolls = np.outer(self.prediction.weights, (problem.effort * span)[kinked] / problem.stake)
        self._tolls = np.append(np.zeros(blocks * signals + len(reach)), tolls)

        self._units = np.tile(np.concatenate([problem.noise, span]), blocks)
        flat = by_choice.reshape(-1, choices)
        self._rows = np.vstack([flat / self._units[:, None], self._picks @ flat])

    def solve(self, situation: Situation) -> Trajectory | None:
        """Return the plan, or None if the solver fails."""
        outputs, (low, high, firmness) = self._outputs, situation.bounds
        state = np.concatenate((situation.filtered, situation.priced - self.problem.centre, (1.0,)))
        best = self.prediction.best(state, situation.changes) + self._centre
        if len(low) > 1:  # a bound that tightens between two blocks' ends is met by the earlier
            rows = np.minimum(self.prediction.ends, len(low) - 1)
            high = np.minimum.reduceat(high, rows)
            low = np.minimum(np.maximum.reduceat(low, rows), high)
        bounds = self._bounds.copy()
        bounds[0, :, :outputs], bounds[1, :, :outputs] = low, high
        u = _within(situation.priced[outputs : len(self._centre)], self._ranges)
        reach = _within(np.array((u - self._rate, u + self._rate)), self._ranges)
        bounds[:, 0, outputs:] = _within(situation.region, reach)
        plan = self._constrained(best, bounds, firmness)
        if plan is None or not len(self.problem.starts):
            return plan
        return self._staged(plan, best, bounds, firmness, u)

    def action(self, plan: Trajectory) -> Array:
        """Return the first action. One that must be held stands in for the whole of its hold."""
        inputs, ends = plan.signals[:, self._outputs :], self.prediction.ends
        action: Array = inputs[0].copy()
        for i, signal in enumerate(self._inputs):
            if signal.hold_steps > 1 and not signal.levels:
                hold = range(min(signal.hold_steps, ends[-1]))
                action[i] = np.interp(hold, ends, inputs[:, i]).mean()
        return action

    def _staged(
        self, plan: Trajectory, best: Array, bounds: Array, firmness: Array, u: Array
    ) -> Trajectory | None:
        """Put each input that has levels on one: its own, or the next if that pays for a start."""
        staged = [(i, signal) for i, signal in enumerate(self._inputs) if signal.levels]
        for (i, signal), start in zip(staged, self.problem.starts.tolist(), strict=True):
            column, levels = self._outputs + i, np.array(signal.levels)
            at = int(np.abs(levels - u[i]).argmin())
            dwell = max(signal.hold_steps, signal.min_on_steps, signal.min_off_steps, 1)
            held = self.prediction.starts < dwell
            direction = int(np.sign(plan.signals[held, column].mean() - levels[at]))
            options = []
            for level in np.unique(levels.take([at, at + direction], mode="clip")):
                pinned = bounds.copy()
                pinned[:, held, column] = level
                if option := self._constrained(best, pinned, firmness):
                    # Every stop brings a start after it, so each is charged half.
                    switch = start * abs(level - levels[at]) / 2 / self.problem.stake
                    options.append((option.cost + switch, option, pinned))
            if not options:
                return None
            _, plan, bounds = min(options, key=lambda option: option[0])
        return plan

    def _constrained(self, best: Array, bounds: Array, firmness: Array) -> Trajectory | None:
        room = (bounds - best).reshape(2, -1) / self._units
        if len(self._picks):
            room = np.hstack([room, self._further - self._picks @ best.ravel()])
        if room[0].max() <= 0 <= room[1].min():
            return Trajectory(best, 0.0, None)
        give = np.divide(1.0, self._tolls, out=0 * self._tolls, where=self._tolls > 0)
        give[: best.size].reshape(best.shape)[:, : self._outputs] = self._give / firmness
        solution = least_distance(self._rows, room[0], room[1], give, self._tolls)
        if solution is None:
            return None
        signals = best + self.prediction.by_choice @ solution.choice
        return Trajectory(
            signals, solution.cost, solution.pressure[: best.size].reshape(best.shape)
        )


def _within(values: Array, ends: Array) -> Array:
    return np.asarray(np.minimum(np.maximum(values, ends[0]), ends[1]))
