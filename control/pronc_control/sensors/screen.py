"""The first look at a step's readings, live or logged: what is missing, and what is wild."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np

from pronc_control.arrays import Array
from pronc_control.config import Output
from pronc_control.sensors.jumps import Jumps
from pronc_control.state import Stateful, stored
from pronc_control.steps import PlainReading

LARGEST = 1e100
"""No sensor or meter reads more; beyond it, squares of squares overflow."""

Fault = Literal["missing", "jumped", "wild"]
"""A reading that has jumped may yet prove true. A wild one has not."""


def believable(values: Sequence[float], size: int) -> Array:
    """Return the values, or `size` NaNs if none are given, with NaN for what no sensor reads."""
    return np.array([v if abs(v) < LARGEST else math.nan for v in values] or [math.nan] * size)


class Sensors(Stateful):
    STATE = stored("jumps", "spoiled")

    def __init__(self, outputs: Sequence[Output]) -> None:
        self._optional = [signal.optional for signal in outputs]
        self.jumps = [Jumps(signal) for signal in outputs]
        self.spoiled = False
        """Whether a cost that was computed from the last readings would be wrong."""
        self.faults: dict[int, Fault] = {}
        """Why each of this step's withheld readings is."""

    def screen(self, reading: PlainReading) -> tuple[list[float], float]:
        """Return the outputs and the cost, with NaN for what cannot be believed."""
        y = list(map(float, reading.y))
        before, self.spoiled, self.faults = self.spoiled, False, {}
        for j, jumps in enumerate(self.jumps):
            if not -LARGEST < y[j] < LARGEST:
                jumps.miss()
                self.faults[j] = "missing"
                self.spoiled |= not self._optional[j]
            elif jumps.believes(y[j]):
                continue
            else:
                self.faults[j] = "wild" if jumps.wild else "jumped"
                self.spoiled |= not (self._optional[j] and jumps.lasting)
            y[j] = math.nan
        # A cost may have been computed from the outputs on either side of its action.
        priced = not before and not self.spoiled and abs(reading.cost) < LARGEST
        return y, reading.cost if priced else math.nan

    def pause(self) -> None:
        """Note that steps have passed unseen."""
        for jumps in self.jumps:
            jumps.pause()
