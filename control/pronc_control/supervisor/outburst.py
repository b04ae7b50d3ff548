"""Sees a learner that has suddenly gone wrong, without waiting for the end of a block."""

import numpy as np

from pronc_control.learner import Sample
from pronc_control.state import Stateful, stored
from pronc_control.supervisor.logbook import Logbook, owed
from pronc_control.supervisor.region import FIRST

SUDDEN = 3.0
"""So many times the usual cost, or the learner's usual departure, is out of the ordinary."""
STEPS, RISE = 3, 1.5
"""So is overruling the loops for so many costly steps, while the cost rises so many times."""


class Outburst(Stateful):
    STATE = stored("steps", "first", "last")

    def __init__(self, *, opaque: bool) -> None:
        """A baseline is `opaque` if it has feedback, but no gain to say which way it corrects."""
        self._opaque = opaque
        self.steps, self.first, self.last = 0, 0.0, 0.0
        """The costly steps in a row that overruled it, and the costs of the first and the last."""

    def see(self, sample: Sample, logbook: Logbook, cost: float, departure: float) -> str:
        """Take a step of the learner's, given its usual cost and departure. Describe any outburst.

        The logbook has yet to take that step.
        """
        steps, self.steps = self.steps, 0
        if not sample.cost > SUDDEN * cost > 0:
            return ""
        offset = logbook.offset()
        aim = owed(sample.y, logbook.setpoint, sample.keep_low, sample.keep_high)
        correction = logbook.correction(sample.y, aim)
        size, against = float(np.abs(offset).max()), offset @ correction < 0
        if self._opaque:
            overruled = size > FIRST and (not steps or sample.cost > self.last)
        else:
            overruled = bool((offset + correction) @ correction < 0)
        if overruled:
            self.steps, self.first = steps + 1, self.first if steps else sample.cost
        self.last = sample.cost
        lasting = self.steps >= STEPS and sample.cost > RISE * self.first
        if not (lasting or (against and size > SUDDEN * departure)):
            return ""
        return (
            f"the learner went {size:.0%} of a range against the baseline, "
            f"and the cost rose to {sample.cost / cost:.3g} times the usual"
        )
