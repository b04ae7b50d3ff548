"""Grad.Combine and Grad.Select: PRONC with the cost's true gradient instead of an estimate."""

import math

import numpy as np

from pronc_control.arrays import Array
from pronc_control.config import Config
from pronc_control.learner import Sample
from pronc_control.papers.build import build_tuning
from pronc_control.papers.learner import PaperLearner
from pronc_control.papers.nature import side_by_side, windows
from pronc_control.papers.robust import Spread
from pronc_control.papers.search import Round
from pronc_control.papers.with_history import WithHistory
from pronc_simulators.lds import LDS


class Skyline(PaperLearner):
    """It knows the plant's cost weights, and so needs no perturbation. It runs one plant, once."""

    def __init__(self, config: Config, plant: LDS) -> None:
        super().__init__(config, build_tuning(config))
        self._slopes = iter(2 * plant.weights.diagonal)
        self._total = np.zeros_like(self.policy)
        self._size = Spread()
        assert self.response is not None, "a skyline is given the plant's model"
        self._markov = side_by_side(self.response.y)
        lags, outputs = self.tuning.options.lags, self.tuning.outputs
        self._features = windows(self.nature.outputs.flat, lags, outputs)

    def observe(self, sample: Sample) -> None:
        super().observe(sample)
        slopes, inputs, outputs = next(self._slopes), self.tuning.inputs, self.tuning.outputs
        actions = np.concatenate([self.unperturbed, self.nature.actions.flat]).reshape(-1, inputs)
        loss = WithHistory(sample.y, self._markov, self._features.copy(), actions)
        y, u = loss.signals(self.policy)
        self._total += loss.gradient(slopes[:outputs] * y, slopes[outputs:] * u)

    def gradient(self, outcome: Round) -> Array:
        """Return the mini-batch's mean gradient."""
        gradient = self.frame.pull_back(self._total / self.held)
        self._total = np.zeros_like(self._total)
        length = float(np.linalg.norm(gradient))
        if self.tuning.options.tuning == "theory" or not length:
            return gradient
        # Practical steps expect the estimate of a standardised cost. This is the length of such an
        # estimate's mean when the cost holds nothing but the perturbation's effect.
        value = self._size.standardise(length) / math.sqrt(len(gradient))
        return self.search.estimate(value, gradient / length)

    def offset(self) -> Array:
        return np.zeros(self.tuning.dimension)
