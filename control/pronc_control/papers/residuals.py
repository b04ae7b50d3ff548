"""Mini-batches for the practical tuning: the one-point estimate with most of its noise removed.

Anything that does not depend on the perturbation may be subtracted from the cost in (4.3) without
changing the estimate's mean. The model tells what the signals would have been with no
perturbation; a regression on earlier batches tells what those would have cost. What is left is
averaged over the batch and divided by its usual size, so the cost's unit drops out.
"""

import math

import numpy as np

from pronc_control.arrays import Array
from pronc_control.papers.batches import MiniBatches, Step
from pronc_control.papers.model import ImpulseResponse, settling_steps
from pronc_control.papers.nature import side_by_side, windows
from pronc_control.papers.robust import CostPredictor, Spread, mean, median
from pronc_control.papers.search import Burst, Round
from pronc_control.state import stored

SHORTEST, LONGEST = 4, 48
"""Bounds on the memory H that is read off the model."""
WARM_UP = 2
"""Mini-batches that only train the predictor."""
TRUST = 0.15
"""Steps shorten once the residual exceeds this share of the cost: noise would cost too much."""
BURST = 2.0
"""A batch is a burst if its cost is this many spreads above the usual level."""


class ResidualBatches(MiniBatches):
    """A batch waits H steps for the last decision to fade, then measures for as long again."""

    STATE = stored(
        "log", "cursor", "age", "warming", "predictor", "noise", "trend", "magnitude", "level"
    )

    def __init__(self, nominal: Array, outputs: int, steps: int, memory: int | None) -> None:
        inputs = len(nominal)
        self.nominal = nominal
        self.steps = steps
        self.given_memory = memory
        self.memory = memory or LONGEST
        self.log = np.zeros((steps + self.memory, outputs + 2 * inputs + 2))
        """A ring of the last steps, filled backwards: cost, curvature, y, u and unperturbed u."""
        self.log[:, 0] = math.nan
        self.cursor = 0
        self.age = 0
        self.warming = WARM_UP
        self.predictor = CostPredictor(outputs + inputs)
        self.noise = Spread()
        self.trend = Spread()
        self.magnitude = Spread()
        self.level = 0.0
        self._effect = np.zeros((outputs + inputs, (steps + 1) * inputs))

    def adopt(self, response: ImpulseResponse) -> None:
        self._effect = side_by_side(np.concatenate([response.y, response.u], axis=1))
        self.memory = self.given_memory or min(max(settling_steps(response.y), SHORTEST), LONGEST)

    def record(self, step: Step, rng: np.random.Generator) -> Round | None:
        self.cursor = (self.cursor - 1) % len(self.log)
        signals = step.errors.tolist() + step.applied.tolist() + step.unperturbed.tolist()
        self.log[self.cursor] = [step.cost, step.curvature, *signals]
        self.age += step.own
        if self.age < 2 * self.memory or math.isnan(step.cost):
            return None
        self.age = 0
        return self._outcome(np.concatenate([self.log[self.cursor :], self.log[: self.cursor]]))

    def _measured(self, log: Array) -> tuple[Array, Array, Array]:
        """Return the batch's costs, their curvatures, and (y, u) as without the perturbation."""
        inputs, length = len(self.nominal), self.memory
        departures = (log[:, -2 * inputs : -inputs] - log[:, -inputs:]).ravel()
        effects = windows(departures, self.steps + 1, inputs)[:length].dot(self._effect.T)
        log = log[:length]
        signals = log[:, 2:-inputs] - effects
        signals[:, -inputs:] -= self.nominal
        if math.isnan(sum(log[:, 0].tolist())):
            priced = ~np.isnan(log[:, 0])
            log, signals = log[priced], signals[priced]
        return log[:, 0], log[:, 1], signals

    def _outcome(self, log: Array) -> Round:
        costs, curvatures, signals = self._measured(log)
        residual = mean(self.predictor.residuals(signals, costs))
        typical = median(costs)
        if self.warming:
            self.warming -= 1
            self.level = typical
            return Round(value=0.0, loss=0.5, curvature=0.0)
        value = self.noise.standardise(residual)
        self.magnitude.add(typical)
        noise, bearable = self.noise.size, TRUST * self.magnitude.size
        trust = bearable / noise if noise > bearable else 1.0
        excess = self.trend.standardise(typical - self.level)
        self.level += excess * self.trend.size / Spread.MEMORY
        curvature = trust * median(curvatures) / noise if noise > 1e-100 else 0.0
        severity = (excess - BURST) / (Spread.MOST - BURST)
        errors = log[: self.memory, 2 : -2 * len(self.nominal)]
        burst = Burst(severity, errors) if severity > 0 else None
        return Round(trust * value, (1 + excess / Spread.MOST) / 2, curvature, burst)
