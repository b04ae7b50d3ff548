"""The disturbances and cost weights of PRONC's Section 5.1, and the poster's curvature regimes."""

import math
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from pronc_control.arrays import Array
from pronc_control.settings import InvalidInputError

Noise = Literal["gaussian", "sinusoid", "walk"]
Change = Literal["fixed", "gradual", "abrupt", "mixture"]
Regime = Literal["convex", "quadratic", "corrupted", "decaying"]

PAIRS = (("gaussian", "sinusoid"), ("gaussian", "walk"), ("sinusoid", "walk"))
DISTURBANCES = (
    *get_args(Noise),
    *(f"{first}-{second}-{how}" for how in ("switch", "mixture") for first, second in PAIRS),
)
COSTS = (*get_args(Change), *get_args(Regime))
STAGES = 5


class Weights(NamedTuple):
    """The cost at step t is the sum of `diagonal[t]` times the squares of (y, u)."""

    diagonal: Array
    curvature: Array
    """alpha_t, which no weight of step t is below."""


def disturbances(pattern: str, rng: np.random.Generator, steps: int, states: int) -> Array:
    """Return xi_t, one row for each step."""
    if pattern not in DISTURBANCES:
        raise InvalidInputError(f"disturbance: {pattern!r} is not one of {', '.join(DISTURBANCES)}")
    if pattern == "gaussian":
        return rng.standard_normal((steps, states))
    if pattern == "sinusoid":
        return np.tile(np.sin(np.arange(steps)[:, None] / (20 * np.pi)), states)
    if pattern == "walk":
        return rng.normal(0.0, 1 / math.sqrt(steps), (steps, states)).cumsum(axis=0)
    *names, how = pattern.split("-")
    first, second = (disturbances(name, rng, steps, states) for name in names)
    use_first = np.arange(steps) < steps / 2 if how == "switch" else rng.random(steps) < 0.5
    return np.where(use_first[:, None], first, second)


def cost_weights(
    pattern: str, rng: np.random.Generator, steps: int, outputs: int, inputs: int
) -> Weights:
    if pattern not in COSTS:
        raise InvalidInputError(f"cost: {pattern!r} is not one of {', '.join(COSTS)}")
    if pattern in get_args(Regime):
        # Only the first output always counts, so with alpha = 0 the cost is flat in the rest.
        alpha = _regime(pattern, rng, steps)
        return Weights(alpha[:, None] + np.eye(1, outputs + inputs), alpha)
    pair = _change(pattern, rng, steps)
    return Weights(np.repeat(pair, [outputs, inputs], axis=1), pair.min(axis=1))


def stage_of(steps: int) -> NDArray[np.int64]:
    """Return the stage of each step."""
    return np.arange(steps) * STAGES // steps


def _change(pattern: str, rng: np.random.Generator, steps: int) -> Array:
    """Return the weights of y and of u."""
    if pattern == "fixed":
        return np.ones((steps, 2))
    if pattern == "gradual":  # shifted up, since the printed weights go below zero
        t = np.arange(steps, dtype=np.float64)
        return np.column_stack([1.1 + np.sin(t / (10 * np.pi)), 1.1 + np.sin(t / (20 * np.pi))])
    if pattern == "abrupt":
        return rng.uniform(0.1, 2.1, (STAGES, 2))[stage_of(steps)]
    return (_change("gradual", rng, steps) + _change("abrupt", rng, steps)) / 2


def _regime(pattern: str, rng: np.random.Generator, steps: int) -> Array:
    if pattern == "decaying":
        return np.arange(1.0, steps + 1) ** -0.25
    alpha = np.full(steps, 0.0 if pattern == "convex" else 1.0)
    if pattern == "corrupted":
        alpha[rng.choice(steps, round(steps**0.75), replace=False)] = 0.0
    return alpha
