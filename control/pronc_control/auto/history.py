"""The plant's recent past, as the models and the policy see it."""

import math

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.filters import FilterBank
from pronc_control.learner import Sample
from pronc_control.state import Stateful

LONGEST_COAST = 8
"""The longest gap that is bridged by the model's predictions. After more, the past is dropped."""
SETTLING = 4
"""Steps that are not learned from after the past was dropped."""


class History(Stateful):
    """Filtered changes of every signal, and the last known level of each.

    A missing output is replaced by its prediction so that the filters keep running, but neither
    that step nor the next, whose change starts from a guess, is offered for learning.
    """

    STATE = ("filtered", "y", "u", "context", "target", "target_change", "slope", "unsure", "blind")

    def __init__(self, bank: FilterBank) -> None:
        self._bank = bank
        self.filtered = np.zeros(bank.size)
        self.y = np.zeros(bank.outputs)
        self.u = np.zeros(bank.inputs)
        self.context = np.zeros(bank.context)
        self.target = np.zeros(bank.outputs)
        """The setpoints, with zero for an output that has none."""
        self.target_change = np.zeros(bank.outputs)
        self.slope = np.zeros(bank.outputs)
        """How fast each setpoint is ramping."""
        self.unsure = 0
        """How many more steps must pass before one can be learned from."""
        self.blind = LONGEST_COAST + 1
        """For how many steps in a row an output has been missing."""

    @property
    def priced(self) -> Array:
        """The signals that the cost may depend on: errors, inputs and context."""
        return np.concatenate((self.y - self.target, self.u, self.context))

    def advance(self, sample: Sample, coefficients: Array) -> tuple[Array, Array] | None:
        """Take a sample. Return its regressors and the outputs' change, if fit to learn from."""
        y, context = sample.y, sample.context
        complete = math.isfinite(sum(y.tolist()) + sum(context.tolist()))
        if not complete:
            context = np.where(np.isfinite(context), context, self.context)
        self._follow_setpoint(sample.setpoint)
        if self.blind + sample.skipped > LONGEST_COAST:
            self._start_afresh(np.where(np.isfinite(y), y, self.y), sample.applied, context)
            self.blind = 0 if complete else LONGEST_COAST + 1
            return None
        for _ in range(sample.skipped):
            self._coast(coefficients)

        regressors = self._bank.act(self.filtered, sample.applied - self.u)
        if not complete:
            y = np.where(np.isfinite(y), y, self.y + coefficients.dot(regressors))
            self.unsure = max(self.unsure, 2)
        self.blind = 0 if complete or np.isfinite(sample.y).all() else self.blind + 1
        change = y - self.y
        self.filtered = self._bank.see(regressors, change, context - self.context)
        self.y, self.u, self.context = y.copy(), sample.applied.copy(), context.copy()
        if self.unsure:
            self.unsure -= 1
            return None
        return regressors, change

    def _coast(self, coefficients: Array) -> None:
        change = coefficients.dot(self.filtered)
        self.filtered = self._bank.see(self.filtered, change, np.zeros_like(self.context))
        self.y = self.y + change
        self.unsure = max(self.unsure, 1)

    def _start_afresh(self, y: Array, u: Array, context: Array) -> None:
        self.filtered = np.zeros_like(self.filtered)
        self.slope = np.zeros_like(self.slope)
        self.y, self.u, self.context = y, u.copy(), context.copy()
        self.unsure = SETTLING

    def _follow_setpoint(self, setpoint: Array) -> None:
        target = np.where(np.isnan(setpoint), 0.0, setpoint)
        change = target - self.target
        # The median of zero and the last two changes: a ramp's slope, but zero for a lone step.
        lower = np.minimum(change, self.target_change)
        upper = np.maximum(change, self.target_change)
        self.slope = np.maximum(lower, np.minimum(upper, 0.0))
        self.target, self.target_change = target, change
