"""What signals usually do at each time of the day, and at each time of the week."""

import numpy as np
from numpy.typing import NDArray

from pronc_control.arrays import Array, Mask
from pronc_control.auto.algebra import ROUNDING, TINY
from pronc_control.clock import DAY
from pronc_control.state import Stateful, stored

WEEK = 7
SLOTS = 96
"""The most parts into which the day is divided."""
FORGETTING = 0.3
"""The weight in a pattern of its latest day or week."""


class Patterns(Stateful):
    """Each forecasts its course, plus today's departure from it, fading as that usually does."""

    STATE = stored("slot", "usual", "departure", "persistence")

    def __init__(self, scheduled: Mask, period: float, horizon: int) -> None:
        """A `scheduled` signal takes few values, so it is neither averaged nor left to fade."""
        self._scheduled, signals = scheduled, len(scheduled)
        self._slots = min(round(DAY / period), SLOTS)
        # Half a period more, so that a step that comes a little early is still in its own slot.
        self._lead = np.arange(horizon + 1)[:, None] * period * self._slots / DAY
        self._shift = self._lead[:, 0] + self._lead[1, 0] / 2
        self.slot = -1
        self.usual = np.full(((1 + WEEK) * self._slots, signals), np.nan)
        """A day of slots, then a week of them. NaN for what has not been seen."""
        self.departure = np.zeros((2, signals))
        """How far each signal was from each pattern when this slot began."""
        self.persistence = np.zeros((2, 2, signals))
        """Sums of products of departures: of each with the one before, and of that with itself."""

    def advance(self, now: Array, time: float) -> Array:
        """Take the signals now. Return each pattern's forecast, with a first row for now."""
        slots = (time * self._slots / DAY + self._shift) % (WEEK * self._slots)
        rows = np.array([slots % self._slots, self._slots + slots]).astype(np.intp)
        if rows[1, 0] != self.slot:
            self._record(now, rows[:, 0])
        courses = self.usual[rows]
        departure, _ = _departure(now, courses[:, 0])
        if departure.any():
            kept = (self.persistence[0] / (self.persistence[1] + TINY)).clip(ROUNDING, 1.0)
            kept[:, self._scheduled] = 1.0
            courses += np.exp(np.log(kept)[:, None] * self._lead) * departure[:, None]
        courses[:, 0] = now
        return courses

    def _record(self, now: Array, rows: NDArray[np.intp]) -> None:
        self.slot, known = int(rows[1]), self.usual[rows]
        departure, comparable = _departure(now, known)
        averaged = comparable & ~self._scheduled
        self.usual[rows] = np.where(averaged, known + FORGETTING * departure, now)
        products = np.array([departure * self.departure, self.departure**2])
        self.persistence += products - self.persistence / (WEEK * self._slots)
        self.departure = departure


def _departure(now: Array, usual: Array) -> tuple[Array, Mask]:
    """Return now - usual, and where both are finite. It is zero elsewhere, as for no bound."""
    comparable = np.isfinite(now) & np.isfinite(usual)
    return np.subtract(now, usual, out=np.zeros_like(usual), where=comparable), comparable
