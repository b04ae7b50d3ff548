"""What the baseline was measured to do, as a function of the circumstances."""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.state import Stateful, stored
from pronc_control.supervisor.logbook import COST, OUTSIDE, SEVERITY, Block

MEMORY = 256
"""In blocks that the baseline drove."""
AGEING = 1 / 600
"""What is lost of a measurement's weight in any block."""
RIDGE = 3.0
"""The blocks' worth of belief that a circumstance makes the same difference to either side's cost
or, if the learner's is not compared, none. A few days of the baseline say little of the seasons."""
FAMILIAR = 4.0
"""Nothing is expected where the leverage is above this."""
OUTCOMES = OUTSIDE + 1


class Yardstick(Stateful):
    """A ridge regression of each part of a block's outcome on its circumstances."""

    STATE = stored("sums", "others", "seen", "mean", "variance", "weights", "spread", "noise")

    def __init__(self, size: int) -> None:
        self.sums = np.zeros((size + OUTCOMES, size + OUTCOMES))
        self.others = np.zeros((size, size + 1))
        """The like sums of the learner's circumstances and cost."""
        self.seen = 0
        self.mean, self.variance = np.zeros((2, size))
        """Of the circumstances, whoever drove. They set the scale of the ridge."""
        self.weights = np.zeros((size, OUTCOMES))
        self.spread = np.zeros((size, size))
        self.noise = np.zeros(OUTCOMES)
        """The standard deviation of a block's outcome, given its circumstances."""

    @property
    def blocks(self) -> float:
        return float(self.sums[0, 0])

    @property
    def severity(self) -> float:
        """Its root mean square."""
        squares = self.sums.diagonal()[len(self.mean) + SEVERITY]
        return float(np.sqrt(squares / self.blocks)) if self.blocks else 0.0

    @property
    def outside(self) -> float:
        """The share of the baseline's steps that were out of range."""
        return float(self.sums[0, -1]) / self.blocks if self.blocks else 0.0

    def see(self, block: Block) -> None:
        """Take any block."""
        self.seen = min(self.seen + 1, MEMORY)
        gap = block.circumstances - self.mean
        self.mean = self.mean + gap / self.seen
        self.variance += (gap * (block.circumstances - self.mean) - self.variance) / self.seen
        self.sums *= 1 - AGEING

    def measure(self, block: Block) -> None:
        """Take a block that the baseline drove, with a cost."""
        row = np.concatenate([block.circumstances, block.outcome])
        self.sums = self.sums * (1 - 1 / MEMORY) + np.outer(row, row)
        self.fit()

    def compare(self, block: Block) -> None:
        """Take a block that the learner drove, with a cost."""
        row = np.append(block.circumstances, block.cost)
        self.others = self.others * (1 - 1 / MEMORY) + np.outer(block.circumstances, row)
        if self.blocks:
            self.fit()

    def outdate(self, kept: float) -> None:
        """Keep this share of the measurements' weight, as the plant has changed since."""
        self.sums *= kept

    def fit(self) -> None:
        size = len(self.mean)
        gram, cross = self.sums[:size, :size], self.sums[:size, size:]
        self.spread = self._inverse(gram)
        self.weights = self.spread @ cross
        if self.others.any():
            likeness = self._inverse(self.others[:, :-1]) @ self.others[:, -1]
            self.weights[:, COST] += self.spread @ (RIDGE * self.variance * likeness)
        explained = np.sum(self.weights * (2 * cross - gram @ self.weights), axis=0)
        freedom = max(self.blocks - float(np.vdot(self.spread, gram)), 1.0)
        self.noise = np.sqrt((self.sums.diagonal()[size:] - explained).clip(min=0) / freedom)

    def _inverse(self, gram: Array) -> Array:
        ridged = gram + np.diag(RIDGE * self.variance + 1e-9 * gram.diagonal() + 1e-200)
        units = np.sqrt(ridged.diagonal())
        scales = np.outer(units, units)
        return np.asarray(np.linalg.inv(ridged / scales) / scales)

    def knows(self, circumstances: Array) -> bool:
        if not self.blocks:
            return False
        if self.leverage(circumstances) > FAMILIAR:
            self.fit()  # the ridge may date from before such circumstances were ever seen
        return self.leverage(circumstances) <= FAMILIAR

    def expected(self, circumstances: Array) -> Array:
        """Return the baseline's outcome. Given a sum of circumstances, it is the sum."""
        outcome: Array = circumstances @ self.weights
        outcome[1:] = outcome[1:].clip(0, None)
        return outcome

    def leverage(self, circumstances: Array) -> float:
        """Return the variance of what is expected, over that of one block."""
        with np.errstate(over="ignore"):  # infinite, for a circumstance that has never varied
            return abs(float(circumstances @ self.spread @ circumstances))
