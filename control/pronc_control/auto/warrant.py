"""How far the evidence lets a plan go from the baseline's action, as a share of each range.

On thin evidence a plan can do worse than a good baseline, so it stays near.
"""

import math

import numpy as np

from pronc_control.auto.model.plant import Dynamics

ENOUGH, AMPLE = 12.0, 64.0
"""The mean evidence of the inputs' effects at which a plan may start, and needs no baseline."""
NARROWEST = 0.02
"""The warrant on the least evidence."""
SEASONED = 3000
"""On any evidence, it is at least the model's age over this: a slow plant shows little."""
RAMP = 64
"""It grows by at most a factor of e in so many steps."""


def is_established(plant: Dynamics, *, planning: bool) -> bool:
    """Whether the inputs' effects are beyond doubt. A plan moves the plant less, and shows less."""
    needed = math.sqrt(ENOUGH) if planning else ENOUGH
    regressors = plant.coefficients.shape[1]
    return _evidence(plant, ENOUGH) > needed and plant.age > 2 * regressors


def warranted(plant: Dynamics, before: float, steps: int, *, aided: bool) -> float:
    """Return the warrant, which was `before` so many steps ago. `aided` is by a feedback loop."""
    evidence = max(_evidence(plant, AMPLE), ENOUGH)
    growth = math.log(evidence / ENOUGH, AMPLE / ENOUGH) + (0 if aided else 1 / 2)
    earned = max(float(NARROWEST ** (1 - growth)), plant.age / SEASONED)
    # Only by going further does a plan learn the final gain, which an inverse response hides.
    ramp = max(before, 2 * NARROWEST) * math.exp(steps / RAMP)
    return min(earned, ramp, 1.0)


def _evidence(plant: Dynamics, aim: float) -> float:
    """Return the inputs' mean, in which none counts for more than twice the aim."""
    return float(np.minimum(plant.evidence, 2 * aim).mean())
