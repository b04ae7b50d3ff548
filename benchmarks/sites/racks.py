"""The hall with twelve inlet sensors."""

import numpy as np

from pronc_control.arrays import Array
from pronc_simulators.sites.hall import Hall


class Racks(Hall):
    """The baseline follows the last sensor, the hottest."""

    outputs = (
        *({"name": f"rack_{i}", "unit": "degC", "high": 29} for i in range(1, 12)),
        Hall.outputs[0] | {"name": "rack_12"},
    )
    loops = (Hall.loops[0] | {"output": "rack_12"},)

    def _measure(self) -> Array:
        rise = np.linspace(0.3, 1, 12) * (self._inlet - self._supply)
        return self._supply + rise + self._noise.normal(0, 0.08, 12)
