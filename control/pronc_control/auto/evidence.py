"""What the evidence for the inputs' effects, a Wald statistic for each, entitles a plan to."""

import math

import numpy as np

from pronc_control.arrays import Array

ENOUGH, AMPLE = 12.0, 64.0
"""The mean evidence at which a plan may start, and at which it may have all authority."""
STILL_ENOUGH = 0.3 * ENOUGH
"""That at which a plan may go on. Good control moves the plant less, and so shows less of it."""
LEAST_WARRANT, UNAIDED_WARRANT = 0.01, 0.5
"""The authority that the first evidence warrants, with a feedback baseline and with none."""


def is_established(evidence: Array, *, planning: bool) -> bool:
    return _mean(evidence, ENOUGH) > (STILL_ENOUGH if planning else ENOUGH)


def warranted_authority(evidence: Array, *, aided: bool) -> float:
    """On thin evidence a plan is timid, and can do worse than a good baseline, so it stays near."""
    growth = math.log(max(_mean(evidence, AMPLE), ENOUGH) / ENOUGH, AMPLE / ENOUGH)
    return min((LEAST_WARRANT if aided else UNAIDED_WARRANT) + growth, 1.0)


def _mean(evidence: Array, threshold: float) -> float:
    """Half of the inputs can carry the rest past a threshold, but fewer cannot."""
    return float(np.minimum(evidence, 2 * threshold).mean())
