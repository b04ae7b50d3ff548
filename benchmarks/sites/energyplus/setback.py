"""The reference for a building whose inputs are its thermostats."""

from collections.abc import Mapping

import numpy as np

from benchmarks.sites.energyplus.engine import HOURS
from pronc_control.arrays import Array
from pronc_simulators.plant import Policy
from pronc_simulators.sites.site import Site


def just_in_time(
    site: Site, ceiling: Array, occupied: Array, price: Array, tuning: Mapping[str, float]
) -> Policy:
    """Return cooling setpoints that set back, ramp down in time, and pre-cool before dear hours.

    They stay `margin` kelvin under the ceiling and come down at `ramp` kelvin an hour. Each EUR/kWh
    by which the next `ahead` hours are dearer takes off `store` kelvin. To heat, negate both the
    floor and the result.
    """
    ramp = tuning["ramp"] * HOURS * np.arange(site.horizon)
    dearer = max(1, round(tuning["ahead"] / HOURS))

    def control(t: int, y: Array) -> Array:
        highest = (ceiling[t + 1 : t + 1 + site.horizon, 0] + ramp).min()
        coming = slice(t + 1, t + 1 + dearer)
        saving = (occupied[coming] * (price[coming] - price[t])).mean()
        setpoint = highest - tuning["margin"] - tuning["store"] * max(saving, 0.0)
        return np.full(len(site.inputs), setpoint)

    return control
