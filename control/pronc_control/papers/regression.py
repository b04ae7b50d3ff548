"""Least squares of the outputs on past signals, in bounded memory.

With no output lags this is PRONC (4.14), plus a constant for the plant's operating point.
"""

from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array
from pronc_control.papers.model import StateSpace
from pronc_control.papers.nature import DelayLine
from pronc_control.state import Stateful, stored

BLOCK = 20
"""Rows are screened and summed this many at a time."""
WILD = 30.0
"""A reading this many times further from its block's median than nearly all others is wild."""


class Fit(NamedTuple):
    """A solution, for signals divided by `scale`. A signal that never moved has infinite scale."""

    theta: Array
    root: Array
    """The covariance of a column of `theta` is root root' times that output's `noise`."""
    noise: Array
    scale: Array


class LagRegression(Stateful):
    STATE = stored("actions", "outputs", "known", "block", "filled", "count", "mean", "scatter")

    def __init__(self, inputs: int, outputs: int, input_lags: int, output_lags: int) -> None:
        self.lags = input_lags
        self.actions = DelayLine(input_lags, inputs)
        self.outputs = DelayLine(output_lags + 1, outputs)
        self.known = 0
        """Steps in a row for which every signal is known."""
        width = self.actions.flat.size + self.outputs.flat.size
        self.block = np.zeros((BLOCK, width))
        self.filled = 0
        self.count = 0
        self.mean = np.zeros(width)
        self.scatter = np.zeros((width, width))

    def record(self, action: Array, y: Array | None, learn: bool) -> bool:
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

    def model(self, alternatives: int = 0) -> StateSpace:
        """Return the fitted model, with others drawn from the spread of its coefficients."""
        outputs, inputs = self.outputs.width, self.actions.width
        fit = self._fit()
        draws = np.random.default_rng(0).standard_normal((1 + alternatives, *fit.theta.shape))
        draws[0] = 0.0
        theta = fit.theta + fit.root @ draws * np.sqrt(fit.noise)
        theta *= np.nan_to_num(fit.scale[:outputs], posinf=0.0) / fit.scale[outputs:, None]
        first = len(fit.theta) - self.lags * inputs
        on_outputs = theta[:, :first].reshape(len(theta), -1, outputs, outputs)
        on_inputs = theta[:, first:].reshape(len(theta), -1, inputs, outputs)
        return StateSpace.from_lags(on_outputs.swapaxes(2, 3), on_inputs.swapaxes(2, 3))

    def evidence(self) -> Array:
        """Return for each input the noise variances that it alone explains, at its best output."""
        inputs = self.actions.width
        evidence = np.zeros(inputs)
        if self.count < len(self.mean) + BLOCK:
            return evidence
        theta, root, noise, _ = self._fit()
        for i in range(inputs):
            own = slice(len(theta) - self.lags * inputs + i, None, inputs)
            weighed = np.linalg.solve(root[own] @ root[own].T, theta[own])
            evidence[i] = ((theta[own] * weighed).sum(axis=0) / noise).max() - self.lags
        return evidence

    def _fit(self) -> Fit:
        outputs = self.outputs.width
        scale = np.sqrt(self.scatter.diagonal())
        scale = np.where(scale > 1e-12 * np.abs(self.mean) + 1e-100, scale, np.inf)
        correlation = self.scatter / scale / scale[:, None]
        regressors, targets = correlation[outputs:, outputs:], correlation[outputs:, :outputs]
        root = np.linalg.inv(np.linalg.cholesky(regressors + 1e-10 * np.eye(len(regressors)))).T
        theta = root @ (root.T @ targets)
        unexplained = np.maximum(1 - (theta * targets).sum(axis=0), 1e-12)
        return Fit(theta, root, unexplained / max(self.count - len(theta) - 1, 1), scale)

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
        between = np.outer(shift, shift) * (self.count * len(rows) / total)
        self.scatter += centred.T @ centred + between
        self.mean += shift * (len(rows) / total)
        self.count = total
