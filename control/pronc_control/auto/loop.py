"""The baseline's loop around the plant model, at the frequencies that probes have."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pronc_control.arrays import Array
from pronc_control.auto import doublets
from pronc_control.auto.filters import FilterBank
from pronc_control.baseline import Baseline
from pronc_control.state import Stateful, stored

Z = np.exp(1j * doublets.FREQUENCIES).ravel()
SLUGGISH, TIGHT = 1.35, 1.7
"""Peak sensitivities: how much a loop amplifies a disturbance at its worst frequency."""


@lru_cache
def _transfer(bank: FilterBank) -> NDArray[np.complex128]:
    return bank.transfer(Z)[:, None, :]


class Loop(Stateful):
    """With the model A y = B u and the baseline u = d - C y, the loop is (A + B C) y = B d."""

    STATE = stored("tightness")

    def __init__(self, bank: FilterBank, baseline: Baseline) -> None:
        self._outputs = bank.outputs
        self._filters = _transfer(bank)
        self._own = (bank.signal[:, None] == np.arange(bank.outputs + bank.inputs)) + 0j
        self._advance = Z[:, None, None] * np.eye(bank.outputs)
        reset = np.array(baseline.reset_rate)[:, None] / (Z[:, None, None] - 1)
        self._control = (1 + reset) * baseline.gain
        self.tightness = 0.0
        """From 0 for a sluggish loop to 1 for one with as much gain as the plant allows."""

    def close(self, coefficients: Array) -> Array:
        """Note the tightness. Return the squared gain from d to (y, u): (z, signals, inputs)."""
        model = (self._filters * coefficients) @ self._own
        feedback, push = model[..., : self._outputs], model[..., self._outputs :]
        y = np.linalg.solve(self._advance - feedback + push @ self._control, push)
        u = np.eye(push.shape[-1]) - self._control @ y
        peaks = np.abs(np.einsum("zii->zi", u)).max(axis=0)
        self.tightness = float(np.interp(peaks.mean(), (SLUGGISH, TIGHT), (0, 1)))
        return np.asarray(np.abs(np.concatenate([y, u], axis=1)) ** 2)
