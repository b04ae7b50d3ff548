"""Bandit gradient descent: the base algorithm of PRONC (Algorithm 1), and alone, kind `bgd`."""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.papers.search import Round, Schedule, Search, project
from pronc_control.state import stored


class Descent(Search):
    STATE = stored("point", "updates", "arm")

    def __init__(self, dimension: int, radius: float, schedule: Schedule) -> None:
        self.radius = radius
        self.schedule = schedule
        self.point = np.zeros(dimension)
        self.updates = 0
        self.arm = 0

    @property
    def perturbation(self) -> float:
        return self.schedule(self.updates).perturbations.item(self.arm)

    @property
    def room(self) -> float:
        """The radius of the shrunk ball (1 - alpha) K, with alpha = delta / r (Appendix A.3)."""
        return self.radius - self.perturbation

    def offset(self, direction: Array) -> Array:
        return self.perturbation * direction

    def estimate(self, value: float, direction: Array) -> Array:
        """PRONC (4.3): g = (d / delta) c s."""
        return len(direction) / self.perturbation * value * direction

    def update(self, gradient: Array, outcome: Round, rng: np.random.Generator) -> None:
        """PRONC (4.4): a projected gradient step."""
        step_size = self.schedule(self.updates).step_sizes.item(self.arm)
        self.updates += 1
        self.point = project(self.point - step_size * gradient, self.room)

    def retreat(self, share: float) -> None:
        self.point = (1 - share) * self.point
