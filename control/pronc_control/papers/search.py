"""The contract of a bandit convex optimiser over a ball, which is what PRONC reduces control to."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array
from pronc_control.state import Stateful


class Burst(NamedTuple):
    """A mini-batch that cost far more than usual."""

    severity: float
    """From 0 to 1."""
    errors: Array
    """The outputs less their targets: a row for each step, newest first."""


class Round(NamedTuple):
    """What one mini-batch says about the decision that was held through it."""

    value: float
    """The cost that enters the one-point estimate."""
    loss: float
    """The cost on a scale of 0 to 1, for Exp3."""
    curvature: float
    """The cost's curvature in the action, on the scale of `value`."""
    burst: Burst | None = None


class Rates(NamedTuple):
    """The parameters of one update. The arrays have an entry for each base learner."""

    perturbations: Array
    step_sizes: Array
    meta_rate: float = 0.0
    switching: float = 0.0
    """The weight of a base learner's movement in its surrogate loss."""
    forgetting: float = 0.0
    """The share of the meta learner's past losses that each of its updates drops."""
    exploration: float = 0.0
    """Exp3-IX's gamma, which is added to an arm's probability in (4.10). Zero gives Exp3."""


Schedule = Callable[[int], Rates]
"""From the number of updates so far to the parameters of the next."""


class Search(Stateful, ABC):
    point: Array
    """The decision before it is perturbed."""

    def begin(self, rng: np.random.Generator) -> None:
        """Make the random choices that come before the first decision."""

    @abstractmethod
    def offset(self, direction: Array) -> Array:
        """Return the perturbation for a unit direction. `point + offset` lies in the ball."""

    @abstractmethod
    def estimate(self, value: float, direction: Array) -> Array:
        """Return the one-point gradient estimate, given the cost at the perturbed decision."""

    @abstractmethod
    def update(self, gradient: Array, outcome: Round, rng: np.random.Generator) -> None:
        """Move `point`."""

    @abstractmethod
    def retreat(self, share: float) -> None:
        """Take `point` this share of the way back to zero, where the baseline acts alone."""


def unit_vector(rng: np.random.Generator, dimension: int) -> Array:
    """Draw uniformly from the sphere."""
    vector = rng.standard_normal(dimension)
    return vector / math.sqrt(vector.dot(vector))


def project(points: Array, radius: float) -> Array:
    """Project a point, or each row, onto the ball."""
    if np.vdot(points, points) <= radius**2:
        return points
    lengths = np.sqrt((points * points).sum(axis=-1, keepdims=True))
    projected: Array = points * (radius / np.maximum(lengths, radius))
    return projected


def exponential_weights(prior: Array, losses: Array) -> Array:
    """Return p proportional to prior * exp(-losses): PRONC (4.6) and (4.11), unrolled."""
    weights = prior * np.exp(np.maximum(min(losses.tolist()) - losses, -500.0))
    normalised: Array = weights / sum(weights.tolist())
    return normalised
