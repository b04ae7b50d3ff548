"""The baseline's loop around the plant model, at the frequencies that probes have."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pronc_control.arrays import Array
from pronc_control.auto import doublets
from pronc_control.auto.filters import FilterBank
from pronc_control.baseline import Baseline

Z = np.exp(1j * doublets.FREQUENCIES).ravel()


@lru_cache
def _transfer(bank: FilterBank) -> NDArray[np.complex128]:
    return bank.transfer(Z)[:, None, :]


class Loop:
    """With the model A y = B u and the baseline u = d - C y, the loop is (A + B C) y = B d."""

    def __init__(self, bank: FilterBank, baseline: Baseline) -> None:
        self._outputs = bank.outputs
        self._filters = _transfer(bank)
        self._own = (bank.signal[:, None] == np.arange(bank.outputs + bank.inputs)) + 0j
        self._advance = Z[:, None, None] * np.eye(bank.outputs)
        reset = np.array(baseline.reset_rate)[:, None] / (Z[:, None, None] - 1)
        self._control = (1 + reset) * baseline.gain

    def power(self, coefficients: Array) -> Array:
        """Return the squared gain from d to (y, u), with the shape (z, signals, inputs)."""
        model = (self._filters * coefficients) @ self._own
        feedback, push = model[..., : self._outputs], model[..., self._outputs :]
        y = np.linalg.solve(self._advance - feedback + push @ self._control, push)
        u = np.eye(push.shape[-1]) - self._control @ y
        return np.asarray(np.abs(np.concatenate([y, u], axis=1)) ** 2)

    def peak_sensitivity(self, power: Array) -> float:
        """Return how much the loop amplifies a push on an input at worst, as a mean over inputs."""
        return float(np.sqrt(np.einsum("zii->zi", power[:, self._outputs :]).max(axis=0)).mean())
