"""How far inside its ranges and alarm limits a plan aims, so that noise does not carry it out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.algebra import SIDES, TINY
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
STRIDE = 1 / 3
"""By the model, one move takes an output at most this share of the way to an alarm limit in a step.
A plant that answers so quickly cannot be stopped in time if the model is wrong."""


class Bounds(NamedTuple):
    low: Array
    high: Array
    """Each has a row for each step ahead, or one for them all."""
    firmness: Array
    """What the square of each output's distance beyond them costs, in stakes."""


class Margins(Stateful):
    STATE = stored("widths")

    def __init__(self, outputs: Sequence[Output]) -> None:
        self._alarms = np.array([signal.limits for signal in outputs]).T
        self.limited = bool(np.isfinite(self._alarms).any())
        self.widths = np.full((2, len(outputs)), (USUAL + MOST) / 2)

    def adapt(self, y: Array, low: Array, high: Array, noise: Array) -> None:
        """Take a step that the plan drove. The ends that are in use share what is allowed."""
        room = np.array((y - low, high - y)) / noise
        near = room < 2 * self.widths
        if count := np.count_nonzero(near):
            # A wider margin would not have mended a step that is far outside.
            change = (room < 0) * (room > -MOST) - ALLOWED / count * near
            self.widths = (self.widths * (1 + PACE * change)).clip(1 / 2, MOST)

    def room(self, setpoint: Array, noise: Array) -> Array:
        """Return how far each setpoint is from its nearer alarm limit. With none, it is endless."""
        room = np.maximum((SIDES * (self._alarms - setpoint)).min(axis=0), noise)
        return np.where(np.isnan(setpoint), np.inf, room)

    def strides(self, y: Array, gains: Array) -> Array:
        """Return each input's largest move down and up, given its effects within a step."""
        below, above = np.abs(self._alarms - y)[..., None]
        rooms = np.where(SIDES[..., None] * gains > 0, above, below)
        return np.asarray(SIDES * STRIDE * (rooms / (np.abs(gains) + TINY)).min(axis=1))

    def clearance(self, home: Array, noise: Array) -> Bounds:
        """Return the bounds that keep outputs clear of their alarm limits."""
        room, band = SIDES * (self._alarms - home), self._alarms[1] - self._alarms[0]
        least = USUAL * noise + NARROWEST * np.where(np.isfinite(band), band, 0.0)
        clear = np.minimum(np.maximum(WIDEST * room, least), WIDEST * band)
        low, high = (self._alarms - SIDES * np.where(np.isfinite(room), clear, 0.0))[:, None]
        scale = np.where(np.isfinite(room).any(axis=0), clear.min(axis=0) / 2, least)
        return Bounds(low, high, FIRMNESS / scale**2)

    def within(self, clear: Bounds, y: Array, low: Array, high: Array, noise: Array) -> Bounds:
        """Return the bounds for these ranges. Where an end has none, `clear` stands."""
        has_low, has_high = np.isfinite(low), np.isfinite(high)
        if not np.count_nonzero(has_low) and not np.count_nonzero(has_high):
            return clear
        below, above = np.minimum((self.widths * noise)[:, None], WIDEST * (high - low))
        low = np.where(has_low, low + below, clear.low)
        high = np.where(has_high, high - above, clear.high)
        # The price of a range that is not being kept must stay finite, or it would swamp all else.
        outside = np.maximum(low[0] - y, y - high[0]).clip(min=0)
        scale = USUAL * noise
        firmness = FIRMNESS / (scale * (scale + outside))
        return Bounds(
            low, high, np.where((has_low | has_high).any(axis=0), firmness, clear.firmness)
        )
