"""A step response in the three numbers that loop tuning works with."""

from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array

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
