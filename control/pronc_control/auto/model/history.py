"""The plant's recent past, as the models and the plan see it."""

import math

import numpy as np

from pronc_control.arrays import Array, Mask
from pronc_control.auto.model.filters import FilterBank
from pronc_control.learner import Sample
from pronc_control.state import Stateful, stored

LONGEST_COAST = 8
"""The longest gap that is bridged by the model's predictions."""
SETTLING = LONGEST_COAST // 2
"""Steps that are not learned from after a longer gap, which drops the past."""


class History(Stateful):
    """Filtered changes of every signal, and the last known level of each.

    An output that is briefly missing is replaced by its prediction so that the filters keep
    running, but neither that step nor the next, whose change starts from a guess, is offered for
    learning. A signal that stays away stands still, and the others are learned without it.
    """

    STATE = stored("filtered", "levels", "target", "absence", "unsure")

    def __init__(self, bank: FilterBank) -> None:
        self._bank = bank
        self._inputs = slice(bank.outputs, bank.outputs + bank.inputs)
        signals = bank.outputs + bank.inputs + bank.context
        self.filtered = np.eye(bank.size)[-1].copy()
        self.levels = np.zeros(signals)
        """The outputs, the inputs and the context."""
        self.target = np.zeros(signals)
        """The setpoints, with zero for any other signal and for an output that has none."""
        self.absence = np.full(signals, math.inf)
        """For how many steps in a row each signal has been missing."""
        self.unsure = SETTLING
        """How many more steps must pass before one can be learned from."""

    @property
    def y(self) -> Array:
        return self.levels[: self._bank.outputs]

    @property
    def u(self) -> Array:
        return self.levels[self._inputs]

    @property
    def context(self) -> Array:
        return self.levels[self._inputs.stop :]

    @property
    def priced(self) -> Array:
        """The levels with errors in place of outputs: all that the cost may depend on."""
        return self.levels - self.target

    @property
    def lost(self) -> Mask:
        """Which outputs have been away for too long to be predicted."""
        return self.absence[: self._bank.outputs] > LONGEST_COAST

    def advance(self, sample: Sample, coefficients: Array) -> Array | None:
        """Take a sample. Return (regressors, the outputs' change), if fit to learn from."""
        self.target[: self._bank.outputs] = [
            0.0 if math.isnan(value) else value for value in sample.setpoint.tolist()
        ]
        levels = np.concatenate((sample.y, sample.applied, sample.context))
        if sample.skipped or self.absence.any() or not math.isfinite(sum(levels.tolist())):
            levels = self._bridge(levels, sample.skipped, coefficients)
        row = self._step(levels)
        if self.unsure:
            self.unsure -= 1
            return None
        return row

    def _step(self, levels: Array) -> Array:
        stepped: Array = self._bank.step.dot(np.concatenate((self.filtered, levels - self.levels)))
        self.filtered, self.levels = stepped[: self._bank.size], levels
        return stepped[self._bank.size :]

    def _bridge(self, levels: Array, skipped: int, coefficients: Array) -> Array:
        """Cross a gap, and fill in what is missing from the levels after it."""
        outputs, known = self._bank.outputs, np.isfinite(levels)
        away = self.absence + skipped > LONGEST_COAST
        guessed = ~away & (~known | (self.absence + skipped > 0))
        seen_before = np.isfinite(self.absence)
        self.absence = np.where(known, 0.0, self.absence + skipped + 1)
        if away[:outputs].all():
            self.filtered, self.unsure = self.filtered * ~self._bank.is_change, SETTLING
        elif guessed[:outputs].any():
            self.unsure = max(self.unsure, 1)
            for _ in range(skipped):
                self._step(self._predict(self.levels, coefficients))
        # What a signal did while it was away is no change of this step's.
        returned = np.where(known & away, levels, self.levels)
        self.filtered[self._bank.levels] += (returned - self.levels) * seen_before
        self.levels = returned
        guess = np.where(away, self.levels, self._predict(levels, coefficients))
        return np.where(known, levels, guess)

    def _predict(self, levels: Array, coefficients: Array) -> Array:
        """Return the next levels, given only the inputs among them."""
        predicted = self.levels.copy()
        predicted[self._inputs] = levels[self._inputs]
        regressors = self.filtered + self._bank.from_inputs @ (levels[self._inputs] - self.u)
        predicted[: self._bank.outputs] += coefficients @ regressors
        return predicted
