"""When doing nothing is free, do nothing.

A quadratic cannot say that an output costs nothing anywhere in a band while any effort at all
costs something. On such a plant the plan would spend most of the cost undoing its own actions.
So there the inputs rest, and the plan acts only while resting would take an output out of its band.
"""

import numpy as np
from numpy.typing import ArrayLike

from pronc_control.arrays import Array
from pronc_control.auto.algebra import TINY, positive
from pronc_control.auto.cost_model import CostModel
from pronc_control.auto.filters import FilterBank
from pronc_control.auto.history import History
from pronc_control.auto.plant_model import PlantModel
from pronc_control.auto.quadratic import Quadratic
from pronc_control.state import Stateful, stored

ENGAGE, RELEASE = 0.7, 0.5
"""Shares of the excess cost that go on pushing away from rest."""
ROOM = 40
"""A band must be wide enough to hold the effect of the usual push for this many steps."""
FADING = 0.99
"""For each block of steps."""
SPILL = 0.05
"""The share of the excess cost that an output may cost at the edge of its band."""
LOOK_AHEAD, PROMPT = 2, 0.18
"""Acting only just in time needs a plant that shows this share of its response this soon."""
FIRMNESS = 3.0
"""The plan is told that the edge of a band costs this many times the excess cost."""
FITS = 9
"""Prices and bands are medians of this many fits, since one made in a long rest says little."""
SIDES = np.array([-1.0, 1.0])
GRID = np.linspace(0, 1, 97)
NOISE_POINTS, NOISE_WEIGHTS = np.sqrt(3) * np.array([-1, 0, 1]), np.array([1, 4, 1]) / 6
"""Gauss-Hermite quadrature."""


class Coasting(Stateful):
    STATE = stored(
        *("engaged", "prices", "price", "effort", "weight", "push", "square", "edges", "low"),
        *("high", "outlook"),
    )

    def __init__(self, bank: FilterBank, rest: Array) -> None:
        self._bank = bank
        self.rest = rest
        self.engaged = False
        self.prices = np.zeros((0, bank.inputs))
        self.price = np.zeros(bank.inputs)
        """What the least push away from rest costs, for each unit, in the cheaper direction."""
        self.effort = self.weight = 0.0
        """Their ratio is the share of the excess cost that those pushes account for."""
        self.push, self.square = np.zeros((2, bank.inputs))
        """Each input's mean distance from rest, and its mean square."""
        self.edges = np.zeros((0, 2, bank.outputs))
        self.low, self.high = np.zeros((2, bank.outputs))
        self.outlook = np.zeros((bank.outputs, bank.size))

    def record(self, inputs: Array, cost: float, usual: float) -> None:
        """Take a block of the plan's actions, its mean excess cost, and the usual one."""
        distances = np.abs(inputs - self.rest)
        push = distances.sum(axis=0) / len(inputs)
        effort = float(self.price.dot(push))
        cost = max(cost, effort, TINY)
        weight = min(cost / usual, 3.0)
        self.effort = FADING * self.effort + weight * effort / cost
        self.weight = FADING * self.weight + weight
        rate = max(1 - FADING, 1 / (1 + self.weight))
        self.push += rate * (push - self.push)
        self.square += rate * ((distances**2).sum(axis=0) / len(inputs) - self.square)

    def review(self, plant: PlantModel, cost: CostModel, quadratic: Quadratic) -> None:
        """Decide whether to coast. If so, aim the cost's quadratic at the middle of the bands."""
        shape, inputs = cost.shape, slice(self._bank.outputs, cost.shape.steered)
        around = np.repeat(shape.centre[:, None], 2, axis=1)
        around[inputs] = self.rest[:, None] + 0.1 * shape.scale[inputs, None] * SIDES
        price = np.maximum((shape.slopes(around)[inputs] * SIDES).min(axis=1), 0.0)
        self.prices, self.price = _steady(self.prices, price)
        if self.effort <= (RELEASE if self.engaged else ENGAGE) * (self.weight + 3):
            self.engaged, self.edges = False, self.edges[:0]
            return
        usual = max(float(self.price @ self.push), cost.usual_excess)
        self._find_bands(cost, plant.noise_size[:, None], SPILL * usual)
        if not self.engaged:
            effect = np.abs(self._bank.step_response(plant.coefficients, ROOM + 1)) @ self.push
            prompt = effect[LOOK_AHEAD] > PROMPT * effect[4 * LOOK_AHEAD]
            self.engaged = bool(np.all(prompt & (effect[ROOM] < self.high - self.low)))
        if not self.engaged:
            return
        step = self._bank.decay + self._bank.from_outputs @ plant.coefficients
        self.outlook = plant.coefficients.copy()
        for _ in range(LOOK_AHEAD - 1):
            self.outlook = plant.coefficients + self.outlook @ step
        half = (self.high - self.low) / 2 + plant.noise_size
        middle = np.concatenate([(self.low + self.high) / 2, self.rest])
        # The parabola that comes nearest to the price, over the pushes that were made.
        effort = self.price * self.push / positive(2 * self.square)
        quadratic.aim(middle, np.concatenate([FIRMNESS * usual / half**2, effort]))

    def suffices(self, history: History) -> bool:
        """Whether the outputs will stay in their bands with the inputs at rest."""
        regressors = history.filtered + self._bank.from_inputs.dot(self.rest - history.u)
        errors = self.outlook.dot(regressors) + history.priced[: self._bank.outputs]
        return not np.count_nonzero((errors < self.low) | (errors > self.high))

    def _find_bands(self, cost: CostModel, noise: Array, spill: float) -> None:
        """Bands reach a little beyond the errors seen, so they widen until a cost is met."""
        first, last = cost.shape.extent[:, : self._bank.outputs, None]
        errors = first - noise + (last - first + 2 * noise) * GRID
        blurred = errors[:, :, None] + noise[:, :, None] * NOISE_POINTS
        curves = cost.shape.curves(blurred.reshape(len(errors), -1))
        expected = curves.reshape(blurred.shape) @ NOISE_WEIGHTS
        free = expected <= expected.min(axis=1, keepdims=True) + spill
        low, high = np.where(free, errors, np.inf), np.where(free, errors, -np.inf)
        self.edges, (self.low, self.high) = _steady(self.edges, [low.min(axis=1), high.max(axis=1)])


def _steady(earlier: Array, latest: ArrayLike) -> tuple[Array, Array]:
    """Return the last few findings, and their median."""
    findings = np.concatenate([earlier[1 - FITS :], np.array(latest)[None]])
    return findings, np.sort(findings, axis=0)[len(findings) // 2]
