"""What a plant knows of its coming steps."""

from typing import NamedTuple

from pronc_control.arrays import Array

MAX_FORECAST = 288
"""The most steps that a forecast may cover."""


class Forecast(NamedTuple):
    """What is known of the coming steps. Row k is for k + 1 steps from now, and NaN is not known.

    Each table has a column for each signal, or is None if it is not given.
    """

    context: Array | None = None
    setpoint: Array | None = None
    keep_low: Array | None = None
    keep_high: Array | None = None
