"""Sound sensors that are easy to mistake for broken ones."""

from collections.abc import Callable

import numpy as np

from pronc_control.arrays import Array
from pronc_control.config import Config

Sensor = Callable[[Array], Array]

KINDS = ("plain", "noiseless", "fine", "coarse", "on_change")
STEPS_IN_BAND = {"fine": 200, "coarse": 40, "on_change": 100}
"""For a room with alarms at 10 and 30 degC: steps of 0.1 and 0.5, and a report at each 0.2."""


class Silence:
    """Stands in for the generator from which a simulator draws its sensors' noise."""

    def normal(self, loc: float = 0.0, scale: object = 1.0, size: int | None = None) -> Array:
        return np.full(np.shape(scale) if size is None else size, loc)


def sensor(kind: str, config: Config, first: Array) -> Sensor:
    """An output with no alarm band is taken to range over as much as its first reading."""
    if kind not in STEPS_IN_BAND:
        return lambda y: y
    band = np.array([high - low for low, high in (output.limits for output in config.outputs)])
    step = np.where(np.isinf(band), np.maximum(abs(first), 1.0), band) / STEPS_IN_BAND[kind]
    reported = first.copy()

    def on_change(y: Array) -> Array:
        np.copyto(reported, y, where=abs(y - reported) >= step)
        return reported.copy()

    return on_change if kind == "on_change" else lambda y: step * np.round(y / step)
