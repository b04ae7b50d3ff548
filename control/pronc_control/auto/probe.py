"""Probing: a random telegraph signal on each input, as large as a budget of cost can buy."""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.state import Stateful

FIRST, MOST = 0.004, 0.1
"""Shares of an input's range."""
GROWTH = 1.5
"""For each refit. Probes start small because nothing is known yet of what they do."""
BATCH = 64


class Probe(Stateful):
    STATE = ("rng", "signs", "cursor", "size", "planned_size")

    def __init__(self, inputs: int, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.signs = np.zeros((BATCH, inputs))
        self.cursor = BATCH - 1
        self.size = np.full(inputs, FIRST)
        """What is added to the baseline's action, as a share of each input's range."""
        self.planned_size = np.zeros(inputs)
        """What is added to a planned move. The plan then works it off, so it has its own price."""

    @property
    def sign(self) -> Array:
        return np.asarray(self.signs[self.cursor])

    def advance(self, hold: float) -> None:
        """Move on a step. Signs flip every `hold` steps on average."""
        self.cursor = (self.cursor + 1) % BATCH
        if self.cursor == 0:
            flips = np.where(self.rng.random(self.signs.shape) < 1 / hold, -1.0, 1.0)
            last = self.signs[-1] if self.signs.any() else self.rng.choice([-1, 1], len(self.size))
            self.signs = last * flips.cumprod(axis=0)

    def resize(self, affordable: Array, planned: Array) -> None:
        self.size = np.minimum(np.minimum(affordable, GROWTH * self.size), MOST).clip(min=1e-6)
        self.planned_size = np.minimum(planned, self.size)
