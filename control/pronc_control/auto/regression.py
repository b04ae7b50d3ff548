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
from numpy.typing import NDArray

from pronc_control.arrays import Array
from pronc_control.auto.algebra import general_inverse
from pronc_control.auto.filters import FilterBank
from pronc_control.state import Stateful, stored

DECAYS = (0.8, 0.98)
FIRST_VARIANCES = (0.004, 0.02, 0.02)
"""Of single regressors and of each decay, before any evidence, with all signals of unit size."""
LEAST_VARIANCE, MOST_VARIANCE = 0.1, 10.0
"""The least is in units of what the data can resolve, so no effect is ruled out unseen."""
LEAST_LASTING_VARIANCES = (0.5, 1.0, 2.0)
"""The least for an input known to have a lasting effect. That is the last part to show, and a plan
that had ruled it out would run away."""
REFUTED = -4.0
"""In standard deviations: data that are this sure overrule what was believed of a sign."""
SCEPTICISM = 1.5
"""An input's shapes must explain this many times what chance would. Under feedback, inputs echo
the outputs, and would otherwise take credit for the disturbances."""


class Posterior(NamedTuple):
    mean: Array
    spread: Array
    """The covariance, for each unit of the noise's variance."""
    freedom: float
    """The effective number of parameters."""

    def given_positive(self, direction: Array, noise: float) -> "Posterior":
        """Move the mean to that of the Gaussian truncated to `direction @ coefficients > 0`."""
        lean = noise * self.spread @ direction
        deviation = math.sqrt(direction @ lean)
        z = direction @ self.mean / deviation
        if z < REFUTED:
            return self
        inverse_mills = math.sqrt(2 / math.pi) * math.exp(-(z**2) / 2) / math.erfc(-z / 2**0.5)
        return self._replace(mean=self.mean + lean * inverse_mills / deviation)


class Regression(Stateful):
    """One output's prior, as a variance for each kind of shape at each regressor."""

    STATE = stored("variances")

    def __init__(self, bank: FilterBank, lasting: NDArray[np.bool_]) -> None:
        """`lasting` marks the regressors of inputs whose effect on this output is known to last."""
        self.variances = np.outer(FIRST_VARIANCES, 1 / (1 + bank.stage / 2))
        self._scepticism = np.where(bank.signal < bank.outputs, 1.0, SCEPTICISM)
        self._least = np.where(lasting, np.array(LEAST_LASTING_VARIANCES)[:, None], LEAST_VARIANCE)
        self._bank = bank

    def solve(
        self, shapes: Array, gram: Array, cross: Array, noise: float, count: float
    ) -> Posterior:
        """Return the posterior given X'X and X'y, and move the prior towards the evidence."""
        prior = (shapes * self.variances.ravel()) @ shapes.T
        coupling = gram @ prior
        coupling.flat[:: len(gram) + 1] += noise + 1e-9 * count
        damping = general_inverse(coupling)
        pull, spread = damping @ cross, prior @ damping

        shown = ((pull @ shapes) ** 2).reshape(self.variances.shape) * self.variances
        chance = np.abs(np.einsum("ij,ij->j", damping @ gram @ shapes, shapes))
        chance = chance.reshape(self.variances.shape) * self.variances
        # Neighbouring shapes pool their evidence. Alone, each would chase its own noise.
        near = self._bank.nearness
        support = (shown @ near + 1e-3) / (self._scepticism * (chance @ near) + 1e-3)
        variances = self.variances * np.minimum(np.maximum(support, 0.5), 4.0)
        self.variances = np.minimum(
            np.maximum(variances, self._least * noise / count), MOST_VARIANCE
        )
        return Posterior(prior @ pull, (spread + spread.T) / 2, float(chance.sum()))


@lru_cache
def all_shapes(bank: FilterBank) -> Array:
    """Return the coefficients of every shape, as columns in the order of the variances."""
    return np.hstack([np.eye(bank.size), *map(bank.tails, DECAYS)])


def unit_shapes(shapes: Array, gram: Array, count: float) -> Array:
    """Scale each shape so that, on the data, its prediction is of unit size."""
    power = np.einsum("ij,ij->j", gram @ shapes / count + 0.01 * shapes, shapes)
    return np.asarray(shapes / np.sqrt(power))
