"""The plan: a linear-quadratic policy for the fitted plant and cost, found a little at a time.

The state is x = (filtered changes, priced signals - centre, setpoint slopes, 1) and the decision
is the inputs' move v. The Riccati equation is solved by doubling (Chu, Fan and Lin, 2005): each
`double` doubles the horizon, so a few steps' work covers hundreds of steps.
"""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.algebra import inverse
from pronc_control.auto.cost_model import CostModel
from pronc_control.auto.history import History
from pronc_control.auto.plant_model import PlantModel
from pronc_control.state import Stateful

DOUBLINGS = 8
DISCOUNT = 0.99
RAMP_PERSISTENCE = 0.9
"""The chance that a ramping setpoint goes on for another step."""


class Planner(Stateful):
    """`begin`, `double` DOUBLINGS times, `finish`. The old policy serves until then."""

    STATE = (
        *("transition", "reach", "value", "stage", "lookahead", "immediate", "units", "pending"),
        *("gain", "centre", "curvature", "sensitivity", "plans"),
    )

    def __init__(self, plant: PlantModel, hold_steps: int) -> None:
        self._bank = bank = plant.bank
        self._hold_steps = hold_steps
        signals = bank.outputs + bank.inputs + bank.context
        self._size = size = bank.size + signals + bank.outputs + 1
        self._priced = slice(bank.size, bank.size + signals)
        self._errors = slice(bank.size, bank.size + bank.outputs)
        self._slopes = slice(self._priced.stop, size - 1)
        self._move = np.zeros((size, bank.inputs))
        self._move[: bank.size] = bank.from_inputs
        self._move[self._errors.stop : self._errors.stop + bank.inputs] = np.eye(bank.inputs)
        self._shock = np.zeros((size, bank.outputs))
        self._shock[: bank.size] = bank.from_outputs
        self._shock[self._errors] = np.eye(bank.outputs)
        self._drift = np.eye(size)
        self._drift[: bank.size, : bank.size] = bank.decay
        self._drift[self._errors, self._slopes] = -np.eye(bank.outputs)
        self._drift[self._slopes, self._slopes] *= RAMP_PERSISTENCE

        self.transition, self.reach, self.value = np.zeros((3, 0, 0))
        self.stage, self.lookahead, self.immediate = np.zeros((3, 0, 0))
        self.units = np.ones(size)
        self.pending = np.zeros(signals)
        self.gain = np.zeros((bank.inputs, size))
        self.centre = np.zeros(signals)
        self.curvature = np.eye(bank.inputs)
        """Straying by d from the planned move costs d' curvature d."""
        self.sensitivity = np.zeros(bank.outputs)
        """What a unit error in predicting each output costs in the long run."""
        self.plans = 0

    def move(self, history: History) -> Array:
        """Return the best move, were there no limits."""
        state = (history.filtered, history.priced - self.centre, history.slope, (1.0,))
        return np.asarray(self.gain.dot(np.concatenate(state)))

    def begin(self, plant: PlantModel, cost: CostModel, caution: Array, wear: Array) -> None:
        """Pose the problem. `caution` charges the regressors, and `wear` each squared move."""
        bank = self._bank
        stage = np.zeros((self._size, self._size))
        stage[: bank.size, : bank.size] = caution
        stage[self._priced, self._priced] = cost.curvature / 2
        stage[self._priced, -1] = stage[-1, self._priced] = cost.slope / 2
        step = self._free_step(plant)
        # Balancing keeps the doubling accurate whatever the signals' units.
        sizes = plant.sizes
        self.units = np.concatenate([sizes[: bank.size], cost.shape.scale, sizes[bank.size :], [1]])
        step *= self.units / self.units[:, None]
        stage *= np.outer(self.units, self.units)
        move = self._move / self.units[:, None]
        step, stage = self._held(step, stage)

        self.stage = move.T @ stage
        self.immediate = self.stage @ move + np.diag(wear)
        self.lookahead = step @ np.hstack([move, self._shock / self.units[:, None]])
        spread = inverse(self.immediate)
        push = self.lookahead[:, : bank.inputs]
        self.transition = step - push @ spread @ self.stage
        self.reach = push @ spread @ push.T
        self.value = stage - self.stage.T @ spread @ self.stage
        self.pending = cost.centre.copy()

    def double(self) -> None:
        coupling = self.reach @ self.value
        coupling.flat[:: self._size + 1] += 1.0
        inverted = np.linalg.inv(coupling)
        closed = inverted @ self.transition
        value = self.value + self.transition.T @ (self.value @ closed)
        reach = self.reach + self.transition @ (inverted @ self.reach) @ self.transition.T
        self.transition = self.transition @ closed
        self.value, self.reach = (value + value.T) / 2, (reach + reach.T) / 2

    def finish(self, plant: PlantModel) -> None:
        inputs = self._bank.inputs
        step = self._free_step(plant) * (self.units / self.units[:, None])
        step = np.linalg.matrix_power(step, self._hold_steps)
        future = self.lookahead.T @ self.value
        curvature = self.immediate + future[:inputs] @ self.lookahead[:, :inputs]
        self.gain = -inverse(curvature) @ (self.stage + future[:inputs] @ step) / self.units
        shock = self._shock / self.units[:, None]
        self.sensitivity = np.maximum(((self.value @ shock) * shock).sum(axis=0), 0.0)
        self.curvature, self.centre = curvature, self.pending
        self.transition, self.reach, self.value = np.zeros((3, 0, 0))
        self.plans += 1

    def _free_step(self, plant: PlantModel) -> Array:
        """Return the discounted map from a state, with its move made, to the next state."""
        step = self._drift.copy()
        step[:, : self._bank.size] += self._shock @ plant.coefficients
        return np.asarray(np.sqrt(DISCOUNT) * step)

    def _held(self, step: Array, stage: Array) -> tuple[Array, Array]:
        """Return the step and its cost over the time for which actuators hold each move."""
        held, total = step, stage
        for _ in range(self._hold_steps - 1):
            total = total + held.T @ stage @ held
            held = step @ held
        return held, total
