"""Scales and predictions of a cost that one wild value barely moves."""

import math

import numpy as np

from pronc_control.arrays import Array
from pronc_control.state import Stateful, stored

WILD = 20.0
"""A figure is cut off at this many times its usual size."""


def mean(values: Array) -> float:
    """On a few values this is several times as quick as numpy's."""
    total: float = sum(values.tolist())
    return total / len(values)


def median(values: Array) -> float:
    """Return the lower median. On a few values this is ten times as quick as numpy's."""
    middle: float = sorted(values.tolist())[(len(values) - 1) // 2]
    return middle


def cut_off(rows: Array, usual: Array | float, times: float) -> Array:
    """Limit each column to `times` its usual size, or its median size here if that is larger."""
    if not np.count_nonzero(np.abs(rows) > times * usual):
        return rows
    sizes = np.sort(np.abs(rows), axis=0)
    limit = times * np.maximum(usual, sizes[(len(rows) - 1) // 2])
    limit = np.where(limit > 0, limit, sizes[-2:][0])  # with no scale yet, all but one are believed
    limited: Array = np.maximum(np.minimum(rows, limit), -limit)
    return limited


class Spread(Stateful):
    """The root mean square of a figure's recent values."""

    STATE = stored("size", "last", "count")
    MEMORY = 100
    MOST = 5.0
    """Spreads, at which a standardised value is cut off."""

    def __init__(self) -> None:
        self.size = 0.0
        self.last = 0.0
        self.count = 0

    def add(self, value: float) -> None:
        """Take in a value. A huge one counts in full only if the one before was huge too."""
        limit = WILD * max(self.size, self.last) or math.inf
        self.last = abs(value)
        self.count = min(self.count + 1, self.MEMORY)
        kept = self.size * math.sqrt(self.count - 1)
        self.size = math.hypot(kept, min(self.last, limit)) / math.sqrt(self.count)

    def standardise(self, value: float) -> float:
        """Take in a value, and return it in units of the spread, within `MOST` of them."""
        self.add(value)
        return min(max(value / self.size, -self.MOST), self.MOST) if self.size else 0.0


class CostPredictor(Stateful):
    """A regression of the cost on each signal and its square, which forgets quickly."""

    STATE = stored("gram", "moment", "origin", "error")
    KEEP = 0.7
    """The share of the regression that outlives a batch."""

    def __init__(self, signals: int) -> None:
        self.gram = np.zeros((2 * signals + 1, 2 * signals + 1))
        self.moment = np.zeros(2 * signals + 1)
        self.origin = 0.0
        self.error = 0.0
        self._ridge = 1e-4 * np.eye(len(self.moment))

    def residuals(self, signals: Array, costs: Array) -> Array:
        """Return the costs less their prediction from earlier batches, then learn from them."""
        weight = self.gram[0, 0]
        if not weight:
            self.origin = median(costs)
        usual = np.sqrt(self.gram[0, -signals.shape[1] :] / (weight or 1.0))
        signals = cut_off(signals, usual, WILD)
        features = np.concatenate([np.ones((len(costs), 1)), signals, signals * signals], axis=1)
        gram = self.KEEP * self.gram + features.T.dot(features)
        # The ridge grows with the new batch too, which shrinks a prediction far from the old ones.
        scale = np.sqrt(gram.diagonal()) + 1e-100
        system = self.gram / scale / scale[:, None] + self._ridge
        predicted = features.dot(np.linalg.solve(system, self.moment / scale) / scale)
        residuals = cut_off(costs - self.origin - predicted, self.error, WILD)
        self.error += (mean(np.abs(residuals)) - self.error) / 10
        self.gram = gram
        self.moment = self.KEEP * self.moment + (predicted + residuals).dot(features)
        return residuals
