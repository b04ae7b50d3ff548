"""How one side ran the plant, so that a saving bought with comfort or with wear shows."""

from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array
from pronc_control.clock import DAY
from pronc_control.savings.tally import Sums, mean


class Conduct(NamedTuple):
    """The arrays have a value for each output, or each input. NaN is "does not apply"."""

    turns: int
    steps: int
    cost: float
    any_outside: float
    """The share of steps with an output out of its range."""
    alarms: int
    y: Array
    outside: Array
    excess: Array
    """The mean distance from the range, while outside it."""
    starts_per_day: Array
    travel_per_day: Array


@np.errstate(invalid="ignore")
def conduct(turns: Sums, seconds: float, alarms: int) -> Conduct:
    """Describe turns whose measured parts last `seconds` in all."""
    total = Sums(*(column.sum(axis=0) for column in turns))
    ranged = np.where(total.ranged > 0, total.measured, np.nan)
    return Conduct(
        turns=len(turns.steps),
        steps=int(total.measured),
        cost=float(mean(total.cost)),
        any_outside=float(total.any_outside / np.fmax.reduce(ranged)),
        alarms=alarms,
        y=mean(total.y),
        outside=total.outside / ranged,
        excess=total.excess / total.outside,
        starts_per_day=total.starts * DAY / seconds,
        travel_per_day=total.travel * DAY / seconds,
    )
