"""Mini-batches for the practical tuning: the one-point estimate with most of its noise removed.

Anything that does not depend on the perturbation may be subtracted from the cost in (4.3) without
changing the estimate's mean. The model tells what the signals would have been with no
perturbation; a regression on earlier batches tells what those would have cost. What is left is
averaged over the batch and divided by its usual size, so the cost's unit and offset drop out.
"""

import math

import numpy as np

from pronc_control.arrays import Array
from pronc_control.papers.batches import Batches, Step
from pronc_control.papers.model import Response
from pronc_control.papers.nature import side_by_side, windows
from pronc_control.papers.search import Round
from pronc_control.state import Stateful

LONGEST_SETTLING = 48
FIT_KEEP = 0.7
"""The share of the cost regression that outlives a batch."""
SCALE_MEMORY = 100
"""Batches over which the usual size of a figure is averaged."""
WILD = 20.0
"""A figure is cut off at this many times its usual size."""


class Spread(Stateful):
    """The usual size of a figure, which one wild value barely moves."""

    STATE = ("size", "count")

    def __init__(self) -> None:
        self.size = 0.0
        self.count = 0

    def standardise(self, value: float) -> float:
        """Take in a value, and return it in units of the usual size, within 3 of them."""
        self.count = min(self.count + 1, SCALE_MEMORY)
        size = min(abs(value), WILD * self.size) if self.size else abs(value)
        self.size = math.sqrt(self.size**2 + (size**2 - self.size**2) / self.count)
        return min(max(value / self.size, -CLIP), CLIP) if self.size else 0.0


class CostPredictor(Stateful):
    """A regression of the cost on each signal and its square, which forgets quickly."""

    STATE = ("gram", "moment", "origin", "error")

    def __init__(self, signals: int) -> None:
        self.gram = np.zeros((2 * signals + 1, 2 * signals + 1))
        self.moment = np.zeros(2 * signals + 1)
        self.origin = 0.0
        self.error = 0.0

    def residuals(self, signals: Array, costs: Array) -> Array:
        """Return the costs less their prediction from earlier batches, then learn from them."""
        features = np.concatenate([np.ones((len(costs), 1)), signals, signals * signals], axis=1)
        if not self.gram[0, 0]:
            self.origin = _median(costs)
        gram = FIT_KEEP * self.gram + features.T @ features
        # A ridge on the scale of the new batch too keeps a sudden excursion from being overrated.
        scale = np.sqrt(gram.diagonal()) + 1e-100
        system = self.gram / scale / scale[:, None]
        system.flat[:: len(scale) + 1] += 1e-4
        predicted = features @ (np.linalg.solve(system, self.moment / scale) / scale)
        residuals = self._tame(costs - self.origin - predicted)
        self.gram = gram
        self.moment = FIT_KEEP * self.moment + (predicted + residuals) @ features
        return residuals

    def _tame(self, residuals: Array) -> Array:
        sizes = np.sort(np.abs(residuals))
        limit = WILD * max(self.error, sizes[(len(sizes) - 1) // 2]) or sizes[-2:][0]
        self.error += (float(np.minimum(sizes, limit).sum()) / len(sizes) - self.error) / 10
        tamed: Array = np.maximum(np.minimum(residuals, limit), -limit)
        return tamed


class ResidualBatches(Batches):
    """A batch waits H steps for the last decision to fade, then measures for twice as long."""

    STATE = ("log", "cursor", "age", "predictor", "noise", "trend", "magnitude", "level")

    def __init__(self, nominal: Array, outputs: int, steps: int, memory: int | None) -> None:
        inputs = len(nominal)
        self.nominal = nominal
        self.steps = steps
        self.given_memory = memory
        self.memory = memory or LONGEST_SETTLING
        self.log = np.zeros((steps + MEASURE * self.memory, outputs + 2 * inputs + 2))
        """A ring of the last steps, filled backwards: cost, curvature, y, u and unperturbed u."""
        self.log[:, 0] = math.nan
        self.cursor = 0
        self.age = 0
        self.predictor = CostPredictor(outputs + inputs)
        self.noise = Spread()
        self.trend = Spread()
        self.magnitude = Spread()
        self.level = 0.0
        self._effect = np.zeros((outputs + inputs, (steps + 1) * inputs))

    def adopt(self, response: Response) -> None:
        self._effect = side_by_side(np.concatenate(response, axis=1))
        self.memory = self.given_memory or min(settling_steps(response.y), LONGEST_SETTLING)

    def record(self, step: Step, rng: np.random.Generator) -> Round | None:
        self.cursor = (self.cursor - 1) % len(self.log)
        parts = ((step.cost, step.curvature), step.errors, step.applied, step.unperturbed)
        np.concatenate(parts, out=self.log[self.cursor])
        self.age += step.own
        if self.age < (1 + MEASURE) * self.memory or math.isnan(step.cost):
            return None
        self.age = 0
        return self._outcome(*self._measured())

    def _measured(self) -> tuple[Array, Array, Array]:
        """Return the batch's costs, their curvatures, and (y, u) as without the perturbation."""
        inputs, length = len(self.nominal), MEASURE * self.memory
        log = np.concatenate([self.log[self.cursor :], self.log[: self.cursor]])
        departures = (log[:, -2 * inputs : -inputs] - log[:, -inputs:]).ravel()
        effects = windows(departures, self.steps + 1, inputs)[:length].copy() @ self._effect.T
        log = log[:length]
        signals = log[:, 2:-inputs] - effects
        signals[:, -inputs:] -= self.nominal
        priced = ~np.isnan(log[:, 0])
        return log[priced, 0], log[priced, 1], signals[priced]

    def _outcome(self, costs: Array, curvatures: Array, signals: Array) -> Round:
        first = not self.noise.count
        residuals = self.predictor.residuals(signals, costs)
        value = self.noise.standardise(float(residuals.sum()) / len(costs))
        typical = _median(costs)
        self.level = typical if first else self.level
        excess = self.trend.standardise(typical - self.level)
        self.level += excess * self.trend.size / SCALE_MEMORY
        self.magnitude.standardise(typical)
        if self.noise.size > TRUST * self.magnitude.size:
            value *= TRUST * self.magnitude.size / self.noise.size
        curvature = _median(curvatures) / self.noise.size if self.noise.size > 1e-100 else 0.0
        return Round(0.0 if first else value, 0.5 + excess / (2 * CLIP), curvature)


def _median(values: Array) -> float:
    """The lower median: on a few values this is ten times as quick as numpy's."""
    median: float = sorted(values.tolist())[(len(values) - 1) // 2]
    return median


def settling_steps(markov: Array) -> int:
    """Return the steps within which every input has had most of its effect on every output."""
    energy = (markov**2).sum(axis=2).cumsum(axis=0)
    steps = markov.cumsum(axis=0)
    unsettled = np.linalg.norm(steps - steps[-1], axis=2) > STEP * np.linalg.norm(
        steps, axis=2
    ).max(axis=0)
    busy = (unsettled | (energy < SETTLE * energy[-1])).any(axis=1)
    return max(int(np.flatnonzero(busy).max(initial=0)) + 1, 4)


STEP = 0.35
MEASURE = 1
CLIP = 5.0
TRUST = 0.1
SETTLE = 0.7
