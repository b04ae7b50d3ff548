"""Other tariffs than the three-rate one, in EUR/kWh, from the hours since a Monday's midnight."""

from functools import partial

import numpy as np

from pronc_control.arrays import Array
from pronc_simulators.sites.scenario import Tariff, daily, time_of_use, wander


def night_rate(elapsed: Array) -> Array:
    return np.where((elapsed + 1) % 24 < 7, 0.14, 0.32)


def weekday_peak(elapsed: Array) -> Array:
    hour, working = elapsed % 24, elapsed // 24 % 7 < 5
    return np.where(working & (hour >= 13) & (hour < 18), 0.42, 0.18)


def spot(elapsed: Array, seed: int) -> Array:
    """Hourly prices with a morning and an evening peak. No two days are alike."""
    rng, hour = np.random.default_rng(seed), np.arange(int(elapsed[-1]) + 1)
    peaks = 0.06 * daily(2 * hour, 2 * 7) + 0.05 * daily(hour, 16)
    prices = 0.24 + peaks + wander(rng, len(hour), 0.95, 0.04)
    return prices.clip(min=0.02)[elapsed.astype(int)]


def draw_tariff(rng: np.random.Generator) -> Tariff:
    market = partial(spot, seed=int(rng.integers(2**31)))
    return (time_of_use, night_rate, weekday_peak, market)[rng.integers(4)]
