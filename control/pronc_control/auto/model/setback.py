"""Setpoints that are really one end of a range, as a heated building's schedule is.

When such a setpoint is set back, the output is left far from it, and the cost falls. So errors on
that side are free, and those on the other may be dear beyond a kink that only a breach would show.
No parabola can say that, but a range can.
"""

import numpy as np

from pronc_control.arrays import Array, Mask
from pronc_control.auto.model.moments import MEMORY
from pronc_control.state import Stateful, stored

FAR = 0.25
"""An error is large beyond this share of the way from the lowest setpoint to the highest. The
range's free end lies as much beyond all that the output was seen to do."""
SLACK = 0.1
"""Its other end lies this share beyond the setpoint, as a plan keeps a margin inside it."""
ENOUGH = 4
"""The steps that it takes, with large errors and with small ones."""
CHEAPER = 0.5
"""The former must be cheaper by so many standard deviations of the latter's cost."""


class Setback(Stateful):
    STATE = stored("sides", "setpoints", "extremes", "moments")

    def __init__(self, outputs: int, day: int) -> None:
        """Nothing is concluded from less than most of a `day` of steps."""
        self._least = (1 - FAR) * day
        self.sides = np.zeros(outputs)
        """For each output, 1 if it is free to be above its setpoint, -1 if below, or else 0."""
        self.setpoints, self.extremes = np.full((2, 2, outputs), np.nan)
        """The least and greatest of each setpoint, and of each output until its side was found."""
        self.moments = np.zeros((3, 3, outputs))
        """For errors far below, near and far above: the sums of one, the cost and its square."""

    @property
    def scheduled(self) -> Mask:
        """Which setpoints have been seen to move."""
        return np.asarray(self.setpoints[1] > self.setpoints[0])

    def see(self, y: Array, setpoint: Array, cost: float) -> None:
        """Take a step that has a cost."""
        y = np.where(self.sides, np.nan, y)  # from then on it only shows where the plan took it
        for ends, now in ((self.setpoints, setpoint), (self.extremes, y)):
            ends[:] = np.fmin(ends[0], now), np.fmax(ends[1], now)
        far = FAR * (self.setpoints[1] - self.setpoints[0])
        errors = np.where(far > 0, y - setpoint, np.nan)
        if np.isnan(errors).all():
            return
        classes = np.array((errors < -far, np.abs(errors) <= far, errors > far))
        self.moments += classes[:, None] * cost ** np.arange(3)[:, None] - self.moments / MEMORY
        counts, sums, squares = self.moments.swapaxes(0, 1)
        means = sums / np.maximum(counts, 1)
        spread = np.sqrt(np.abs(squares[1] / np.maximum(counts[1], 1) - means[1] ** 2))
        free = (np.minimum(counts, counts[1]) > ENOUGH) & (means < means[1] - CHEAPER * spread)
        if counts.sum(axis=0).max() > self._least:
            cheaper = np.where(free, means, np.inf)[::2].argmin(axis=0)
            self.sides = np.where(self.sides, self.sides, (2 * cheaper - 1) * free.any(axis=0))

    def ranges(self, setpoint: Array, low: Array, high: Array) -> tuple[Array, Array]:
        """Give a range to each output that is set back and has none, in each row."""
        sides = self.sides * (np.isinf(low) & np.isinf(high)).all(axis=0) * np.isfinite(setpoint)
        if not sides.any():
            return low, high
        reach = self.setpoints[1] - self.setpoints[0]
        lowest = np.fmin(self.extremes[0], setpoint.min(axis=0)) - FAR * reach
        highest = np.fmax(self.extremes[1], setpoint.max(axis=0)) + FAR * reach
        bound = setpoint - sides * SLACK * reach
        return (
            np.select([sides > 0, sides < 0], [bound, lowest], low),
            np.select([sides > 0, sides < 0], [highest, bound], high),
        )
