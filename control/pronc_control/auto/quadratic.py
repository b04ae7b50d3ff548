"""The quadratic that stands in for the cost in a plan."""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.algebra import TINY
from pronc_control.auto.cost_model import CostModel
from pronc_control.auto.fence import Fence
from pronc_control.state import Stateful, stored

OUTPUT_TRUST, INPUT_TRUST = 3.0, 6.0
"""Its minimum lies within this many standard deviations of where costs were seen."""
UNSEEN = 0.03
"""A cost that has been flat so far may rise further out. This share of the excess guards that."""


class Quadratic(Stateful):
    """For priced signals s it is slope'(s - centre) + (s - centre)' curvature (s - centre) / 2."""

    STATE = stored("centre", "slope", "curvature", "excess", "usual_excess")

    def __init__(self, outputs: int, signals: int) -> None:
        self._outputs = outputs
        self.centre = np.zeros(signals)
        self.slope = np.zeros(signals)
        self.curvature = np.zeros((signals, signals))
        self.excess = self.usual_excess = 0.0
        """As in `CostModel`. Zero when there is nothing to plan for."""

    def match(self, cost: CostModel, setpoint: Array, fence: Fence) -> None:
        """Match the mean slope and curvature of the cost and the fence over the recent signals."""
        has_setpoint = np.isfinite(setpoint)
        outputs, shape, steered = self._outputs, cost.shape, cost.shape.steered
        signals, weight = cost.thinned()
        # By Stein's lemma, regressing a curve's slope on its signal gives its mean curvature.
        # Doing so for calm steps too keeps a kink stiff enough when rare errors are large.
        values, slopes, scale = signals[:steered], shape.slopes(signals), shape.scale[:steered]
        slopes[:outputs] += (2 * fence.charge[0] * fence.beyond(values[:outputs].T, setpoint)).T
        _, _, variance, overall = _regress(
            values, slopes, np.full((1, len(weight)), 1 / len(weight))
        )
        quarter = len(weight) // 4
        low, median, high = np.sort(values, axis=1).T[quarter::quarter][:3, :, None]
        calm = weight / (
            1 + ((values - median) / (2.5 * (high - low) + 0.01 * scale[:, None])) ** 2
        )
        centre, slope, _, local = _regress(values, slopes, calm / calm.sum(axis=1, keepdims=True))

        cross = shape.cross_curvature()
        self.centre = np.concatenate([centre, shape.centre[steered:]])
        self.slope = cross @ (self.centre - shape.centre)
        self.slope[:steered] += slope
        spread = np.sqrt(np.maximum(variance, 1e-4 * scale**2))
        reach = INPUT_TRUST * spread
        to_setpoint = np.abs(centre[:outputs]) * has_setpoint
        reach[:outputs] = np.maximum(OUTPUT_TRUST * spread[:outputs], to_setpoint)
        own = np.maximum(np.maximum(overall, local), np.abs(self.slope[:steered]) / reach)
        doubt = np.full(steered, np.sqrt(shape.unexplained * (weight @ weight) / 2) + 1e-6)
        doubt[:outputs] += has_setpoint * UNSEEN / outputs
        spread[:outputs] = np.hypot(spread[:outputs], to_setpoint)
        own += doubt * cost.usual_excess / spread**2
        aim = centre[:outputs] - self.slope[:outputs] / own[:outputs]
        self.slope[:outputs] += own[:outputs] * fence.beyond(aim, setpoint)
        self.curvature = _convex(own, cross)
        self.excess, self.usual_excess = cost.excess, cost.usual_excess

    def restrain(self, charges: Array) -> None:
        """Add a quadratic form in the inputs' distance from the centre, in usual excess costs."""
        inputs = slice(self._outputs, self._outputs + len(charges))
        self.curvature[inputs, inputs] += 2 * self.usual_excess * charges

    def aim(self, centre: Array, charges: Array) -> None:
        """Put the minimum at this centre, with these charges for the first signals' squares."""
        own = self.curvature.diagonal().copy()
        own[: len(charges)] = 2 * charges
        self.centre = np.concatenate([centre, self.centre[len(centre) :]])
        self.slope, self.curvature = np.zeros_like(self.slope), np.diag(own)

    def assume(self, centre: Array, charges: Array) -> None:
        """With no cost to go by, charge for errors alone, in units of a typical step's cost."""
        self.curvature = np.zeros_like(self.curvature)
        self.aim(centre, charges)
        self.excess, self.usual_excess = 1.0, 0.1

    def clear(self) -> None:
        self.excess = self.usual_excess = 0.0


def _regress(values: Array, slopes: Array, weight: Array) -> tuple[Array, Array, Array, Array]:
    """Return, by row, the mean value, the mean slope, the variance and the slope's own slope."""
    mean, slope = np.vecdot(weight, values), np.vecdot(weight, slopes)
    distance = values - mean[:, None]
    weighted = weight * distance
    variance = np.vecdot(weighted, distance)
    gradient = np.vecdot(weighted, slopes - slope[:, None]) / (variance + TINY)
    return mean, slope, variance, np.maximum(gradient, 0.0)


def _convex(own: Array, cross: Array) -> Array:
    """Join the curves' curvatures to as much of the cross terms as keeps the sum convex."""
    steered, root = len(own), np.sqrt(own)
    block = cross[:steered, :steered]
    lowest = np.linalg.eigvalsh(block / root / root[:, None])[0]
    curvature = cross.copy()
    curvature[:steered, :steered] = np.diag(own) + block / max(1.0, -lowest / 0.95)
    return curvature
