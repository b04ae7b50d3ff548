"""The cost model: a convex shape fitted to recent costs, and the quadratic that plans use."""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.algebra import TINY
from pronc_control.auto.cost_samples import ALIGNMENTS, BLOCK, CostSamples
from pronc_control.auto.cost_shape import CostShape
from pronc_control.state import Stateful

CHANGE_BLOCKS = 3
"""This many badly predicted blocks in a row mean that the cost has changed its shape."""
TRUST = 3.0
"""A plan may aim an output this many standard deviations from where costs were seen."""
DOUBT = 1.0


class CostModel(Stateful):
    """Near recent signals s, the cost is about slope'(s - centre) + |s - centre|^2_curvature / 2.

    No level of the cost is used anywhere, only differences, so its offset and unit do not matter.
    """

    STATE = (
        *("samples", "shape", "alignment", "rival", "misfit", "surprises"),
        *("centre", "slope", "curvature", "excess", "usual_excess"),
    )

    def __init__(self, outputs: int, inputs: int, context: int) -> None:
        self._sizes = (outputs, inputs, context)
        signals = outputs + inputs + context
        self.samples = CostSamples(outputs, inputs + context)
        self.shape = CostShape(*self._sizes)
        self.alignment = 0
        self.rival = 0
        self.misfit = 0.0
        self.surprises = 0
        self.centre = np.zeros(signals)
        self.slope = np.zeros(signals)
        self.curvature = np.zeros((signals, signals))
        self.excess = 0.0
        """The mean cost above its floor: what control could at most save. Zero with no model."""
        self.usual_excess = 0.0
        """The same, for recent steps and without the rare large costs."""

    def add(self, row: Array) -> None:
        if self.samples.add(row) and self.excess:
            self._watch_for_change(self.samples.pending)

    def fit(self, anchors: Array) -> None:
        self._fit(self.shape, self.alignment, anchors)

    def try_another_alignment(self, anchors: Array) -> None:
        self.rival = self.rival % (ALIGNMENTS - 1) + 1
        alignment = (self.alignment + self.rival) % ALIGNMENTS
        shape = CostShape(*self._sizes)
        shape.restore(self.shape.state())
        self._fit(shape, alignment, anchors)
        if shape.unexplained < 0.8 * self.shape.unexplained:
            self.shape, self.alignment = shape, alignment

    def approximate(self, has_setpoint: Array) -> None:
        """Work out the quadratic, and how much cost there is to save."""
        outputs, steered = self._sizes[0], self.shape.steered
        signals = self.samples.signals(self.alignment)
        weight = np.repeat(self.samples.weights, BLOCK)
        weight /= weight.sum()
        self._measure_excess(signals, weight, has_setpoint)
        if not self.excess:
            return

        # By Stein's lemma, regressing a curve's slope on its signal gives its mean curvature.
        # Doing so for calm steps too keeps a kink stiff enough when rare errors are large.
        values, slopes = signals[:steered], self.shape.slopes(signals)
        _, _, variance, overall = _regress(values, slopes, weight[None])
        distance = values - np.median(values, axis=1, keepdims=True)
        usual = np.median(np.abs(distance), axis=1, keepdims=True) + TINY
        calm = weight / (1 + (distance / (5 * usual)) ** 2)
        centre, slope, _, local = _regress(values, slopes, calm / calm.sum(axis=1, keepdims=True))
        own = np.maximum(overall, local)

        self.centre = np.concatenate([centre, self.shape.centre[steered:]])
        cross = self.shape.cross_curvature()
        self.slope = cross @ (self.centre - self.shape.centre)
        self.slope[:steered] += slope
        scale = self.shape.scale[:steered]
        spread = np.sqrt(np.maximum(variance, 1e-4 * scale**2))
        reach = np.maximum(TRUST * spread[:outputs], np.abs(centre[:outputs]) * has_setpoint)
        own[:outputs] = np.maximum(own[:outputs], np.abs(self.slope[:outputs]) / reach)
        doubt = DOUBT * np.sqrt(self.shape.unexplained * (weight @ weight)) + 1e-6
        own += doubt * self.usual_excess / spread**2
        self.curvature = _convex(own, cross)

    def _fit(self, shape: CostShape, alignment: int, anchors: Array) -> None:
        costs = self.samples.costs
        ordered = np.sort(costs, axis=None)
        floor, high = ordered[len(ordered) // 20], ordered[-1 - len(ordered) // 20]
        typical = np.mean(ordered.clip(floor, high)) - floor
        typical = typical or np.mean(np.abs(ordered - floor)) or 1.0
        # Relative errors, so that neither a transient nor a wild cost decides the shape.
        weight = self.samples.weights[:, None] / (np.abs(costs - floor) / typical + 2) ** 2
        shape.fit(self.samples.signals(alignment), costs - floor, weight, anchors)

    def _measure_excess(self, signals: Array, weight: Array, has_setpoint: Array) -> None:
        costs = self.shape(signals)
        on_target = signals[:, ::4].copy()
        on_target[: len(has_setpoint)] *= 1 - has_setpoint[:, None]
        floor = min(np.sort(costs)[len(costs) // 20], np.mean(self.shape(on_target)))
        excess = np.maximum(costs - floor, 0.0)
        self.excess = float(weight @ excess) if weight @ excess > TINY else 0.0
        capped = np.minimum(excess, np.sort(excess)[-1 - len(excess) // 10])
        self.usual_excess = max(float(weight**3 @ capped / np.sum(weight**3)), 0.01 * self.excess)

    def _watch_for_change(self, rows: Array) -> None:
        predicted = self.shape(self.samples.select(rows, self.alignment))
        errors = np.sort(rows[:, -1] - predicted)
        spread = errors[-4] - errors[3]
        misfit = float(spread / (np.ptp(predicted) + self.usual_excess))
        if misfit > max(4 * self.misfit, 0.08):
            self.surprises += 1
        else:
            self.surprises = 0
            self.misfit += 0.1 * (misfit - self.misfit)
        if self.surprises == CHANGE_BLOCKS:
            self.samples.keep_newest(CHANGE_BLOCKS)
            self.surprises, self.misfit = 0, misfit


def _regress(values: Array, slopes: Array, weight: Array) -> tuple[Array, Array, Array, Array]:
    """Return, by row, the mean value, the mean slope, the variance and the slope's own slope."""
    mean = (weight * values).sum(axis=1)
    distance = values - mean[:, None]
    variance = (weight * distance**2).sum(axis=1)
    slope = (weight * slopes).sum(axis=1)
    gradient = (weight * distance * (slopes - slope[:, None])).sum(axis=1) / (variance + TINY)
    return mean, slope, variance, np.maximum(gradient, 0.0)


def _convex(own: Array, cross: Array) -> Array:
    """Join the curves' curvatures to as much of the cross terms as keeps the sum convex."""
    steered = len(own)
    block = cross[:steered, :steered]
    lowest = np.linalg.eigvalsh(block / np.outer(np.sqrt(own), np.sqrt(own)))[0]
    curvature = cross.copy()
    curvature[:steered, :steered] = np.diag(own) + block / max(1.0, -lowest / 0.95)
    return curvature
