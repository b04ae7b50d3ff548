"""The simple impulse responses that a model's own are sums of.

A chain of all-pass filters delays a pulse, and blurs it more at each stage. Each stage offers its
own orthonormal (Takenaka-Malmquist) response, and a quick and a slow decay that start there: a lag
behind a dead time. So neither a model order nor a dead time has to be chosen.
"""

from functools import cache

import numpy as np
from scipy.signal import lfilter

from pronc_control.arrays import Array

MEMORY = 500
"""Steps, after which every response has died away."""
SLOW_POLES = (0.9, 0.98)
"""Every chain ends in these. A model can only cancel a slow mode that all its signals share."""
DECAYS = (0.8, 0.98)
KINDS = 1 + len(DECAYS)


@cache
def responses(stages: int) -> Array:
    """Return a chain's responses as (MEMORY, stages * KINDS), each of unit energy."""
    fast = np.linspace(-0.25, 0.75, stages - len(SLOW_POLES)).clip(min=0)
    pulse, columns = np.eye(1, MEMORY)[0], []
    for pole in (*fast, *SLOW_POLES):
        columns += [lfilter([(1 - p**2) ** 0.5], [1, -p], pulse) for p in (pole, *DECAYS)]
        pulse = lfilter([-pole, 1], [1, -pole], pulse)
    return np.column_stack(columns)
