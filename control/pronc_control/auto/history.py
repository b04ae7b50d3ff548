"""The plant's recent past, as the models and the policy see it."""

import math

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.filters import FilterBank
from pronc_control.learner import Sample
from pronc_control.state import Stateful, stored

LONGEST_COAST = 8
"""The longest gap that is bridged by the model's predictions. After more, the past is dropped."""
SETTLING = 4
"""Steps that are not learned from after the past was dropped."""


class History(Stateful):
    """Filtered changes of every signal, and the last known level of each.

    A missing output is replaced by its prediction so that the filters keep running, but neither
    that step nor the next, whose change starts from a guess, is offered for learning.
    """

    STATE = stored(
        *("filtered", "levels", "priced", "target", "offset", "target_change", "slope", "ramping"),
        *("unsure", "blind"),
    )

    def __init__(self, bank: FilterBank) -> None:
        self._bank = bank
        self._inputs = slice(bank.outputs, bank.outputs + bank.inputs)
        signals = bank.outputs + bank.inputs + bank.context
        self.filtered = np.zeros(bank.size)
        self.levels = np.zeros(signals)
        """The outputs, the inputs and the context."""
        self.priced = np.zeros(signals)
        """The same with errors in place of outputs: all that the cost may depend on."""
        self.target = [0.0] * bank.outputs
        """The setpoints, with zero for an output that has none."""
        self.offset = np.zeros(signals)
        self.target_change = np.zeros(bank.outputs)
        self.slope = np.zeros(bank.outputs)
        """How fast each setpoint is ramping."""
        self.ramping = False
        self.unsure = 0
        """How many more steps must pass before one can be learned from."""
        self.blind = LONGEST_COAST + 1
        """For how many steps in a row an output has been missing."""

    @property
    def y(self) -> Array:
        return self.levels[: self._bank.outputs]

    @property
    def u(self) -> Array:
        return self.levels[self._inputs]

    def advance(self, sample: Sample, coefficients: Array) -> Array | None:
        """Take a sample. Return (regressors, the outputs' change), if fit to learn from."""
        self._follow_setpoint(sample.setpoint)
        levels = np.concatenate((sample.y, sample.applied, sample.context))
        if self.blind or sample.skipped or not math.isfinite(sum(levels.tolist())):
            levels = self._bridge(levels, sample.skipped, coefficients)
        row = self._step(levels)
        self.priced = levels - self.offset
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
        seen = bool(known[:outputs].all())
        if self.blind + skipped > LONGEST_COAST:
            self.filtered, self.slope = np.zeros_like(self.filtered), np.zeros(outputs)
            self.levels = np.where(known, levels, self.levels)
            self.unsure, self.blind = SETTLING, 0 if seen else LONGEST_COAST + 1
            return self.levels
        for _ in range(skipped):
            self._step(self._predict(self.levels, coefficients))
        self.unsure = max(self.unsure, 1 if seen else 2)
        self.blind = 0 if seen else self.blind + 1
        return np.where(known, levels, self._predict(levels, coefficients))

    def _predict(self, levels: Array, coefficients: Array) -> Array:
        """Return the next levels, given only the inputs among them."""
        predicted = self.levels.copy()
        predicted[self._inputs] = levels[self._inputs]
        regressors = self.filtered + self._bank.from_inputs @ (levels[self._inputs] - self.u)
        predicted[: self._bank.outputs] += coefficients @ regressors
        return predicted

    def _follow_setpoint(self, setpoint: Array) -> None:
        target = [0.0 if math.isnan(value) else value for value in setpoint.tolist()]
        if target == self.target and not self.ramping:
            return
        change = np.subtract(target, self.target)
        # The median of zero and the last two changes: a ramp's slope, but zero for a lone step.
        lower = np.minimum(change, self.target_change)
        upper = np.maximum(change, self.target_change)
        self.slope = np.maximum(lower, np.minimum(upper, 0.0))
        self.ramping = target != self.target
        self.target, self.target_change = target, change
        self.offset[: len(target)] = target
