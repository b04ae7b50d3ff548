"""The plant model's regressors: each signal's changes, passed down a chain of filters.

The chains are orthonormal (Takenaka-Malmquist) bases. Their first stages are plain delays and
later ones blur ever more of the past, so a dozen numbers describe both a lag of two steps and a
dead time of thirty, and no model order has to be chosen.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag

from pronc_control.arrays import Array

SLOW_POLES = (0.9, 0.98)
"""Every chain ends in these. A model can only cancel a slow mode that all its signals share."""
FINAL = 1.002
"""The z at which a response counts as final: 500 steps on, which is past what a plan looks at."""


def chain(stages: int) -> tuple[Array, Array]:
    """Return (A, b) such that x' = A x + b w has unit covariance when w is unit white noise."""
    fast = np.linspace(-0.25, 0.75, stages - len(SLOW_POLES)).clip(min=0)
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
        # Chains shorten as signals multiply, since planning costs the cube of their total.
        stages = (
            [round(11 / outputs**0.3)] * outputs
            + [round(20 / inputs**0.4)] * inputs
            + [6] * context
        )
        chains = [chain(count) for count in stages]
        self.size = sum(stages)
        self.signal = np.repeat(np.arange(len(stages)), stages)
        """For each regressor, the index of the signal that feeds it."""
        self.by_input = (self.signal[:, None] == outputs + np.arange(inputs)) * 1.0
        """The same as a matrix, with a column for each input."""
        self.stage = np.concatenate([np.arange(count) for count in stages])
        same_signal = self.signal[:, None] == self.signal
        self.nearness = same_signal * 0.5 ** np.abs(self.stage[:, None] - self.stage)
        self.stage_one = np.flatnonzero(self.stage == 0)
        """For each signal, the regressor that is its latest change."""
        self.decay: Array = block_diag(*(decay for decay, _ in chains))
        self.feed: Array = block_diag(*(entry[:, None] for _, entry in chains))
        self.from_outputs = self.feed[:, :outputs].copy()
        self.from_inputs = self.feed[:, outputs : outputs + inputs].copy()
        acted = self.feed * (np.arange(len(stages)) >= outputs)
        acted[:, outputs + inputs :] = 0
        regressors = np.hstack([np.eye(self.size), acted])
        changes = np.eye(len(stages), self.size + len(stages), self.size)
        state = self.decay @ regressors + (self.feed - acted) @ changes
        self.step = np.vstack([state, regressors, changes[:outputs]])
        """Maps (state, every signal's change) to (next state, regressors, the outputs' change)."""
        self.final = self.transfer(np.array([FINAL + 0j]))[0].real
        """What each regressor sums to after a unit step of its signal."""

    def transfer(self, z: NDArray[np.complex128]) -> NDArray[np.complex128]:
        """Return each regressor's transfer function from its own signal, one row for each z."""
        through = np.sqrt(1 - self.decay.diagonal() ** 2)
        lag = through / (z[:, None] - self.decay.diagonal())
        all_pass = through * lag - self.decay.diagonal()
        for index in np.flatnonzero(self.stage):
            lag[:, index:][:, self.signal[index:] == self.signal[index]] *= all_pass[:, [index - 1]]
        return np.asarray(z[:, None] * lag)

    def tails(self, pole: float) -> Array:
        """Return, as column k, the coefficients of a decay by `pole` that starts at regressor k."""
        own = self.decay.diagonal()
        share, passing = np.sqrt(1 - own**2) / (1 - pole * own), (pole - own) / (1 - pole * own)
        tails = np.eye(self.size)
        for index in np.flatnonzero(self.stage):
            tails[index] += passing[index - 1] * tails[index - 1]
        return np.asarray(share[:, None] * tails)

    def of_input(self, index: int) -> slice:
        """Return where one input's regressors lie."""
        where = np.flatnonzero(self.signal == self.outputs + index)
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
