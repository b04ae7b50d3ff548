"""Schedules and feeds as a step's forecast."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from pronc.bridge.wiring import TARGETS, Place
from pronc.schedules.timeline import Timeline
from pronc_control.arrays import Array
from pronc_control.forecast import MAX_FORECAST

RENEWAL = 24
"""Steps after which a forecast is sent again though nothing in it has changed."""


class Forecaster:
    """A forecast stands at the server and is stored there, so it is sent only when that helps."""

    def __init__(self, timelines: Mapping[Place, Timeline], period: float) -> None:
        self._period = period
        # Those under `forecast` come last, and so win over a signal's own source.
        self._columns = {(TARGETS.get(p.key, "context"), p.signal): t for p, t in timelines.items()}
        self._standing: Array | None = None

    def due(self, now: float, periods: int) -> dict[str, dict[str, Array]] | None:
        """Return the forecast to send with the step at `now`, `periods` after the last."""
        if not self._columns:
            return None
        coming = np.array(
            [t.ahead(now, self._period, MAX_FORECAST) for t in self._columns.values()]
        )
        if self._standing is not None and periods == 1:
            self._standing = self._standing[:, 1:]
            rows = self._standing.shape[1]
            same = np.allclose(self._standing, coming[:, :rows], equal_nan=True)
            if same and rows > MAX_FORECAST - RENEWAL:
                return None
        self._standing = coming
        tables: dict[str, dict[str, Array]] = defaultdict(dict)
        for (table, signal), column in zip(self._columns, coming, strict=True):
            tables[table][signal] = column
        return tables

    def forget(self) -> None:
        """Note that the last one was not taken."""
        self._standing = None
