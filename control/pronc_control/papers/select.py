"""PRONC-Select (Algorithm 3): bandits over bandits. Exp3 picks one base learner per episode."""

import math
from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array
from pronc_control.papers.descent import Descent
from pronc_control.papers.search import (
    Round,
    Schedule,
    exponential_weights,
    project,
    unit_vector,
)
from pronc_control.state import stored


class Episodes(NamedTuple):
    updates: int
    """The length of an episode, in mini-batches."""
    random_restart: bool
    """Start each episode anywhere in the ball, as printed, instead of where the last one ended."""


class Select(Descent):
    STATE = stored(*Descent.STATE, "losses", "episode_loss")

    def __init__(
        self, dimension: int, radius: float, schedule: Schedule, episodes: Episodes
    ) -> None:
        super().__init__(dimension, radius, schedule)
        self.episodes = episodes
        self.losses = np.zeros(len(schedule(0).step_sizes))
        self.episode_loss = 0.0

    @property
    def weights(self) -> Array:
        return exponential_weights(np.ones_like(self.losses), self.losses)

    def begin(self, rng: np.random.Generator) -> None:
        self._draw_arm(rng)

    def update(self, gradient: Array, outcome: Round, rng: np.random.Generator) -> None:
        switching = self.schedule(self.updates).switching
        before = self.point
        super().update(gradient, outcome, rng)
        movement = math.dist(self.point.tolist(), before.tolist())
        # (4.9), divided by its largest value because Exp3 needs losses from 0 to 1.
        surrogate = (outcome.loss + switching * movement) / (1 + switching * 2 * self.radius)
        self.episode_loss += surrogate / self.episodes.updates
        if self.updates % self.episodes.updates == 0:
            self._charge_arm()
            self._draw_arm(rng)
            self._restart(rng)

    def _charge_arm(self) -> None:
        rates = self.schedule(self.updates)
        estimate = self.episode_loss / (self.weights[self.arm] + rates.exploration)  # (4.10)
        self.losses = (1 - rates.forgetting) * self.losses
        self.losses[self.arm] += rates.meta_rate * estimate  # (4.11)

    def _draw_arm(self, rng: np.random.Generator) -> None:
        self.arm = int(rng.choice(len(self.losses), p=self.weights))

    def _restart(self, rng: np.random.Generator) -> None:
        self.episode_loss = 0.0
        if self.episodes.random_restart:
            dimension = len(self.point)
            distance = self.room * math.pow(rng.random(), 1 / dimension)
            self.point = distance * unit_vector(rng, dimension)
        else:
            self.point = project(self.point, self.room)
