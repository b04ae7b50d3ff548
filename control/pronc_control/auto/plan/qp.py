"""The quadratic programme of a plan, solved by DAQP's dual active-set method."""

import math
from typing import NamedTuple

import daqp
import numpy as np

from pronc_control.arrays import Array

SOFT, UNBOUNDED = 8, 1e30
"""DAQP's mark of a constraint that may be broken at a price, and its infinity."""


class Solution(NamedTuple):
    choice: Array
    cost: float
    pressure: Array
    """Each row's multiplier: above zero where its upper bound holds it, and below for the lower."""


def least_distance(
    rows: Array, lower: Array, upper: Array, give: Array, toll: Array
) -> Solution | None:
    """Minimise |w|^2 / 2 with lower <= rows @ w <= upper. Return None if the solver fails.

    A row whose `give` is above zero may pass its bounds by s, at a cost of toll s + s^2 / (2 give).
    Every solve starts cold, so that the answer does not depend on what was solved before.
    """
    used, size = np.isfinite(lower) | np.isfinite(upper), rows.shape[1]
    give = give[used]
    bounds = upper[used].clip(max=UNBOUNDED), lower[used].clip(min=-UNBOUNDED)
    sense = np.where(give > 0, SOFT, 0).astype(np.intc)
    solver = daqp.Model()
    status, _ = solver.setup(np.eye(size), np.zeros(size), rows[used], *bounds, sense)
    if status < 0:
        return None
    give[give == 0] = 1.0  # the solver ignores a hard row's, but wants it positive
    solver.soft_weights(give, give, toll[used], toll[used])
    choice, cost, status, details = solver.solve()
    if status <= 0 or not math.isfinite(cost):
        return None
    pressure = np.zeros(len(rows))
    pressure[used] = details["lam"]
    return Solution(choice, cost, pressure)
