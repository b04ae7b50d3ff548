"""A bounded store of the costs seen, with the signals that may explain them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from pronc_control.arrays import Array
from pronc_control.auto.algebra import TINY
from pronc_control.state import Stateful, stored

BLOCK, BLOCKS = 16, 36
ALIGNMENTS = 3
"""A cost may be charged on the old error, the new output against the old setpoint, or the new."""
MEMORY = 400
"""Steps in which a sample's weight falls by a factor of e."""
WITNESSES = 2
"""Blocks that outlive a change of shape, in case it was a small one."""
LONG_MEMORY = 3000
"""For how much longer a block is kept if it holds a signal's extreme."""


class CostSamples(Stateful):
    """Blocks of consecutive rows: (errors in each alignment, inputs, context, cost).

    A new block replaces an old and uneventful one. Rare large errors are thus kept for longer:
    they alone show the cost's shape far from the optimum.
    """

    STATE = stored("blocks", "ages", "trust", "stored", "pending", "filled")

    def __init__(self, outputs: int, others: int) -> None:
        self._outputs = outputs
        width = ALIGNMENTS * outputs + others + 1
        self._watched = [*range(outputs), *range(ALIGNMENTS * outputs, width - 1)][: BLOCKS // 6]
        self.blocks = np.zeros((BLOCKS, BLOCK, width))
        self.ages = np.zeros(BLOCKS)
        self.trust = np.ones(BLOCKS)
        """Low for a block that no shape explains, as when a tariff changed within it."""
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
        return np.exp(-self.ages[: self.stored] / MEMORY)

    def signals(self, alignment: int) -> Array:
        """Return (errors, inputs, context) with one column for each sample."""
        return self.select(self.blocks[: self.stored].reshape(self.stored * BLOCK, -1), alignment)

    def select(self, rows: Array, alignment: int) -> Array:
        errors = rows.T[alignment * self._outputs : (alignment + 1) * self._outputs]
        return np.concatenate((errors, rows.T[ALIGNMENTS * self._outputs : -1]))

    def add(self, parts: Sequence[ArrayLike]) -> bool:
        """Take a row in parts. Return whether it completed a block, which `pending` then holds."""
        np.concatenate(parts, out=self.pending[self.filled])
        self.filled = (self.filled + 1) % BLOCK
        if self.filled:
            return False
        self.ages += BLOCK
        slot = self.stored if self.stored < BLOCKS else self._least_telling()
        self.blocks[slot], self.ages[slot], self.trust[slot] = self.pending, 0.0, 1.0
        self.stored = min(self.stored + 1, BLOCKS)
        return True

    def start_over(self, count: int) -> None:
        """Keep the newest blocks, and as old ones the few that show the most of the old shape."""
        order = np.argsort(self.ages[: self.stored], kind="stable")
        newest, older = order[:count], order[2 * count :]
        spread = np.ptp(self.costs[older], axis=1) * self.trust[older]
        kept = np.concatenate([newest, older[np.argsort(-spread, kind="stable")[:WITNESSES]]])
        self.stored = len(kept)
        self.blocks[: self.stored], self.ages[: self.stored] = self.blocks[kept], self.ages[kept]
        self.ages[count : self.stored] += 4 * MEMORY
        self.trust[:] = 1.0

    def _least_telling(self) -> int:
        ordered = np.sort(self.costs, axis=1)
        spread = (ordered[:, -2] - ordered[:, 1]) * self.trust
        eventful = np.log1p(spread / (spread.mean() + TINY))
        staleness = self.ages - 1.5 * MEMORY * eventful
        # The blocks that reach furthest in each signal are the only witnesses of the cost there.
        watched = self.blocks[:, :, self._watched]
        extremes = np.concatenate(
            [watched.min(axis=1).argmin(axis=0), watched.max(axis=1).argmax(axis=0)]
        )
        staleness[extremes] = np.minimum(staleness[extremes], self.ages[extremes] - LONG_MEMORY)
        return int(np.argmax(staleness))
