"""Schedules and feeds as a step's forecast."""

import math
from collections.abc import Mapping

import numpy as np

from pronc.bridge.config import BridgeConfig, beyond_limits, crossed
from pronc.bridge.wiring import TARGETS, Place
from pronc.schedules.timeline import Timeline
from pronc_control.arrays import Array, Mask
from pronc_control.config import LARGEST_SETTING
from pronc_control.forecast import MAX_FORECAST, Forecast

RENEWAL = 24
"""Steps after which a forecast is sent again though nothing in it has changed."""


class Forecaster:
    """A forecast stands at the server and is stored there, so it is sent only when that helps."""

    def __init__(self, timelines: Mapping[Place, Timeline], config: BridgeConfig) -> None:
        self._config = config
        self._outputs = {signal.name: signal for signal in config.outputs}
        # Those under `forecast` win over a signal's own source.
        self._timelines = {
            place: timeline
            for place, timeline in timelines.items()
            if place.key != "read" or Place("forecast", place.signal) not in timelines
        }
        self._standing: Array | None = None
        self.faults: dict[Place, str] = {}
        """Why rows were left out at the last call of `due`."""

    def due(self, now: float, periods: int) -> dict[str, dict[str, Array]] | None:
        """Return the forecast to send with the step at `now`, `periods` after the last."""
        if self._standing is not None and not self._timelines:
            return None
        columns = self._usable(now)
        coming = np.array([*columns.values()])
        if self._standing is not None and periods == 1:
            self._standing = self._standing[:, 1:]
            rows = self._standing.shape[1]
            same = np.allclose(self._standing, coming[:, :rows], equal_nan=True)
            if same and rows > MAX_FORECAST - RENEWAL:
                return None
        self._standing = coming
        # An empty table clears one that an earlier version of the file left standing.
        tables: dict[str, dict[str, Array]] = {key: {} for key in Forecast._fields}
        for place, column in columns.items():
            tables[TARGETS.get(place.key, "context")][place.signal] = column
        return tables

    def _usable(self, now: float) -> dict[Place, Array]:
        """A step with one wild row would be refused, and every other row lost with it."""
        period, self.faults = self._config.period, {}
        columns = {p: t.ahead(now, period, MAX_FORECAST) for p, t in self._timelines.items()}
        for place, column in columns.items():
            output = self._outputs.get(place.signal)
            low, high = output.limits if output else (-math.inf, math.inf)
            wild = (column < low) | (column > high) | (abs(column) > LARGEST_SETTING)
            for value in np.unique(column[wild]):
                if problem := beyond_limits(place.key, value, output):
                    self._leave_out(place, column, column == value, problem)
        fixed = self._config.fixed_ends
        for name in self._outputs:
            ends = [Place(key, name) for key in fixed]
            low_rows, high_rows = np.broadcast_arrays(
                *(columns.get(end, fixed[end.key].get(name, math.nan)) for end in ends)
            )
            if (rows := low_rows > high_rows).any():
                problem = crossed(low_rows[rows][0], high_rows[rows][0])
                for end in columns.keys() & ends:
                    self._leave_out(end, columns[end], rows, problem)
        return columns

    def _leave_out(self, place: Place, column: Array, rows: Mask, problem: str) -> None:
        column[rows] = math.nan
        self.faults[place] = f"in a coming step, {problem}, so it is not used"
