"""Keeps forecast outputs inside their alarm limits, by a steep charge for coming near them."""

import math
from collections.abc import Sequence

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.algebra import inverse
from pronc_control.auto.policy import FORECAST, Policy
from pronc_control.config import Output
from pronc_control.state import State, Stateful, stored

BAND_MARGIN, NOISE_MARGIN = 0.05, 2.0
"""The fence stands inside a limit by this share of the band, plus this many one-step errors."""
STIFFNESS = 3.0
"""A step spent at the limit itself is charged this many times the mean excess cost."""
NEARING = 0.45
"""A share of the way from a setpoint to a limit."""
SPACING = np.diff(FORECAST, prepend=0)[:, None]


class Fence(Stateful):
    STATE = stored("margin", "charge")

    def __init__(self, outputs: Sequence[Output]) -> None:
        self._limits = [
            (-math.inf if s.low is None else s.low, math.inf if s.high is None else s.high)
            for s in outputs
        ]
        self._low, self._high = np.array(self._limits).T
        self.exists = bool(np.isfinite(self._limits).any())
        self.margin = np.zeros(len(outputs))
        self.charge = np.zeros((len(FORECAST), len(outputs)))
        self._build()

    def restore(self, state: State) -> None:
        super().restore(state)
        self._build()

    def breached(self, y: list[float]) -> bool:
        """Whether any output is beyond its alarm limits."""
        for value, (low, high) in zip(y, self._limits, strict=True):
            if value < low or value > high:
                return True
        return False

    def is_nearing(self, y: Array, setpoint: Array) -> bool:
        """Whether any output has gone far from its setpoint towards a limit."""
        limit = np.where(y > setpoint, self._high, self._low)
        return bool(np.count_nonzero(np.abs(y - setpoint) > NEARING * np.abs(limit - setpoint)))

    def well_inside(self, y: Array) -> Array:
        """Return the nearest outputs that are comfortably within the fence."""
        return np.clip(y, self._low + 2 * self.margin, self._high - 2 * self.margin)

    def place(self, noise: Array, spread: Array, setpoint: Array, excess: float) -> None:
        """Set the margins, leaving room for a setpoint that lies close to a limit.

        With only one limit, the `spread` of an output's recent values stands in for the band.
        """
        band = self._high - self._low
        wanted = BAND_MARGIN * np.where(band < math.inf, band, 2 * spread) + NOISE_MARGIN * noise
        room = np.minimum(setpoint - self._low, self._high - setpoint)
        self.margin = np.minimum(wanted, np.where(room > 0, room / 2, band / 4))
        self.charge = SPACING * STIFFNESS * excess / wanted**2
        self._build()

    def beyond(self, errors: Array, setpoint: Array) -> Array:
        """Return how far errors, given in rows, lie past the fence, where no setpoint is inside."""
        low, high = self._floor[0], self._ceiling[0]
        unkept = ~((low <= setpoint) & (setpoint <= high))
        y = errors + np.where(np.isnan(setpoint), 0.0, setpoint)
        return np.asarray((y - np.minimum(np.maximum(y, low), high)) * unkept)

    def steer(self, policy: Policy, move: Array, forecast: Array) -> tuple[Array, Array]:
        """Return the best move once the fence is charged for, and the curvature about it."""
        if not self.exists:
            return move, policy.curvature
        beyond = forecast - np.minimum(np.maximum(forecast, self._floor), self._ceiling)
        if not np.count_nonzero(beyond):
            return move, policy.curvature
        pull = policy.leverage.T * (self.charge * (beyond != 0)).ravel()
        curvature = policy.curvature + pull @ policy.leverage
        return move - inverse(curvature) @ (pull @ beyond.ravel()), curvature

    def _build(self) -> None:
        self._floor = np.tile(self._low + self.margin, (len(FORECAST), 1))
        self._ceiling = np.tile(self._high - self.margin, (len(FORECAST), 1))
