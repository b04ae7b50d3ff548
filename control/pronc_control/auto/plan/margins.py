"""How far inside its ranges and alarm limits a plan aims, so that noise does not carry it out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.cost.samples import BLOCK
from pronc_control.auto.model.moments import MEMORY
from pronc_control.config import Output
from pronc_control.state import Stateful, stored

ALLOWED = 0.015
"""The share of steps that may lie outside a range. Margins move until that is what is measured."""
USUAL, MOST = 2.5, 5.0
"""A usual margin and the widest, in one-step errors of the plant model. They start in between."""
PACE = 0.12
"""A step outside widens its margin by this share."""
WIDEST = 0.35
"""The most of a range that one margin takes, so that the two ends never cross. It is also how much
of the way from an alarm limit to the output's setpoint, or usual value, is kept clear."""
NARROWEST = 0.05
"""The share of the band between two alarm limits that is always kept clear of each."""
FIRMNESS = 3.0
"""A step that uses up a usual margin is charged this many stakes."""
LAPSE = 25.0
"""A range that is not kept without the plan may be one that cannot be. Its price is spread over
this many times the mean distance outside, or inputs would swing from end to end to keep it."""
AIDED_LAPSE = 3.0
"""The same where the baseline has feedback. It fights for the range, so a plan must do no less."""
SIDES = np.array([[-1.0], [1.0]])


class Bounds(NamedTuple):
    low: Array
    high: Array
    """Each has a row for each step ahead, or one for them all."""
    firmness: Array
    """What the square of each output's distance beyond them costs, in stakes."""


class Margins(Stateful):
    STATE = stored("widths", "lapse", "steps", "inherited")

    def __init__(self, outputs: Sequence[Output], *, aided: bool) -> None:
        self._spread = AIDED_LAPSE if aided else LAPSE
        self._alarms = np.array([signal.limits for signal in outputs]).T
        self.widths = np.full((2, len(outputs)), (USUAL + MOST) / 2)
        self.lapse, self.steps = np.zeros(len(outputs)), 0
        """How far outside its range each output is in a mean step that the plan does not drive."""
        self.inherited = np.zeros(len(outputs), int)
        """For how many more steps it must be inside before that is not the plan's doing."""

    def watch(self, y: Array, low: Array, high: Array) -> None:
        """Take a step that the plan did not drive."""
        self.steps = min(self.steps + 1, MEMORY)
        outside = np.fmax(np.fmax(low - y, y - high), 0.0)
        self.inherited = np.maximum(self.inherited - (outside == 0), 0)
        self.lapse += (self.inherited == 0) * (outside - self.lapse) / self.steps

    def adapt(self, y: Array, low: Array, high: Array, noise: Array) -> None:
        """Take a step that the plan drove. The ends that are in use share what is allowed."""
        self.inherited[:] = BLOCK
        room = np.array((y - low, high - y)) / noise
        near = room < 2 * self.widths
        if count := np.count_nonzero(near):
            # A wider margin would not have mended a step that is far outside.
            change = (room < 0) * (room > -MOST) - ALLOWED / count * near
            self.widths = (self.widths * (1 + PACE * change)).clip(1 / 2, MOST)

    def fence(self, home: Array, noise: Array) -> Bounds:
        """Return the bounds that keep outputs clear of their alarm limits."""
        room, band = SIDES * (self._alarms - home), self._alarms[1] - self._alarms[0]
        least = USUAL * noise + NARROWEST * np.where(np.isfinite(band), band, 0.0)
        clear = np.minimum(np.maximum(WIDEST * room, least), WIDEST * band)
        low, high = (self._alarms - SIDES * np.where(np.isfinite(room), clear, 0.0))[:, None]
        scale = np.where(np.isfinite(room).any(axis=0), clear.min(axis=0) / 2, least)
        return Bounds(low, high, FIRMNESS / scale**2)

    def within(self, fence: Bounds, y: Array, low: Array, high: Array, noise: Array) -> Bounds:
        """Return the bounds for these ranges. Where an end has none, the `fence` stands."""
        has_low, has_high = np.isfinite(low), np.isfinite(high)
        if not np.count_nonzero(has_low) and not np.count_nonzero(has_high):
            return fence
        below, above = np.minimum((self.widths * noise)[:, None], WIDEST * (high - low))
        low = np.where(has_low, low + below, fence.low)
        high = np.where(has_high, high - above, fence.high)
        # The price of a range that is not being kept must stay finite, or it would swamp all else.
        outside = np.maximum(low[0] - y, y - high[0]).clip(min=0)
        scale = USUAL * noise + self._spread * self.lapse
        firmness = FIRMNESS / (scale * (scale + outside))
        return Bounds(
            low, high, np.where((has_low | has_high).any(axis=0), firmness, fence.firmness)
        )
