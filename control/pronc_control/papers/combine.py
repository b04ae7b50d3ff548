"""PRONC-Combine (Algorithm 2): base learners of many step sizes, averaged by Hedge.

With no weight on switching it is PBGD (Zhao, Wang, Zhang and Zhou, JMLR 2021).
"""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.papers.descent import Descent
from pronc_control.papers.search import Round, Schedule, exponential_weights, project
from pronc_control.state import stored


class Combine(Descent):
    """The base learners share one perturbation, and so one gradient estimate."""

    STATE = stored(*Descent.STATE, "points", "losses")

    def __init__(self, dimension: int, radius: float, schedule: Schedule) -> None:
        super().__init__(dimension, radius, schedule)
        learners = len(schedule(0).step_sizes)
        rank = np.arange(1, learners + 1)
        self.prior = (learners + 1) / (rank * (rank + 1) * learners)  # from the proof of Lemma 5
        self.points = np.zeros((learners, dimension))
        self.losses = np.zeros(learners)

    @property
    def weights(self) -> Array:
        return exponential_weights(self.prior, self.losses)

    def update(self, gradient: Array, outcome: Round, rng: np.random.Generator) -> None:
        rates = self.schedule(self.updates)
        self.updates += 1
        moved = project(self.points - rates.step_sizes[:, None] * gradient, self.room)  # (4.4)
        moves = moved - self.points
        movement = np.sqrt(np.vecdot(moves, moves))
        surrogate = self.points.dot(gradient) + rates.switching * movement  # (4.5), divided by 3H
        self.losses = (1 - rates.forgetting) * self.losses + rates.meta_rate * surrogate  # (4.6)
        self.points = moved
        self.point = self.weights.dot(moved)

    def retreat(self, share: float) -> None:
        super().retreat(share)
        self.points = (1 - share) * self.points
