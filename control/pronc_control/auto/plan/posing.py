"""Poses the problem: the stage cost, plus charges for straying, for uncertainty and for moving."""

import math
from collections.abc import Sequence

import numpy as np

from pronc_control.arrays import Array, Mask
from pronc_control.auto.algebra import TINY
from pronc_control.auto.cost.quadratic import StageCost
from pronc_control.auto.model.filters import FilterBank
from pronc_control.auto.model.plant import Dynamics
from pronc_control.auto.plan.problem import Problem
from pronc_control.config import Input
from pronc_control.state import Stateful, stored

FIRST_STEPS = 150
"""A model of this age or less is restrained in full. The restraint then falls as age^-1.5."""
RESTRAINT, LEAST_RESTRAINT = 1.0, 0.01
"""The curvature that keeps an input near where it has been, in its prices for its whole range."""
YOUNG = 600
"""Until this age, moves are charged less than in full, and opposed inputs in full."""
OPPOSITION = 50.0
"""A young model finds gains in setting inputs against each other, which are mostly its errors.
The curvature against doing so is this many usual excess costs for their whole range."""
CAUTION, MOST_CAUTION = 1.5, 10.0
"""The weight of the model's own uncertainty. It raises the sensitivity that it is weighted by, so
a usual error of prediction is charged at most so many excess costs."""
PERSISTENCE = 0.2
"""An error in a slow filter's coefficient lasts, so caution grows as this power of its memory."""
FORESIGHT, BILL_FORESIGHT = 100, 2000
"""The steps over which the future is discounted. Far ahead a model only extrapolates the
disturbances, but a tariff is certain, and discounting would undervalue what is stored for it."""
BILL_WEAR = 6.0
"""With a bill, a move across an input's range costs this many times `wear` times its price."""
RATE_WEAR = 4.0
"""A move as large as `max_rate` costs at least this many times `wear` of what is at stake."""
STAKE = 0.1
"""The share of the inputs' prices for their whole ranges that is taken to be at stake."""
FIRST_MOVE, LEAST_MOVE = 0.02, 1e-3
"""Shares of its range by which an actuator is taken to move in a step: at first, and at least."""


class Posing(Stateful):
    """A plant is `billed` if it has ranges or context, and no output that is only to be tracked."""

    STATE = stored("square", "moves", "sensitivity")

    def __init__(self, bank: FilterBank, inputs: Sequence[Input], wear: float) -> None:
        self._bank, self._wear = bank, wear
        self._span = np.array([signal.span for signal in inputs])
        self._rate = np.array([signal.max_rate or math.inf for signal in inputs])
        self._least = sum(max(s.deadband / s.span / 2, LEAST_MOVE) ** 2 for s in inputs)
        poles = bank.decay.diagonal() * (bank.signal >= bank.outputs) * bank.is_change
        lasting = ((1 + poles) / (1 - poles)) ** PERSISTENCE
        self._lasting = np.outer(lasting, lasting)
        self.square = len(inputs) * FIRST_MOVE**2
        """The mean square of the plan's moves, as shares of their ranges."""
        self.moves = FIRST_STEPS
        self.sensitivity = np.zeros(bank.outputs)
        """What the square of an error in predicting each output cost the last plan."""

    def record(self, moves: Array) -> None:
        """Take a block of the plan's moves."""
        self.moves = min(self.moves + len(moves) // 2, YOUNG)
        squares = float(np.sum((moves / self._span) ** 2))
        self.square += (squares - len(moves) * self.square) / self.moves

    def follow(self, sensitivity: Array) -> None:
        self.sensitivity = sensitivity

    def pose(
        self, plant: Dynamics, cost: StageCost, tracked: Mask, home: Array, *, billed: bool
    ) -> Problem:
        bank, span = self._bank, self._span
        inputs = slice(bank.outputs, bank.outputs + bank.inputs)
        prices = self._prices(plant.gains * ~tracked[:, None], cost) * span
        if billed:  # an input that seems free is likelier to be one whose price has not shown yet
            prices = np.maximum(prices, prices.mean() / 2 + LEAST_RESTRAINT * cost.excess)
            wear = BILL_WEAR * self._wear * prices
        else:
            # The plan then minimises log(excess) + 2 wear log(mean square move): it has no units.
            share = self._wear * min(1.0, plant.age / YOUNG) / (self.square + self._least)
            wear = np.full(bank.inputs, share * 2 * math.sqrt(cost.excess * cost.usual_excess))

        stake = max(cost.excess, STAKE * float(prices.sum()))
        curvature = cost.curvature.copy()
        youth = min(1.0, FIRST_STEPS / plant.age)
        least = (RESTRAINT * youth * math.sqrt(youth) + LEAST_RESTRAINT) * prices / span**2
        curvature[inputs, inputs] += np.diag((least - curvature.diagonal()[inputs]).clip(min=0))
        spare = np.linalg.svd(plant.gains / plant.noise[:, None] * span)[2][bank.outputs :] / span
        opposition = OPPOSITION * min(1.0, YOUNG / plant.age) * cost.usual_excess
        curvature[inputs, inputs] += opposition * spare.T @ spare

        most = MOST_CAUTION * cost.excess / (plant.noise**2 + TINY)
        weights = CAUTION * np.minimum(self.sensitivity, most)
        return Problem(
            coefficients=plant.coefficients,
            sizes=plant.sizes,
            noise=plant.noise,
            home=home,
            centre=cost.centre,
            slope=cost.slope,
            curvature=curvature,
            ahead=cost.ahead,
            caution=np.tensordot(weights, plant.covariances, 1) * self._lasting,
            wear=np.maximum(wear / span**2, RATE_WEAR * self._wear * stake / self._rate**2),
            rest=cost.rest,
            effort=cost.effort,
            starts=cost.starts,
            stake=stake,
            tail=billed,
            discount=self._discount(plant) if billed or bank.context else 1 - 1 / FORESIGHT,
        )

    def _discount(self, plant: Dynamics) -> float:
        """Look as far ahead as a bill needs, but no further than the model stays in bounds."""
        free = self._bank.decay + self._bank.from_outputs @ plant.coefficients
        growth = max(float(np.abs(np.linalg.eigvals(free)).max()), 1.0)
        return max((1 - 1 / BILL_FORESIGHT) / growth**2, 1 - 1 / FORESIGHT)

    def _prices(self, gains: Array, cost: StageCost) -> Array:
        """Return the usual size of each input's price, its own and through the outputs it moves."""
        steered = self._bank.outputs + self._bank.inputs
        effects = np.vstack([gains, np.eye(self._bank.inputs)])
        tariffs = np.abs(effects.T @ cost.curvature[:steered, steered:]) @ cost.spread[steered:]
        return np.asarray(np.abs(cost.slope[:steered] @ effects) + tariffs)
