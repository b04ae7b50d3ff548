"""Barrier FTRL for heterogeneous curvatures: Algorithm 1 of the ICML poster, kind `curvature`.

The schedules are those of its source (Luo, Zhang and Zhao, COLT 2022). All of it happens in the
unit ball, x = w / radius, where the barrier is Psi(x) = -weight * ln(1 - |x|^2), and where
S_t = sigma_{1:t} + lambda_{0:t} is the curvature met so far plus the regularisation added.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array
from pronc_control.papers.nature import DelayLine
from pronc_control.papers.search import Round, Search
from pronc_control.state import stored


class Regularisation(NamedTuple):
    barrier_weight: float
    initial: float
    """lambda_0."""
    penalty: Callable[[float], float]
    """lambda_t as a falling function of S_t."""
    step_size: Callable[[float], float]
    """eta_{t+1} as a function of S_t."""
    memory: int
    """The number of decisions on which one cost depends."""
    most: float = math.inf
    """The past is discounted so that S_t stays below this."""


class BarrierFTRL(Search):
    STATE = stored("point", "linear", "strength", "recent", "pending")

    def __init__(self, dimension: int, radius: float, regularisation: Regularisation) -> None:
        self.radius = radius
        self.regularisation = regularisation
        self.point = np.zeros(dimension)
        self.linear = np.zeros(dimension)
        self.strength = regularisation.initial
        self.recent = DelayLine(regularisation.memory, dimension)
        self.pending = DelayLine(regularisation.memory, dimension + 1)

    def offset(self, direction: Array) -> Array:
        """Step 5: H^(-1/2) s, which lies in the barrier's Dikin ellipsoid and so in the ball."""
        return self.radius * self._metric(direction, -0.5)

    def estimate(self, value: float, direction: Array) -> Array:
        """Step 1: g = d f H^(1/2) s, summed over all the perturbations that f depends on."""
        dimension = len(direction)
        self.recent.push(self._metric(direction, 0.5))
        total: Array = self.recent.flat.reshape(-1, dimension).sum(axis=0)
        return dimension * value / self.radius * total

    def update(self, gradient: Array, outcome: Round, rng: np.random.Generator) -> None:
        """Step 2, with a round that is so old that no decision it depends on is still in play."""
        self.pending.push(np.concatenate([gradient, [outcome.curvature * self.radius]]))
        oldest = self.radius * self.pending.flat[-self.pending.width :]
        sigma = oldest.item(-1)
        penalty = self._penalty(self.strength + sigma)
        # The loss gains lambda |x|^2 / 2, whose gradient cancels that of lambda |x - x_t|^2 / 2.
        self.linear = self.linear + oldest[:-1] - sigma / self.radius * self.point
        self.strength += sigma + penalty
        if self.strength > self.regularisation.most:
            self.linear *= self.regularisation.most / self.strength
            self.strength = self.regularisation.most
        self.point = self.radius * self._leader()

    def retreat(self, share: float) -> None:
        """Weaken the pull of past gradients. Close to the wall, `point` gives way by less."""
        self.linear = (1 - share) * self.linear
        self.point = self.radius * self._leader()

    def _penalty(self, before: float) -> float:
        """Solve lambda = penalty(before + lambda), which is a contraction."""
        penalty = 0.0
        for _ in range(4):
            penalty = self.regularisation.penalty(before + penalty)
        return penalty

    def _leader(self) -> Array:
        """Minimise linear . x + S |x|^2 / 2 + Psi(x) / eta, whose minimum lies along -linear."""
        pull = math.sqrt(self.linear.dot(self.linear))
        if pull == 0:
            return np.zeros_like(self.linear)
        strength = self.strength
        wall = 2 * self.regularisation.barrier_weight / self.regularisation.step_size(strength)
        # The slope along the ray is convex, so Newton's method falls to its root from above.
        length = min(pull / strength, 2 * pull / (wall + math.hypot(wall, 2 * pull)), 1 - 1e-9)
        for _ in range(50):
            slack = 1 - length**2
            slope = strength * length + wall * length / slack - pull
            step = slope / (strength + wall * (1 + length**2) / slack**2)
            if step < 1e-13 * length:
                break
            length -= step
        return -length / pull * self.linear

    def _metric(self, vector: Array, power: float) -> Array:
        """Multiply by a power of step 3's H = Hessian of Psi + eta S I = across I + b x x'."""
        x = self.point / self.radius
        squared = float(x.dot(x))
        weight, slack = self.regularisation.barrier_weight, 1 - squared
        across = 2 * weight / slack + self.regularisation.step_size(self.strength) * self.strength
        along = across + 4 * weight * squared / slack**2
        extra = (along**power - across**power) * float(x.dot(vector)) / squared if squared else 0.0
        product: Array = across**power * vector + extra * x
        return product
