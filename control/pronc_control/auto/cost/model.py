"""The cost model: a convex shape fitted to recent costs, and how much of them could be saved."""

import numpy as np
from numpy.typing import NDArray

from pronc_control.arrays import Array, Mask
from pronc_control.auto.algebra import ROUNDING, TINY
from pronc_control.auto.cost.samples import ALIGNMENTS, BLOCK, CostSamples
from pronc_control.auto.cost.shape import CostShape
from pronc_control.state import Stateful, stored

CHANCE = 25
"""A fit to pure noise explains less than this many samples' worth of variance."""
TAIL = 0.05
"""The cost's floor is the value that this share of the steps get below."""
BETTER = 0.8
"""Another alignment wins if it leaves less than this share of the error."""
SURPRISES = 4
"""So many blocks in a row, each so many times worse predicted than usual, are a change of cost."""
USUAL_BLOCKS = 13
"""The usual excess cost is the median of so many of the latest blocks."""
CALMEST = 0.001
"""It is taken to be at least this share of the mean."""


class CostModel(Stateful):
    """No level of the cost is used, only differences, so its offset and unit do not matter.

    Its signals are the errors, the inputs and the context, and then each staged input's rise.
    """

    STATE = stored(
        "samples", "shape", "alignment", "rival", "excess", "usual_excess", "misfit", "surprises"
    )

    def __init__(self, outputs: int, rest: Array, context: int, staged: NDArray[np.intp]) -> None:
        """`rest` is where each input's cost is likeliest to have a kink."""
        self._sizes = outputs, len(rest), context, len(staged)
        self._outputs, self._staged = outputs, outputs + staged
        self._anchors = np.concatenate([np.zeros(outputs), rest])
        self.priced = outputs + len(rest) + context
        """How many signals come before the rises."""
        self.samples = CostSamples(outputs, len(rest) + context + len(staged))
        self.shape = CostShape(*self._sizes)
        self.alignment = self.rival = 0
        self.excess = 0.0
        """The mean cost above its floor: what control could at most save. Zero with no model."""
        self.usual_excess = 0.0
        """The same, in the median of the latest blocks of steps."""
        self.misfit = 0.0
        """The usual error in a new block, as a share of how much its costs should vary."""
        self.surprises = 0

    @property
    def ready(self) -> bool:
        return self.samples.stored >= 2

    @property
    def explains(self) -> bool:
        """Whether the signals account for more of the cost than they would by chance."""
        return (1 - self.shape.unexplained) * self.samples.costs.size > CHANCE

    @property
    def has_changed(self) -> bool:
        return self.surprises == SURPRISES

    def add(self, before: Array, change: Array, after: Array, cost: float) -> None:
        """Take a step: the priced signals on each side of it, the outputs' change, and the cost."""
        errors, steered = before[: self._outputs], self.shape.steered
        rises = np.maximum(after - before, 0.0)[self._staged] if len(self._staged) else ()
        self.samples.add(
            (errors, errors + change, after[:steered], before[steered:], rises, (cost,))
        )

    def surprised(self) -> bool:
        """Score the newest block, and return whether it belies the shape."""
        if not self.excess:
            return False
        newest = int(self.samples.ages[: self.samples.stored].argmin())
        signals = self.samples.signals(self.alignment)[:, newest * BLOCK : (newest + 1) * BLOCK]
        predicted = self.shape(signals)
        errors = np.sort(self.samples.costs[newest] - predicted)[SURPRISES:-SURPRISES]
        misfit = float(np.ptp(errors) / (np.ptp(predicted) + self.usual_excess))
        if misfit <= max(SURPRISES * self.misfit, TAIL):
            self.misfit, self.surprises = self.misfit + (misfit - self.misfit) / USUAL_BLOCKS, 0
            return False
        self.surprises += 1
        if self.has_changed:
            self.misfit = misfit
        return True

    def forget(self) -> None:
        """Drop what came before the change."""
        self.samples.forget(kept=SURPRISES)
        self.surprises = 0

    def fit(self, tracked: Mask, ranged: Mask) -> None:
        """Fit the present alignment and one of the others, which must do clearly better to win."""
        costs = self.samples.costs
        ordered = np.sort(costs, axis=None)
        tail = int(TAIL * len(ordered))
        above = costs - ordered[tail]
        typical = above.clip(0, ordered[-1 - tail] - ordered[tail]).mean()
        if typical <= ROUNDING * abs(ordered[tail]):
            typical = np.abs(above).mean() + TINY
        # Relative errors, so that neither a transient nor a wild cost decides the shape.
        weight = self.samples.weights[:, None] / (np.abs(above) / typical + 2) ** 2

        def fitted(alignment: int) -> CostShape:
            shape, signals = CostShape(*self._sizes), self.samples.signals(alignment)
            shape.place_knots(signals, self._anchors, self.shape.edges())
            shape.fit(signals, above, weight, ranged, self.shape)
            return shape

        self.shape = fitted(self.alignment)
        if self.shape.unexplained > CALMEST**2:
            self.rival = self.rival % (ALIGNMENTS - 1) + 1
            other = (self.alignment + self.rival) % ALIGNMENTS
            if (rival := fitted(other)).unexplained < BETTER * self.shape.unexplained:
                self.shape, self.alignment = rival, other
        self._measure(tracked)

    def shares(self) -> Array:
        """Return the share of the excess cost that each output's errors account for."""
        signals, weight = self.weighted()
        curves = self.shape.curves(signals[: self._outputs])
        return np.asarray((curves - curves.min(axis=1, keepdims=True)) @ weight / self.excess)

    def weighted(self) -> tuple[Array, Array]:
        """Return the samples' signals, and weights that sum to one."""
        weight = np.repeat(self.samples.weights, BLOCK)
        return self.samples.signals(self.alignment), weight / weight.sum()

    def _measure(self, tracked: Mask) -> None:
        """Work out how much cost there is to save, which leaves out what the context adds."""
        signals, weight = self.weighted()
        signals[self.shape.steered :] = self.shape.centre[self.shape.steered :, None]
        costs = self.shape(signals)
        signals[: self._outputs] *= ~tracked[:, None]
        on_target = np.median(self.shape(signals[:, :: BLOCK // 2]))
        excess = np.maximum(costs - min(np.sort(costs)[int(TAIL * len(costs))], on_target), 0.0)
        self.excess = float(weight @ excess) if weight @ excess > TINY else 0.0
        newest = np.argsort(self.samples.ages[: self.samples.stored])[:USUAL_BLOCKS]
        usual = float(np.median(excess.reshape(self.samples.stored, -1)[newest].mean(axis=1)))
        self.usual_excess = min(max(usual, CALMEST * self.excess), self.excess)
