"""The best policy were there no limits: a discounted linear-quadratic regulator.

The state is x = (filtered changes, priced signals - centre, 1), and the decision is the inputs'
move v. Then x' = A (x + M v) + E d, where d holds the changes of the context and of the setpoints.
The Riccati equation is solved by doubling (Chu, Fan and Lin, 2005).
"""

import math

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.algebra import ROUNDING, general_inverse, inverse
from pronc_control.auto.model.filters import FilterBank
from pronc_control.auto.plan.problem import Problem

HORIZONS = 8
"""It looks so many times as far ahead as the future is discounted over."""


class Regulator:
    """Any moves cost more than the best by the discounted sum of (v - v*)' stiffness (v - v*).

    That identity makes the tail beyond a plan's horizon exact, and its Hessian block diagonal.
    """

    def __init__(self, bank: FilterBank, problem: Problem) -> None:
        outputs, inputs, sizes = bank.outputs, bank.inputs, problem.sizes
        size = bank.size + len(problem.centre) + 1
        self.priced = priced = slice(bank.size, size - 1)
        self.steered = slice(bank.size, bank.size + outputs + inputs)
        self.context = slice(self.steered.stop, size - 1)
        errors = slice(bank.size, bank.size + outputs)
        feed = np.vstack([bank.feed, np.eye(len(problem.centre) + 1, len(problem.centre))])
        self.shock, self.move, measured = np.split(feed, [outputs, outputs + inputs], axis=1)
        """How an error of prediction, and a move, enter the state."""
        self.known = np.hstack([measured, -np.eye(size)[:, errors]])
        self.step = np.eye(size)
        self.step[: bank.size, : bank.size] = bank.decay
        self.step[:, : bank.size] += self.shock @ problem.coefficients

        charged = np.eye(size)[priced]
        if problem.ahead:
            charged[:outputs] = self.step[errors]
        stage = charged.T @ problem.curvature @ charged / 2
        stage[: bank.size, : bank.size] += problem.caution
        stage[-1] += problem.slope @ charged / 2
        stage[:, -1] += problem.slope @ charged / 2

        # Balancing keeps the doubling accurate whatever the signals' units.
        units = np.concatenate([sizes[: bank.size], sizes[bank.stage_one], [1]])
        scales = np.outer(units, units)
        discounted = np.sqrt(problem.discount) * self.step
        balanced = discounted * units / units[:, None], self.move / units[:, None], stage * scales
        # A mode that costs nothing would be left to grow until it overflowed.
        balanced[2][range(bank.size), range(bank.size)] += ROUNDING * problem.stake
        self.value = _solve_riccati(*balanced, problem) / scales
        future = self.move.T @ (stage + discounted.T @ self.value @ discounted)
        self.stiffness = future @ self.move + np.diag(problem.wear)
        self.gain = -inverse(self.stiffness) @ future
        self._discount = problem.discount

    @property
    def sensitivity(self) -> Array:
        """What the square of an error in predicting each output costs in the long run."""
        return np.asarray(np.maximum(((self.value @ self.shock) * self.shock).sum(axis=0), 0.0))

    def preview(self, steps: int) -> Array:
        """Return the best move now for a unit of d that comes k steps on: (k, inputs, d)."""
        first = -self._discount * inverse(self.stiffness) @ (self.step @ self.move).T
        closed = self.step + self.step @ self.move @ self.gain
        return np.asarray(
            powers(first, self._discount * closed.T, steps) @ (self.value @ self.known)
        )


def powers(rows: Array, matrix: Array, count: int) -> Array:
    """Return rows @ matrix^k for each k below `count`."""
    stacked = rows
    while len(stacked) < count * len(rows):
        stacked = np.vstack([stacked, stacked[: count * len(rows) - len(stacked)] @ matrix])
        matrix = matrix @ matrix
    return stacked.reshape(count, *rows.shape)


def _solve_riccati(step: Array, move: Array, stage: Array, problem: Problem) -> Array:
    """Return the value of a state before its move, where `stage` charges the state after it."""
    charged, push = move.T @ stage, step @ move
    spread = inverse(charged @ move + np.diag(problem.wear))
    transition, reach = step - push @ spread @ charged, push @ spread @ push.T
    value = stage - charged.T @ spread @ charged
    for _ in range(round(math.log2(HORIZONS / (1 - problem.discount)))):
        inverted = general_inverse(np.eye(len(value)) + reach @ value)
        closed = inverted @ transition
        value = value + transition.T @ (value @ closed)
        reach = reach + transition @ (inverted @ reach) @ transition.T
        transition = transition @ closed
        value, reach = (value + value.T) / 2, (reach + reach.T) / 2
    return np.asarray(value)
