"""Bayesian regression on the filter bank, with a prior that follows the evidence.

A response is taken to be a sum of a few simple shapes: a single regressor, or a quick or a slow
decay that starts at some regressor, which is a lag behind a dead time. Each shape has a variance of
its own, tuned by MacKay's rule, so unused lags and couplings fade. With such shapes a few short
probes say much about a slow plant; with independent coefficients they say almost nothing.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.algebra import ROUNDING, general_inverse
from pronc_control.auto.model.filters import FilterBank
from pronc_control.state import Stateful, stored

DECAYS = (0.8, 0.98)
"""The poles of the quick and the slow shapes."""
FIRST_VARIANCES = (0.004, 0.02, 0.02)
"""Of single regressors and of each decay, before any evidence, with all signals of unit size."""
LEAST_VARIANCE = 0.1
"""In units of what the data can resolve, so that no effect is ruled out unseen. It is one for an
input known to have a lasting effect, as that is the last part to show."""
MOST_VARIANCE = 10.0
"""Shapes that cancel each other would otherwise grow without end."""
UNMOVED = 0.01
"""The least power credited to a shape, so that one that the data have not moved stays small."""
REFUTED = -4.0
"""In standard deviations: data that are this sure overrule what was believed of a sign."""
SCEPTICISM = 1.5
"""An input's shapes must explain this many times what chance would. Under feedback, inputs echo
the outputs, and would otherwise take credit for the disturbances."""


class Data(NamedTuple):
    """X'X, X'y and y'y over `count` rows, with every signal of unit size."""

    gram: Array
    cross: Array
    total: float
    rows: float


class Posterior(NamedTuple):
    mean: Array
    spread: Array
    """The covariance, for each unit of the noise's variance."""
    noise: float


class Regression(Stateful):
    """One output's prior, as a variance for each kind of shape at each regressor."""

    STATE = stored("variances")

    def __init__(self, bank: FilterBank, signs: Array, *, settles: bool) -> None:
        """`signs` are for the inputs' final effects, or zero. Levels count if it `settles`."""
        self.variances = np.outer(FIRST_VARIANCES, 1 / (1 + bank.stage / 2))
        self._finals = (bank.by_input * signs).T[signs != 0] * bank.final
        self._scepticism = np.where(bank.signal < bank.outputs, 1.0, SCEPTICISM)
        self._least = np.where(bank.by_input @ signs != 0, 1.0, LEAST_VARIANCE)
        self._nearness = bank.nearness
        # The levels tell only together, so the evidence for each alone would switch them all off.
        self._floor = np.zeros_like(self.variances)
        self._floor[0, bank.decay.diagonal() >= max(DECAYS)] = settles
        self._allowed = bank.is_change | settles

    def solve(self, shapes: Array, scale: Array, data: Data, noise: float) -> Posterior:
        """Return the posterior, and move the prior towards the evidence."""
        gram, cross, total, rows = data
        variances = np.maximum(self.variances, self._floor) * self._allowed
        prior = (shapes * variances.ravel()) @ shapes.T
        coupling = gram @ prior
        coupling.flat[:: len(gram) + 1] += noise + ROUNDING * rows
        damping = general_inverse(coupling)
        pull, spread = damping @ cross, prior @ damping

        shown = ((pull @ shapes) ** 2).reshape(variances.shape) * variances
        chance = np.abs((damping @ gram @ shapes * shapes).sum(axis=0))
        chance = chance.reshape(variances.shape) * variances
        # Neighbouring shapes pool their evidence. Alone, each would chase its own noise.
        near = self._nearness
        support = (shown @ near + ROUNDING) / (self._scepticism * (chance @ near) + ROUNDING)
        variances *= support.clip(1 / 2, 2**2)
        self.variances = np.maximum(variances, self._least * noise / rows).clip(max=MOST_VARIANCE)

        mean, spread = prior @ pull, (spread + spread.T) / 2
        for final in self._finals:
            mean = _given_positive(mean, noise * spread, final / scale)
        left = total - mean @ (2 * cross - gram @ mean)
        freedom = max(rows - chance.sum(), math.sqrt(rows))
        return Posterior(mean, spread, max(float(left / freedom), ROUNDING * rows))


def unit_shapes(bank: FilterBank, scale: Array, covariance: Array) -> Array:
    """Return the shapes as columns, scaled so that on the data each predicts a unit size."""
    shapes = _shapes(bank) * scale[:, None]
    power = ((covariance @ shapes + UNMOVED * shapes) * shapes).sum(axis=0)
    return np.asarray(shapes / np.sqrt(power))


@lru_cache
def _shapes(bank: FilterBank) -> Array:
    return np.hstack([np.eye(bank.size), *map(bank.tails, DECAYS)])


def _given_positive(mean: Array, covariance: Array, direction: Array) -> Array:
    """Return the mean of the Gaussian truncated to `direction @ coefficients > 0`."""
    lean = covariance @ direction
    deviation = math.sqrt(direction @ lean)
    z = direction @ mean / deviation
    if z < REFUTED:
        return mean
    inverse_mills = math.sqrt(2 / math.pi) * math.exp(-(z**2) / 2) / math.erfc(-z / math.sqrt(2))
    return np.asarray(mean + lean * inverse_mills / deviation)
