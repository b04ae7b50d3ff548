"""The baseline's twin: what the plant would be doing now, had the baseline driven it."""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.filters import FilterBank
from pronc_control.auto.history import History
from pronc_control.auto.plant_model import PlantModel
from pronc_control.baseline import Baseline
from pronc_control.config import Config
from pronc_control.state import Stateful, stored

BLOCK = 16
LEAK, OPEN_LOOP_LEAK = 0.994, 0.999
"""A model that predicts waves and drifts has barely damped modes that the plant has not. Without
some damping they would ring in the twin, and flatter the learner."""
LOST = 1e4
"""In usual changes of an output."""


class Twin(Stateful):
    """Runs the baseline on the real outputs plus the modelled effect of its different actions.

    Only that difference is simulated, so the twin meets the real disturbances and noise. The
    model maps changes to changes, so it also maps differences to differences.
    """

    STATE = stored("baseline", "dynamics", "difference", "rows", "filled")

    def __init__(self, config: Config, bank: FilterBank) -> None:
        self._bank = bank
        self._signals = bank.outputs + bank.inputs + bank.context
        self.baseline = Baseline(config)
        self._leak = LEAK if self.baseline.has_feedback else OPEN_LOOP_LEAK
        self.dynamics = np.zeros((bank.outputs + bank.size, bank.size))
        self.difference = np.zeros(bank.size)
        self.rows = np.zeros((BLOCK, self._signals + bank.outputs + bank.inputs))
        self.filled = 0

    @property
    def y_offset(self) -> Array:
        return self.rows[self.filled - 1, self._signals : self._signals + self._bank.outputs]

    @property
    def ends_block_next(self) -> bool:
        return self.filled == BLOCK - 1

    def adopt(self, coefficients: Array) -> None:
        bank = self._bank
        self.dynamics = np.vstack(
            [coefficients, self._leak * (bank.decay + bank.from_outputs @ coefficients)]
        )

    def advance(self, history: History) -> bool:
        """Take the step that `history` has just taken. Return whether that completed a block."""
        outputs = self._bank.outputs
        action = self.baseline.action()
        self.baseline.advance(action)
        u_offset = np.array(action) - history.u
        stepped = self.dynamics.dot(self.difference + self._bank.from_inputs.dot(u_offset))
        y_offset, self.difference = stepped[:outputs], stepped[outputs:]
        self.baseline.see((history.y + y_offset).tolist(), history.target)
        np.concatenate((history.priced, y_offset, u_offset), out=self.rows[self.filled])
        self.filled = (self.filled + 1) % BLOCK
        return not self.filled

    def is_lost(self, plant: PlantModel) -> bool:
        """Whether the simulation has run away, as it does when the model has an unstable loop."""
        usual_change = plant.sizes[self._bank.size :]
        return bool(np.count_nonzero(np.abs(self.y_offset) > LOST * usual_change))

    def block(self) -> tuple[Array, Array]:
        """Return the last block's priced signals, a row for a step: the plant's and the twin's."""
        actual, offsets = self.rows[:, : self._signals], self.rows[:, self._signals :]
        twin = actual.copy()
        twin[:, : offsets.shape[1]] += offsets
        return actual, twin

    def rejoin(self, baseline: Baseline) -> None:
        """Start again from the real plant."""
        self.baseline.integral, self.baseline.push = baseline.integral.copy(), baseline.push.copy()
        self.difference = np.zeros(self._bank.size)
