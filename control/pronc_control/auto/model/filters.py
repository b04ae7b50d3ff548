"""The plant model's regressors: each signal's changes, passed down a chain of filters.

The chains are orthonormal (Takenaka-Malmquist) bases. Their first stages are plain delays and
later ones blur ever more of the past, so a dozen numbers describe both a lag of two steps and a
dead time of thirty, and no model order has to be chosen. After the chains come each signal's
level, from where it was first seen, and a constant.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from pronc_control.arrays import Array

FAST_POLES = (-0.25, 0.75)
"""A chain's first poles are spread evenly over this range. One below zero is a plain delay."""
STAGES = (11, 20, 6)
"""In the chain of a lone output, of a lone input, and of a context signal."""
SHORTENING = 0.35
"""Chains shorten as this power of the number of signals: planning costs the cube of their total."""
SLOW_POLES = (0.9, 0.98)
"""Every chain ends in these. A model can only cancel a slow mode that all its signals share."""
FINAL = 1.002
"""The z at which a response counts as final: 500 steps on, which is past what a plan looks at."""


def chain(stages: int) -> tuple[Array, Array]:
    """Return (A, b) such that x' = A x + b w has unit covariance when w is unit white noise."""
    fast = np.linspace(*FAST_POLES, stages - len(SLOW_POLES)).clip(min=0)
    *states, passing = np.eye(stages + 1)
    rows = []
    for state, pole in zip(states, (*fast, *SLOW_POLES), strict=True):
        through = np.sqrt(1 - pole**2)
        rows.append(pole * state + through * passing)
        passing = through * state - pole * passing
    return np.array(rows)[:, :-1], np.array(rows)[:, -1]


class FilterBank:
    """One chain for each output, input and context signal, in that order.

    A step has two halves, because an action is chosen after the outputs are seen. The state plus
    the inputs' change gives the regressors; those plus the other changes give the next state.
    """

    def __init__(self, outputs: int, inputs: int, context: int = 0) -> None:
        self.outputs, self.inputs, self.context = outputs, inputs, context
        stages = (
            [round(STAGES[0] / outputs**SHORTENING)] * outputs
            + [round(STAGES[1] / inputs**SHORTENING)] * inputs
            + [STAGES[2]] * context
        )
        chains = [chain(count) for count in stages]
        signals, chained = len(stages), sum(stages)
        self.size = chained + signals + 1
        self.levels = slice(chained, self.size - 1)
        """Where the signals' levels lie. The last regressor, after them, is the constant one."""
        self.signal = np.concatenate([np.repeat(range(signals), stages), range(signals + 1)])
        """For each regressor, the index of the signal that feeds it."""
        self.stage = np.concatenate([*map(range, stages), np.zeros(signals + 1, int)])
        self.is_change = np.arange(self.size) < chained
        self.stage_one = np.cumsum([0, *stages[:-1]])
        """For each signal, the regressor that is its latest change."""
        self.moves = self.stage_one[outputs : outputs + inputs]
        same = (self.signal[:, None] == self.signal) & (self.is_change[:, None] == self.is_change)
        self.nearness = same / 2.0 ** np.abs(self.stage[:, None] - self.stage)
        """How far each regressor shares its evidence with each other."""
        self.by_input = (self.signal[:, None] == outputs + np.arange(inputs)) * 1.0
        """A column for each input, which marks its regressors."""
        self.decay: Array = block_diag(*(decay for decay, _ in chains), np.eye(signals + 1))
        entries = block_diag(*(entry[:, None] for _, entry in chains))
        self.feed: Array = np.vstack([entries, np.eye(signals + 1, signals)])
        self.from_outputs = self.feed[:, :outputs].copy()
        self.from_inputs = self.feed[:, outputs : outputs + inputs].copy()
        acted = self.feed * (np.arange(signals) >= outputs)
        acted[:, outputs + inputs :] = 0
        regressors = np.hstack([np.eye(self.size), acted])
        changes = np.eye(signals, self.size + signals, self.size)
        state = self.decay @ regressors + (self.feed - acted) @ changes
        self.step = np.vstack([state, regressors, changes[:outputs]])
        """Maps (state, every signal's change) to (next state, regressors, the outputs' change)."""
        self.final = self.transfer(np.array([FINAL + 0j]))[0].real
        """What each regressor sums to after a unit step of its signal."""

    def transfer(self, z: NDArray[np.complex128]) -> NDArray[np.complex128]:
        """Return each regressor's transfer function from its own signal, one row for each z."""
        resolvent = z[:, None, None] * np.eye(self.size) - self.decay
        return np.asarray(z[:, None] * np.linalg.solve(resolvent, self.feed.sum(axis=1)))

    def tails(self, pole: float) -> Array:
        """Return, as column k, the coefficients of a decay by `pole` that starts at regressor k."""
        own = self.decay.diagonal()
        share, passing = np.sqrt(1 - own**2) / (1 - pole * own), (pole - own) / (1 - pole * own)
        tails = np.eye(self.size)
        for index in np.flatnonzero(self.stage):
            tails[index] += passing[index - 1] * tails[index - 1]
        return np.asarray(share[:, None] * tails + np.diag(~self.is_change))

    def of_input(self, index: int) -> slice:
        """Return where one input's regressors lie."""
        where = np.flatnonzero(self.is_change & (self.signal == self.outputs + index))
        return slice(where[0], where[-1] + 1)

    def step_response(self, coefficients: Array, steps: int) -> Array:
        """Return a model's response to a unit step of each input: (steps, outputs, inputs)."""
        free = (self.decay + self.from_outputs @ coefficients).T
        rows = self.from_inputs.T
        while len(rows) < (steps - 1) * self.inputs:
            rows = np.vstack([rows, rows @ free])
            free = free @ free
        changes = (rows[: (steps - 1) * self.inputs] @ coefficients.T).reshape(
            steps - 1, self.inputs, self.outputs
        )
        response = np.zeros((steps, self.outputs, self.inputs))
        response[1:] = changes.cumsum(axis=0).transpose(0, 2, 1)
        return response


filter_bank = lru_cache(FilterBank)
"""A bank never changes, so plants of one size share it, and find it in the processor's cache."""
