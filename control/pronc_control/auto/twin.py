"""The baseline's twin: what the plant would be doing now, had the baseline driven it."""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.filters import FilterBank
from pronc_control.auto.history import History
from pronc_control.baseline import Baseline
from pronc_control.config import Config
from pronc_control.state import Stateful


class Twin(Stateful):
    """Runs the baseline on the real outputs plus the modelled effect of its different actions.

    Only that difference is simulated, so the twin meets the real disturbances and noise.
    """

    STATE = ("baseline", "filtered", "y_offset", "u_offset")

    def __init__(self, config: Config, bank: FilterBank) -> None:
        self._bank = bank
        self._no_context = np.zeros(bank.context)
        self.baseline = Baseline(config)
        self.filtered = np.zeros(bank.size)
        self.y_offset = np.zeros(bank.outputs)
        self.u_offset = np.zeros(bank.inputs)

    def advance(self, history: History, coefficients: Array) -> None:
        """Take the step that `history` has just taken."""
        action = self.baseline.action()
        self.baseline.advance(action)
        self.u_offset = action - history.u
        # The model maps changes to changes, so it also maps offsets to offsets.
        regressors = self._bank.act(self.filtered, self.u_offset)
        self.y_offset = coefficients.dot(regressors)
        self.filtered = self._bank.see(regressors, self.y_offset, self._no_context)
        self.baseline.see((history.y + self.y_offset).tolist(), history.target.tolist())

    def rejoin(self, baseline: Baseline) -> None:
        """Start again from the real plant."""
        self.baseline.integral = baseline.integral.copy()
        self.baseline.push = baseline.push.copy()
        self.filtered = np.zeros(self._bank.size)
        self.y_offset = np.zeros(self._bank.outputs)
        self.u_offset = np.zeros(self._bank.inputs)
