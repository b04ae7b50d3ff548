"""What schedules and feeds have in common: a value at each time."""

from abc import ABC, abstractmethod

import numpy as np

from pronc_control.arrays import Array


class Timeline(ABC):
    """Times are Unix seconds, and NaN is "not known"."""

    def at(self, now: float) -> float:
        return float(self._values(now, np.array([now], dtype=float))[0])

    def ahead(self, now: float, period: float, steps: int) -> Array:
        """Return a forecast as `Session.step` takes it: row k is for k + 1 periods from now."""
        return self._values(now, now + period * np.arange(1.0, steps + 1))

    @abstractmethod
    def _values(self, now: float, times: Array) -> Array:
        """Return what is known now of these times, which rise."""
