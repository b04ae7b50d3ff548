"""Sums the measurements up, a few steps at a time: in what circumstances, and with what outcome."""

import math
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from pronc_control.arrays import Array
from pronc_control.baseline import Baseline
from pronc_control.clock import DAY, steps_in_day
from pronc_control.config import Config
from pronc_control.learner import Sample
from pronc_control.state import Stateful, stored

Side = Literal["learner", "baseline"]

BLOCK = 8
"""The steps in a block. One side drove them all."""
MEMORY = 500
"""The steps over which an output's usual move is taken."""
SETTLING = 0.97
"""What is left, a step later, of the trouble that a change of setpoint makes."""
START_UP = 0.85
"""The same for the effort of reaching a new setpoint."""
LEAST_SEVERITY, MOST_SEVERITY = 0.5, 10.0
"""A step out of range counts for its depth in pairs of usual moves, within these limits."""
WILD = 1000.0
"""A cost that is this many times any other in its block is a fault of the meter."""
FARTHEST = 1e30
"""Further from where a context signal began, its fourth power would overflow."""
COST, SEVERITY, OUTSIDE = range(3)
"""The parts of an outcome."""


class Block(NamedTuple):
    circumstances: Array
    """One, the context and its products, recent changes of setpoint, and the time of day."""
    outcome: Array
    """The mean cost (NaN if there was none), severity, and share of steps out of range."""
    departure: float
    """The furthest that an input was from the baseline's action, as a share of its range."""
    offset: Array
    correction: Array
    """Each input's mean departure, and its loop's mean proportional action, in those shares."""

    @property
    def cost(self) -> float:
        return float(self.outcome[COST])


def owed(y: Array, setpoint: ArrayLike, low: Array, high: Array) -> Array:
    """Return where each output should be: at its setpoint or, if it has a range, anywhere in it."""
    return np.where(np.isfinite(low) | np.isfinite(high), y.clip(low, high), setpoint)


class Logbook(Stateful):
    STATE = stored(
        "rows",
        "filled",
        "side",
        "y",
        "setpoint",
        "context",
        "origin",
        "baseline",
        "move",
        "steps",
        "surge",
        "rise",
    )

    def __init__(self, config: Config) -> None:
        outputs, inputs, context = len(config.outputs), len(config.inputs), len(config.context)
        self.day = steps_in_day(config.period)
        """The steps in a day, or zero if the time of day is of no account."""
        self._span = np.array([signal.span for signal in config.inputs])
        self._alarms = np.array([signal.limits for signal in config.outputs]).T
        self._gain = Baseline(config).gain.T
        self._pairs = np.triu_indices(context + (self.day > 0))
        self._edges = np.cumsum([*[outputs] * 5, inputs, inputs, context])
        self.size = 1 + context + len(self._pairs[0]) + 2 + (5 if self.day else 0)
        """How many circumstances there are."""
        self.rise = 0.0
        """The latest changes of setpoint, with their signs."""
        self.rows = np.zeros((BLOCK, self._edges[-1] + 4))
        self.filled = self.steps = 0
        self.side: Side | None = None
        self.y, self.move = np.full(outputs, np.nan), np.zeros(outputs)
        self.setpoint = config.setpoint
        self.context, self.origin = np.full((2, context), np.nan)
        self.baseline = np.array([signal.operating_point for signal in config.inputs])
        self.commanded: list[float] = self.baseline.tolist()
        """The action of the step that is next to be added."""
        self.surge = 0.0
        """Recent changes of setpoint, in usual moves of their outputs."""

    def add(self, sample: Sample, side: Side | None) -> Block | None:
        """Take the step that `side` has just driven. Return the block that it completes."""
        self.surge, self.rise = SETTLING * self.surge, START_UP * self.rise
        setpoint = sample.setpoint.tolist()
        for old, new, move in zip(self.setpoint, setpoint, self.move.tolist(), strict=True):
            if move and abs(new - old) > 0:
                self.surge += min(abs(new - old) / move, MEMORY)
                self.rise += new - old
        if side != self.side:
            self.side, self.filled = side, 0
        if side:
            signals = sample.y, self.y, sample.keep_low, sample.keep_high, self.setpoint
            others = self.commanded, self.baseline, self.context
            scalars = sample.cost, sample.time, self.surge, self.rise
            np.concatenate((*signals, *others, scalars), out=self.rows[self.filled])
            self.filled = (self.filled + 1) % BLOCK
        self.y, self.setpoint, self.baseline = sample.y, setpoint, sample.baseline
        if len(self.context):
            self.context = np.where(np.isnan(sample.context), self.context, sample.context)
        return self._close() if side and not self.filled else None

    def offset(self) -> Array:
        """Before `add`: the step's departure from the baseline, as shares of each range."""
        return np.asarray((self.commanded - self.baseline) / self._span)

    def _close(self) -> Block:
        columns = np.hsplit(self.rows, self._edges)
        y, before, low, high, setpoint, commanded, baseline, context, rest = columns
        cost, time, surge, rise = rest.T
        self.steps = min(self.steps + BLOCK, MEMORY)
        moves = np.abs(y - before)
        self.move = self.move + np.nansum(moves - self.move, axis=0) / self.steps
        setpoint = owed(before, setpoint, low, high)
        low, high = np.maximum(low, self._alarms[0]), np.minimum(high, self._alarms[1])
        depth = np.fmax(np.fmax(low - y, y - high), 0.0)
        outside = depth.any(axis=1)
        deepest = (depth / np.maximum(2 * self.move, depth / MOST_SEVERITY + 1e-300)).max(axis=1)
        severity = outside * np.maximum(deepest, LEAST_SEVERITY)
        known = cost[np.isfinite(cost)]
        if len(known) > 2:
            known = known[np.abs(known) / WILD <= np.sort(np.abs(known))[-2]]
        outcome = [known.mean() if len(known) else math.nan, severity.mean(), outside.mean()]

        self.origin = np.where(np.isnan(self.origin), context[-1], self.origin)
        context = np.nan_to_num(context - self.origin).clip(-FARTHEST, FARTHEST)
        if self.day:  # a schedule's morning start costs much, and its evening setback nothing
            context = np.column_stack([context, rise])
        columns = [np.ones(BLOCK), context, context[:, self._pairs[0]] * context[:, self._pairs[1]]]
        columns += [surge, surge**2]
        if self.day:
            angles = np.outer(np.nan_to_num(time) % DAY, [1, 2]) * (2 * np.pi / DAY)
            columns += [np.sin(angles), np.cos(angles)]

        offsets = (commanded - baseline) / self._span
        pulls = offsets.mean(axis=0), self.correction(before, setpoint).mean(axis=0)
        circumstances = np.column_stack(columns).mean(axis=0)
        return Block(circumstances, np.array(outcome), float(np.abs(offsets).max()), *pulls)

    def correction(self, y: Array, setpoint: Array) -> Array:
        """Return the loops' proportional actions, as shares of each input's range."""
        errors = np.where(np.isnan(setpoint), 0.0, setpoint) - y
        pushes = np.where(np.isnan(errors), 0.0, errors) @ self._gain
        return np.asarray(pushes.clip(-self._span, self._span) / self._span)
