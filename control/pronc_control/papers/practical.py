"""Constants that need no horizon, Lipschitz constant or cost bound.

`WhitenedFrame` and `ResidualBatches` take the units out of decisions and costs, so every number
here is pure. The theorems' T becomes the count of updates so far, which stops at `MEMORY` so that
an old learner still follows a changing plant.
"""

import math
from functools import lru_cache

import numpy as np

from pronc_control.arrays import Array
from pronc_control.config import Config
from pronc_control.papers.barrier import Regularisation
from pronc_control.papers.frame import WhitenedFrame
from pronc_control.papers.identification import GrowingProbes
from pronc_control.papers.options import PaperOptions
from pronc_control.papers.residuals import ResidualBatches
from pronc_control.papers.search import Rates, Schedule
from pronc_control.papers.select import Episodes
from pronc_control.papers.tuning import Tuning

RADIUS = 3.0
PERTURBATION = 0.3
MOVE = 0.1
WARM_UP = 100
MEMORY = 20_000
HEDGE = 1.0
SWITCHING = 0.1
EPISODE = 12
POOL = 4
LOW = 0.5
MPOW = 0.5


class PracticalTuning(Tuning):
    STABILISES = True

    def __init__(self, config: Config, options: PaperOptions) -> None:
        super().__init__(config, options)
        self.radius = RADIUS * math.sqrt(self.inputs)
        self.markov_steps = 128

    def probes(self) -> GrowingProbes:
        return GrowingProbes(self.spans, self.outputs, self.options.probe_steps)

    def batches(self) -> ResidualBatches:
        return ResidualBatches(self.nominal, self.outputs, self.markov_steps, self.options.memory)

    def frame(self) -> WhitenedFrame:
        return WhitenedFrame(self.spans, self.outputs, self.options.lags)

    def descent_schedule(self) -> Schedule:
        return lru_cache(1)(lambda updates: Rates(*self._falling(updates, np.ones(1))))

    def combine_schedule(self, charge_switching: bool) -> Schedule:
        pool = self._pool()

        def rates(updates: int) -> Rates:
            deltas, etas = self._falling(updates, pool)
            gradient = self.dimension / deltas[0]
            meta_rate = self.options.meta_scale * HEDGE / gradient / math.sqrt(_age(updates))
            switching = (
                SWITCHING * gradient / math.sqrt(self.dimension) if charge_switching else 0.0
            )
            return Rates(deltas, etas, meta_rate, switching, 1 / (WARM_UP * _age(updates)))

        return lru_cache(1)(rates)

    def select_schedule(self) -> Schedule:
        pool = self._pool()
        widths = np.cbrt(pool / pool.max())  # delta^3 is proportional to eta, as in (4.13)

        def rates(updates: int) -> Rates:
            deltas, etas = self._falling(updates, pool)
            episodes = WARM_UP * _age(updates) / EPISODE
            meta_rate = math.sqrt(2 * math.log(len(pool)) / (len(pool) * episodes))
            meta_rate *= self.options.meta_scale
            return Rates(deltas * widths, etas * widths, meta_rate, SWITCHING, 1 / episodes)

        return lru_cache(1)(rates)

    def episodes(self) -> Episodes:
        return Episodes(EPISODE, self.options.meta == "exp3-ix", random_restart=False)

    def regularisation(self) -> Regularisation:
        d, R = self.dimension, self.radius
        initial = d * R**2 / (PERTURBATION * MOVE * CMOVE)
        power = 1 / 2 if self.options.variant == "smooth" else 1 / 3
        metric = (R / PERTURBATION) ** 2
        return Regularisation(
            barrier_weight=1.0,
            initial=initial,
            penalty=lambda S: initial / CWARM * (initial / S) ** power,
            step_size=lambda S: metric / initial * (initial / S) ** power,
            memory=1,
            most=initial * MEMORY / WARM_UP,
        )

    def _pool(self) -> Array:
        learners = self.options.learners or POOL
        return 2.0 ** np.arange(learners) * (LOW if learners > 1 else 1.0)

    def _falling(self, updates: int, pool: Array) -> tuple[Array, Array]:
        """delta falls as T^(-1/4) and eta as T^(-3/4), as in Corollary 1."""
        age = _age(updates)
        delta = PERTURBATION * age**-0.25
        return np.full_like(pool, delta), pool * (MOVE * age**-MPOW * delta / self.dimension)


def _age(updates: int) -> float:
    return 1 + min(updates, MEMORY) / WARM_UP


CMOVE = 1.0
CWARM = 1000
