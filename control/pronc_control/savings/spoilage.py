"""Which turns cannot be counted. The rules are the same for both sides, and never look at a cost.

An alarm spoils nothing, and nor does a learner that hands back: both are how that side performs.
"""

import numpy as np

from pronc_control.savings.tally import Sums

NO_STEPS = "no steps are stored"
UNFINISHED = "the rest of its round comes later"
NO_PARTNER = "its round has no good turn of the other side"

TOLERATED = 0.05
"""The share of a turn that may be run by something else."""
COMPLETE = 0.9
COMPLETE_WITHOUT_PERIOD = 0.5
"""The share of the usual number of costs that a turn needs."""


def causes(turns: Sums, *, periodic: bool) -> list[str]:
    """Return why each of one trial's turns is spoiled, or "" where it is not.

    What is missing is judged against the trial's usual turn, and not against the period, so that a
    plant that rests every night, or has a cost at every fourth step, is not spoiled throughout.
    """
    tolerated = np.maximum(TOLERATED * turns.steps, 1)
    complete = COMPLETE if periodic else COMPLETE_WITHOUT_PERIOD
    steps, costs = (
        counts < max(complete * np.quantile(counts, 0.75) - 1, 1)
        for counts in (turns.measured, turns.cost[:, 1])
    )
    rules = {
        "the mode was off, manual or shadow": turns.halted > 0,
        "the server was out of reach": turns.alone > tolerated,
        "a fault held the plant at its safe values": turns.safe > tolerated,
        "something else drove the plant": turns.usurped > tolerated,
        "steps are missing": steps,
        "costs are missing": costs,
    }
    return [str(cause) for cause in np.select(list(rules.values()), list(rules), "")]
