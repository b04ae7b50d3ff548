"""The Tennessee Eastman process: lower its operating cost by moving the setpoints of its loops.

Theirs (tep-studio, BSD-3-Clause): the model of Downs and Vogel as revised by Bathelt, Ricker and
Jelali, its noise, disturbances and cost, and Ricker's 1996 PI loops. The keep range is Downs and
Vogel's operating limits, and the alarm limits are their shutdown limits. Ours: the input ranges and
ramps, the choice of disturbances, the loops' 9 s period, the penalty, and $2,000 for a trip, which
restarts the plant at the base case. The bill is in $/h. Outputs are means over the step.
"""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from pronc_control.arrays import Array
from pronc_simulators.plant import Policy
from pronc_simulators.sites.site import Site, column

HOURS, TICKS, SUBSTEPS = 0.1, 40, 5  # a step; the loops' moves in it; Euler steps in a move
TRIP = 2000.0
UPSETS = np.isin(np.arange(1, 29), (8, 11, 12)).astype(float)  # feed composition, cooling waters
INPUTS = {  # unit, low, high, base case
    "pressure_sp": ("kPa", 2600, 2870, 2705),
    "level_sp": ("%", 55, 85, 75),
    "temperature_sp": ("degC", 118, 127, 120.4),
    "ya_sp": ("%", 50, 70, 54.96),
    "yac_sp": ("%", 46, 62, 58.57),
    "recycle_valve": ("%", 1, 35, 22.21),
    "steam_valve": ("%", 1, 60, 47.446),
    "agitator": ("%", 30, 100, 50),
}
SETPOINTS = ("reactor_pressure", "reactor_level", "reactor_temperature", "ya", "yac")
VALVES = [4, 8, 11]
SENSORS, COST = [6, 7, 8, 11, 14, 16, 39, 9, 29, 37], 60
BASE_COST = 170.6
OPTIMUM = np.array([2800, 65, 122.9, 63.2, 50.96, 1, 1, 100])  # Ricker 1995, mode 1: 114.31 $/h


class Eastman(Site):
    """Today the plant runs at the base case. An input takes five hours to cross its range."""

    steps, period, horizon, penalty, cost_unit = 4000, 3600 * HOURS, 40, 10.0, "USD/h"
    inputs: ClassVar = [
        {"name": name, "unit": unit, "low": low, "high": high, "safe": base, "nominal": base}
        | {"max_rate": (high - low) / 50}
        for name, (unit, low, high, base) in INPUTS.items()
    ]
    outputs: ClassVar = [  # the shutdown limits on levels are volumes, here on the sensors' scales
        {"name": "pressure", "unit": "kPa", "high": 3000},
        {"name": "reactor_level", "unit": "%", "low": -2.1, "high": 114.4},
        {"name": "reactor_temperature", "unit": "degC", "high": 175},
        {"name": "separator_level", "unit": "%", "low": 2.7, "high": 136.6},
        {"name": "stripper_level", "unit": "%", "low": -27.4, "high": 130.5},
        {"name": "production", "unit": "m3/h"},
        {"name": "product_g", "unit": "mol%"},
        {"name": "purge", "unit": "kscmh"},
        {"name": "purge_b", "unit": "mol%"},
        {"name": "product_e", "unit": "mol%"},
        {"name": "dollars_per_hour", "unit": "$/h"},
    ]

    def reference(self) -> Policy:
        """Walk to the published optimum in 40 hours. In five, the stripper leaves its range."""
        base = column(self.inputs, "nominal")
        return lambda t, y: base + (OPTIMUM - base) * min(1.0, t / 400)

    def _start(self, rng: np.random.Generator) -> None:
        self.keep_low[:, :7] = [-np.inf, 50, -np.inf, 30, 30, 21.8, 48.7]
        self.keep_high[:, :7] = [2895, 100, 150, 100, 100, 24.1, 58.7]
        self._rng, self.trips = rng, 0
        self._restart()
        self._y = np.append(self._sensors[SENSORS], BASE_COST)

    def _restart(self) -> None:
        from tep_studio import TennesseeEastmanProcess
        from tep_studio.control import RickerMultiLoopController

        self._process, seed = TennesseeEastmanProcess(), float(self._rng.integers(1, 2**31))
        self._sensors, _ = self._process.reset(seed=seed, disturbances=UPSETS)
        self._loops = RickerMultiLoopController(enable_overrides=True)
        self._loops.reset(self._sensors)
        self._loops.setpoints = replace(self._loops.setpoints, production_rate=22.95, pct_g=53.8)
        self._x, self._ticks = self._process.state.copy(), 0
        self.applied = column(self.inputs, "nominal")

    def _advance(self, t: int, u: Array) -> float:
        wanted = dict(zip(SETPOINTS, u[:5].tolist(), strict=True))
        self._loops.setpoints = replace(self._loops.setpoints, **wanted)
        rows, tripped = [], False
        while len(rows) < TICKS and not tripped:
            row = self._tick(u[5:])
            broken = not (np.isfinite(row).all() and np.isfinite(self._x).all())
            tripped = broken or self._process.kernel.shutdown_status()[0] != 0
            rows.append(self._y if broken else row)
        self._y = np.mean(rows, axis=0)
        if tripped:
            self.trips += 1
            self._restart()
        return float(self._y[-1] + tripped * TRIP / HOURS)

    def _tick(self, manual: Array) -> Array:
        """Move the loops once, and return the outputs just before their next move."""
        kernel, tick = self._process.kernel, HOURS / TICKS
        now, h = self._ticks * tick, tick / SUBSTEPS
        valves, _ = self._loops.compute_action(self._sensors, time=now)
        valves[VALVES] = manual
        kernel.set_inputs(valves, UPSETS)
        for k in range(SUBSTEPS):  # the model's own advance() costs several times more
            self._x += h * kernel.derivatives(now + k * h, self._x)
        self._ticks += 1
        out = kernel.outputs(now + tick, self._x)
        self._sensors = out["measurements"]
        return np.append(self._sensors[SENSORS], out["process_monitors"][COST])

    def _measure(self) -> Array:
        return self._y.copy()
