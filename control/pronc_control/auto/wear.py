"""What moving an actuator is charged, so that it moves only as much as pays."""

from collections.abc import Sequence

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.algebra import TINY
from pronc_control.auto.quadratic import Quadratic
from pronc_control.config import Input
from pronc_control.state import Stateful, stored

MEMORY = 500
UPSET, UPSET_KEPT = 10.0, 0.8
"""A mean cost this many times the present one is the trace of an upset, and fades quickly."""
FIRST_MOVE = 0.02
"""The share of its range by which an actuator is taken to move in a step, until it has moved."""
RESTLESS = 1.5
"""Travelling more than this many times as far as the baseline would brings a surcharge."""
GENTLE, STEEP = 1.6, 8.0
"""The surcharge's power: beside a sluggish loop, which moves less than a good one would, and beside
a tight one."""
LEAST_FACTOR, MOST_FACTOR = 0.25, 50.0
UNCOMPARED = 2.0
"""The surcharge when there is no baseline travel to compare with."""
AMPLE_SAVING = 1.5
"""That is in full if the plan saves this many times the excess cost."""
RATE_CHARGE = 0.3
"""A move as large as `max_rate` costs at least this share of the excess cost."""


class Wear(Stateful):
    """Keeps the charge for movement at a fixed share of the excess cost.

    The plan then minimises log(excess cost) + share * log(mean square move), a rule with no units.
    """

    STATE = stored("travel", "square", "baseline_travel", "cost", "worth", "steps")

    def __init__(self, inputs: Sequence[Input], share: float, hold: int, compared: bool) -> None:
        """Actuators stand for `hold` steps. `compared` is whether the baseline moves them."""
        self._span = np.array([signal.span for signal in inputs])
        self._least = np.array([max(s.deadband / 2, 1e-4 * s.span) for s in inputs]) / self._span
        self._rate = np.array([signal.max_rate or np.inf for signal in inputs])
        self._share, self._hold, self._compared = share, hold, compared
        self.travel = FIRST_MOVE * self._span
        self.square = self.travel**2
        self.baseline_travel = self.travel.copy()
        self.cost = 0.0
        self.worth = 1.0
        """From 0 to 1: how much the plan saves, beside what would be ample."""
        self.steps = MEMORY // 5

    def record(self, actual: Array, baseline: Array, cost: float, baseline_cost: float) -> None:
        """Take consecutive actions of the plan and the baseline's twin, and their excess costs."""
        self.steps = min(self.steps + len(actual) // 2, MEMORY)
        keep = 1 - len(actual) / self.steps
        moves, theirs = np.abs(actual[1:] - actual[:-1]), np.abs(baseline[1:] - baseline[:-1])
        mean = np.full(len(moves), (1 - keep) / len(moves))
        self.travel = keep * self.travel + mean @ moves
        self.baseline_travel = keep * self.baseline_travel + mean @ theirs
        worth = (baseline_cost - cost) / (AMPLE_SAVING * max(cost, self.cost, TINY))
        self.worth = keep * self.worth + (1 - keep) * min(max(worth, 0.05), 1.0)
        if UPSET * cost < self.cost:
            keep = min(keep, UPSET_KEPT)
        self.cost = keep * (self.cost or cost) + (1 - keep) * cost
        self.square = keep * self.square + (1 - keep) * (moves**2).sum(axis=0) / len(moves)

    def charges(self, weight: float, cost: Quadratic, tightness: float) -> Array:
        """Return the charge for a unit square of each input's move."""
        # An upset from before the plan took over says nothing of what its moves are worth.
        excess = min(max(self.cost or cost.excess, cost.usual_excess), cost.excess)
        share = weight * self._share
        if self._compared:
            theirs = np.sum(self.baseline_travel / self._span + 1e-4)
            ratio = np.sum(self.travel / self._span) / theirs
            power = GENTLE + tightness * (STEEP - GENTLE)
            factor = ratio if ratio < 1 else max(ratio / RESTLESS, 1.0) ** power
            share *= min(max(factor, LEAST_FACTOR), MOST_FACTOR)
        else:
            # Where control saves little, a full charge would shrink the moves to nothing.
            share *= UNCOMPARED * self.worth**2
        usual = np.sum(self._hold * self.square / self._span**2 + self._least**2)
        charges = np.maximum(share / usual / self._span**2, RATE_CHARGE / self._rate**2)
        return np.asarray(self._hold * excess * charges)
