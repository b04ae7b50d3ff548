"""The quadratic that stands in for the cost in a plan.

A plan is made as if there were no noise, so a kink or a band in the cost must be rounded off by the
noise that there is. Matching the mean slope and curvature over the recent signals does that.
"""

from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array, Mask
from pronc_control.auto.algebra import TINY
from pronc_control.auto.cost.model import CostModel

OUTPUT_TRUST = 3.0
"""The minimum lies within this many standard deviations of the errors whose cost was seen."""
CALM = 5.0
"""Signals within this many median deviations of their median are calm."""
NARROWEST = 0.01
"""No spread of a signal counts for less than this share of its mean deviation."""
UNSEEN = 0.03
"""A cost that has been flat so far may rise further out. This share of the excess guards that."""


class StageCost(NamedTuple):
    """For priced signals s it is slope'(s - centre) + (s - centre)' curvature (s - centre) / 2."""

    centre: Array
    slope: Array
    curvature: Array
    spread: Array
    """The standard deviation of each signal in the steps that it was fitted to."""
    rest: Array
    effort: Array
    """Each input also costs effort |u - rest|. No parabola can say that doing nothing is free."""
    starts: Array
    """What it costs to start each staged input, for a unit of its rise."""
    excess: float
    usual_excess: float
    """As in `CostModel`."""
    ahead: bool
    """Whether an action is charged at the outputs that follow it."""


def matched(cost: CostModel, tracked: Mask, ranged: Mask, banded: Mask) -> StageCost:
    """Match the fitted cost. A `tracked` output has a setpoint, and no range to make it free.

    A `banded` one is kept where it is free, so what it costs elsewhere is left out.
    """
    outputs, shape, steered = len(tracked), cost.shape, cost.shape.steered
    signals, weight = cost.weighted()
    # By Stein's lemma, regressing a curve's slope on its signal gives its mean curvature.
    # Doing so for calm steps too keeps a kink stiff enough when rare errors are large.
    values, slopes, scale = signals[:steered], shape.slopes(signals), shape.scale[:steered]
    slopes[:outputs][banded] = 0.0
    rest, effort = shape.kinks()
    effort[:outputs] = 0.0
    if effort @ np.abs(values - rest[:, None]) @ weight < cost.excess / 2:
        effort[:] = 0.0  # the lesser part of the cost, so it is rounded off with the rest
    slopes -= effort[:, None] * np.sign(values - rest[:, None])
    _, _, variance, overall = _regress(values, slopes, np.full((1, len(weight)), 1 / len(weight)))
    distance = np.abs(values - np.median(values, axis=1, keepdims=True))
    usual = CALM * np.median(distance, axis=1, keepdims=True) + NARROWEST * scale[:, None]
    calm = weight / (1 + (distance / usual) ** 2)
    middle, own_slope, _, local = _regress(values, slopes, calm / calm.sum(axis=1, keepdims=True))

    cross = shape.cross_curvature()
    cross[:outputs][banded] = cross.T[:outputs][banded] = 0.0
    centre = np.concatenate([middle, shape.centre[steered:]])
    slope = cross @ (centre - shape.centre) + np.concatenate([own_slope, shape.other_slopes()])
    spread = np.concatenate(
        [np.sqrt(np.maximum(variance, (NARROWEST * scale) ** 2)), shape.scale[steered:]]
    )
    own = np.maximum(overall, local)
    to_setpoint = np.abs(middle[:outputs])
    reach = np.maximum(OUTPUT_TRUST * spread[:outputs], to_setpoint)
    own[:outputs] = np.maximum(own[:outputs], tracked * np.abs(slope[:outputs]) / reach)
    doubt = np.full(steered, np.sqrt(shape.unexplained * (weight @ weight) / 2) + NARROWEST**2)
    doubt[:outputs] += tracked * UNSEEN / outputs
    doubt[:outputs] *= np.where(ranged | banded, NARROWEST**2, 1.0)
    width = spread[:steered].copy()
    width[:outputs] = np.hypot(width[:outputs], tracked * to_setpoint)
    own += doubt * cost.usual_excess / width**2
    priced = slice(cost.priced)
    return StageCost(
        centre[priced],
        slope[priced],
        _convex(own, cross[priced, priced]),
        spread[priced],
        rest[outputs:],
        effort[outputs:],
        np.maximum(slope[cost.priced :], 0.0),
        cost.excess,
        cost.usual_excess,
        ahead=cost.alignment == 1,
    )


def assumed(centre: Array, charges: Array, inputs: int, staged: int) -> StageCost:
    """With no cost to go by, charge for the squares of the errors' distances from a centre."""
    own = np.zeros(len(centre))
    own[: len(charges)] = 2 * charges
    none, free = np.zeros_like(own), np.zeros(inputs)
    return StageCost(centre, none, np.diag(own), none, free, free, free[:staged], 1.0, 1.0, False)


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
    curvature[:steered, :steered] = np.diag(own) + block / max(1.0, -lowest / (1 - UNSEEN))
    curvature[steered:, steered:] = 0.0  # no plan changes what the context alone costs
    return curvature
