"""Constants that need no horizon, Lipschitz constant or cost bound.

`WhitenedFrame` and `ResidualBatches` take the units out of decisions and costs, so every number
here is pure. The theorems' T becomes the count of updates so far, which stops at `MEMORY` so that
an old learner still follows a changing plant.
"""

import math
from functools import lru_cache

import numpy as np

from pronc_control.arrays import Array
from pronc_control.baseline import Baseline
from pronc_control.config import Config
from pronc_control.papers.barrier import Regularisation
from pronc_control.papers.frame import WhitenedFrame
from pronc_control.papers.model_source import GrowingProbes
from pronc_control.papers.options import PaperOptions
from pronc_control.papers.residuals import ResidualBatches
from pronc_control.papers.search import Rates, Schedule
from pronc_control.papers.select import Episodes
from pronc_control.papers.tuning import Tuning

RADIUS = 3.0
"""R for one input; a decision of length 1 can about cancel Nature's y."""
PERTURBATION = 0.3
"""The first delta."""
STRIDE = 0.06
"""How far a first update of the usual size moves the decision."""
YOUTH = 300
"""The number of updates after which the rates begin to fall."""
MEMORY = 20_000
MARKOV_STEPS = 128
LEARNERS = 4
SWITCHING = 0.1
"""The price of a base learner's movement, against a cost's usual change over that distance."""
EPISODE = 12
"""Select's episode, in mini-batches."""


class PracticalTuning(Tuning):
    STABILISES = True

    def __init__(self, config: Config, options: PaperOptions) -> None:
        super().__init__(config, options)
        self.radius = RADIUS * math.sqrt(self.inputs)
        self.markov_steps = MARKOV_STEPS
        self.under_feedback = Baseline(config).has_feedback

    def probes(self) -> GrowingProbes:
        return GrowingProbes(self.spans, self.outputs, self.options.probe_steps)

    def batches(self) -> ResidualBatches:
        return ResidualBatches(self.nominal, self.outputs, self.markov_steps, self.options.memory)

    def frame(self) -> WhitenedFrame:
        lags = self.options.lags
        return WhitenedFrame(self.spans, self.outputs, lags, MARKOV_STEPS, self.under_feedback)

    def descent_schedule(self) -> Schedule:
        return lru_cache(1)(lambda updates: Rates(*self._falling(updates, np.ones(1))))

    def combine_schedule(self, charge_switching: bool) -> Schedule:
        pool = self._pool()  # under Hedge's prior its mean is close to 1

        def rates(updates: int) -> Rates:
            deltas, etas = self._falling(updates, pool)
            gradient = self.dimension / deltas.item(0)  # the estimate's usual length
            meta_rate = self.options.meta_scale / gradient / math.sqrt(_age(updates))
            switching = charge_switching * SWITCHING * gradient / math.sqrt(self.dimension)
            return Rates(deltas, etas, meta_rate, switching, 1 / (YOUTH * _age(updates)))

        return lru_cache(1)(rates)

    def select_schedule(self) -> Schedule:
        pool = self._pool() / np.median(self._pool())  # Exp3's prior is uniform
        arms, widths = len(pool), np.minimum(np.cbrt(pool), 2.0)  # delta grows with eta: (4.13)

        def rates(updates: int) -> Rates:
            deltas, etas = self._falling(updates, pool)
            episodes = YOUTH * _age(updates) / EPISODE
            meta_rate, gamma = self.exp3_rates(arms, episodes)
            return Rates(deltas * widths, etas * widths, meta_rate, SWITCHING, 1 / episodes, gamma)

        return lru_cache(1)(rates)

    def episodes(self) -> Episodes:
        return Episodes(EPISODE, random_restart=False)

    def regularisation(self) -> Regularisation:
        """The printed powers of S, scaled to start with the other kinds' delta and stride."""
        initial = self.dimension * self.radius**2 / (PERTURBATION * STRIDE)
        metric = (self.radius / PERTURBATION) ** 2
        power = 1 / 2 if self.options.variant == "smooth" else 1 / 3
        return Regularisation(
            barrier_weight=1.0,
            initial=initial,
            # lambda also pulls the decision to zero, so it grows more slowly than `_age`.
            penalty=lambda S: initial / (2 * YOUTH) * math.pow(initial / S, power),
            step_size=lambda S: metric / initial * math.pow(initial / S, power),
            memory=1,
            most=initial * math.sqrt(_age(MEMORY)),
        )

    def _pool(self) -> Array:
        """Return strides that double, as multiples of `STRIDE`."""
        learners = self.options.learners or LEARNERS
        return np.logspace(-1, learners - 2, learners, base=2.0) if learners > 1 else np.ones(1)

    def _falling(self, updates: int, pool: Array) -> tuple[Array, Array]:
        """delta falls as T^(-1/4) and eta as T^(-3/4), as in Corollary 1."""
        age = _age(updates)
        delta = PERTURBATION * age**-0.25
        return np.full(len(pool), delta), pool * (STRIDE * age**-0.5 * delta / self.dimension)


def _age(updates: int) -> float:
    return 1 + min(updates, MEMORY) / YOUTH
