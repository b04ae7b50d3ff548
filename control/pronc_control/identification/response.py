"""A step response in the three numbers that loop tuning works with."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array

GAIN_TOLERANCE = 0.5
"""A gain is clear if nine in ten plausible models are within this share of it."""
SETTLED = 0.1
"""A response has settled if its last quarter moves by less than this share of where it ends."""


class Shape(NamedTuple):
    """Times are in steps."""

    gain: float
    lag: float
    dead_time: float
    settled: bool


def describe(response: Array) -> Shape:
    """Match a first-order lag with dead time at 28% and 63% of the gain (Smith's two points)."""
    gain = float(response[-1])
    if gain == 0:
        return Shape(0.0, 0.0, 0.0, settled=True)
    share = response / gain
    early, late = (_first_reaches(share, 1 - np.exp(-lags)) for lags in (1 / 3, 1))
    lag = min(1.5 * (late - early), late)
    settled = bool(np.ptp(share[-(len(share) // 4 + 1) :]) < SETTLED)
    return Shape(gain, lag, late - lag, settled)


def _first_reaches(share: Array, level: float) -> float:
    step = int(np.argmax(share >= level))
    return float(step - (share[step] - level) / (share[step] - share[step - 1]))


def is_within(ends: Iterable[float], value: float, share: float) -> bool:
    return all(abs(end - value) < share * abs(value) for end in ends)


def first_order(times: Array, lag: float, dead_time: float) -> Array:
    """Return the step response of a lag behind a dead time, with a gain of one."""
    return np.asarray(-np.expm1(-(times - dead_time).clip(min=0) / lag))
