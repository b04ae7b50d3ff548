"""What a plan is to minimise: the fitted cost as a quadratic, and its free bands as ranges."""

import numpy as np

from pronc_control.arrays import Array, Mask
from pronc_control.auto.cost import quadratic
from pronc_control.auto.cost.band import NO_BAND, free_bands
from pronc_control.auto.cost.model import CostModel
from pronc_control.auto.cost.modifier import Modifier
from pronc_control.config import Config
from pronc_control.state import Stateful, stored

PRICED = 0.2
"""Setpoints bind a plan only while their errors make up this share of the excess cost."""
METERED = 0.5
"""The inputs' prices are modified while meters make up this share of it."""


class Objective(Stateful):
    STATE = stored("model", "modifier", "band")

    def __init__(self, config: Config) -> None:
        rest = np.array([0.0 if s.low < 0 < s.high else s.operating_point for s in config.inputs])
        staged = np.flatnonzero([bool(signal.levels) for signal in config.inputs])
        self.model = CostModel(len(config.outputs), rest, len(config.context), staged)
        self.modifier = Modifier(config)
        self.band = np.tile(NO_BAND, len(config.outputs))
        """Each output's least and greatest free error."""

    @property
    def banded(self) -> Mask:
        return np.asarray(np.isfinite(self.band[0]))

    def surprised(self) -> bool:
        """Whether the newest block belies the fit. After a few such, the past is dropped."""
        if not self.model.surprised():
            return False
        if self.model.has_changed:
            self.model.forget()
            self.modifier.forget()
        return True

    def fit(self, tracked: Mask, ranged: Mask, scheduled: Mask, noise: Array) -> Mask:
        """Refit. Return those of the `tracked` outputs that are worth holding at a setpoint.

        One whose setpoint is `scheduled` gets no band, as what is free then changes with the hour.
        """
        model = self.model
        if model.ready:
            model.fit(tracked, ranged)
        if not model.excess:
            return tracked
        ruled = ranged | scheduled
        found = NO_BAND if ruled.all() else free_bands(model, noise, self.band)
        self.band = np.where(ruled, NO_BAND, found)
        tracked = tracked & ~self.banded
        return tracked if model.shares()[tracked].sum() >= PRICED else np.zeros_like(tracked)

    def stage_cost(self, tracked: Mask, ranged: Mask, gains: Array) -> quadratic.StageCost:
        """`gains` are the final effects of the inputs on the outputs."""
        stage = quadratic.matched(self.model, tracked, ranged, self.banded)
        if self.modifier.meters.any() and self.model.shares()[self.modifier.meters].sum() > METERED:
            by_output, by_input, _ = np.split(stage.slope, np.cumsum(gains.shape))
            by_input += self.modifier.correction(by_output @ gains + by_input)
        return stage
