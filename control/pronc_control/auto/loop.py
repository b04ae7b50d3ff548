"""The baseline's loop around the plant model, in the frequency domain."""

import numpy as np
from numpy.typing import NDArray

from pronc_control.arrays import Array
from pronc_control.auto.filters import FilterBank
from pronc_control.baseline import Baseline

Spectrum = NDArray[np.complex128]


class Loop:
    """With the model A y = B u and the baseline u = d - C y, the loop is (A + B C) y = B d."""

    def __init__(self, bank: FilterBank, baseline: Baseline, z: Spectrum) -> None:
        self._outputs = bank.outputs
        self._filters = bank.transfer(z)[:, None, :]
        self._own = (bank.signal[:, None] == np.arange(bank.outputs + bank.inputs)) + 0j
        self._advance = z[:, None, None] * np.eye(bank.outputs)
        reset = np.array(baseline.reset_rate)[:, None] / (z[:, None, None] - 1)
        self._control = (1 + reset) * baseline.gain

    def power(self, coefficients: Array) -> Array:
        """Return the squared gain from d to (y, u), with the shape (z, signals, inputs)."""
        loop, push = self._close(coefficients)
        y = np.linalg.solve(loop, push)
        u = np.eye(push.shape[-1]) - self._control @ y
        return np.asarray(np.abs(np.concatenate([y, u], axis=1)) ** 2)

    def drifts(self, coefficients: Array) -> bool:
        """For real z above 1: whether the loop has a real pole beyond one, and so runs away."""
        return bool((np.linalg.eigvals(self._close(coefficients)[0].real).real < 0).any())

    def _close(self, coefficients: Array) -> tuple[Spectrum, Spectrum]:
        model = (self._filters * coefficients) @ self._own
        feedback, push = model[..., : self._outputs], model[..., self._outputs :]
        return self._advance - feedback + push @ self._control, push
