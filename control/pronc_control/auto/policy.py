"""The plan as it is used at each step: a linear law, and a forecast of the outputs under it."""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.filters import FilterBank
from pronc_control.auto.history import History
from pronc_control.state import Stateful, stored

FORECAST = (1, 2, 3, 5, 8, 12, 17, 24, 32)
"""The steps ahead at which outputs are checked against their alarm limits."""
ONE = np.ones(1)


class Policy(Stateful):
    STATE = stored("law", "centre", "curvature", "leverage")

    def __init__(self, bank: FilterBank, size: int) -> None:
        self._inputs = bank.inputs
        forecasts = len(FORECAST) * bank.outputs
        self.law = np.zeros((bank.inputs + forecasts, size))
        self.centre = np.zeros(bank.outputs + bank.inputs + bank.context)
        self.curvature = np.eye(bank.inputs)
        """Straying by d from the planned move costs d' curvature d."""
        self.leverage = np.zeros((forecasts, bank.inputs))
        """What such a d does to the forecast."""

    def adopt(self, gain: Array, curvature: Array, centre: Array, forecast: Array) -> None:
        leverage = forecast[:, -self._inputs :]
        self.law = np.vstack([gain, forecast[:, : -self._inputs] + leverage @ gain])
        # What comes after a move's peak effect is better left to later moves.
        effect = (leverage**2 @ (1 / curvature.diagonal())).reshape(len(FORECAST), -1)
        timely = np.arange(len(FORECAST))[:, None] <= effect.argmax(axis=0)
        self.leverage = leverage * timely.reshape(-1, 1)
        self.curvature, self.centre = curvature, centre

    def consult(self, history: History) -> tuple[Array, Array]:
        """Return the best move were there no limits, and the outputs to come, a row for a step."""
        state = (history.filtered, history.priced - self.centre, history.slope, ONE)
        answer = self.law.dot(np.concatenate(state))
        return answer[: self._inputs], answer[self._inputs :].reshape(len(FORECAST), -1) + history.y
