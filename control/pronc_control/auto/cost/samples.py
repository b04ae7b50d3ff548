"""A bounded store of the costs seen, with the signals that may explain them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from pronc_control.arrays import Array
from pronc_control.auto.algebra import TINY
from pronc_control.state import Stateful, stored

BLOCK, BLOCKS = 16, 36
"""Steps are learned from so many at a time, and so many such blocks of costs are kept."""
ALIGNMENTS = 3
"""A cost may be charged on the old error, the new output against the old setpoint, or the new."""
MEMORY = 400
"""Steps in which a sample's weight falls by a factor of e."""
LEAST_WEIGHT = 0.02
"""Old samples are kept because they alone show some part of the shape, so they still count."""
WITNESSES = 6
"""For this many signals, a block that holds an extreme is kept for this many memories longer."""


class CostSamples(Stateful):
    """Blocks of consecutive rows: (errors in each alignment, inputs, context, cost).

    A new block replaces an old and uneventful one. Rare large errors are thus kept for longer:
    they alone show the cost's shape far from the optimum.
    """

    STATE = stored("blocks", "ages", "stored", "pending", "filled")

    def __init__(self, outputs: int, others: int) -> None:
        self._outputs = outputs
        width = ALIGNMENTS * outputs + others + 1
        self._watched = [*range(outputs), *range(ALIGNMENTS * outputs, width - 1)][:WITNESSES]
        self.blocks = np.zeros((BLOCKS, BLOCK, width))
        self.ages = np.zeros(BLOCKS)
        self.stored = 0
        self.pending = np.zeros((BLOCK, width))
        self.filled = 0

    @property
    def costs(self) -> Array:
        """One row for each block."""
        return self.blocks[: self.stored, :, -1]

    @property
    def weights(self) -> Array:
        """One for each block."""
        return np.maximum(np.exp(-self.ages[: self.stored] / MEMORY), LEAST_WEIGHT)

    def signals(self, alignment: int) -> Array:
        """Return (errors, inputs, context) with one column for each sample."""
        rows = self.blocks[: self.stored].reshape(self.stored * BLOCK, -1)
        errors = rows.T[alignment * self._outputs : (alignment + 1) * self._outputs]
        return np.concatenate((errors, rows.T[ALIGNMENTS * self._outputs : -1]))

    def add(self, parts: Sequence[ArrayLike]) -> None:
        """Take a row in parts."""
        np.concatenate(parts, out=self.pending[self.filled])
        self.filled = (self.filled + 1) % BLOCK
        if self.filled:
            return
        self.ages += BLOCK
        slot = self.stored if self.stored < BLOCKS else self._least_telling()
        self.blocks[slot], self.ages[slot] = self.pending, 0.0
        self.stored = min(self.stored + 1, BLOCKS)

    def forget(self, kept: int) -> None:
        """Age all but the newest blocks, so that they hardly count and are the first to go."""
        self.ages[self.ages >= kept * BLOCK] += 2 * WITNESSES * MEMORY

    def _least_telling(self) -> int:
        ordered = np.sort(self.costs, axis=1)
        spread = ordered[:, -2] - ordered[:, 1]
        eventful = np.log1p(spread / (spread.mean() + TINY))
        staleness = self.ages - 2 * MEMORY * eventful
        # The blocks that reach furthest in each signal are the only witnesses of the cost there.
        watched = self.blocks[:, :, self._watched]
        extremes = np.concatenate(
            [watched.min(axis=1).argmin(axis=0), watched.max(axis=1).argmax(axis=0)]
        )
        staleness[extremes] = np.minimum(
            staleness[extremes], self.ages[extremes] - WITNESSES * MEMORY
        )
        return int(np.argmax(staleness))
