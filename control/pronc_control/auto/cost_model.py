"""The cost model: a convex shape fitted to recent costs, and how much of them could be saved."""

import math

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.algebra import TINY
from pronc_control.auto.cost_samples import ALIGNMENTS, BLOCK, CostSamples
from pronc_control.auto.cost_shape import CostShape
from pronc_control.state import Stateful, stored

CHANCE = 25
"""A fit to pure noise explains less than this many samples' worth of variance."""
USUAL_BLOCKS = 13
CALMEST = 0.001
"""The usual excess cost is taken to be at least this share of the mean."""
LEAST_WEIGHT = 0.02
"""Old samples are kept because they alone show some part of the shape, so they still count."""
FAMILIAR = 0.25
"""Errors are familiar within the range in which costs were seen, and this share of it beyond."""
CHANGE_BLOCKS = 4
"""This many badly predicted blocks in a row mean that the cost has changed its shape."""


class CostModel(Stateful):
    """No level of the cost is used, only differences, so its offset and unit do not matter."""

    STATE = stored(
        *("samples", "shape", "draft", "alignment", "draft_alignment", "rival", "misfit"),
        *("surprises", "cheapest", "excess", "usual_excess", "familiar"),
    )

    def __init__(self, outputs: int, rest: Array, context: int) -> None:
        """`rest` is where each input's cost is likeliest to have a kink."""
        self._outputs, inputs = outputs, len(rest)
        self._has_context = context > 0
        self._anchors = np.concatenate([np.zeros(outputs), rest])
        signals = outputs + inputs + context
        self.samples = CostSamples(outputs, inputs + context)
        self.shape = CostShape(outputs, inputs, context)
        self.draft = CostShape(outputs, inputs, context)
        self.alignment = self.draft_alignment = self.rival = 0
        self.misfit = 0.0
        self.surprises = 0
        self.cheapest = np.zeros(signals)
        """Signals at which the cost is at its floor."""
        self.excess = 0.0
        """The mean cost above its floor: what control could at most save. Zero with no model."""
        self.usual_excess = 0.0
        """The same, in the median of the latest blocks of steps."""
        self.familiar = [[-math.inf, math.inf]] * outputs

    @property
    def ready(self) -> bool:
        return self.samples.stored >= 2

    @property
    def explains(self) -> bool:
        """Whether the signals account for more of the cost than they would by chance."""
        return (1 - self.shape.unexplained) * self.shape.rows > CHANCE

    def add(self, before: Array, change: Array, after: Array, cost: float) -> None:
        """Take a step: the priced signals on each side of it, the outputs' change, and the cost."""
        errors, steered = before[: self._outputs], self.shape.steered
        row = (errors, errors + change, after[:steered], before[steered:], (cost,))
        if self.samples.add(row) and self.excess:
            self._watch_for_change(self.samples.pending)

    def gather(self, *, rival: bool) -> None:
        """Begin a fit, in the present alignment or in the next of the others."""
        self.draft_alignment = self.alignment
        if rival:
            self.rival = self.rival % (ALIGNMENTS - 1) + 1
            self.draft_alignment = (self.alignment + self.rival) % ALIGNMENTS
        costs = self.samples.costs
        ordered = np.sort(costs, axis=None)
        floor, high = ordered[len(ordered) // 20], ordered[-1 - len(ordered) // 20]
        typical = np.minimum(np.maximum(ordered, floor), high).mean() - floor
        if typical <= 1e-12 * abs(floor):
            typical = np.abs(ordered - floor).mean() + TINY
        # Relative errors, so that neither a transient nor a wild cost decides the shape.
        trust = self.samples.trust[: len(costs)] * np.maximum(self.samples.weights, LEAST_WEIGHT)
        weight = trust[:, None] / (np.abs(costs - floor) / typical + 2) ** 2
        signals = self.samples.signals(self.draft_alignment)
        self.draft.gather(signals, costs - floor, weight, self._anchors, self.shape)

    def solve(self) -> None:
        """End the fit that was begun, if any. Another alignment must fit clearly better."""
        if not self.draft.within.size:
            return
        self.draft.solve()
        better = self.draft.unexplained < 0.8 * self.shape.unexplained
        if better or self.draft_alignment == self.alignment:
            self.shape, self.draft, self.alignment = self.draft, self.shape, self.draft_alignment

    def measure(self, has_setpoint: Array) -> None:
        """Work out how much cost there is to save, which leaves out what the context adds."""
        signals, weight = self.thinned()
        as_seen = signals.copy()
        signals[self.shape.steered :] = self.shape.centre[self.shape.steered :, None]
        on_target = signals[:, ::8].copy()
        on_target[: self._outputs] *= 1 - has_setpoint[:, None]
        both = np.hstack([signals, on_target])
        costs, count = self.shape(both), len(weight)
        seen, ideal = np.argsort(costs[:count]), count + np.argsort(costs[count:])
        cheapest = min(seen[count // 20], ideal[len(ideal) // 2], key=costs.__getitem__)
        self.cheapest = both[:, cheapest].copy()
        excess = np.maximum(costs[:count] - costs[cheapest], 0.0)
        self.excess = float(weight @ excess) if weight @ excess > TINY else 0.0
        predicted = self.shape(as_seen) if self._has_context else costs[:count]
        self._weigh_blocks(excess.reshape(self.samples.stored, -1), predicted)
        newest = np.argsort(self.samples.ages[: self.samples.stored])[:USUAL_BLOCKS]
        recent = np.sort(excess.reshape(self.samples.stored, -1)[newest].sum(axis=1))
        usual = float(recent[len(recent) // 2]) * self.samples.stored / count
        self.usual_excess = min(max(usual, CALMEST * self.excess), self.excess)
        low, high = self.shape.extent[:, : self._outputs]
        margin = FAMILIAR * (high - low)
        self.familiar = np.transpose([low - margin, high + margin]).tolist()

    def is_strange(self, signals: Array) -> bool:
        """Whether any error among these priced signals is far beyond all whose cost was seen."""
        for error, (low, high) in zip(signals.tolist(), self.familiar, strict=False):
            if not low <= error <= high:
                return True
        return False

    def mean_excess(self, first: Array, second: Array) -> tuple[float, float]:
        """Return the mean cost above the floor for each of two blocks of signals, given in rows."""
        signals = np.vstack([first, second, self.cheapest]).T
        if self._has_context:
            signals[self.shape.steered :, -1] = first[:, self.shape.steered :].mean(axis=0)
        *costs, floor = self.shape(signals).tolist()
        steps = len(first)
        return sum(costs[:steps]) / steps - floor, sum(costs[steps:]) / steps - floor

    def unknown(self, errors: Array) -> float:
        """Return a stiff guess at the cost of errors, given in rows, beyond any that were seen."""
        low, high = self.shape.extent[:, : self._outputs]
        beyond = errors - errors.clip(np.minimum(low, 0.0), np.maximum(high, 0.0))
        distances = beyond / self.shape.scale[: self._outputs]
        return self.excess * float(np.sum(distances**2)) / len(errors)

    def thinned(self) -> tuple[Array, Array]:
        """Return every other sample and its weight, which is plenty for averages."""
        weight = np.repeat(self.samples.weights, BLOCK // 2)
        return self.samples.signals(self.alignment)[:, ::2].copy(), weight / weight.sum()

    def _weigh_blocks(self, excess: Array, predicted: Array) -> None:
        """Distrust the blocks that are explained far worse than the median one."""
        errors = self.samples.costs[:, ::2] - predicted.reshape(excess.shape)
        misfit = np.ptp(errors, axis=1) / (excess.sum(axis=1) / len(excess[0]) + self.excess + TINY)
        usual = np.sort(misfit)[len(misfit) // 2]
        suspicion = np.minimum(misfit / (3 * usual + 0.03), 1e3)
        self.samples.trust[: len(misfit)] = 1 / (1 + suspicion**2)

    def _watch_for_change(self, rows: Array) -> None:
        predicted = self.shape(self.samples.select(rows, self.alignment))
        errors = sorted((rows[:, -1] - predicted).tolist())
        variation = float(np.ptp(predicted) + (self.usual_excess * self.excess) ** 0.5)
        misfit = (errors[-4] - errors[3]) / variation
        if misfit > max(4 * self.misfit, 0.08):
            self.surprises += 1
        else:
            self.surprises = 0
            self.misfit += 0.1 * (misfit - self.misfit)
        if self.surprises == CHANGE_BLOCKS:
            self.samples.start_over(CHANGE_BLOCKS - 1)
            self.surprises, self.misfit = 0, misfit
