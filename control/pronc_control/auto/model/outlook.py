"""The coming context, setpoints and ranges: as the plant forecasts them, or else as they recur.

Each signal has four forecasters: it stays where it is; it follows its daily pattern; it follows its
weekly pattern; and what the plant has sent. Each is scored on what then happens, so a pattern that
does not recur is not used, and neither is a forecast that keeps being wrong.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array, Mask
from pronc_control.auto.model.patterns import SLOTS, Patterns
from pronc_control.auto.model.setback import Setback
from pronc_control.clock import DAY
from pronc_control.forecast import MAX_FORECAST, Forecast
from pronc_control.learner import Sample
from pronc_control.state import Stateful, stored

FORECASTERS = ("staying", "daily", "weekly", "sent")
SHORTEST_HORIZON = 48
"""A plan looks a day ahead, but at least this many steps, and at most as many as a forecast has."""
LEAD = 11
"""Forecasters are scored this many steps ahead, and this often, which divides no day."""
SCORES = 60
"""About how many scores a forecaster is judged by."""
RAMP_PERSISTENCE = 0.9
"""The chance that a ramping setpoint goes on for another step."""


class Coming(NamedTuple):
    """Each table has a row for now, one for each step ahead, and one for all the time after.

    If nothing changes, it has a single row.
    """

    context: Array
    setpoint: Array
    low: Array
    high: Array

    def ahead(self) -> "Coming":
        """Leave out the row for now, unless it stands for every step."""
        return self if len(self.context) == 1 else Coming(*(table[1:] for table in self))

    def changes(self) -> Array | None:
        """Return how the context and the setpoints change after each step, if they may."""
        if len(self.context) == 1:
            return None
        levels = np.hstack([self.context, _finite(self.setpoint)])
        return np.asarray(levels[1:] - levels[:-1])


class Outlook(Stateful):
    """Signals are in the order of `Forecast`: context, setpoints, low ends and high ends."""

    STATE = stored("table", "change", "slope", "patterns", "setback", "bets", "errors", "wait")

    def __init__(self, context: int, outputs: int, period: float | None) -> None:
        day = round(DAY / period) if period else 0
        self.horizon = min(max(day, SHORTEST_HORIZON), MAX_FORECAST)
        edges = np.cumsum([0, context, outputs, outputs, outputs]).tolist()
        self._parts = [slice(*ends) for ends in pairwise(edges)]
        self._ramp = np.cumsum(RAMP_PERSISTENCE ** np.arange(1, self.horizon + 1))[:, None]
        # A pattern is of use only if the horizon spans several of its slots.
        recurs = period is not None and day > 1 and self.horizon * SLOTS >= LEAD * day
        scheduled = np.arange(edges[-1]) >= context
        self.patterns = Patterns(scheduled, period or 0.0, self.horizon) if recurs else None
        self.setback = Setback(outputs, self.horizon)
        self.table = np.full((1, edges[-1]), np.nan)
        self.change, self.slope = np.zeros((2, outputs))
        """Each setpoint's last change, and how fast it is ramping."""
        self.bets = np.full((len(FORECASTERS), edges[-1]), np.nan)
        self.errors = np.zeros_like(self.bets)
        """By forecaster: what it said would be, and the sum of its squared errors."""
        self.wait = 0

    @property
    def coming(self) -> Coming:
        return Coming(*(self.table[:, part] for part in self._parts))

    @property
    def ranged(self) -> Mask:
        """Which outputs have an operating range, now or within the horizon."""
        coming = self.coming
        return np.asarray((np.isfinite(coming.low) | np.isfinite(coming.high)).any(axis=0))

    def advance(self, context: Array, sample: Sample) -> None:
        now = np.concatenate((context, sample.setpoint, sample.keep_low, sample.keep_high))
        self._follow_ramps(sample.setpoint)
        patterns = self.patterns if math.isfinite(sample.time) else None
        if not (patterns or self.slope.any() or any(t is not None for t in sample.forecast)):
            self.table, self.bets = now[None], np.full_like(self.bets, np.nan)
            return
        staying = np.tile(now, (self.horizon + 1, 1))
        staying[1:, self._parts[1]] += self._ramp * self.slope
        recurring = patterns.advance(now, sample.time) if patterns else (staying, staying)
        sent = self._laid_out(sample.forecast)
        forecasts = np.array([staying, *recurring, sent])
        self._score(now, forecasts[:, LEAD])
        errors = self.errors[:-1]
        own = forecasts[errors.argmin(axis=0), :, np.arange(len(now))].T
        doubted = self.errors[-1] > 2 * errors.min(axis=0) + errors[0] / LEAD
        table = np.where(np.isnan(sent) | doubted, own, sent)
        table = np.where(np.isnan(table), staying, table)
        if patterns:
            self._imply_ranges(table, sample)
        context, setpoint, low, high = (table[1:, part] for part in self._parts)
        if patterns:  # the days to come are like this one, and its tightest range is what they need
            after = np.concatenate((context.mean(0), setpoint.mean(0), low.max(0), high.min(0)))
        else:
            after = table[-1]
        self.table = np.vstack([table, after])

    def _imply_ranges(self, table: Array, sample: Sample) -> None:
        _, setpoint, low, high = (table[:, part] for part in self._parts)
        if sample.learn and math.isfinite(sample.cost):
            self.setback.see(sample.y, self.coming.setpoint[0], sample.cost)
        if self.setback.sides.any():
            low[:], high[:] = self.setback.ranges(setpoint, low, high)

    def _follow_ramps(self, setpoint: Array) -> None:
        change = setpoint - self.table[0, self._parts[1]]
        change[np.isnan(change)] = 0.0
        if change.any() or self.change.any():
            # The median of zero and the last two changes: a ramp's slope, but zero for a lone step.
            lower, upper = np.minimum(change, self.change), np.maximum(change, self.change)
            self.change, self.slope = change, np.maximum(lower, np.minimum(upper, 0.0))

    def _laid_out(self, sent: Forecast) -> Array:
        """Return the plant's forecasts as one table. With no pattern, a last row stands."""
        table = np.full((self.horizon + 1, self.table.shape[1]), np.nan)
        for part, rows in zip(self._parts, sent, strict=True):
            if rows is not None and len(rows):
                table[1 : 1 + len(rows), part] = rows[: self.horizon]
                if self.patterns is None:
                    table[1 + len(rows) :, part] = rows[-1]
        return table

    def _score(self, now: Array, bets: Array) -> None:
        self.wait -= 1
        if self.wait > 0:
            return
        if not np.isnan(self.bets).all():
            # A pattern that made no bet is taken to have stayed, as that is used in its place.
            made = np.where(np.isnan(self.bets), self.bets[0], self.bets)
            error = (_finite(made) - _finite(now)) ** 2 + (np.isfinite(made) != np.isfinite(now))
            error[-1] = np.where(np.isnan(self.bets[-1]), error[:-1].min(axis=0), error[-1])
            self.errors = self.errors + error - self.errors / SCORES
        self.bets, self.wait = bets.copy(), LEAD


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, 0.0)
