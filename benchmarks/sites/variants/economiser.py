"""The hall with a cooling tower that takes over from the chiller when the weather allows."""

import numpy as np

from pronc_control.arrays import Array
from pronc_simulators.sites.hall import Hall

APPROACH, CHANGEOVER = 3.0, 4.0
"""Kelvin: how near the wet bulb the tower gets, and how much more it needs to do all the work."""
TOWER = 30.0
"""The heat that it removes for each kW."""


class Economiser(Hall):
    """The weather changes what warm water is worth, from a little to a lot and back."""

    def _efficiency(self, water: Array, wet_bulb: float) -> Array:
        free = np.clip((water - wet_bulb - APPROACH) / CHANGEOVER, 0, 1)
        return 1 / (free / TOWER + (1 - free) / super()._efficiency(water, wet_bulb))
