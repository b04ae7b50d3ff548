"""Least squares of the outputs on past signals, in bounded memory.

With no output lags this is PRONC (4.14), plus a constant for the plant's operating point.
"""

from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array
from pronc_control.papers.model import StateSpace
from pronc_control.papers.nature import History
from pronc_control.state import Stateful

BLOCK = 20
"""Rows are screened and summed this many at a time."""
WILD = 30.0
"""A reading this many times further from its block's median than nearly all others is wild."""


class Fit(NamedTuple):
    model: StateSpace
    evidence: Array
    """For each input, the noise variances that it alone explains in the output it moves most."""


class LagRegression(Stateful):
    STATE = ("actions", "outputs", "known", "block", "filled", "count", "mean", "scatter")

    def __init__(self, inputs: int, outputs: int, input_lags: int, output_lags: int) -> None:
        self.lags = input_lags
        self.actions = History(input_lags, inputs)
        self.outputs = History(output_lags + 1, outputs)
        self.known = 0
        """Steps in a row for which every signal is known."""
        width = self.actions.flat.size + self.outputs.flat.size
        self.block = np.zeros((BLOCK, width))
        self.filled = 0
        self.count = 0
        self.mean = np.zeros(width)
        self.scatter = np.zeros((width, width))

    def record(self, action: list[float], y: Array | None, learn: bool) -> bool:
        """Take an action and the outputs after it, or None. Return whether the sums grew."""
        if y is None:
            self.known = 0
            return False
        self.actions.push(action)
        self.outputs.push(y)
        self.known += 1
        if self.known <= self.lags or not learn:
            return False
        self.block[self.filled] = np.concatenate([self.outputs.flat, self.actions.flat])
        self.filled = (self.filled + 1) % BLOCK
        if self.filled == 0:
            self._absorb(self._screened())
        return self.filled == 0

    def fit(self) -> Fit:
        outputs, inputs = self.outputs.width, self.actions.width
        scale = np.sqrt(self.scatter.diagonal())
        scale = np.where(scale > 1e-12 * np.abs(self.mean) + 1e-100, scale, np.inf)
        correlation = self.scatter / scale / scale[:, None]
        regressors, targets = correlation[outputs:, outputs:], correlation[outputs:, :outputs]
        inverse = np.linalg.inv(regressors + 1e-9 * np.eye(len(regressors)))
        theta = inverse @ targets
        spare = self.count - len(theta) - 1
        noise = np.maximum(1 - (theta * targets).sum(axis=0), 1e-12) / max(spare, 1)
        first = len(theta) - self.lags * inputs
        evidence = np.zeros(inputs)
        for i in range(inputs if spare >= BLOCK else 0):
            own = slice(first + i, None, inputs)
            explained = (theta[own] * np.linalg.solve(inverse[own, own], theta[own])).sum(axis=0)
            evidence[i] = (explained / noise).max() - self.lags
        theta = theta * np.nan_to_num(scale[:outputs], posinf=0.0) / scale[outputs:, None]
        on_outputs = theta[:first].reshape(-1, outputs, outputs).transpose(0, 2, 1)
        on_inputs = theta[first:].reshape(-1, inputs, outputs).transpose(0, 2, 1)
        return Fit(StateSpace.from_lags(on_outputs, on_inputs), evidence)

    def _screened(self) -> Array:
        """Return the block without the rows that hold a wild reading."""
        readings = self.block[:, : self.outputs.flat.size]
        distance = np.abs(readings - np.median(readings, axis=0))
        usual = np.sqrt(self.scatter.diagonal()[: readings.shape[1]] / max(self.count, 1))
        usual = np.maximum(usual, np.sort(distance, axis=0)[-3])
        rows: Array = self.block[~((distance > WILD * usual) & (usual > 0)).any(axis=1)]
        return rows

    def _absorb(self, rows: Array) -> None:
        """Update the mean and the centred sums of squares (Chan, Golub and LeVeque, 1979)."""
        if not len(rows):
            return
        mean, total = rows.mean(axis=0), self.count + len(rows)
        centred, shift = rows - mean, mean - self.mean
        self.scatter += centred.T @ centred + np.outer(shift, shift) * (
            self.count * len(rows) / total
        )
        self.mean += shift * (len(rows) / total)
        self.count = total
