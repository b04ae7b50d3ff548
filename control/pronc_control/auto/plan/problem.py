"""All that a plan is made from. The rest of this package is a function of it, and is not stored."""

from typing import NamedTuple

from pronc_control.arrays import Array


class Problem(NamedTuple):
    """Priced signals s are (errors, inputs, context), f is the filters' state and v a move.

    Each step costs slope'(s - centre) + (s - centre)' curvature (s - centre) / 2 + f' caution f
    + sum(wear v^2 + effort |u - rest|), and counts for `discount` times as much as the one before.
    """

    coefficients: Array
    """The outputs' next change is coefficients @ f."""
    sizes: Array
    """The usual size of each regressor, then of each output's change."""
    noise: Array
    """The standard deviation of each output's one-step error."""
    home: Array
    """Each output's setpoint, or its usual value if it has none."""
    centre: Array
    slope: Array
    curvature: Array
    ahead: bool
    """Whether a move is charged at the outputs that follow it."""
    caution: Array
    wear: Array
    rest: Array
    effort: Array
    starts: Array
    """What it costs to start each staged input, for a unit of its rise."""
    stake: float
    """About how much of a step's cost depends on the action."""
    discount: float
    tail: bool
    """Whether the ranges are kept beyond the horizon too, which gives what is stored its worth."""
