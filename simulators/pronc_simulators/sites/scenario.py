"""The parts that weather, loads and tariffs are made of. Times are hours since a midnight."""

from collections.abc import Callable

import numpy as np
from scipy.signal import lfilter

from pronc_control.arrays import Array

Tariff = Callable[[Array], Array]
"""From the hours since the start to EUR/kWh."""


def time_of_use(elapsed: Array) -> Array:
    """Return a three-rate tariff: cheap at night, dear in the early evening."""
    hour = elapsed % 24
    return np.select([hour < 6, (hour >= 16) & (hour < 20)], [0.12, 0.45], 0.25)


def daily(hour: Array, peak: float) -> Array:
    """Return a wave that is 1 at this hour of each day, and -1 twelve hours later."""
    return np.cos(2 * np.pi * (hour - peak) / 24)


def wander(rng: np.random.Generator, rows: int, memory: float, size: float) -> Array:
    """Return a mean-reverting process with this one-step correlation and standard deviation."""
    shocks = rng.normal(size=rows)
    return np.asarray(lfilter([size * np.sqrt(1 - memory**2)], [1, -memory], shocks), float)


def sunshine(rng: np.random.Generator, elapsed: Array, daylight: float) -> Array:
    """Return the sun's strength from 0 to 1, with `daylight` hours and one cloud cover a day."""
    day, from_noon = (elapsed // 24).astype(int), elapsed % 24 - 12
    clearness = rng.uniform(0.1, 1, day[-1] + 1)[day]
    height = np.cos(np.pi * from_noon / daylight) * (abs(from_noon) < daylight / 2)
    return np.asarray(height * clearness)
