"""The plan: a linear-quadratic policy for the fitted plant and cost, found a little at a time.

The state is x = (filtered changes, priced signals - centre, setpoint slopes, 1) and the decision
is the inputs' move v. The Riccati equation is solved by doubling (Chu, Fan and Lin, 2005): each
`double` doubles the horizon, so a few steps' work covers hundreds of steps.
"""

import numpy as np

from pronc_control.arrays import Array
from pronc_control.auto.algebra import general_inverse, inverse
from pronc_control.auto.filters import FilterBank
from pronc_control.auto.plant_model import PlantModel
from pronc_control.auto.policy import FORECAST, Policy
from pronc_control.auto.quadratic import Quadratic
from pronc_control.state import Stateful, stored

DOUBLINGS = 8
SHORTEST_HORIZON, LONGEST_HORIZON, STRETCH = 16, 100, 3
"""The future is discounted over STRETCH times the square of the plant's rise time, within limits.
Far ahead a model extrapolates the disturbances, and a quick plant has no need to plan for that."""
RAMP_PERSISTENCE = 0.9
"""The chance that a ramping setpoint goes on for another step."""


class Planner(Stateful):
    """`begin`, `double` DOUBLINGS times, `finish`. The old policy serves until then."""

    STATE = stored(
        *("transition", "reach", "value", "stage", "push", "immediate", "units", "pending"),
        *("policy", "rise", "sensitivity", "plans"),
    )

    def __init__(self, bank: FilterBank, hold_steps: int, *, fenced: bool = False) -> None:
        """A plan that is `fenced` by alarm limits always looks as far ahead as it can."""
        self._shortest = LONGEST_HORIZON if fenced else SHORTEST_HORIZON
        self._bank = bank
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
        self.stage, self.push, self.immediate = np.zeros((3, 0, 0))
        self.units = np.ones(size)
        self.rise = 0.0
        """The steps that the plant takes to answer a move."""
        self.pending = np.zeros(signals)
        self.policy = Policy(bank, size)
        self.sensitivity = np.zeros(bank.outputs)
        """What a unit error in predicting each output costs in the long run."""
        self.plans = 0

    @property
    def busy(self) -> bool:
        return bool(self.value.size)

    @property
    def discount(self) -> float:
        return 1 - 1 / min(max(STRETCH * self.rise**2, self._shortest), LONGEST_HORIZON)

    @property
    def stiffness(self) -> Array:
        """What it costs, for each step, to stray from the plan by a unit of each input."""
        return self.policy.curvature.diagonal() / self._hold_steps

    def begin(self, plant: PlantModel, cost: Quadratic, caution: Array, wear: Array) -> None:
        """Pose the problem. `caution` charges the regressors, and `wear` each squared move."""
        bank = self._bank
        self.rise = plant.rise_time() + self._hold_steps - 1
        stage = np.zeros((self._size, self._size))
        stage[: bank.size, : bank.size] = caution
        stage[self._priced, self._priced] = cost.curvature / 2
        stage[self._priced, -1] = stage[-1, self._priced] = cost.slope / 2
        step = self._free_step(plant)
        # Balancing keeps the doubling accurate whatever the signals' units.
        sizes = plant.sizes
        self.units = np.concatenate(
            [sizes[: bank.size], sizes[bank.stage_one], sizes[bank.size :], [1]]
        )
        step *= self.units / self.units[:, None]
        stage *= np.outer(self.units, self.units)
        move = self._move / self.units[:, None]
        step, stage = self._held(step, stage)

        self.stage = move.T @ stage
        self.immediate = self.stage @ move + np.diag(wear)
        self.push = step @ move
        spread = inverse(self.immediate)
        self.transition = step - self.push @ spread @ self.stage
        self.reach = self.push @ spread @ self.push.T
        self.value = stage - self.stage.T @ spread @ self.stage
        self.pending = cost.centre.copy()

    def double(self) -> None:
        coupling = self.reach @ self.value
        coupling.flat[:: self._size + 1] += 1.0
        inverted = general_inverse(coupling)
        closed = inverted @ self.transition
        value = self.value + self.transition.T @ (self.value @ closed)
        reach = self.reach + self.transition @ (inverted @ self.reach) @ self.transition.T
        self.transition = self.transition @ closed
        self.value, self.reach = (value + value.T) / 2, (reach + reach.T) / 2

    def finish(self, plant: PlantModel) -> None:
        free = self._free_step(plant)
        step = np.linalg.matrix_power(free * (self.units / self.units[:, None]), self._hold_steps)
        future = self.push.T @ self.value
        curvature = self.immediate + future @ self.push
        gain = -inverse(curvature) @ (self.stage + future @ step) / self.units
        shock = self._shock / self.units[:, None]
        self.sensitivity = np.maximum(((self.value @ shock) * shock).sum(axis=0), 0.0)
        self.policy.adopt(gain, curvature, self.pending, self._forecast(plant, free, gain))
        self.transition, self.reach, self.value = np.zeros((3, 0, 0))
        self.plans += 1

    def _forecast(self, plant: PlantModel, free: Array, gain: Array) -> Array:
        """Map (state, first move) to the outputs' change at each of FORECAST steps ahead."""
        free = free / np.sqrt(self.discount)
        closed = free + self._move @ (gain @ free) / self._hold_steps
        rows = np.zeros((self._bank.outputs, self._size))
        rows[:, : self._bank.size] = plant.coefficients
        while len(rows) < FORECAST[-1] * self._bank.outputs:
            rows = np.vstack([rows, rows @ closed])
            closed = closed @ closed
        changes = rows.reshape(-1, self._bank.outputs, self._size).cumsum(axis=0)
        ahead = changes[np.subtract(FORECAST, 1)].reshape(-1, self._size)
        return np.hstack([ahead, ahead @ self._move])

    def _free_step(self, plant: PlantModel) -> Array:
        """Return the discounted map from a state, with its move made, to the next state."""
        step = self._drift.copy()
        step[:, : self._bank.size] += self._shock @ plant.coefficients
        return np.asarray(np.sqrt(self.discount) * step)

    def _held(self, step: Array, stage: Array) -> tuple[Array, Array]:
        """Return the step and its cost over the time for which actuators hold each move."""
        held, total = step, stage
        for _ in range(self._hold_steps - 1):
            total = total + held.T @ stage @ held
            held = step @ held
        return held, total
