"""Brings a plant with no feedback baseline back inside its alarm limits.

Beyond a limit the service stops all exploration, and without it a bandit learns nothing. So the
way back comes from the model: integral action on the outputs that have left their limits.
"""

import math
from collections.abc import Sequence

import numpy as np

from pronc_control.arrays import Array
from pronc_control.config import Output
from pronc_control.papers.model import settling_steps
from pronc_control.state import Stateful, stored


class Rescue(Stateful):
    STATE = stored("astray")

    def __init__(self, outputs: Sequence[Output]) -> None:
        self._low = np.array([-math.inf if s.low is None else s.low for s in outputs])
        self._high = np.array([math.inf if s.high is None else s.high for s in outputs])
        self._margin = np.array([_margin(signal) for signal in outputs])
        self._limited = any(s.low is not None or s.high is not None for s in outputs)
        self._effect: Array | None = None
        self.astray = np.zeros(len(outputs), bool)
        """The outputs that have left their limits, and are not yet well back inside."""

    def adopt(self, markov: Array) -> None:
        """Take the Markov operator. An error is undone over three times its settling time."""
        if self._limited:
            self._effect = 3 * settling_steps(markov) * markov.sum(axis=0)

    def correction(self, y: Array, targets: Array) -> Array | None:
        """Return this step's change to the operating point, if one is needed."""
        if self._effect is None:
            return None
        self.astray |= (y < self._low) | (y > self._high)
        if not self.astray.any():
            return None
        errors = y - np.clip(targets, self._low + self._margin, self._high - self._margin)
        self.astray &= np.abs(errors) > self._margin / 2
        change: Array = -np.linalg.pinv(self._effect[self.astray], rtol=0.05) @ errors[self.astray]
        return change


def _margin(output: Output) -> float:
    """How far inside its limits an output is taken."""
    if output.low is None or output.high is None:
        return abs(output.low or output.high or 0.0) / 10
    return output.high / 4 - output.low / 4
