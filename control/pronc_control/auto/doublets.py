"""The probing signal's shape: doublets of random sign, at three time scales.

A doublet pushes one way and then back, so it leaves even an integrator where it was. Short ones
find dead time and resonance; long ones find the final gain, which an inverse response hides.
"""

import numpy as np

from pronc_control.arrays import Array

HALVES = np.array([2, 8, 32])
"""The steps in each half of each kind of doublet."""
PERIOD = 64
_LOBE = np.linspace(0.15, 1.6, 8) * np.pi
FREQUENCIES = _LOBE / HALVES[:, None]
"""In radians a step: the main lobe of each kind's spectrum."""
POWER = np.sin(_LOBE / 2) ** 4 / _LOBE**2
POWER /= POWER.sum()
"""The share of a doublet's power at each of those."""


def draw(rng: np.random.Generator, inputs: int) -> Array:
    """Return one period of unit doublets, with the shape (kinds, steps, inputs)."""
    kinds = []
    for half in HALVES:
        signs = np.sign(rng.random((PERIOD // half // 2, 1, inputs)) - 0.5) * [[1.0], [-1.0]]
        kinds.append(signs.repeat(half, axis=1).reshape(PERIOD, inputs))
    return np.array(kinds)
