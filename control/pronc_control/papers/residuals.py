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
from pronc_control.papers.nature import History, side_by_side
from pronc_control.papers.search import Round
from pronc_control.state import Stateful

LONGEST_SETTLING = 32
FIT_KEEP = 0.9
"""The share of the cost regression that outlives a batch."""
SCALE_MEMORY = 30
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
        self.size += (size - self.size) / self.count
        return min(max(value / self.size, -3.0), 3.0) if self.size else 0.0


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
            self.origin = float(np.median(costs))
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
        limit = WILD * max(self.error, sizes[len(sizes) // 2]) or sizes[-2]
        self.error += (float(np.minimum(sizes, limit).sum()) / len(sizes) - self.error) / 10
        tamed: Array = np.maximum(np.minimum(residuals, limit), -limit)
        return tamed


class ResidualBatches(Batches):
    """A batch waits H steps for the last decision to fade, then measures for as long again."""

    STATE = ("departures", "rows", "filled", "age", "predictor", "noise", "trend", "level")

    def __init__(self, inputs: int, outputs: int, steps: int, memory: int | None) -> None:
        self.given_memory = memory
        self.memory = memory or LONGEST_SETTLING
        self.departures = History(steps + 1, inputs)
        self.rows = np.zeros((self._length, outputs + inputs + 2))
        self.filled = 0
        self.age = 0
        self.predictor = CostPredictor(outputs + inputs)
        self.noise = Spread()
        self.trend = Spread()
        self.level = 0.0
        self._effect = np.zeros((outputs + inputs, (steps + 1) * inputs))

    @property
    def _length(self) -> int:
        return max(MEASURE * self.memory, 4)

    def adopt(self, response: Response) -> None:
        self._effect = side_by_side(np.concatenate(response, axis=1))
        self.memory = self.given_memory or min(settling_steps(response.y), LONGEST_SETTLING)

    def record(self, step: Step, rng: np.random.Generator) -> Round | None:
        self.departures.push(step.departure)
        self.age += 1
        if self.age <= self.memory or math.isnan(step.cost):
            return None
        row = self.rows[self.filled]
        row[:] = (*step.signals, step.cost, step.curvature)
        row[:-2] -= self._effect.dot(self.departures.flat)
        self.filled += 1
        if self.filled < self._length:
            return None
        rows = np.clip(self.rows[: self.filled], -1e60, 1e60)
        self.filled = self.age = 0
        return self._outcome(rows[:, :-2], rows[:, -2], rows[:, -1])

    def interrupt(self) -> None:
        self.age = 0

    def _outcome(self, signals: Array, costs: Array, curvatures: Array) -> Round:
        first = not self.noise.count
        residuals = self.predictor.residuals(signals, costs)
        value = self.noise.standardise(float(residuals.sum()) / len(costs))
        typical = float(np.sort(costs)[len(costs) // 2])
        self.level = typical if first else self.level
        excess = self.trend.standardise(typical - self.level)
        self.level += excess * self.trend.size / SCALE_MEMORY
        curvature = float(np.sort(curvatures)[:-1].mean())  # one wild value adds nothing
        curvature = curvature / self.noise.size if self.noise.size > 1e-100 else 0.0
        return Round(0.0 if first else value, 0.5 + excess / 6, curvature)


def settling_steps(markov: Array) -> int:
    """Return the steps within which every input has had most of its effect on every output."""
    energy = (markov**2).sum(axis=2).cumsum(axis=0)
    return max(int((energy < SETTLE * energy[-1]).any(axis=1).sum()), 2)


MEASURE = 2
SETTLE = 0.8
